"""A reference group, weights and segments, in Python and in the macros alike."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.monitoring import drift_macro
from tests.audit.building import (
    BY_AGE,
    DEBT_ALONE,
    audit_of,
    audited,
    built,
    people,
    serve,
    table_of,
)

RANDOM = np.random.default_rng(0)
ROWS = people(6000).assign(
    sex=RANDOM.choice(["F", "M", "X"], 6000, p=[0.45, 0.45, 0.1]),
    day=pd.Timestamp("2025-09-01") + pd.to_timedelta(np.arange(6000) % 181, "D"),
    month=lambda t: t.day.dt.month.astype(float).mask(t.index < 30),
    branch=RANDOM.choice(["north", "south ", "", "o'hare"], 6000),
    past=lambda t: RANDOM.random(6000) < t.sex.map({"F": 0.6, "M": 0.4, "X": 0.42}),
    harsh=lambda t: RANDOM.random(6000) < np.where((t.sex == "F") & (t.month == 2), 0.2, 0.5),
    weight=lambda t: 1 + 3 * t.past + t.pay / 10,
    pay=lambda t: t.pay.mask(t.month == 1, 0.0),
)


@pytest.fixture(scope="module")
def conn():
    with duckdb.connect() as connection:
        serve(connection, built(DEBT_ALONE, **BY_AGE))
        connection.execute(drift_macro(built(DEBT_ALONE, **BY_AGE).model_, Names(), 1))
        connection.from_df(ROWS).create("t")
        yield connection


@pytest.mark.thorough
def test_a_named_reference_takes_the_place_of_the_highest_rate(conn):
    rates = ROWS.groupby("sex").past.mean()
    found = audited(conn, decision="past", reference="m")
    groups = found.overall.set_index("group_name").loc[rates.index]
    assert groups.impact_ratio.tolist() == pytest.approx((rates / rates.M).tolist())
    assert groups.ratio_low.F > 1.3
    assert (set(found.rates.reference_group.dropna()), found.verdict) == ({"M"}, "pass")
    assert falcc_db.audit(conn, "t", decision="past").verdict == "fail"


@pytest.mark.thorough
def test_references_of_two_attributes_name_that_of_their_crossing(conn):
    asked = {"sensitive": ["sex", "past", "harsh"], "reference": {"sex": "M", "past": False}}
    groups = falcc_db.audit(conn, "t", **asked).overall.groupby("attribute").reference_group.first()
    assert groups[["sex", "past"]].tolist() == ["M", "false"]
    asked |= {"sensitive": ["sex", "past"], "reference": ["M", False]}
    assert falcc_db.audit(conn, "t", **asked).overall.reference_group.iloc[-1] == "M, false"
    with pytest.raises(falcc_db.OptionError, match="several columns"):
        falcc_db.audit(conn, "t", sensitive=["past", "harsh"], reference=True)


@pytest.mark.thorough
def test_weights_give_weighted_rates_and_wider_intervals(conn):
    found = audited(conn, decision="past", outcome="harsh", weight="weight")
    women, rows = found.overall.iloc[1], ROWS[ROWS.sex == "F"]
    rate = np.average(rows.past, weights=rows.weight)
    assert (women.people, women.rate) == (len(rows), pytest.approx(rate))
    assert women.accuracy == pytest.approx(np.average(rows.past == rows.harsh, weights=rows.weight))
    assert women.effective_people == pytest.approx(rows.weight.sum() ** 2 / (rows.weight**2).sum())


@pytest.mark.thorough
def test_heavy_weights_on_a_rare_decision_count_as_the_few_people_that_they_are(conn):
    rows = people(1000).assign(past=np.arange(1000) < 20, weight=lambda t: 1 + 4 * t.past)
    conn.register("rare", rows)
    everyone = audited(conn, "rare", decision="past", weight="weight").overall.iloc[0]
    variance = ((rows.weight * (rows.past - everyone.rate)) ** 2).sum() / rows.weight.sum() ** 2
    assert everyone.effective_people == pytest.approx(
        everyone.rate * (1 - everyone.rate) / variance
    )


def test_the_macro_refuses_bad_weights_and_references(conn):
    for argument, message in [
        ("weight := 'month'", "Every weight"),
        ("reference := 'Q'", "no group"),
    ]:
        with pytest.raises(duckdb.Error, match=message):
            conn.sql(f"SELECT count(*) FROM falcc_audit('t', {argument})").fetchall()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("by", "segments"),
    [
        ("day", ["2025-09", "2025-10", "2025-11", "2025-12", "2026-01", "2026-02"]),
        ("month", ["1", "2", "9", "10", "11", "12", "(unknown)"]),
        ("branch", ["north", "o'hare", "south", "(unknown)"]),
    ],
)
def test_segments_are_named_and_ordered_alike_in_python_and_sql(conn, by, segments):
    found = audited(conn, by=by)
    everyone = found.segments.query("attribute == '(everyone)'")
    assert everyone.segment.tolist() == segments
    assert everyone.people.sum() == found.people == len(ROWS)
    drift = conn.execute("FROM falcc_drift('t', by := ?)", [by]).df()
    pd.testing.assert_frame_equal(drift, found.drift)


@pytest.mark.thorough
def test_one_bad_month_is_found_though_the_whole_hides_it(conn):
    found = falcc_db.audit(conn, "t", decision="harsh", by="day")
    assert found.overall.impact_ratio[1] > 0.8
    assert set(zip(found.failures.segment, found.failures.group_name, strict=True)) == {
        ("2026-02", "F")
    }
    assert any(each.startswith("In day 2026-02, sex F has") for each in found.findings)
    expected = ROWS.groupby([ROWS.day.dt.strftime("%Y-%m"), "sex"]).harsh.mean()
    rates = found.segments.set_index(["segment", "group_name"]).rate
    assert rates[expected.index].tolist() == pytest.approx(expected.tolist())


@pytest.mark.thorough
def test_drift_is_measured_in_each_segment(conn):
    drift = conn.sql("FROM falcc_drift('t', by := 'day') WHERE subject = 'pay'").df()
    assert drift.dropna().query("verdict != 'stable'").segment.tolist() == ["2026-01"]
    of_column = conn.sql("FROM falcc_drift('t', decision := 'past')").df()
    pd.testing.assert_frame_equal(of_column, falcc_db.audit(conn, "t", decision="past").drift)


@pytest.mark.thorough
def test_with_no_model_a_segment_is_compared_with_the_whole_table(conn):
    found = falcc_db.audit(conn, "t", decision="past", by="day", similar=["pay", "debt"])
    assert found.drift.loc[found.drift.stability_index.idxmax(), "segment"] == "2026-01"
    assert "Unlike in the whole table: pay, most in day 2026-01" in str(found)


def test_too_many_segments_are_refused(conn):
    conn.register("wide", ROWS.assign(id=ROWS.index))
    with pytest.raises(falcc_db.LimitError, match="values of 'id'"):
        falcc_db.audit(conn, "wide", by="id")


@pytest.mark.thorough
@pytest.mark.parametrize("bands", [None, {"age": [40, 62]}])
def test_a_code_for_no_age_is_in_no_band(bands):
    rows = pd.DataFrame({"age": [*range(20, 80)] * 10 + [8888, -1] * 60, "hired": [0, 1] * 360})
    found = audit_of(rows, decision="hired", sensitive="age", favorable=1, bands=bands)
    assert found.overall.set_index("group_name").people["(unknown)"] == 120


@pytest.mark.thorough
def test_months_that_are_named_are_in_the_order_of_the_calendar():
    months = ["Dec 2024", "Jan 2025", "Feb 2025", "Apr 2025"]
    rows = pd.DataFrame({"month": months * 60, "sex": [*"FMM"] * 80, "hired": [0, 1, 1, 0, 1] * 48})
    found = audit_of(rows, decision="hired", sensitive="sex", favorable=1, by="month", similar=[])
    assert found.segments.segment.unique().tolist() == months


def by_race(**cells):
    """Audit one branch, in which each race has so many applicants and hires."""
    rows = [(race, n < hired) for race, (applied, hired) in cells.items() for n in range(applied)]
    table = pd.DataFrame(rows, columns=["race", "hired"]).assign(branch="east")
    return audit_of(table, decision="hired", sensitive="race", favorable=True, by="branch")


@pytest.mark.thorough
def test_the_group_that_fares_worst_has_the_lowest_ratio():
    found = by_race(A=(2000, 1200), B=(20, 8), C=(2000, 1080))
    assert table_of(found.shown, "segments")["fares worst"].tolist() == ["race B"]


@pytest.mark.thorough
def test_a_small_reference_is_named_as_the_cause_of_doubt():
    assert "reference, race B, has only 20 people" in str(by_race(A=(900, 540), B=(20, 14)))
    assert "has only" not in str(by_race(A=(900, 540), B=(20, 10)))
