"""An audit's figures as tables of text, which the terminal and the report both show."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.privacy import SMALL, WITHHELD
from falcc_db.display import rounded_down
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.summary import Summary
from falcc_db.statistics.rates import EVERYONE, UNKNOWN

BLANK = "–"


def percent(share: float | None) -> str:
    return BLANK if pd.isna(share) else f"{share:.1%}"


def points(gap: float) -> str:
    return BLANK if pd.isna(gap) else f"{100 * gap:+z.1f}"


def ratio(value: float) -> str:
    return BLANK if pd.isna(value) else "∞" if value == np.inf else rounded_down(value)


def full_name(attribute: str, group: str) -> str:
    """Name a group with its columns, such as "sex F, race White"."""
    if pd.isna(group):
        return BLANK
    columns, values = attribute.split(", "), group.split(", ")
    if len(columns) != len(values):
        return f"{attribute} {group}"
    return ", ".join(map(" ".join, zip(columns, values, strict=True)))


def _listed_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """An attribute's small groups share one row, and an unknown group with nobody has none."""
    is_small = rows.group_name == SMALL
    pooled = rows[["people", "no_decision"]].groupby([rows.attribute, is_small]).transform("sum")
    rows = rows.assign(**{name: rows[name].mask(is_small, pooled[name]) for name in pooled})
    is_repeat = is_small & rows.duplicated(["attribute", "group_name"], keep="last")
    # In its alphabetical place, the row would hint at the name that it hides.
    rows = rows.iloc[np.lexsort([is_small, pd.factorize(rows.attribute)[0]])]
    return rows[~is_repeat[rows.index] & ((rows.people > 0) | (rows.group_name != UNKNOWN))]


def rates_table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = _listed_groups(rows)
    counts = {"people": rows.people, "no decision": rows.no_decision}
    return pd.DataFrame(
        {
            "attribute": rows.attribute.replace(EVERYONE, ""),
            "group": rows.group_name,
            **{name: each.map("{:,}".format) for name, each in counts.items() if each.any()},
            "rate": with_limits(percent, rows.rate, rows.rate_low, rows.rate_high),
            **_comparison(rows),
        }
    )


def _comparison(rows: pd.DataFrame) -> dict[str, Iterable[str]]:
    """The reference's own limits and verdict concern other groups, which may truly be higher."""
    is_own = (rows.group_name == rows.reference_group) & rows.verdict.isin(["pass", "inconclusive"])
    low = rows.ratio_low.mask(is_own)
    return {
        "impact ratio": with_limits(ratio, rows.impact_ratio, low, rows.ratio_high),
        "reference": rows.reference_group.where(rows.impact_ratio.notna()).fillna(BLANK),
        "verdict": rows.verdict.mask(is_own, "reference").fillna(""),
    }


def with_limits(show: Callable[[float], str], *columns: Iterable[float]) -> list[str]:
    return [
        show(value) + ("" if pd.isna(value + low) else f" ({show(low)} to {show(high)})")
        for value, low, high in zip(*columns, strict=True)
    ]


def _worst(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """The lowest ratio of those that fail or, if none does, of all, unless one is withheld."""
    groups = rows[rows.verdict.notna() & (rows.group_name != SMALL)]
    groups = groups.assign(is_cleared=groups.verdict != "fail", is_shown=groups.verdict != WITHHELD)
    in_order = groups.sort_values(["is_cleared", "is_shown", "impact_ratio"], kind="stable")
    worst = in_order.drop_duplicates(within).sort_index()
    is_unmeasured = worst.is_cleared & worst.impact_ratio.isna()
    return worst.assign(group_name=worst.group_name.mask(is_unmeasured))


def regions_table(regions: pd.DataFrame) -> pd.DataFrame:
    """For each region and attribute, the group that fares worst.

    It gives no numbers of people, with which a ratio would tell how many of them were selected.
    """
    worst = _worst(regions, ["region", "attribute"])
    return pd.DataFrame(
        {
            "region": worst.region.astype(str) + ": " + worst.description,
            "attribute": worst.attribute,
            "group": worst.group_name.fillna(BLANK),
            **_comparison(worst),
        }
    )


def segments_table(found: Measurements) -> pd.DataFrame:
    """For each segment, everyone's rate and the group that fares worst.

    A group of the crossing is named only if it fails, since it is small enough to swing by chance.
    """
    segments, by = found.segments, found.by
    is_single = segments.attribute.isin(found.attributes)
    everyone = segments[segments.attribute == EVERYONE].set_index("segment")
    worst = (
        _worst(segments[is_single | (segments.verdict == "fail")], ["segment"])
        .set_index("segment")
        .reindex(everyone.index)
    )
    return pd.DataFrame(
        {
            f"by {by}": everyone.index,
            "people": everyone.people.map("{:,}".format),
            "rate": everyone.rate.map(percent),
            "fares worst": list(map(full_name, worst.attribute, worst.group_name)),
            **_comparison(worst),
        }
    )


def decisions_table(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row for each group, with a column for its share of each decision."""
    shares = decisions.pivot_table(
        "share", ["attribute", "group_name"], "decision", aggfunc="sum", sort=False
    )
    table = shares.map(percent).add_prefix("given ").rename_axis(["attribute", "group"])
    return table.reset_index().replace({"attribute": {EVERYONE: ""}})


def scores_table(scores: pd.DataFrame) -> pd.DataFrame:
    table = {
        "attribute": scores.attribute.replace(EVERYONE, ""),
        "group": scores.group_name,
        "scored": scores.people.map("{:,}".format),
        "mean": mean_scores(scores),
        "standardised difference": formatted(scores.standardized_difference, "+.2f"),
        "above the median": scores.above_median.map(percent),
    }
    if scores.adjusted_difference.notna().any():
        limits = scores.adjusted_difference, scores.adjusted_low, scores.adjusted_high
        show = partial(amount, width=(scores.adjusted_high - scores.adjusted_low).min())
        table["difference among like people"] = with_limits(show, *limits)
        table["treatment"] = scores.treatment.fillna("")
    for outcome in scores.predicted_outcome.dropna()[:1]:
        known = scores.where(scores.with_outcome >= MIN_PEOPLE)
        table["AUC"] = formatted(known.auc, ".2f")
        table[f"outcome {outcome}"] = known.outcome_rate.map(percent)
        table["expected"] = known.expected_rate.map(percent)
    return pd.DataFrame(table)


def mean_scores(scores: pd.DataFrame) -> pd.Series:
    return formatted(scores.mean_score, ",.4g" if scores.mean_score.abs().max() < 1000 else ",.0f")


def amount(value: float, width: float) -> str:
    """Write a difference with as many decimals as the width of its interval bears."""
    decimals = next((n for n in range(8) if width * 10**n >= 10), 8)
    return BLANK if pd.isna(value) else f"{value:+z,.{decimals}f}"


def formatted(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: BLANK if pd.isna(value) else format(value, form))


def hiring_tables(figures: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables of Local Law 144 by their titles: one for each measure and attribute."""
    tables = {}
    for (measure, attribute), rows in figures.groupby(["measure", "attribute"], sort=False):
        selected = "selected" if measure == "selection" else "above the median"
        counts = {"applicants": rows.applicants, "counted": rows.counted, selected: rows.selected}
        tables[f"{measure.capitalize()} rates by {attribute}"] = pd.DataFrame(
            {
                "category": rows.category,
                **{
                    name: formatted(each.where(rows.rate.notna() | (name == "applicants")), ",.0f")
                    for name, each in counts.items()
                },
                f"{measure} rate": rows.rate.map(percent),
                "impact ratio": rows.impact_ratio.map(ratio),
                "left out of the ratios": rows.left_out_because.fillna(""),
            }
        )
    return tables


def errors_table(found: Measurements) -> pd.DataFrame:
    """Each error is named by what happened, since either value could be called positive."""
    rows = _listed_groups(found.overall)
    given, table = found.overall.rate_of.iloc[0], rates_table(rows)[["attribute", "group"]]
    table["with outcome"] = rows.with_outcome.map("{:,}".format)
    table["accuracy"] = rows.accuracy.map(percent)
    sides = (f"not given {given}", f"given {given}")
    declined, favoured = sides if found.favorable is None else ("bad decision", "good decision")
    for decided, turned, rates in (
        (declined, "", rows.false_negative_rate),
        (favoured, "not ", rows.false_positive_rate),
    ):
        name = f"{decided}, though {found.outcome} was {turned}{found.good_outcome}"
        table[name] = rates.map(percent)
    return table


def drift_table(drift: pd.DataFrame) -> pd.DataFrame:
    drift = drift[drift.segment.isna()]
    is_measured = drift.stability_index.notna()
    return pd.DataFrame(
        {
            "what": drift.subject.mask(drift.kind == "column", "column " + drift.subject),
            "stability index": drift.stability_index.map(ratio),
            "moved most": drift.most_moved.fillna(BLANK),
            "in training": drift.in_training.where(is_measured).map(percent),
            "now": drift.now.where(is_measured).map(percent),
            "verdict": drift.verdict,
        }
    )


def alternatives_table(summary: Summary) -> pd.DataFrame:
    """The rows are numbered as the points of their chart are."""
    header, rows = summary.figure_tables(summary.tried)[0]
    numbered = [[f"{number}. {name}", *cells] for number, (name, *cells) in enumerate(rows, 1)]
    return pd.DataFrame(numbered, columns=["alternative", *header[1:]])
