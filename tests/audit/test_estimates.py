"""Groups that are known only as probabilities."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from tests.audit.building import audit_of

COLUMNS = {"Black": "p_black", "Hispanic": "p_hispanic", "White": "p_white"}
ASKED = {"decision": "approved", "favorable": True, "group_probabilities": {"race": COLUMNS}}


def applicants(rows, rates=(0.43, 0.5, 0.6), seed=0):
    random = np.random.default_rng(seed)
    chances = random.dirichlet([0.3, 0.3, 1.2], rows)
    race = (random.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(chances, columns=list(COLUMNS.values())).assign(
        truly=np.array(list(COLUMNS))[race], approved=random.random(rows) < np.take(rates, race)
    )


def groups_of(found):
    return found.overall.query("attribute == 'race'").set_index("group_name")


def test_the_estimate_keeps_the_disparity_that_the_likeliest_group_hides():
    rows = applicants(100_000)
    rows["likeliest"] = rows[list(COLUMNS.values())].idxmax(axis=1)
    found = audit_of(rows, sensitive=["likeliest", "race"], similar=[], **ASKED)
    black = groups_of(found).loc["Black"]
    assert black.impact_ratio == pytest.approx(0.43 / 0.6, abs=0.03)
    assert black.ratio_low < 0.43 / 0.6 < black.ratio_high < 0.8
    assert found.overall.set_index("group_name").impact_ratio["p_black"] > 0.8
    assert black.people == pytest.approx((rows.truly == "Black").sum(), rel=0.02)
    assert "only through race" in str(found)


@pytest.mark.thorough
def test_certain_probabilities_give_the_figures_of_known_groups():
    rows = applicants(3000).assign(
        month=np.arange(3000) % 3, weight=1 + np.arange(3000) % 5, score=np.arange(3000) % 97
    )
    rows["repaid"] = rows.score > 30
    for group, column in COLUMNS.items():
        rows[column] = 1.0 * (rows.truly == group)
    asked = {"by": "month", "score": "score", "outcome": "repaid", "weight": "weight"}
    found = audit_of(rows, sensitive="truly", similar=[], **ASKED | asked)
    known, estimated = (found.rates.query(f"attribute == '{name}'") for name in ("truly", "race"))
    figures = ["rate", "rate_low", "impact_ratio", "ratio_high", "true_positive_rate", "accuracy"]
    assert estimated[figures].to_numpy() == pytest.approx(known[figures].to_numpy(), nan_ok=True)
    known, estimated = (found.scores.query(f"attribute == '{name}'") for name in ("truly", "race"))
    figures = ["mean_score", "standardized_difference", "above_median"]
    assert estimated[figures].to_numpy() == pytest.approx(known[figures].to_numpy())


@pytest.mark.thorough
def test_the_intervals_cover_the_truth_as_often_as_they_claim():
    """Each of 200 segments is one simulated table. benchmarks/audit_errors.py runs many more."""
    rows = applicants(200_000).assign(run=np.arange(200_000) % 200)
    runs = audit_of(rows.drop(columns="truly"), by="run", **ASKED).segments
    black = runs.query("group_name == 'Black'")
    assert 0.92 <= ((black.rate_low < 0.43) & (black.rate_high > 0.43)).mean() <= 0.99
    assert ((black.ratio_low < 0.43 / 0.6) & (black.ratio_high > 0.43 / 0.6)).all()


@pytest.mark.thorough
def test_what_the_probabilities_leave_is_a_group_and_a_missing_one_is_unknown():
    rows = applicants(2000).drop(columns="truly")
    rows.loc[:49, "p_black"] = np.nan
    asked = ASKED | {"group_probabilities": {"race": {"Black": "p_black"}}, "similar": []}
    groups = groups_of(audit_of(rows, **asked))
    assert groups.people["(unknown)"] == 50
    slope, other = np.polyfit(rows.p_black[50:], rows.approved[50:], 1)
    assert groups.rate[["Black", "(other)"]].tolist() == pytest.approx([other + slope, other])


@pytest.mark.thorough
def test_probabilities_that_are_the_same_for_everyone_say_nothing():
    found = audit_of(applicants(500).assign(p_black=0.2, p_hispanic=0.2, p_white=0.6), **ASKED)
    assert groups_of(found).rate.isna().all()
    assert found.verdict == "too little data"
    assert "Verdict: too little data" in found.html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p_white": lambda t: 100 * t.p_white}, "Divide percentages"),
        ({"p_white": -1.0}, "at least 0"),
        ({"p_white": np.nan}, "No row has all"),
        ({"p_white": "0.3"}, "Give numbers"),
    ],
)
def test_columns_that_hold_no_probabilities_are_refused(change, message):
    with pytest.raises(falcc_db.DataError, match=message):
        audit_of(applicants(100).assign(**change), **ASKED)


@pytest.mark.thorough
def test_the_command_takes_them(tmp_path):
    applicants(5000, (0.2, 0.6, 0.6)).drop(columns="truly").to_csv(tmp_path / "a.csv", index=False)
    groups = "race:" + ",".join(map("=".join, COLUMNS.items()))
    line = f"--decision approved --favorable true --group-probabilities {groups} --threshold 0.8"
    result = CliRunner().invoke(main, ["audit", str(tmp_path / "a.csv"), *line.split()])
    assert result.exit_code == 3
    assert "race Black fails" in result.stdout
