"""Figures about scores against direct computations, and the tables of Local Law 144."""

import numpy as np
import pandas as pd
import pyarrow
import pytest
from click.testing import CliRunner
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

import falcc_db
from falcc_db.cli import main
from tests.audit.building import audit_of

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "sex": RANDOM.choice(["F", "M", None], 3000, p=[0.48, 0.48, 0.04]),
        "race": RANDOM.choice(["A", "B", "C"], 3000, p=[0.6, 0.385, 0.015]),
        "weight": RANDOM.integers(1, 4, 3000),
    }
).assign(
    score=lambda t: (RANDOM.beta(3, 3, 3000) * np.where(t.sex == "F", 0.8, 1)).round(2),
    repaid=lambda t: RANDOM.random(3000) < t.score + 0.15 * (t.sex == "F"),
    hired=lambda t: (t.score > 0.55) | (t.race == "C"),
)


@pytest.mark.thorough
@pytest.mark.parametrize(("weight", "at_once"), [(None, 3000), ("weight", 3000), ("weight", 400)])
def test_scores_equal_a_direct_computation(weight, at_once, monkeypatch):
    monkeypatch.setattr("falcc_db.auditing.ranking.SORTED_AT_ONCE", at_once)
    rows = ROWS.assign(score=ROWS.score.mask(ROWS.index < 20) + 1e6)
    found = audit_of(rows, score="score", outcome="repaid", sensitive="sex", weight=weight)
    rows = rows.loc[rows.index.repeat(rows.weight if weight else 1)].dropna(subset="score")
    ours, means = found.scores.set_index("group_name"), rows.groupby("sex").score.mean()
    for sex, group in rows.groupby("sex"):
        mine = ours.loc[sex]
        assert mine.mean_score == pytest.approx(means[sex], abs=1e-6)
        difference = (means[sex] - means.M) / rows.score.std(ddof=0)
        assert mine.standardized_difference == pytest.approx(difference, abs=1e-6)
        assert mine.above_median == pytest.approx((group.score > rows.score.median()).mean())
        assert mine.auc == pytest.approx(roc_auc_score(group.repaid, group.score))
        assert mine.outcome_rate == pytest.approx(group.repaid.mean())
    assert ours.outcome_rate.F - ours.expected_rate.F > 0.05
    assert found.overall.rate[1] == pytest.approx(ours.above_median.F)
    assert (found.verdict, found.no_decision) == ("fail", 20)


@pytest.mark.parametrize("odd", [[np.nan], [np.inf, -np.inf, 1e300]])
def test_only_finite_scores_are_ranked(conn, tmp_path, monkeypatch, odd):
    """A Parquet file's statistics leave out NaN, so a reader may take all scores to be in range."""
    monkeypatch.setattr("falcc_db.auditing.ranking.SORTED_AT_ONCE", 1000)
    scores, rest = np.r_[np.resize(odd, 600), ROWS.score[600:]], ROWS[600:]
    columns = {"score": scores, "sex": ROWS.sex.fillna("F").tolist(), "repaid": ROWS.repaid.values}
    parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet")
    conn.read_parquet(str(tmp_path / "t.parquet")).create_view("t")
    everyone = falcc_db.audit(conn, "t", score="score", outcome="repaid", sensitive="sex").scores
    assert everyone.people[0] == len(rest)
    assert everyone.above_median[0] == pytest.approx((rest.score > rest.score.median()).mean())
    assert everyone.auc[0] == pytest.approx(roc_auc_score(rest.repaid, rest.score))


@pytest.mark.thorough
def test_calibration_is_given_by_decile():
    rows = ROWS.assign(score=ROWS.score + ROWS.index / 1e6)
    found = audit_of(rows, score="score", outcome="repaid", sensitive="sex")
    expected = rows.groupby(["sex", pd.qcut(rows.score, 10, labels=False)])[
        ["score", "repaid"]
    ].mean()
    women = found.calibration.query("group_name == 'F'")
    assert women[["mean_score", "outcome_rate"]].to_numpy() == pytest.approx(
        expected.loc["F"].to_numpy()
    )


@pytest.mark.thorough
def test_a_risk_score_is_judged_by_the_outcome_that_rises_with_it():
    rows = ROWS.assign(risk=1 - ROWS.score)
    found = audit_of(rows, score="risk", outcome="repaid", sensitive="sex", favorable="low")
    assert (found.scores.predicted_outcome[0], found.good_outcome) == ("false", "true")
    assert found.scores.auc[0] == pytest.approx(roc_auc_score(~rows.repaid, rows.risk))
    assert found.overall.rate[0] == pytest.approx((rows.risk < rows.risk.median()).mean())
    with pytest.raises(falcc_db.OptionError, match="'high' or 'low'"):
        audit_of(rows, score="risk", sensitive="sex", favorable=True)


@pytest.mark.thorough
@pytest.mark.parametrize("known", [ROWS.index >= 0, ROWS.hired])
def test_a_yes_is_not_taken_for_the_good_outcome_unless_the_decisions_agree(known):
    rows = ROWS.assign(defaulted=(~ROWS.repaid).astype("boolean").where(known))
    question = {"decision": "hired", "favorable": True, "sensitive": "sex", "outcome": "defaulted"}
    with pytest.raises(falcc_db.OptionError, match="Which outcome is the good one"):
        audit_of(rows, **question)
    assert audit_of(rows, **question, favorable_outcome=False).good_outcome == "false"


@pytest.mark.thorough
def test_one_persons_score_cannot_be_worked_out_from_the_means():
    rows = pd.concat([ROWS, pd.DataFrame({"sex": ["X"], "score": [0.9]})])
    means = audit_of(rows, score="score", sensitive="sex").shown.scores.dropna(subset="mean_score")
    # What these leave is the sum of that one person and of all whose sex is unknown.
    assert means.group_name.tolist() == ["(everyone)", "F", "M"]
    assert means.mean_score[0] == pytest.approx(rows.score.mean())


@pytest.mark.thorough
def test_the_laws_figures_for_selections_and_scores():
    asked = {"decision": "hired", "favorable": True, "score": "score", "reference": "F"}
    figures = audit_of(ROWS, sensitive=["sex", "race"], **asked).ll144
    figures = figures.set_index(["measure", "attribute", "category"]).sort_index()
    for measure, chosen in {
        "selection": ROWS.hired,
        "scoring": ROWS.score > ROWS.score.median(),
    }.items():
        rates, race = chosen.groupby(ROWS.race).mean(), figures.loc[measure, "race"]
        assert race.rate[rates.index].tolist() == pytest.approx(rates.tolist())
        assert race.impact_ratio[["A", "B"]].tolist() == pytest.approx(
            list(rates[:2] / rates[:2].max())
        )
        assert np.isnan(race.impact_ratio.C)
        assert race.left_out_because.dropna().to_dict() == {"C": "under 2% of the data"}
        assert figures.loc[measure, "sex"].impact_ratio.M == 1
        crossing = figures.loc[measure, "sex, race"]
        assert crossing.applicants["(unknown)"] == ROWS.sex.isna().sum()
        assert crossing.selected["F, B"] == chosen[(ROWS.sex == "F") & (ROWS.race == "B")].sum()


@pytest.mark.thorough
def test_one_flag_writes_the_laws_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([ROWS, ROWS[:1].assign(race="Zed")]).to_csv("hires.csv", index=False)
    line = "audit hires.csv --score score --sensitive sex --ll144 law.html"
    assert "Give both in sensitive" in CliRunner().invoke(main, line.split()).stderr
    printed = CliRunner().invoke(main, [*line.split(), "--sensitive", "race"]).stdout
    for text in (printed, (tmp_path / "law.html").read_text(encoding="utf-8")):
        assert all(part in text for part in ("Scoring rates by sex, race", "independent auditor"))
        assert all(part in text for part in ("(unknown)", "under 2% of the data"))
        assert ("Zed" in text) == (text != printed)


@pytest.mark.thorough
def test_scores_are_compared_even_if_most_people_have_the_best_one():
    rows = pd.DataFrame({"sex": [*"F" * 50, *"M" * 50], "stars": [1] * 20 + [5] * 80})
    found = audit_of(rows, score="stars", sensitive="sex")
    women = found.scores.set_index("group_name").loc["F"]
    assert (women.reference_group, women.standardized_difference) == ("M", pytest.approx(-1))
    assert "share the best score" in str(found)
