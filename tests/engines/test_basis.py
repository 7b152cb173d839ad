"""Bounds, bands and rare missing values mean the same in Python and on every engine."""

from functools import cache

import numpy as np
import pytest

import falcc_db
from falcc_db.engines.lookup import engine_for
from falcc_db.sources.sampling import pull_table
from falcc_db.training.data.intake import take_in
from tests.engines.cases import LOAN_TYPES
from tests.engines.databases import POSITION
from tests.training.intake_support import trained
from tests.training.test_basis import history, model_on_untidy_rows

TYPES = LOAN_TYPES | {"owns_home": "INTEGER", "age": "DOUBLE"}


@cache
def applicants():
    """The first rows each have one value on a bound or an edge, just past it, or missing."""
    columns = history(150, seed=1).astype({"owns_home": int}).to_dict("list")
    odd = [("owns_home", 2), ("owns_home", -1), ("job", None), ("income", None), ("age", None)]
    for column in model_on_untidy_rows("frame").model_.columns:
        if column.kind == "number":
            marks = np.array([*column.bounds, *column.edges])
            near = np.concatenate([marks, *(np.nextafter(marks, way) for way in (-np.inf, np.inf))])
            odd += [(column.name, value) for value in near.tolist()]
    for row, (name, value) in enumerate(odd):
        columns[name][row] = value
    return columns


def test_scores_reasons_and_audits_agree_with_python(database):
    model, frame = model_on_untidy_rows("frame"), database.load("people", TYPES, applicants())
    decided = model.decide(frame)
    assert {
        *("ok", "job: new or rare value", "income: missing", "age: missing"),
        *(f"{name}: out of range" for name in ("income", "debt_ratio", "owns_home", "age")),
    } <= set(decided.falcc_status)
    falcc_db.deploy(database.conn, model)
    database.assert_parity(model, "people", frame)
    rates = falcc_db.audit(database.conn, "people", favorable=True).overall.set_index("group_name")
    assert rates.no_decision["(everyone)"] == decided.falcc_prediction.isna().sum()
    is_old = frame.age.astype(float).between(60, model.model_.groups.columns[1].bounds[1])
    assert rates.people["60 and over"] == is_old.sum()
    assert rates.selected["60 and over"] == decided.falcc_prediction[is_old].sum()


def test_a_sample_keeps_weights_bands_and_rare_missing_values(database):
    table = history(2000).astype({"owns_home": int}).assign(w=lambda rows: 1 + rows.id % 2)
    table.loc[:11, "income"] = np.nan
    database.load("history", TYPES | {"w": "INTEGER"}, table.to_dict("list"))
    unfitted = falcc_db.FalccClassifier("age", bands={"age": [79]}, exclude=["id", POSITION])
    options = unfitted.checked_options()
    pulled = pull_table(engine_for(database.conn), "history", "approved", options, 500, "w")
    sample, _ = take_in(pulled, options, [])
    assert sample.values.income.isna().sum() == 12
    assert np.sum(sample.group_of == 1) == np.sum(table.age >= 79)
    assert sample.headcounts.sum() == pytest.approx(2000, rel=0.15)
    assert set(pulled.weights) == {1, 2}


@pytest.mark.thorough
def test_marks_codes_and_spellings_agree_with_python(database):
    table = history(1500).astype({"owns_home": int, "age": float})
    table.loc[:59, ["sex", "age", "job"]] = "Not stated", 8888, ""
    table.loc[60:159, "years_employed"] = -9
    model = trained("frame", table, ("sex", "age"), favorable=True, min_impact_ratio=None)
    rows = table.iloc[50:200].reset_index(drop=True)
    odd = [" n/a", "", "\\N", "?", "NA", "female", "MAN", "unknown", None]
    for number, name in enumerate(("sex", "job", "area")):
        rows.loc[range(20 + 10 * number, 20 + 10 * number + len(odd)), name] = odd
    columns = rows.astype(object).where(rows.notna(), None).to_dict("list")
    frame = database.load("people", TYPES, columns)
    assert {"ok", "area: missing"} <= set(model.decide(frame).falcc_status)
    falcc_db.deploy(database.conn, model)
    database.assert_parity(model, "people", frame)
