"""A seeded sample that is drawn in the database, for training and for audits."""

from collections.abc import Sequence

import pandas as pd

from falcc_db import limits
from falcc_db.engines.engine import Engine
from falcc_sql import fill

WHOLE_GROUP = 5_000


def draw(
    engine: Engine,
    rows: str,
    keys: Sequence[str],
    share: float,
    most: int,
    seed: int,
    least: str = "0",
) -> tuple[pd.DataFrame, int]:
    """Return a `share` of the query's rows, and the size up to which a group is kept whole.

    The columns named in `keys` make up the groups, whose added rows come to about half of `most`
    at worst. `least` is SQL for a row's lowest chance, and `falcc_weight` is the chance's inverse.
    """
    numbered = f"SELECT *, 0 AS falcc_everyone FROM ({rows}) AS falcc_rows"
    rows, keys = (rows, keys) if keys else (numbered, ["falcc_everyone"])
    distinct = f"SELECT DISTINCT {', '.join(keys)} FROM ({rows}) AS falcc_rows"
    ((groups,),) = engine.rows(f"SELECT COUNT(*) FROM ({distinct}) AS falcc_groups")
    limits.require_at_most(
        groups, most // 2, "combinations of sensitive values", "Combine values into fewer."
    )
    whole = min(WHOLE_GROUP, max(limits.MIN_GROUP, most // (2 * max(groups, 1))))
    sql = fill(
        "sample.sql",
        rows=rows,
        row_number=engine.row_number,
        keys=", ".join(keys),
        same_group=" AND ".join(f"numbered.{k} IS NOT DISTINCT FROM chances.{k}" for k in keys),
        share=engine.dialect.double(share),
        whole=engine.dialect.double(whole),
        least=least,
        fraction=engine.seeded_fraction("falcc_number", seed),
    )
    return engine.frame(sql).drop(columns="falcc_number"), whole
