"""A `real` holds 0.2 as 0.200000003, and a client fetches it as 0.2. Both must decide alike."""

import numpy as np
import pandas as pd

import falcc_db
from falcc_exporters.scorer import AtMost, splits
from tests.engines.postgres.support import column


def test_splits_keep_clear_of_32_bit_values(postgres):
    random = np.random.default_rng(0)
    ratio, grade = random.integers(0, 20, (2, 1500)) / 10
    rows = {
        "sex": random.choice(["F", "M"], len(ratio)).tolist(),
        "ratio": ratio.tolist(),
        "grade": grade.tolist(),
        "good": ((np.sin(9 * ratio) + np.cos(7 * grade)) > 0).tolist(),
    }
    types = {"sex": "VARCHAR", "ratio": "FLOAT", "grade": "FLOAT", "good": "BOOLEAN"}
    postgres.create("history", types, rows)
    model = falcc_db.train(postgres.conn, "history", label="good", sensitive="sex")
    falcc_db.deploy(postgres.conn)

    conditions = [s.condition for tree in model.model_.scorers[0].trees for s in splits(tree)]
    limits = np.array([each.limit for each in conditions if isinstance(each, AtMost)])
    assert len(limits) > 5
    assert np.abs(10 * limits - np.round(10 * limits)).min() > 0.1
    fetched = pd.DataFrame(postgres.rows("TABLE history"), columns=list(rows))
    decided = column(postgres.conn, "SELECT falcc_predict(h) FROM history h")
    assert decided == model.predict(fetched).tolist()
