"""Keep the decisions of a few people out of the report and the terminal.

Withholding a small group's rate is not enough, because the total less the other groups gives it.
So the figures that are shown are worked out a second time, from counts that leave such people out.
Every rate is then made of whole blocks of ten people or more, and so is what subtraction leaves.
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from falcc_db.limits import MIN_PEOPLE

SMALL = f"(groups of under {MIN_PEOPLE})"
"""This is shown in place of the name of a group that only a few people are in."""
RARE = "(rare values)"


def is_few(counts: pd.DataFrame, keys: Sequence[str], among: pd.Series | bool = True) -> pd.Series:
    """Find the counts of `among` that make up one to nine people with the same `keys`."""
    blocks = (counts.people * among).groupby([counts[key] for key in keys], dropna=False)
    return blocks.transform("sum").between(1, MIN_PEOPLE - 1) & (counts.people > 0) & among


def publishable(counts: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The same rows of counts, with nobody in those that would tell on a few people.

    `keys` are the columns that name a person's group in the crossing of all attributes. A few
    people of one group in one segment move to no segment, where they count only in the whole table.
    """
    is_decided, is_moved = counts.decided_as.notna(), counts.people < 0

    def too_few(blocks: Sequence[str], among: pd.Series) -> pd.Series:
        return is_few(counts, blocks, among) | is_few(counts, blocks, among & is_decided)

    # Leaving some people out can make others few, so this goes on until nothing changes.
    while True:
        counts = counts.assign(turned_out=counts.turned_out.mask(_has_rare_outcome(counts, keys)))
        if "decile" in counts:
            counts["decile"] = counts.decile.mask(is_few(counts, keys, counts.decile.notna()))
        left_out = is_few(counts, keys) | is_few(
            counts, keys, is_decided & counts.turned_out.isna()
        )
        moving = counts.people < 0
        for key in keys if counts.segment.notna().any() else ():
            moving |= too_few([key, "segment"], ~is_moved)
        for key in keys if is_moved.any() and not moving.any() else ():
            left_out |= too_few([key], is_moved)
        if not (left_out | moving).any():
            break
        counts, is_moved = _emptied(counts, left_out), is_moved | moving
    moved = counts.assign(segment=counts.segment.mask(is_moved))[is_moved]
    return pd.concat([_emptied(counts, is_moved), moved], ignore_index=True)


def _has_rare_outcome(counts: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """Error rates split a group by outcome, so each of the two outcomes needs its ten people."""
    is_known = counts.decided_as.notna() & counts.turned_out.notna()
    is_rare = is_few(counts, [*keys, "turned_out"], is_known)
    groups = is_rare.groupby([counts[key] for key in keys], dropna=False)
    return groups.transform("any").astype(bool)


def _emptied(counts: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    sums = ["people", *counts.select_dtypes("float64")]
    return counts.assign(**{name: counts[name].mask(chosen, 0) for name in sums})


def shown_frames(
    rates: pd.DataFrame, frames: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Hide what few people hold in `frames`, which come from the publishable counts.

    `rates` are the exact ones. They give the true size of each group, and every failure.
    """
    public, drift, decisions = frames["rates"], frames["drift"], frames["decisions"]
    is_whole = rates.region.isna() & rates.segment.isna()
    sizes = (
        rates.people.where(is_whole).groupby([rates.attribute, rates.group_name]).transform("min")
    )
    is_small = sizes.between(1, MIN_PEOPLE - 1) & rates.verdict.notna()
    segments = rates.groupby("segment").people.max()
    small_segments = segments.index[segments < MIN_PEOPLE]
    # A failure is never hidden, and none is shown that all the rows together do not support.
    fails = (rates.verdict == "fail") | (public.verdict == "fail")
    public = public.assign(
        group_name=rates.group_name.mask(is_small, SMALL),
        people=rates.people,
        left_out=rates.people - public.people,
        verdict=public.verdict.mask(fails, rates.verdict),
        # With uneven weights, a rate can be that of a few people in a large group.
        rate=public.rate.where(public.effective_people >= MIN_PEOPLE),
    )
    is_rare = drift.people < MIN_PEOPLE
    drift = drift.assign(
        most_moved=drift.most_moved.mask(is_rare & (drift.in_training == 0)),
        now=drift.now.mask(is_rare & (drift.people > 0)),
    )
    given = decisions.groupby("decision").people.transform("max")
    decisions = decisions.assign(decision=decisions.decision.mask(given < MIN_PEOPLE, RARE))
    return {
        "rates": public[~public.segment.isin(small_segments)],
        "drift": drift[~drift.segment.isin(small_segments)],
        "scores": frames["scores"][frames["scores"].people >= MIN_PEOPLE],
        # These are never printed, since they cut the groups into parts of any size.
        "shares": frames["shares"][:0],
        "calibration": frames["calibration"][:0],
        "decisions": decisions.dropna(subset="share"),
    }
