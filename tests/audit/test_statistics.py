"""The audit's figures against other libraries, and its alarms against known truth."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import accuracy_score

import falcc_db
from falcc_db import metrics
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.regions import Regions
from falcc_db.statistics.rates import statistics_sql
from falcc_db.training.data.frames import as_table
from tests.audit.building import DEBT_ALONE, built, learned, serve, store
from tests.support import loan_model, public_file, require_module

PUBLIC_FILES = {
    "bank.csv": ("y", ["marital"], "yes"),
    "compas.csv": ("two_year_recid", ["sex", "race"], 0),
    "credit_card.csv": ("default payment", ["SEX"], 0),
    "german_credit.csv": ("class-label", ["sex"], 1),
    "law_school.csv": ("pass_bar", ["race"], 1),
}


@pytest.mark.thorough
@pytest.mark.parametrize("file", PUBLIC_FILES)
def test_figures_equal_fairlearns(conn, file):
    fairlearn = require_module("fairlearn.metrics")
    label, sensitive, favorable = PUBLIC_FILES[file]
    rows = pd.read_csv(public_file(f"raw/{file}"))
    training = rows.sample(300, random_state=0)
    table = as_table(
        training[[*rows.columns.drop([label, *sensitive])[:4], *sensitive]], training[label], None
    )
    # Left to itself it gives everyone one decision, and then has no error rates.
    model = learned(table, sensitive=sensitive, favorable=favorable, n_regions=2, approval_rate=0.5)
    serve(conn, model)
    conn.from_df(rows).create("t")
    ours = conn.execute("FROM falcc_audit('t', outcome := ?)", [label]).df()

    rows = rows.join(model.decide(rows)).dropna(subset="falcc_prediction")
    # Alike rows are given to Fairlearn once, with a weight, which saves most of its time.
    alike = ["falcc_region", "falcc_prediction", label, *sensitive]
    rows = rows.groupby(alike).size().reset_index(name="weight")
    measures = {
        "rate": fairlearn.selection_rate,
        "accuracy": accuracy_score,
        "true_positive_rate": fairlearn.true_positive_rate,
        "false_positive_rate": fairlearn.false_positive_rate,
        "false_negative_rate": fairlearn.false_negative_rate,
    }
    for region, here in [(-1, rows), *rows.groupby("falcc_region")]:
        for split in {*((name,) for name in sensitive), tuple(sensitive)}:
            first, *others = (here[name].astype(str).str.removesuffix(".0") for name in split)
            theirs = fairlearn.MetricFrame(
                metrics=measures,
                y_true=(here[label] == favorable).astype(int),
                y_pred=(here.falcc_prediction == favorable).astype(int),
                sample_params={name: {"sample_weight": here.weight} for name in measures},
                sensitive_features=first.str.cat(others, ", ") if others else first,
            )
            mine = ours[(ours.region.fillna(-1) == region) & (ours.attribute == ", ".join(split))]
            mine = mine.set_index("group_name").loc[theirs.by_group.index]
            assert mine.rate.notna().all()
            # Fairlearn gives 0 for an empty denominator, where we give NULL.
            assert mine[[*measures]].fillna(0).to_numpy() == pytest.approx(
                theirs.by_group.to_numpy()
            )
            # Fairlearn lets a group of any size be the reference.
            if mine.impact_ratio.notna().all() and mine.impact_ratio.max() == 1:
                assert mine.impact_ratio.min() == pytest.approx(theirs.ratio()["rate"])


def test_biases_equal_those_that_training_uses(conn):
    rows, model = make_loans(20_000, seed=2), loan_model()
    store(conn, model)
    conn.from_df(rows).create("t")
    found = falcc_db.audit(conn, "t", outcome="approved").bias.query("attribute == 'sex'")
    verdicts, regions = model.model_.judge_all(rows), len(model.model_.regions)
    cells = verdicts.regions * 2 + (rows.sex == "M").to_numpy()
    counts = metrics.tally(verdicts.decisions, rows.approved.to_numpy(float), cells, regions * 2)
    counts = counts.reshape(regions, 2, 4)
    assert len(found) == 5
    for row in found.itertuples():
        assert row.global_bias == pytest.approx(metrics.bias(counts.sum(axis=0), row.metric, 1))
        assert row.local_bias == pytest.approx(metrics.local_bias(counts, row.metric, 1))


def from_counts(conn, model, counts, threshold=0.8, confidence=0.95):
    """The figures for (region, sex, decision, people), with no rows behind them."""
    conn.register(
        "made", pd.DataFrame(counts, columns=["region", "value_0", "decided_as", "people"])
    )
    query = (
        "SELECT *, NULL::INTEGER AS turned_out, NULL::VARCHAR AS segment, TRUE AS in_whole,"
        " 1e0 * people AS weight_sum, 1e0 * people AS weight_squares FROM made"
    )
    counted = model, model.label, model.groups.columns[:1], query
    given = {"threshold": str(threshold), "confidence": str(confidence), "favorable": "1"}
    unused = {"has_outcomes": "FALSE", "references": "[]::VARCHAR[]", "version": "NULL"}
    return conn.sql(statistics_sql(DIALECT, *counted, **given, **unused)).df()


@pytest.mark.parametrize(("women", "men"), [(4, 8), (0, 9), (10, 10), (120, 300)])
def test_intervals_equal_scipys(conn, women, men):
    size = 10 if men <= 10 else 1000
    counts = [
        (0, "F", 1, women),
        (0, "F", 0, size - women),
        (0, "M", 1, men),
        (0, "M", 0, size - men),
    ]
    row = from_counts(conn, built(DEBT_ALONE).model_, counts, confidence=0.9).iloc[1]

    wilson = stats.binomtest(women, size).proportion_ci(0.9, "wilson")
    assert (row.rate_low, row.rate_high) == pytest.approx(wilson, abs=2e-4)
    # A limit is the ratio r at which the interval of `women - r * men` just reaches 0.
    f, m, z = women / size, men / size, stats.norm.isf(0.1 / 2 / 2)

    def agresti_coull(selected):
        centre = (selected + z**2 / 2) / (size + z**2)
        reach = z * np.sqrt(centre * (1 - centre) / (size + z**2)) + 0.5 / size
        return max(centre - reach, 0), min(centre + reach, 1)

    (f_low, f_high), (m_low, m_high) = agresti_coull(women), agresti_coull(men)

    def lowest(r):
        return f - r * m - np.hypot(f - f_low, r * (m_high - m))

    def highest(r):
        return f - r * m + np.hypot(f_high - f, r * (m - m_low))

    low = optimize.brentq(lowest, 0, 1) if f_low else 0
    high = optimize.brentq(highest, 0, 1) if highest(1) < 0 else 1
    assert (row.ratio_low, row.ratio_high) == pytest.approx((low, high), abs=5e-4)


@pytest.mark.thorough
def test_a_region_that_is_unfair_is_found_though_the_whole_is_fair(conn):
    rows, model = make_loans(20_000, seed=4), loan_model()
    regions = model.decide(rows).falcc_region
    unfair = regions.value_counts().index[-1]
    chances = np.where(regions == unfair, np.where(rows.sex == "F", 0.35, 0.65), 0.5)
    rows["past"] = np.random.default_rng(0).random(len(rows)) < chances
    store(conn, model)
    conn.from_df(rows).create("t")
    found = falcc_db.audit(conn, "t", decision="past")
    assert set(found.overall.query("attribute == 'sex'").verdict.dropna()) == {"pass"}
    assert found.verdict == "fail"
    assert set(found.failures.region) == {unfair}
    assert describe_regions(model.model_)[unfair] in str(found)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("threshold", "women", "men"), [(1, 10, 150), (0.8, 150, 10), (0.8, 40, 40)]
)
def test_fair_data_raises_no_more_alarms_than_the_confidence_allows(conn, threshold, women, men):
    """Each possible result of a region is one region here, so the risk is summed, not simulated."""
    results = list(itertools.product(range(women + 1), range(men + 1)))
    counts = [
        (region, sex, decision, selected if decision else size - selected)
        for region, pair in enumerate(results)
        for sex, size, selected in zip("FM", (women, men), pair, strict=True)
        for decision in (0, 1)
    ]
    regions = Regions((), ((),) * len(results), (10,) * len(results))
    model = replace(built(DEBT_ALONE).model_, regions=regions)
    figures = from_counts(conn, model, counts, threshold, confidence=0.01)
    alarms = np.array(results)[figures[figures.verdict == "fail"].region.dropna().unique()]
    assert len(alarms) > len(results) / 20
    # Half the risk goes to the regions. Alarms are likeliest with a ratio just on the threshold.
    for rate in (0.005, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99):
        chances = stats.binom.pmf(alarms, (women, men), (threshold * rate, rate)).prod(axis=1)
        assert chances.sum() * len(results) <= 0.99 / 2


@pytest.mark.thorough
def test_decisions_made_by_lot_raise_no_alarm(conn):
    rows = make_loans(5000, seed=7)
    conn.from_df(rows.assign(lot=np.random.default_rng(0).random(len(rows)) < 0.3)).create("t")
    store(conn, loan_model())
    assert falcc_db.audit(conn, "t", decision="lot", threshold=1).failures.empty
