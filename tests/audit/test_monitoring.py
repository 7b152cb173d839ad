"""The stored baseline, drift from it, and two versions side by side."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.compiler import counts
from falcc_db.datasets import make_loans
from falcc_db.model.model import Member
from falcc_db.model.record import parse_record, with_checksum
from falcc_db.schema.label import Label
from falcc_db.training.data.frames import as_table
from tests.audit.building import DEBT_ALONE, blind_model, built, learned, people, store
from tests.support import loan_model, loans


def drift_of(conn, rows):
    store(conn, loan_model())
    conn.from_df(rows).create("t")
    return falcc_db.audit(conn, "t")


def test_the_training_rows_fall_into_the_bins_that_were_stored(conn, monkeypatch):
    monkeypatch.setattr(counts, "COLUMNS_PER_SCAN", 3)
    found = drift_of(conn, loans()[0])
    assert found.shares.now.to_numpy() == pytest.approx(found.shares.in_training.to_numpy())
    assert set(found.drift.subject) >= {"abstentions", "regions", "groups", "income", "job", "sex"}


@pytest.mark.thorough
def test_new_people_of_the_same_kind_are_stable(conn):
    assert set(drift_of(conn, make_loans(3000, seed=5)).drift.verdict) == {"stable"}


@pytest.mark.thorough
def test_integer_division_changes_no_figure(conn):
    conn.from_df(make_loans(500, seed=5)).create("t")
    conn.execute("SET integer_division = true")
    falcc_db.deploy(conn, loan_model())
    queries = ["FROM falcc_drift('t')", "FROM falcc_audit('t', outcome := 'approved')"]
    figures = [conn.sql(query).df() for query in queries]
    conn.execute("RESET integer_division")
    for query, found in zip(queries, figures, strict=True):
        pd.testing.assert_frame_equal(found, conn.sql(query).df())


@pytest.mark.thorough
def test_each_kind_of_drift_is_found(conn):
    rows = make_loans(4000, seed=5)
    rows["income"] *= 0.5
    rows.loc[:1999, "job"] = "pilot"
    rows.loc[:399, "debt_ratio"] = np.nan
    rows.loc[:2999, "sex"] = "M"
    found = drift_of(conn, rows)
    moved = found.drift.set_index("subject")
    assert set(moved.index[moved.verdict == "stable"]) <= {"years_employed", "race", "area"}
    assert moved.loc["job", ["most_moved", "in_training", "now"]].tolist() == ["(other)", 0, 0.5]
    assert moved.loc["abstentions", "now"] == 0.1
    before, after = (
        np.array(loan_model().model_.baseline.groups[:-1]),
        rows.groupby(["sex", "race"]),
    )
    after = after.size().to_numpy() / len(rows)
    index = np.sum((after - before) * np.log(after / before))
    assert moved.stability_index["groups"] == pytest.approx(index)
    assert "Changed since training" in str(found)


def flagged(usual, other, share, rows=2000):
    return people(rows).assign(pay=np.where(np.arange(rows) < share * rows, usual, other))


@pytest.mark.thorough
def test_drift_is_seen_in_a_column_that_mostly_holds_one_value(conn):
    pairs = [(1.0, 0.0), (0.0, 1.0), (0.0, -5.0), (99.9, 99.8)]
    cases = {f"c{n}": case for n, case in enumerate(itertools.product(pairs, [0.95, 0.999]))}
    history = people(2000).assign(
        **{name: flagged(*pair, share).pay for name, (pair, share) in cases.items()}
    )
    store(conn, built(DEBT_ALONE, history=history))
    conn.register(
        "t", history.assign(**{name: flagged(*pair, 0.75).pay for name, (pair, _) in cases.items()})
    )
    drift = falcc_db.audit(conn, "t").drift.set_index("subject")
    for name, ((usual, other), _) in cases.items():
        assert (drift.verdict[name], drift.now[name]) == ("moved far", 0.25)
        assert drift.most_moved[name] == f"{'under' if other < usual else 'over'} {usual:g}"


@pytest.mark.thorough
@pytest.mark.parametrize(("share", "verdict"), [(1, "stable"), (0.95, "stable"), (0.75, "moved")])
def test_it_is_seen_with_the_bins_of_format_1_too(conn, share, verdict):
    stored = json.loads(built(DEBT_ALONE, history=flagged(1.0, 0.0, 0.95)).record.to_json())
    model = stored["model"]
    model["baseline"]["columns"][1] = {"column": "pay", "edges": [1.0], "shares": [1.0, 0.0, 0.0]}
    for column in (*model["features"], *model["groups"]["columns"]):
        column |= {"typical": 1.0, "has_gaps": column.pop("has_missing")}
    stored["model"]["baseline"]["benchmarks"] = stored["model"]["baseline"].pop("for_reasons")
    record = parse_record(json.dumps(with_checksum(stored | {"format": 1})), "the model")
    store(conn, falcc_db.FalccClassifier.from_record(record))
    conn.register("t", flagged(1.0, 0.0, share))
    assert falcc_db.audit(conn, "t").drift.set_index("subject").verdict["pay"] == verdict


@pytest.mark.thorough
def test_drift_is_that_of_the_decisions_which_are_audited(conn):
    store(conn, built(DEBT_ALONE))
    conn.register("t", people().assign(past=[1, 1, 1, None] * 100))
    of_model, of_column = (
        falcc_db.audit(conn, "t", decision=decision).drift.set_index("subject")
        for decision in (None, "past")
    )
    assert set(of_model.verdict[["decisions", "abstentions"]]) == {"stable"}
    assert set(of_column.verdict[["decisions", "abstentions"]]) == {"moved far"}
    assert of_column.now["abstentions"] == 0.25


@pytest.mark.thorough
def test_the_training_table_of_a_weighted_model_has_not_drifted(conn):
    rows, labels = loans(600)
    weights = np.where(labels, 1, 9) * np.where(rows.area == "city", 5, 1)
    model = learned(as_table(rows, labels, weights), sensitive="sex", n_regions=2)
    store(conn, model)
    conn.register("t", rows)
    assert falcc_db.audit(conn, "t").drift.stability_index.max() < 1e-6


@pytest.mark.thorough
def test_a_few_rows_are_too_little_to_tell_drift(conn):
    assert set(drift_of(conn, make_loans(20)).drift.verdict) == {"too little data"}


def test_the_baseline_holds_nobodys_value_and_no_share_of_a_few():
    history = people(103).assign(debt=np.random.default_rng(0).normal(5, 2, 103))
    history.loc[:2, "sex"] = "X"
    baseline = built(DEBT_ALONE, history=history, on_unknown="decide").model_.baseline
    debt = baseline.columns[0]
    assert len(debt.edges) >= 7
    assert not {*debt.edges, *baseline.for_reasons[0].scorers[0].terms} & set(history.debt)
    shares = [*baseline.groups, *(share for each in baseline.columns for share in each.shares)]
    assert min(filter(None, shares)) * len(history) >= 10 - 1e-6


@pytest.mark.parametrize("part", ["regions", "columns", "for_reasons"])
def test_a_damaged_baseline_is_refused(tmp_path, part):
    stored = json.loads(loan_model().record.to_json())
    stored["model"]["baseline"][part].pop()
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(falcc_db.ModelFileError, match="baseline"):
        falcc_db.load(tmp_path / "model.json")


@pytest.mark.thorough
def test_flips_by_group_and_region_equal_pythons(conn):
    old, new, rows = loan_model(), blind_model(), make_loans(2000, seed=6)
    rows.loc[:9, "sex"] = None
    conn.from_df(rows).create("t")
    store(conn, old)
    store(conn, new)
    flips = falcc_db.compare(conn, "t", old=1)
    before, after = old.decide(rows), new.decide(rows)
    expected = pd.DataFrame(
        {
            "gained": ~before.falcc_prediction & after.falcc_prediction,
            "lost": before.falcc_prediction & ~after.falcc_prediction,
        }
    )
    expected = expected.groupby([before.falcc_region, rows.sex]).sum()
    found = flips[flips.attribute == "sex"].set_index(["region", "group_name"])
    assert found.loc[expected.index, ["gained", "lost"]].to_numpy().tolist() == (
        expected.to_numpy().tolist()
    )
    everyone = flips.iloc[0]
    assert everyone.gained == expected.gained.sum() > 0
    assert (everyone.newly_decided, everyone.newly_undecided) == (10, 0)
    assert everyone.new_rate == pytest.approx(after.falcc_prediction.mean())
    assert falcc_db.audit(conn, "t", version=2).rates.rate[0] == pytest.approx(everyone.new_rate)


@pytest.mark.thorough
def test_comparing_needs_two_versions_with_one_meaning(conn):
    conn.from_df(people()).create("t")
    falcc_db.deploy(conn, built(DEBT_ALONE))
    with pytest.raises(falcc_db.OptionError, match="Both versions are 1"):
        falcc_db.compare(conn, "t")
    store(conn, built(DEBT_ALONE, favorable=None, pool=(Member(0, 1.0, ""),)))
    assert falcc_db.compare(conn, "t").lost[0] == (people().debt == 4).sum()
    store(conn, built(DEBT_ALONE, favorable=0))
    with pytest.raises(falcc_db.OptionError, match="favourable value"):
        falcc_db.compare(conn, "t")
    store(conn, built(DEBT_ALONE, label=Label("approved", "VARCHAR", ("bad", "good"))))
    with pytest.raises(falcc_db.OptionError, match="not a value of the label"):
        falcc_db.compare(conn, "t")
