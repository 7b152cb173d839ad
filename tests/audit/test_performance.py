"""Whether a model still works, judged by outcomes that only the approved have."""

from functools import cache

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import falcc_db
from benchmarks import decay
from falcc_db.cli import main
from tests.audit.building import audited, serve, store
from tests.formats.pinned import FORMATS, unpacked

LEVEL = decay.LEVELS["10% bad"]


@cache
def model(blind=False):
    return decay.trained(np.random.default_rng(0), LEVEL, blind=blind, size=6_000)


@cache
def year(blind=False, shift=0):
    return decay.booked(np.random.default_rng(1), model(blind), LEVEL, shift)


def applications(doubled=None, months=4, *, blind=False, late=False):
    """The last months of the year, with no trace of the model's answers."""
    rows = year(blind)
    rows = rows.assign(bad=decay.outcomes(np.random.default_rng(2), rows, doubled, late=late))
    return rows[rows.month.isin(decay.MONTHS[-months:])]


def audit(conn, rows, **options):
    conn.register("t", rows.filter(regex="^(?!falcc_)"))
    return falcc_db.audit(conn, "t", **{"outcome": "bad", "by": "month"} | options)


def verdicts(found):
    return found.performance.dropna(subset="segment").set_index("segment").verdict.to_dict()


@pytest.mark.parametrize("blind", [False, True])
def test_simulated_years_raise_no_alarm_until_a_month_doubles(blind):
    random, rows = np.random.default_rng(3), year(blind, shift=1)
    for month in decay.MONTHS[::5]:
        sound, doubled = (decay.outcomes(random, rows, each) for each in (None, month))
        found = decay.judged(model(blind), rows, sound, knows_sex=not blind)
        assert set(found.verdict) == {"holds"}
        found = decay.judged(model(blind), rows, doubled, knows_sex=not blind)
        assert found.segment[found.verdict == "degraded"].dropna().tolist() == [month]


def test_outcomes_that_mean_the_opposite_are_not_taken_for_decay(conn):
    store(conn, model())
    rows = applications()
    rows = rows.assign(repaid=1 - rows.bad)
    with pytest.raises(falcc_db.OptionError, match="'repaid' run against the model"):
        audit(conn, rows, outcome="repaid")
    with pytest.raises(falcc_db.OptionError, match="audit a view that reverses it"):
        audit(conn, rows, outcome="repaid", favorable_outcome=1)
    assert audit(conn, rows, outcome="repaid", favorable_outcome=0).is_degraded


def test_the_figures_are_those_of_the_rows_and_of_the_simulation(conn):
    store(conn, model())
    rows = applications("2025-03", months=12)
    found = audit(conn, rows).performance
    pd.testing.assert_frame_equal(found, decay.judged(model(), rows, rows.bad), check_dtype=False)
    march = rows[rows.month == "2025-03"].dropna(subset="bad")
    row = found.set_index("segment").loc["2025-03"]
    assert (row.with_outcome, row.verdict) == (2_000, "degraded")
    assert row.outcome_rate == pytest.approx(march.bad.mean())
    assert row.predicted_rate == pytest.approx(march.falcc_probability.mean())
    assert row.auc == pytest.approx(roc_auc_score(march.bad, march.falcc_probability), abs=1e-3)
    groups = found[found.attribute == "sex"].set_index("group_name")
    truth = rows[rows.is_loan].groupby("sex").chance.mean()
    assert groups.expected_rate.to_numpy() == pytest.approx(truth.to_numpy(), rel=0.2)
    assert abs(groups.predicted_rate - truth).max() > abs(groups.expected_rate - truth).max()


def test_a_dead_model_heads_every_output_and_has_its_own_exit_status(tmp_path):
    rows = applications("2025-11").filter(regex="^(?!falcc_)")
    rows.to_csv(tmp_path / "t.csv", index=False)
    with duckdb.connect(tmp_path / "a.duckdb") as conn:
        store(conn, model())
    files = [
        f"--{flag}={tmp_path / name}"
        for flag, name in [("db", "a.duckdb"), ("html", "a.html"), ("output", "a.xlsx")]
    ]
    flags = ["--outcome=bad", "--by=month", "--threshold=0.8"]
    done = CliRunner().invoke(main, ["audit", str(tmp_path / "t.csv"), *files, *flags])
    assert done.exit_code == 5, done.output
    assert done.output.splitlines()[0].endswith("PERFORMANCE DEGRADED (FAIRNESS: PASS)")
    assert "month 2025-11" in done.output.splitlines()[3]
    assert "Nothing has drifted" not in done.output
    assert "100.0%" not in done.output
    assert "Verdict: performance degraded" in (tmp_path / "a.html").read_text(encoding="utf-8")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx")["performance"]
    assert [row[0] for row in sheet.values if "degraded" in row][-1:] == ["month 2025-11"]


def test_errors_are_absent_when_no_declined_person_has_an_outcome(conn):
    serve(conn, model())
    rows = applications(months=1).filter(regex="^(?!falcc_)")
    for table in (rows, rows[rows.is_loan]):
        conn.register("t", table)
        found = audited(conn, outcome="bad")
        errors = found.rates.filter(regex="tive_rate|odds|opportunity|equality")
        assert errors.shape[1] == 6
        assert found.overall.accuracy.isna().all() == (table is rows)
        assert errors.isna().all(axis=None)
        assert "Error rates and their biases are left out" in str(found)
        assert found.performance.verdict[0] == "holds"


def test_open_months_are_named_and_count_only_if_too_many_are_bad_already(conn):
    store(conn, model())
    rows = applications(months=7, late=True)
    found = audit(conn, rows)
    assert list(verdicts(found).values()) == ["holds"] * 3 + ["too little data"] * 4
    whole, settled = found.performance.iloc[0], rows.bad[rows.month < "2025-09"]
    assert (whole.verdict, whole.with_outcome) == ("holds", settled.count())
    assert whole.outcome_rate == pytest.approx(settled.mean())
    assert "still open for month 2025-09; month 2025-10; month 2025-11; month 2025-12" in str(found)
    assert not audit(conn, rows[rows.month > "2025-10"], by=None).is_degraded
    dead = audit(conn, applications("2025-12", months=7, late=True))
    assert verdicts(dead)["2025-12"] == "degraded"
    assert dead.performance.set_index("segment").note["2025-12"] == "outcomes still open"


def test_the_first_few_outcomes_of_an_open_month_cannot_be_found_by_subtraction(conn):
    store(conn, model())
    rows = applications(months=2).reset_index(drop=True)
    rows["bad"] = rows.bad.fillna((rows.index % 3 == 0) * pd.Series(1.0, rows.index))
    rows.loc[rows.index[rows.month == "2025-12"][3:], "bad"] = np.nan
    shown = audit(conn, rows).shown
    assert shown.overall.accuracy.count() == 3
    assert shown.performance.outcome_rate[shown.performance.segment.isna()].isna().all()


def test_loans_that_are_never_taken_up_hide_no_decay():
    rows, random = year(), np.random.default_rng(4)
    bad = decay.outcomes(random, rows, "2025-05").where(random.random(len(rows)) < 0.55)
    found = decay.judged(model(), rows, bad).dropna(subset="segment")
    assert found.verdict.tolist() == ["holds"] * 4 + ["degraded"] + ["holds"] * 7


def test_a_ranking_that_is_lost_is_decay_at_the_same_bad_rate():
    rows, random = year(), np.random.default_rng(5)
    rows = rows.assign(
        chance=rows.chance.mask(rows.month == "2025-06", rows.chance[rows.is_loan].mean())
    )
    found = decay.judged(model(), rows, decay.outcomes(random, rows)).set_index("segment")
    assert found.loc["2025-06", ["verdict", "note"]].tolist() == ["degraded", "ranks worse"]


def test_a_blind_model_is_judged_on_a_table_without_the_groups(conn, tmp_path):
    store(conn, model(blind=True))
    rows = applications("2025-12", months=2, blind=True).drop(columns="sex")
    rows.filter(regex="^(?!falcc_)").to_csv(tmp_path / "t.csv")
    for found in (
        audit(conn, rows),
        falcc_db.audit(conn, tmp_path / "t.csv", outcome="bad", by="month"),
    ):
        assert verdicts(found) == {"2025-11": "holds", "2025-12": "degraded"}
        assert (found.verdict, found.is_checked) == ("too little data", False)
        assert "no sensitive column" in found.html()


def test_few_people_get_no_figures_and_a_group_that_training_never_saw_no_verdict(conn):
    store(conn, model())
    rows = applications(months=3).reset_index(drop=True)
    rows["month"] = rows.month.mask(rows.index < 12, "2025-01")
    rows["faith"] = np.where(rows.index % 2, "A", "B")
    rows.loc[20:24, "faith"] = "Rare"
    found = audit(conn, rows, sensitive="faith")
    assert set(found.performance.verdict[found.performance.attribute == "faith"]) == {
        "too little data"
    }
    shown = found.shown.performance
    assert "Rare" not in found.html() + str(found)
    months = shown.dropna(subset="segment").set_index("segment")
    assert months.verdict["2025-01"] == "too little data"
    # With every other month beside the whole table, subtraction would give January's outcomes.
    assert months.outcome_rate.isna().sum() == 2
    assert months.outcome_rate.isna()["2025-01"]


@pytest.mark.parametrize("number", FORMATS)
def test_an_earlier_format_says_what_it_cannot_judge(tmp_path, number):
    (tmp_path / "a.duckdb").write_bytes(unpacked(number, "loans.duckdb.gz"))
    with duckdb.connect(tmp_path / "a.duckdb") as conn:
        conn.execute("CREATE VIEW t AS SELECT *, id % 3 > 0 AS repaid FROM applicants")
        found = falcc_db.audit(conn, "t", outcome="repaid", favorable=True)
    whole = found.performance.iloc[0]
    assert (whole.verdict, whole.note) == ("too little data", "not measured in training")
    assert whole.outcome_rate == pytest.approx(2 / 3, abs=0.1)
    assert pd.notna(whole.auc) == (number == 2)
    assert "(PERFORMANCE: TOO LITTLE DATA)" in str(found).splitlines()[0]
    assert "train again" in str(found)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("bad", "verdict"), [(None, "too little data"), (0, "holds"), (1, "degraded")]
)
def test_outcomes_that_are_all_absent_or_all_alike(conn, bad, verdict):
    store(conn, model())
    rows = applications(months=1)
    found = audit(conn, rows.assign(bad=rows.bad * 0 + (np.nan if bad is None else bad)))
    assert set(found.performance.verdict[:2]) == {verdict}
    assert found.performance.auc.isna().all()
    assert f"Performance: {verdict}" in str(found)


def test_weights_undo_a_sample_that_kept_every_bad_loan(conn):
    store(conn, model())
    rows = applications(months=2).reset_index(drop=True)
    rows = rows[(rows.bad == 1) | (rows.index % 3 == 0)]
    rows = rows.assign(times=np.where(rows.bad == 1, 1, 3))
    assert audit(conn, rows).is_degraded
    assert set(audit(conn, rows, weight="times").performance.verdict[:3]) == {"holds"}
