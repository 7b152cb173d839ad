"""The tables of each group's own figures, in the whole table and in its parts."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.privacy import SMALL, WITHHELD
from falcc_db.auditing.reporting import text_tables as text
from falcc_db.auditing.reporting.text_tables import BLANK, Table, formatted, percent, with_limits
from falcc_db.limits import MIN_PEOPLE
from falcc_db.statistics.rates import EVERYONE, UNKNOWN


def of_groups(found: Measurements) -> Iterator[Table]:
    rows = _listed_groups(found.overall)
    title = f"Rates of the decision {found.label.name} = {found.overall.rate_of.iloc[0]}"
    title += "" if found.favorable is None else ", the favourable value"
    title += f", weighted by {found.weight}" if found.weight else ""
    counts = {"people": rows.people, "no decision": rows.no_decision}
    yield Table(
        "rates",
        title,
        {
            **_naming(rows),
            **{name: formatted(each, ",") for name, each in counts.items() if each.any()},
            "rate": with_limits(percent, rows.rate, rows.rate_low, rows.rate_high),
            **_comparison(rows),
        },
        "The impact ratio is a group's rate over that of the reference. Unless one was named, the "
        "reference has the highest rate of the groups that hold at least 2% of the people.",
    )
    shares = found.decisions.pivot_table("share", GROUP, "decision", aggfunc="sum", sort=False)
    columns = {**_naming(shares.index.to_frame()), **shares.map(percent).add_prefix("given ")}
    yield Table("decisions", "Each group's share of each decision", columns)
    if found.score:
        yield _scores(found)


def _scores(found: Measurements) -> Table:
    scores = found.scores
    columns = _naming(scores) | {
        "scored": formatted(scores.people, ","),
        "mean": text.mean_scores(scores),
        "standardised difference": formatted(scores.standardized_difference, "+.2f"),
        "above the median": scores.above_median.map(percent),
    }
    if scores.adjusted_difference.notna().any():
        limits = scores.adjusted_difference, scores.adjusted_low, scores.adjusted_high
        show = partial(text.amount, width=(scores.adjusted_high - scores.adjusted_low).min())
        columns["difference among like people"] = with_limits(show, *limits)
        columns["treatment"] = scores.treatment.fillna("")
    for outcome in scores.predicted_outcome.dropna()[:1]:
        known = scores.where(scores.with_outcome >= MIN_PEOPLE)
        columns["AUC"] = formatted(known.auc, ".2f")
        columns[f"outcome {outcome}"] = known.outcome_rate.map(percent)
        columns["expected"] = known.expected_rate.map(percent)
    about = (
        "The standardised difference is a group's mean less the reference's, in standard "
        "deviations of everyone's scores."
    ) + (
        " AUC says how well the score ranks the group's outcomes, where 0.5 is chance. The "
        "expected share with the outcome is that of everyone with similar scores."
    ) * bool(found.outcome)
    return Table("scores", f"Scores in {found.score}", columns, about)


def of_parts(found: Measurements) -> Iterator[Table]:
    """The groups by their outcomes, and then the worst off in each segment and region."""
    if found.overall.accuracy.notna().any():
        # Each error is named by what happened, since either value could be called positive.
        rows, given = _listed_groups(found.overall), found.overall.rate_of.iloc[0]
        sides = (f"not given {given}", f"given {given}")
        declined, favoured = sides if found.favorable is None else ("bad decision", "good decision")
        though, good = f"though {found.outcome} was", found.good_outcome
        yield Table(
            "errors",
            f"Errors, where the good outcome is {found.outcome} = {good}",
            {
                **_naming(rows),
                "with outcome": formatted(rows.with_outcome, ","),
                "accuracy": rows.accuracy.map(percent),
                f"{declined}, {though} {good}": rows.false_negative_rate.map(percent),
                f"{favoured}, {though} not {good}": rows.false_positive_rate.map(percent),
            },
            "Each error is a share of the group's people who had that outcome.",
        )
    if found.by:
        rows = found.segments
        everyone = rows[rows.attribute == EVERYONE].set_index("segment")
        # A crossing's group is named only if it fails, since it is small enough to swing by chance.
        rows = rows[rows.attribute.isin(found.attributes) | (rows.verdict == "fail")]
        worst = _worst(rows, ["segment"]).set_index("segment").reindex(everyone.index)
        columns = {
            f"by {found.by}": everyone.index,
            "people": formatted(everyone.people, ","),
            "rate": everyone.rate.map(percent),
            "fares worst": list(map(text.full_name, worst.attribute, worst.group_name)),
        }
        yield Table("segments", f"By {found.by}", columns | _comparison(worst))
    # There are no numbers of people, with which a ratio would tell how many of them were selected.
    worst = _worst(found.regions, ["region", "attribute"])
    region = worst.region.astype(str) + ": " + worst.description
    yield Table(
        "regions",
        "The group that fares worst in each of the model's regions",
        {"region": region, **_naming(worst), **_comparison(worst)},
        "This is the FALCC paper's local parity. A region holds the people who are nearest to one "
        "of the model's centres. They still differ in the controls, so a gap within a region is "
        "impact, and does not show different treatment.",
    )


def _naming(rows: pd.DataFrame) -> dict[str, Iterable[str]]:
    groups = rows.group_name.fillna(BLANK)
    return {"attribute": rows.attribute.replace(EVERYONE, ""), "group": groups}


def _listed_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """An attribute's small groups share one row, and an unknown group with nobody has none."""
    is_small = rows.group_name == SMALL
    pooled = rows[["people", "no_decision"]].groupby([rows.attribute, is_small]).transform("sum")
    rows = rows.assign(**{name: rows[name].mask(is_small, pooled[name]) for name in pooled})
    is_repeat = is_small & rows.duplicated(["attribute", "group_name"], keep="last")
    # In its alphabetical place, the row would hint at the name that it hides.
    rows = rows.iloc[np.lexsort([is_small, pd.factorize(rows.attribute)[0]])]
    return rows[~is_repeat[rows.index] & ((rows.people > 0) | (rows.group_name != UNKNOWN))]


def _comparison(rows: pd.DataFrame) -> dict[str, Iterable[str]]:
    """The reference's own limits and verdict concern other groups, which may truly be higher."""
    is_own = (rows.group_name == rows.reference_group) & rows.verdict.isin(["pass", "inconclusive"])
    low = rows.ratio_low.mask(is_own)
    return {
        "impact ratio": with_limits(text.ratio, rows.impact_ratio, low, rows.ratio_high),
        "reference": rows.reference_group.where(rows.impact_ratio.notna()).fillna(BLANK),
        "verdict": rows.verdict.mask(is_own, "reference").fillna(""),
    }


def _worst(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """The lowest ratio of those that fail or, if none does, of all, unless one is withheld."""
    groups = rows[rows.verdict.notna() & (rows.group_name != SMALL)]
    groups = groups.assign(is_cleared=groups.verdict != "fail", is_shown=groups.verdict != WITHHELD)
    in_order = groups.sort_values(["is_cleared", "is_shown", "impact_ratio"], kind="stable")
    worst = in_order.drop_duplicates(within).sort_index()
    is_unmeasured = worst.is_cleared & worst.impact_ratio.isna()
    return worst.assign(group_name=worst.group_name.mask(is_unmeasured))
