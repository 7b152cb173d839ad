"""Python, falcc_score and falcc_predict agree on every row."""

import pandas as pd
import pytest

import falcc_db
from falcc_db.engines.probes import probe_rows
from tests.exporters import catalogue
from tests.sql.cases import POOLS, random_case
from tests.sql.random_tables import UntidyTable, create
from tests.support import assert_parity, install, learned, public_file, sweep

CASES = [("auto", seed) for seed in range(12)] + [
    (pool, 12 + 3 * number + seed) for number, pool in enumerate([*POOLS][1:]) for seed in range(3)
]
PUBLIC_FILES = {
    "paper/adult.csv": ("salary", ["sex", "race"]),
    "paper/compas.csv": ("Two_yr_Recidivism", ["Race"]),
    "paper/communities.csv": ("crime", ["race"]),
    "paper/social30.csv": ("label", ["sensitive"]),
    **{f"paper/implicit{level}0.csv": ("label", ["sensitive"]) for level in range(1, 6)},
    "raw/bank.csv": ("y", ["marital"]),
    "raw/compas.csv": ("two_year_recid", ["sex", "race"]),
    "raw/credit_card.csv": ("default payment", ["SEX"]),
    "raw/german_credit.csv": ("class-label", ["sex"]),
    "raw/law_school.csv": ("pass_bar", ["race"]),
}


@pytest.mark.parametrize(("pool", "seed"), sweep(CASES, quick=[1, 2, 3, 15]))
def test_random_schemas_and_values(conn, pool, seed):
    case = random_case(pool, seed)
    case.table.create_history(conn)
    install(conn, case.model)
    frame = create(conn, "applicants", case.table.types, case.applicants)
    assert_parity(conn, case.model, "applicants", frame)
    conn.register("probes", probes := probe_rows(case.model.model_))
    assert_parity(conn, case.model, "probes", probes)
    assert (
        conn.sql("SELECT falcc_predict(*) FROM history").types == conn.table("history").types[-1:]
    )


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("pool", "seed"), sweep([("auto", 24), ("auto", 25), ("auto", 28), ("own", 30)], quick=[1])
)
def test_random_tables_with_bounds_bands_and_rare_missing_texts(conn, pool, seed):
    table = UntidyTable(seed)
    table.create_history(conn)
    options = {"n_regions": 3, "on_unknown": "decide" if seed % 3 == 1 else "abstain"}
    model = falcc_db.train(conn, "history", label="label", **table.roles, **options, **POOLS[pool])
    falcc_db.deploy(conn)
    frame = create(conn, "applicants", table.types, table.applicants())
    assert_parity(conn, model, "applicants", frame)
    statuses = {part for status in model.decide(frame).falcc_status for part in status.split("; ")}
    assert {"age: out of range", "pay: out of range", "trade: new or rare value"} <= statuses
    assert any("age=60 and over" in name for name in model.model_.groups.names)


@pytest.mark.thorough
@pytest.mark.parametrize("name", sweep(catalogue.ESTIMATORS, quick=[0, 13, 26]))
def test_every_supported_estimator_on_missing_values_and_split_points(conn, name):
    frame = catalogue.inputs(name, catalogue.example_frame()[0])
    theirs = catalogue.fitted(name)
    X = frame.assign(group=[n % 2 for n in range(len(frame))])
    model = learned(X, theirs.predict(frame), "group", pool=[theirs], n_regions=2)
    install(conn, model)
    edges = catalogue.boundary_rows(model.model_.scorers[0], frame).assign(group=1)
    rows = pd.concat([X, edges, probe_rows(model.model_, seed=1)], ignore_index=True)
    conn.register("applicants", rows)
    assert_parity(conn, model, "applicants", rows)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_every_row_of_the_public_data(conn, name):
    label, sensitive = PUBLIC_FILES[name]
    conn.read_csv(str(public_file(name)), sample_size=-1).create("people")
    model = falcc_db.train(conn, "people", label=label, sensitive=sensitive, max_rows=2000)
    install(conn, model)
    frame = conn.table("people").df()
    assert_parity(conn, model, "people", frame)
    # So small a sample may miss the far end of a long tail, but gives a basis for all else.
    undecided = model.decide(frame).query("falcc_prediction.isna()").falcc_status
    assert undecided.str.contains("out of range").all()
    assert len(undecided) < len(frame) / 1000
