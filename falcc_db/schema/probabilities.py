"""The rules for columns that hold each person's probability of being in a group."""

from collections.abc import Mapping, Sequence

from falcc_db.errors import DataError, OptionError

REST = "(other)"
"""This group takes what the given probabilities leave of 1."""
ROUNDING = 0.03
"""A row's probabilities may miss a sum of 1 by this much and still be taken as complete."""
NEGLIGIBLE = 1e-12


def has_rest(
    attribute: str, lowest: Sequence[float | None], least_sum: float | None, most_sum: float | None
) -> bool:
    """Check the extremes of the columns and of their sums, and say if a group is not among them."""
    if least_sum is None or most_sum is None:
        raise DataError(f"No row has all the probabilities of {attribute!r}. Check those columns.")
    if min(filter(None, lowest), default=0) < 0 or most_sum > 1 + ROUNDING:
        raise DataError(
            f"The probabilities of {attribute!r} must be at least 0, and add up to at most 1 in "
            f"each row, but their sums run from {least_sum:g} to {most_sum:g}. Divide percentages "
            "by 100, and leave a probability missing where it is not known."
        )
    return least_sum < 1 - ROUNDING


def require_well_formed(given: object) -> None:
    """Check the option group_probabilities, before any column is looked at."""
    if not isinstance(given, Mapping) or not all(
        isinstance(each, Mapping) and each and len(set(each.values())) == len(each)
        for each in given.values()
    ):
        raise OptionError(
            "group_probabilities needs a different column for each group, as in "
            "{'race': {'Black': 'p_black', 'White': 'p_white'}}."
        )


def columns_of(estimated: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [column for groups in estimated.values() for column in groups.values()]
