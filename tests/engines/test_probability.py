"""Every engine gives Python's probability, to the last bit."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from falcc_db.model.regions import Axis, Regions
from falcc_exporters.scorer import Scorer, Term
from tests.engines.cases import LOAN_TYPES, random_case
from tests.sql.test_faults import by_hand
from tests.support import ROOT, learned, loans, sweep, with_model

LEVELS = (0.0, 0.01, 0.1, 1 / 3, 0.5, 0.7, 0.95, 1.0)


def with_knots(model, knots):
    pool = tuple(replace(m, knots=tuple(k)) for m, k in zip(model.pool, knots, strict=True))
    return with_model(replace(model, pool=pool, levels=LEVELS))


def probabilities(database, model, types, columns):
    """Python's probabilities, once every form in SQL has given the same."""
    frame = database.load("people", types, columns)
    falcc_db.deploy(database.conn, model)
    database.assert_parity(model, "people", frame)
    return model.decide(frame)


@pytest.mark.thorough
@pytest.mark.parametrize(("pool", "seed"), sweep([("auto", 3), ("own", 15)], quick=[0]))
def test_it_never_contradicts_the_decision(database, pool, seed):
    case = random_case(pool, seed)
    model = case.model
    decided = probabilities(database, model, case.table.types, case.applicants)
    assert decided.falcc_probability.nunique() > 10
    assert decided.falcc_probability.isna().equals(decided.falcc_prediction.isna())
    decided = decided.dropna()
    is_second = decided.falcc_prediction == model.classes_[1]
    assert decided.falcc_probability[is_second].min() >= decided.falcc_probability[~is_second].max()


def test_scores_on_and_beside_the_knots_and_products_that_round_to_zero(database):
    knots = [(0.0, 0.3, 1.0, 2.5, 4.0, 7.0, 9.0, 30.0), (-9.0, -3.0, 0.0, 0.1, 5.0, 6.0, 8.0, 11.0)]
    regions = Regions((Axis("x", 0, 1),), ((0,), (10,)), (10, 10))
    model = by_hand(Scorer.of([], [Term("x", 1.0)]), regions, cutoffs=(4.0, 5.0)).model_
    values = [math.nextafter(k, to) for k in {*knots[0], *knots[1]} for to in (-99, k, 99)]
    values = [*sorted(values), 1e-322, 1e-300, -3e38, 3e38, math.inf, None]
    decided = probabilities(database, with_knots(model, knots), {"x": "DOUBLE"}, {"x": values})
    by_value = dict(zip(values, decided.falcc_probability, strict=True))
    assert [by_value[x] for x in (-3e38, 5e-324, 1.0, 4.0, 8.0, 3e38)] == [0, 0, 0.1, 0.5, 0.95, 1]
    assert np.isnan([by_value[math.inf], by_value[None]]).all()


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_a_model_without_levels_decides_and_has_no_probability(request, engine):
    model = by_hand(Scorer.of([], [Term("x", 1.0)]))
    decided = probabilities(request.getfixturevalue(engine), model, {"x": "DOUBLE"}, {"x": [2.0]})
    assert decided.falcc_prediction.tolist() == [True]
    assert decided.falcc_probability.isna().all()


@pytest.mark.thorough
@pytest.mark.parametrize("good", ["approved", "yes"])
def test_the_queries_in_the_docs(database, good):
    """One of these sorts before "declined", and the other after it."""
    heading = {"duckdb": "DuckDB", "postgres": "PostgreSQL", "spark": "Spark"}[database.dialect]
    page = (ROOT / "docs" / "reference" / "sql.md").read_text(encoding="utf-8")
    view, actions, shortlist, _ = re.search("```sql(.*?)```", page, re.S)[1].split(";")
    if heading != "DuckDB":
        rows = (re.search(rf"^\|{row}\|.*", page, re.M)[0] for row in ("In", heading))
        for written, wanted in zip(*(re.findall("`(.*?)`", row) for row in rows), strict=True):
            view = view.replace(written, wanted)
    columns = make_loans(200, seed=1).to_dict("list")
    columns["income"][0] = None
    frame = database.load("applicants", LOAN_TYPES, columns)
    X, y = loans()
    model = learned(
        X, y.map({True: good, False: "declined"}), "sex", favorable=good, min_impact_ratio=None
    )
    said = str(falcc_db.deploy(database.conn, model))
    assert f"falcc_probability is the probability that approved is {max(good, 'declined')}." in said
    assert ("lower is better" in said) == (good == "approved")
    chances = model.predict_proba(frame[1:])[:, list(model.classes_).index(good)]
    p = pd.Series([np.nan, *chances], frame.id)
    expected = np.select([p >= 0.8, p < 0.3], ["approve", "decline"], "refer").tolist()
    assert (expected[0], len(set(expected))) == ("refer", 3)
    database.run(view)
    assert dict(database.rows(actions)) == dict(zip(p.index, expected, strict=True))
    assert database.rows(shortlist) == list(
        p.sort_values(ascending=False, kind="stable")[:50].items()
    )
    database.run("DROP VIEW chances")
