"""Audits of public data's own decisions, with no model, against Fairlearn."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.audit.building import audit_of
from tests.support import public_file, require_module

FILES = {
    "large/hmda.parquet": ("high_priced", 0, ["race", "sex"], "income_std"),
    "raw/bank.csv": ("y", "yes", ["marital"], "duration"),
    "raw/compas.csv": ("two_year_recid", 0, ["sex", "race"], "priors_count"),
    "raw/credit_card.csv": ("default payment", 0, ["SEX"], "LIMIT_BAL"),
    "raw/german_credit.csv": ("class-label", 1, ["sex"], "duration"),
    "raw/law_school.csv": ("pass_bar", 1, ["race"], "lsat"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("file", FILES)
def test_figures_equal_fairlearns_and_direct_computations(file):
    fairlearn = require_module("fairlearn.metrics")
    decision, favorable, sensitive, score = FILES[file]
    rows = (pd.read_parquet if file.endswith("parquet") else pd.read_csv)(public_file(file))
    rows = rows[[decision, *sensitive, score]]
    asked = {"decision": decision, "favorable": favorable, "sensitive": sensitive}
    found = audit_of(rows, score=score, outcome=decision, **asked)
    rows = rows.assign(good=1 * (rows[decision] == favorable))
    for split in {*((name,) for name in sensitive), tuple(sensitive)}:
        known = rows.dropna(subset=list(split))
        first, *others = (known[name].astype(str).str.removesuffix(".0") for name in split)
        known = known.assign(group=first.str.cat(others, ", ") if others else first)
        # Alike rows are given to Fairlearn once, with a weight, which saves most of its time.
        alike = known.groupby(["group", "good"]).size().reset_index(name="weight")
        theirs = fairlearn.MetricFrame(
            metrics=fairlearn.selection_rate,
            y_true=alike.good,
            y_pred=alike.good,
            sample_params={"sample_weight": alike.weight},
            sensitive_features=alike.group,
        ).by_group
        rates, scores = (
            frame[frame.attribute == ", ".join(split)].set_index("group_name")
            for frame in (found.overall, found.scores)
        )
        assert rates.people["(unknown)"] == len(rows) - len(known)
        assert rates.rate[theirs.index].tolist() == pytest.approx(theirs.tolist())
        large = theirs[known.group.value_counts() >= 10]
        best = large[known.group.value_counts() >= 0.02 * len(rows)].max()
        assert rates.impact_ratio[large.index].tolist() == pytest.approx(list(large / best))
        scored = known.dropna(subset=score).groupby("group")
        for name, group in scored:
            mine = scores.loc[name]
            reference = scored.get_group(mine.reference_group)[score].mean()
            difference = (group[score].mean() - reference) / rows[score].std(ddof=0)
            assert mine.standardized_difference == pytest.approx(difference, abs=1e-9)
            assert mine.above_median == pytest.approx((group[score] > rows[score].median()).mean())
            if group.good.nunique() == 2:
                predicted = group.good == (mine.predicted_outcome == found.good_outcome)
                assert mine.auc == pytest.approx(roc_auc_score(predicted, group[score]))
