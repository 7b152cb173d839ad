"""An audit's frames as they are printed. Each figure is the exact one, or is absent."""

from collections.abc import Mapping

import pandas as pd

from falcc_db.auditing.disclosure import GROUP, PARTS, POCKET, Disclosure
from falcc_db.limits import MIN_PEOPLE
from falcc_db.statistics.drift import DRIFT
from falcc_db.statistics.rates import EVERYONE

SMALL = f"(groups of under {MIN_PEOPLE})"
"""This is shown in place of the name of a group that only a few people are in."""
RARE = "(rare values)"
WITHHELD = "withheld"
"""The verdict that is shown for a group whose ratio cannot be."""
_ALWAYS = [
    *GROUP,
    *("region", "description", "segment", "people", "no_decision", "with_outcome", "verdict"),
    *("rate_of", "favorable_value", "version", "predicted_outcome", "treatment", "note"),
]
"""Any other column is shown only as `_only` is told, or else with the group and its reference."""
_PLACE = f"^({'|'.join([*GROUP, *PARTS])}|{POCKET}.*)$"


def shown_frames(
    frames: Mapping[str, pd.DataFrame],
    counts: pd.DataFrame,
    by_band: pd.DataFrame,
    rule: Disclosure,
    good: int,
) -> dict[str, pd.DataFrame]:
    """`frames` are the exact ones, and `good` is the good value of the counts' `turned_out`.

    `by_band` holds the counts behind the performance.
    """
    exact, decisions = frames["rates"], frames["decisions"]
    rates, pockets = _rates(exact, frames["pockets"], counts[counts.decided_as.notna()], rule, good)
    is_whole = rates.region.isna() & rates.segment.isna()
    sizes = rates.people.where(is_whole).groupby([rates[key] for key in GROUP]).transform("min")
    is_small = sizes.between(1, MIN_PEOPLE - 1) & rates.verdict.notna()
    segments = rates.groupby("segment").people.max()
    small_segments = segments.index[segments < MIN_PEOPLE]
    rates = rates.assign(group_name=rates.group_name.mask(is_small, SMALL))
    decisions = decisions.merge(rates.loc[is_whole & rates.rate.notna(), GROUP].drop_duplicates())
    given = decisions.groupby("decision").people.transform("max")
    drift = _drift(frames["drift"], rates)
    compared = rates.loc[is_whole & rates.impact_ratio.notna(), GROUP]
    return {
        "gaps": _of_groups(frames["gaps"], compared),
        "beside_largest": _of_groups(frames["beside_largest"], compared),
        "drivers": frames["drivers"].merge(compared),
        "pockets": _of_groups(pockets, compared),
        "rates": rates[~rates.segment.isin(small_segments)],
        "drift": drift.loc[~drift.segment.isin(small_segments), DRIFT],
        "scores": _scores(frames["scores"], counts, rule, exact[is_whole], rates[is_whole]),
        "decisions": decisions.assign(decision=decisions.decision.mask(given < MIN_PEOPLE, RARE)),
        "performance": _performance(frames["performance"], by_band, rule, rates[is_whole]).loc[
            lambda rows: ~rows.segment.isin(small_segments)
        ],
        # These are never printed, since they cut the groups into parts of any size.
        **{name: frames[name][:0] for name in ("shares", "calibration", "cells", "review")},
    }


def _of_groups(frame: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """Keep the figures only of the groups that are `shown`. Every verdict stays."""
    is_shown = pd.MultiIndex.from_frame(frame[GROUP]).isin(pd.MultiIndex.from_frame(shown))
    figures = frame.select_dtypes("float").columns
    return frame.assign(**{name: frame[name].where(is_shown) for name in figures})


def _rates(
    rates: pd.DataFrame, pockets: pd.DataFrame, counts: pd.DataFrame, rule: Disclosure, good: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rates and the pockets are sums of the same decisions, so they are judged together."""
    comparison = rates.groupby(["segment", "region", "attribute"], dropna=False).ngroup()
    fails, is_reference = rates.verdict == "fail", rates.group_name == rates.reference_group
    is_finding = fails | is_reference & fails.groupby(comparison).transform("any")
    is_large = rates.effective_people >= MIN_PEOPLE
    # Of a region within a segment, only a failure is ever printed.
    is_wanted = is_large & (rates.segment.isna() | rates.region.isna() | is_finding)
    wanted = rule.in_order(rates[is_wanted], (2 * is_finding + is_reference)[is_wanted])
    places = {f"{POCKET}{n}": pd.Series({n: "in"}) for n in pockets.index}
    offered = _by_outcome(wanted[wanted.segment.isna()], good)
    offered |= {"all": wanted, "pockets": pockets.assign(**places)}
    found = _judged(offered, counts, rule, rates.index.union(pockets.index))
    pockets = pockets.assign(
        **pockets[["rate", "expected_rate"]].where(found.pockets, axis="index")
    )
    found = found.loc[rates.index]
    has_rate, has_good, has_bad = (found["all"] & found[n] for n in ("all", "one", "other"))
    has_reference = (has_rate & is_reference).groupby(comparison).transform("any")
    has_ratio, is_compared = has_rate & has_reference, is_large & rates.verdict.notna()

    def of_all(is_shown: pd.Series, within: pd.Series = comparison) -> pd.Series:
        return (is_shown | ~is_compared).groupby(within).transform("all")

    # The regions' biases are averaged, so they are given for all regions or for none.
    averaged = rates.groupby(["segment", rates.region.isna(), "attribute"], dropna=False).ngroup()
    shown = _only(
        rates,
        {
            "selected rate rate_low rate_high effective_people": has_rate,
            # Any group may truly be the highest, so a ratio's limits rest on them all.
            "ratio_low ratio_high": has_ratio & of_all(has_rate),
            "true_positive_rate false_negative_rate": has_good,
            "false_positive_rate": has_bad,
            "accuracy error_rates_note with_good_outcome": has_good & has_bad,
            "demographic_parity consistency": of_all(has_rate, averaged),
            "equal_opportunity": of_all(has_good, averaged),
            "equalized_odds treatment_equality": of_all(has_good & has_bad, averaged),
        },
        otherwise=has_ratio,
    )
    is_withheld = rates.impact_ratio.notna() & ~has_ratio & ~fails
    return shown.assign(verdict=rates.verdict.mask(is_withheld, WITHHELD)), pockets


def _by_outcome(wanted: pd.DataFrame, one: int = 1) -> dict[str, pd.DataFrame]:
    """The figures for all of each row's people, for those with `one` outcome, and for the other."""
    known = wanted[wanted.with_outcome.fillna(0) > 0]
    parts = {"one": known.assign(turned_out=one), "other": known.assign(turned_out=1 - one)}
    return {"all": wanted, **parts}


def _judged(
    offered: Mapping[str, pd.DataFrame], counts: pd.DataFrame, rule: Disclosure, index: pd.Index
) -> pd.DataFrame:
    """A column for each kind of figure that is offered, which says in what rows it is shown."""
    figures = pd.concat({kind: rows.filter(regex=_PLACE) for kind, rows in offered.items()})
    found = rule.shown(counts, figures).unstack(0)
    return found.reindex(index=index, columns=list(offered)).isin([True])


def _scores(
    scores: pd.DataFrame,
    counts: pd.DataFrame,
    rule: Disclosure,
    exact: pd.DataFrame,
    overall: pd.DataFrame,
) -> pd.DataFrame:
    """A score can tell the decision, so a group whose rate is hidden has no figures here either."""
    scores = scores[scores.people >= MIN_PEOPLE]
    if scores.empty:
        return scores
    hidden = exact.loc[exact.rate.notna() & overall.rate.isna(), GROUP]
    is_hidden = pd.MultiIndex.from_frame(scores[GROUP]).isin(pd.MultiIndex.from_frame(hidden))
    wanted, scored = rule.in_order(scores[~is_hidden]), counts[counts.decile.notna()]
    found = _judged(_by_outcome(wanted), scored, rule, scores.index)
    has_mean = found["all"]
    is_reference = has_mean & (scores.group_name == scores.reference_group)
    return _only(
        scores,
        {
            "mean_score people_above_median above_median": has_mean,
            "auc outcome_rate expected_rate": found.all(axis="columns"),
        },
        otherwise=has_mean & is_reference.groupby(scores.attribute).transform("any"),
    )


def _performance(
    rows: pd.DataFrame, counts: pd.DataFrame, rule: Disclosure, overall: pd.DataFrame
) -> pd.DataFrame:
    """It tells a group's outcomes only if the table of errors may, which counts the same people.

    That table also counts the open segments, so what they add must be safe to tell as well.
    """
    if rows.empty:
        return rows

    def may_tell(wanted: pd.Series, counted: pd.DataFrame) -> pd.Series:
        offered, known = (
            _by_outcome(rule.in_order(rows[wanted])),
            counted.dropna(subset="turned_out"),
        )
        return _judged(offered, known, rule, rows.index).all(axis="columns")

    told = rows[GROUP].merge(overall.drop_duplicates(GROUP), "left").with_good_outcome.notna()
    if overall.accuracy.notna().any() and counts.turned_out[counts.is_late].count():
        told = may_tell(told & rows.segment.isna(), counts.assign(in_whole=counts.is_late))
    is_shown = may_tell(told | rows.segment.notna(), counts)
    is_named = (rows.people >= MIN_PEOPLE) | (rows.attribute == EVERYONE)
    is_named &= pd.MultiIndex.from_frame(rows[GROUP]).isin(pd.MultiIndex.from_frame(overall[GROUP]))
    return _only(rows, {}, otherwise=is_shown)[is_named]


def _drift(drift: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """The drift of the decisions would give everyone's rate, there and in the whole table."""
    everyone = rates[(rates.attribute == EVERYONE) & rates.region.isna()]
    hidden = everyone.segment[everyone.rate.isna() & (everyone.people > everyone.no_decision)]
    is_beside_whole = hidden.isna().any() and rates.version.isna().all()
    is_hidden = drift.segment.fillna("").isin(hidden.fillna("")) | is_beside_whole
    drift = drift[~(is_hidden & (drift.kind == "decisions"))]
    is_rare = drift.people < MIN_PEOPLE
    return drift.assign(
        most_moved=drift.most_moved.mask(is_rare & (drift.in_training == 0)),
        now=drift.now.mask(is_rare & (drift.people > 0)),
    )


def _only(
    frame: pd.DataFrame, where: Mapping[str, pd.Series], otherwise: pd.Series
) -> pd.DataFrame:
    """Keep each figure only in some rows. A key of `where` is the names of one or more columns."""
    kept = {name: rows for names, rows in where.items() for name in names.split()}
    figures = frame.columns.difference(_ALWAYS)
    return frame.assign(**{name: frame[name].where(kept.get(name, otherwise)) for name in figures})
