"""What the audit counts, and that the macro and Python agree on it."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.compiler.tables import Names
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.engine import open_file
from falcc_db.engines.duckdb.macros import explain_macro
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.groups import Groups
from falcc_db.model.regions import Axis, Regions
from falcc_db.profile.columns import with_bands
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from tests.audit.building import (
    BY_AGE,
    DEBT_ALONE,
    audited,
    blind_model,
    built,
    learned,
    people,
    serve,
    store,
)
from tests.sql.random_tables import RandomTable, create, quoted
from tests.support import as_list, loan_model, sweep


def prepare(conn, rows, model=None):
    serve(conn, model or built(DEBT_ALONE))
    defaults = {name: 0.0 for name in ("debt", "pay", "age") if name not in rows}
    conn.from_df(pd.DataFrame(rows).assign(**defaults)).create("t")


def by_group(rows):
    return rows.set_index("group_name")


def test_unknown_sex_is_counted_apart(conn):
    prepare(conn, {"sex": ["F", " f", "M", "M", None]})
    found = audited(conn)
    rows = by_group(found.overall)
    assert rows.people.to_dict() == {"(everyone)": 5, "F": 2, "M": 2, "(unknown)": 1}
    assert rows.no_decision.to_dict() == {"(everyone)": 1, "F": 0, "M": 0, "(unknown)": 1}
    assert rows.impact_ratio.isna().all()
    assert found.verdict == rows.verdict["F"] == "too little data"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("label", "favorable", "debts"),
    [
        (Label("y", "INTEGER", ("0", "1")), 1, (0.0, 9.0)),
        (Label("y", "INTEGER", ("0", "1")), 0, (9.0, 0.0)),
        (Label("y", "VARCHAR", ("bad", "good")), 1, (0.0, 9.0)),
    ],
)
def test_ratio_is_the_same_however_approval_is_coded(conn, label, favorable, debts):
    approved, declined = debts
    rows = {
        "sex": ["F"] * 10 + ["M"] * 10,
        "debt": [approved] * 8 + [declined] * 2 + [approved] * 4 + [declined] * 6,
    }
    prepare(conn, rows, built(DEBT_ALONE, label=label, favorable=favorable))
    found = audited(conn)
    men = by_group(found.overall).loc["M"]
    assert (men.impact_ratio, men.reference_group) == (0.5, "F")
    assert men.favorable_value == label.values[favorable]
    assert found.verdict == men.verdict == "inconclusive"
    assert found.findings[0] == (
        "The observed impact ratio is below 0.8 for sex M (0.50), but with this many people and "
        "comparisons, chance could explain that."
    )


@pytest.mark.thorough
def test_small_groups_that_are_treated_alike_are_said_to_be_too_small(conn):
    prepare(conn, {"sex": ["F", "M"] * 20, "debt": [0.0, 0.0, 9.0, 9.0] * 10})
    assert audited(conn).findings[0].startswith("No observed impact ratio is below 0.8, but some")


@pytest.mark.thorough
@pytest.mark.parametrize("blind", [False, True])
def test_raw_ages_are_audited_in_the_models_bands(conn, blind):
    age = Column("years", "number", typical=40.0, sensitive=True, bounds=(10.0, 90.0))
    age = with_bands(age, [40])
    history = people().assign(years=np.arange(400) / 10 + 20)
    features = (Column("debt", "number"),)
    groups = Groups((age,), ((0.0,), (40.0,)))
    parts = {"blind": True, "model_map": ((0,),)} if blind else {}
    model = built(DEBT_ALONE, history=history, features=features, groups=groups, **parts)
    prepare(conn, pd.concat([history, people(1).assign(years=np.nan)]), model)
    found = audited(conn)
    assert by_group(found.overall).people[1:].to_dict() == {
        "40 and over": 200,
        "under 40": 200,
        "(unknown)": 1,
    }
    assert found.shares.query("subject == 'years'").people.tolist() == [200, 200, 0, 1]


@pytest.mark.thorough
def test_no_true_positives_and_an_absent_group_are_too_little_data(conn):
    rows = people().assign(repaid=lambda t: (t.sex == "M") & (t.pay > 4))
    prepare(conn, rows[(rows.sex == "M") | (rows.age < 5)], built(DEBT_ALONE, **BY_AGE))
    found = audited(conn, outcome="repaid")
    women = by_group(found.overall).loc["F"]
    assert women[["true_positive_rate", "equal_opportunity", "equalized_odds"]].isna().all()
    assert women.error_rates_note == "too little data"
    old = by_group(found.regions.query("description == 'high age'")).loc[["F", "M"]]
    assert old.people["F"] == 0
    assert np.isnan([old.rate["F"], *old.impact_ratio, *old.demographic_parity]).all()
    assert set(old.verdict) == {"too little data"}


@pytest.mark.thorough
@pytest.mark.parametrize(
    "rows", [people(0), people().assign(debt=9.0), people().assign(sex="M")], ids=len
)
def test_nobody_to_compare_is_never_a_pass(conn, rows):
    prepare(conn, rows.astype({"sex": "string"}), built(DEBT_ALONE, **BY_AGE))
    found = audited(conn)
    assert {found.verdict, *found.rates.verdict.dropna()} == {"too little data"}
    assert "Verdict: too little data" in found.html()


@pytest.mark.thorough
def test_a_small_lucky_group_does_not_hide_a_failure(conn):
    sizes = {("M", 1): 120, ("M", 0): 80, ("F", 1): 70, ("F", 0): 130, ("X", 1): 7, ("X", 0): 3}
    rows = pd.DataFrame(
        [key for key, n in sizes.items() for _ in range(n)], columns=["sex", "past"]
    )
    prepare(conn, rows)
    women = by_group(audited(conn, decision="past").overall).loc["F"]
    assert (women.reference_group, women.verdict) == ("X", "fail")


@pytest.mark.thorough
def test_without_a_favourable_value_there_are_rates_but_no_ratios(conn):
    prepare(conn, people(4000), built(DEBT_ALONE, favorable=None))
    unasked, asked = audited(conn), audited(conn, favorable=0)
    assert unasked.verdict == by_group(unasked.overall).verdict["F"] == "favorable value needed"
    assert unasked.rates[["impact_ratio", "favorable_value"]].isna().all(axis=None)
    assert "good for the person" in unasked.html()
    assert asked.verdict == "pass"
    assert asked.rates.rate[0] == pytest.approx(1 - unasked.rates.rate[0])


@pytest.mark.thorough
def test_outcomes_may_be_spelled_otherwise_but_not_be_something_else(conn):
    prepare(conn, {"sex": ["F"] * 6, "truth": ["1", "1.0", "true", "0", "NaN", None], "other": "2"})
    everyone = audited(conn, outcome="TRUTH").overall.iloc[0]
    assert (everyone.with_outcome, everyone.accuracy) == (4, 0.75)
    refused = [
        ({"outcome": "other"}, "'2' cannot be an outcome"),
        ({"decision": "other"}, "'2' cannot be a decision"),
        ({"outcome": "nope"}, "nope"),
        ({"favorable": 0}, "trained with '1' as the favourable"),
        ({"threshold": 80}, "between 0 and 1"),
    ]
    for options, message in refused:
        with pytest.raises(falcc_db.FalccError, match=message):
            falcc_db.audit(conn, "t", **options)
        with pytest.raises(duckdb.Error, match=message):
            conn.execute(f"FROM falcc_audit('t', {min(options)} := ?)", [*options.values()]).df()


def test_a_column_of_the_wrong_type_is_refused(conn):
    prepare(conn, {"sex": ["F"], "debt": ["3"]})
    conn.execute(explain_macro(built(DEBT_ALONE).model_, Names()))
    with pytest.raises(falcc_db.DataError, match="'debt' held numbers"):
        falcc_db.audit(conn, "t")
    for macro in ("falcc_audit", "falcc_explain"):
        with pytest.raises(duckdb.Error, match="'debt' held numbers"):
            conn.sql(f"FROM {macro}('t')").fetchall()


@pytest.mark.thorough
def test_columns_named_like_parameters_or_figures_change_nothing(conn):
    names = ["outcome", "decision", "favorable", "threshold", "confidence", "region", "people"]
    names += ["by", "reference", "weight", "segment"]
    prepare(conn, people().assign(**dict.fromkeys(names, 0)))
    conn.execute(f"CREATE VIEW plain AS SELECT * EXCLUDE ({', '.join(map(quoted, names))}) FROM t")
    assert audited(conn).rates.equals(audited(conn, "plain").rates)
    assert audited(conn, decision="decision").rates.selected[0] == 0


@pytest.mark.thorough
def test_crossed_groups_with_the_same_name_stay_apart(conn):
    prepare(conn, {"sex": ["F"] * 3, "a": ["xi, y", "xi", "xi"], "b": ["z", "y, z", "y, z"]})
    rows = falcc_db.audit(conn, "t", sensitive=["a", "b"]).overall
    assert sorted(rows[rows.group_name == "xi, y, z"].people) == [1, 2]


@pytest.mark.thorough
@pytest.mark.parametrize("seed", sweep(range(2), quick=[1]))
def test_counts_equal_those_of_pythons_decisions(conn, seed):
    table = RandomTable(seed + 20, rows=300)
    table.create_history(conn)
    options = {"sensitive": table.sensitive, "favorable": table.labels[0], "blind": seed == 0}
    model = learned(conn, n_regions=3, **options)
    serve(conn, model)
    decided = model.decide(create(conn, "t", table.types, table.applicants())).dropna()
    is_good = decided.falcc_prediction == table.labels[0]
    expected = is_good.groupby(decided.falcc_region).agg(["size", "sum"])
    for _, rows in audited(conn).regions.groupby("attribute"):
        sums = (
            rows.groupby("region")[["people", "no_decision", "selected"]].sum().loc[expected.index]
        )
        assert as_list(sums.people - sums.no_decision) == as_list(expected["size"])
        assert as_list(sums.selected) == as_list(expected["sum"])
    on_history = audited(conn, "history", decision="label", outcome="label")
    assert on_history.rates.accuracy[0] == 1
    assert (on_history.shares.in_training - on_history.shares.now).abs().max() < 0.1


@pytest.mark.thorough
def test_a_blind_model_is_audited_where_the_attribute_is_at_hand(conn):
    serve(conn, blind_model())
    rows = make_loans(500, seed=1)
    rows.loc[:19, "sex"] = "X"
    conn.from_df(rows).create("t")
    newcomers = by_group(audited(conn).overall).loc["X"]
    assert (newcomers.people, newcomers.no_decision) == (20, 0)
    conn.execute("ALTER TABLE t DROP COLUMN sex")
    with pytest.raises(falcc_db.DataError, match="'sex' is missing"):
        falcc_db.audit(conn, "t")
    assert set(falcc_db.audit(conn, "t", sensitive="race").rates.attribute[1:]) >= {"race"}


@pytest.mark.thorough
def test_macros_survive_export_read_only_and_attach_beside_another_model(conn, tmp_path):
    queries = ["FROM {}falcc_audit('t', outcome := 'approved')", "FROM {}falcc_explain('t')"]
    rows, path = make_loans(300, seed=1), tmp_path / "prod.duckdb"
    with open_file(str(path), read_only=False) as prod:
        prod.from_df(rows).create("t")
        serve(prod, loan_model())
        prod.execute(explain_macro(loan_model().model_, Names()))
        prod.execute(f"EXPORT DATABASE '{tmp_path / 'export'}'")
        expected = [prod.sql(query.format("")).df() for query in queries]
    conn.from_df(rows).create("t")
    falcc_db.deploy(conn, built(DEBT_ALONE))
    conn.execute(f"ATTACH '{path}' AS prod (READ_ONLY)")
    with duckdb.connect() as imported:
        imported.execute(f"IMPORT DATABASE '{tmp_path / 'export'}'")
        for query, frame in zip(queries, expected, strict=True):
            pd.testing.assert_frame_equal(conn.sql(query.format("prod.")).df(), frame)
            pd.testing.assert_frame_equal(imported.sql(query.format("")).df(), frame)


def test_regions_are_described_in_the_datas_terms():
    features = (
        Column("debt", "number"),
        Column("hired", "date"),
        Column("area", "text", categories=("city", "country")),
        Column("owner", "boolean"),
    )
    axes = (
        Axis("debt", 5, 100),
        Axis("hired", 0, 1, reach=256),
        Axis("area", 0.5, 512, category="city"),
        Axis("owner", 0.5, 512),
    )
    centroids = ((500, 40, 0, 0), (-100, 0, -256, 255), (0, 0, 100, 0), (9, 0, 0, 0), (0, 0, 0, 0))
    regions = Regions(axes, centroids, (10,) * 5)
    model = replace(loan_model().model_, features=features, groups=Groups((), ()), regions=regions)
    assert describe_regions(model) == [
        "very high debt, late hired",
        "area is country, owner is true, low debt",
        "area is more often city",
        "near the average, debt around 5.1",
        "near the average, debt around 5.0",
    ]


@pytest.mark.thorough
def test_a_group_that_mostly_gets_no_decision_does_not_pass(conn):
    table = people(4000)
    store(conn, built(DEBT_ALONE))
    conn.register("whole", table)
    conn.register("t", table.assign(debt=table.debt.mask((table.sex == "F") & (table.age < 5))))
    assert falcc_db.audit(conn, "whole").verdict == "pass"
    found = falcc_db.audit(conn, "t")
    assert found.verdict == "inconclusive"
    assert "so many people of sex F" in found.findings[0]
    assert found.overall.set_index("group_name").verdict[["F", "M"]].tolist() == [
        "inconclusive",
        "pass",
    ]
