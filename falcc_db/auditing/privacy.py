"""Keep the decisions of a few people out of the report and the terminal.

Withholding a small group's rate is not enough, because the total less the other groups gives it.
So the figures that are shown are worked out a second time, from counts that leave such people out.
Every figure is then made of whole blocks of ten people or more, and so is every difference.
"""

from collections.abc import Sequence

import pandas as pd

from falcc_db.limits import MIN_PEOPLE

SMALL = f"(groups of under {MIN_PEOPLE})"
"""What is shown in place of the name of a group that only a few people are in."""


def is_few(counts: pd.DataFrame, keys: Sequence[str], among: pd.Series | bool = True) -> pd.Series:
    """Find the counts of `among` that make up fewer than ten people with the same `keys`."""
    blocks = (counts.people * among).groupby([counts[key] for key in keys], dropna=False)
    return (blocks.transform("sum") < MIN_PEOPLE) & among


def publishable(counts: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The same rows of counts, with nobody in those that would tell on a few people.

    `keys` are the columns that name a person's group in the crossing of all attributes.
    """
    is_decided = counts.decided_as.notna()
    # Error rates split a group by outcome, so each of the two outcomes needs its ten people.
    is_rare = is_few(counts, [*keys, "turned_out"], is_decided & counts.turned_out.notna())
    has_rare = is_rare.groupby([counts[key] for key in keys], dropna=False).transform("any")
    outcomes = counts.turned_out.mask(has_rare.astype(bool))
    left_out = is_few(counts, keys) | is_few(counts, keys, is_decided & outcomes.isna())
    return counts.assign(turned_out=outcomes, people=counts.people.mask(left_out, 0))


def shown_rates(rates: pd.DataFrame, of_publishable: pd.DataFrame) -> pd.DataFrame:
    """Combine the true sizes of the groups with the figures of the publishable counts."""
    # A failure is never hidden, and none is shown that all the rows together do not support.
    fails = (rates.verdict == "fail") | (of_publishable.verdict == "fail")
    groups = [rates.attribute, rates.group_name]
    sizes = rates.people.where(rates.region.isna()).groupby(groups).transform("min")
    is_small = sizes.between(1, MIN_PEOPLE - 1) & rates.verdict.notna()
    return of_publishable.assign(
        group_name=rates.group_name.mask(is_small, SMALL),
        people=rates.people,
        left_out=rates.people - of_publishable.people,
        verdict=of_publishable.verdict.mask(fails, rates.verdict),
    )


def shown_drift(main_bins: pd.DataFrame) -> pd.DataFrame:
    """Hide the share of a bin that holds a few people, and its name if training had as few."""
    people, is_rare = main_bins.people, main_bins.people < MIN_PEOPLE
    return main_bins.assign(
        most_moved=main_bins.most_moved.mask(is_rare & (main_bins.in_training == 0)),
        now=main_bins.now.mask(is_rare & (people > 0)),
    )
