"""Describe one column as a model stores it, or tell why it cannot be read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.errors import DataError, OptionError
from falcc_db.profile.codes import codes_in
from falcc_db.profile.dates import holds_dates
from falcc_db.profile.given import NO_BASIS, Roles, RowFacts, TableFacts
from falcc_db.profile.missing import MISSING, PERHAPS_MISSING
from falcc_db.profile.names import names_age, names_protected
from falcc_db.profile.numbers import bounds_of, edges_of, typical_of
from falcc_db.profile.people import count_people, first_rows
from falcc_db.profile.spellings import merged, spelling_key, with_categories, with_groups
from falcc_db.schema.columns import LARGEST, RESERVED_PREFIX, Column, ascii_lower, fold
from falcc_db.schema.reading import holds_durations, kind_of, numbers_of
from falcc_exporters.arrays import Floats, Indices

EMPTY = "empty"
MIN_SHARED_TEXT = 0.05
MOST_OWN_TEXT = 0.75
"""If more of the people have a text that nobody else has, the rest may be someone's own too."""
DISTINCT_SPELLING_P = 1e-4
MOST_GROUPS = 12
"""A sensitive column with more different numbers than this is a quantity, and is cut into bands."""
MOST_AGES = 7
"""A column that is named for age holds years sooner, as among students."""
ADULT, OLDEST = 16, 120.0
"""A column that is named for age is in years if its typical value lies between these."""
_AMOUNT = re.compile(r"\W*\d[\d\s.,]*\W*")


class Unusable(Exception):
    """A column is left out, and the message says why."""


def describe_feature(
    series: pd.Series, rows: RowFacts, facts: TableFacts, roles: Roles
) -> tuple[Column, str | None]:
    """Give an ordinary column, and a note on how it was read."""
    counted = rows.outcomes != NO_BASIS
    rows = RowFacts(rows.outcomes[counted], rows.person_of[counted], rows.headcounts[counted])
    series = series[counted]
    column = _bare_column(series, facts)
    # Only outcomes can tell what a missing value means.
    missing = count_people(rows.person_of, series.isna().to_numpy() & (rows.outcomes >= 0), 2)[1]
    column = replace(column, has_missing=bool(missing >= limits.MIN_PEOPLE))
    if column.kind == "text":
        column = replace(column, missing_is_rare=bool(0 < missing < limits.MIN_PEOPLE))
        return _describe_text(column, series, rows, roles)
    numbers = numbers_of(series, kind_of(series) or "number")
    column = _with_range(column, numbers, rows.person_of, holds_dates(series, column.kind), roles)
    # A code so rare that the bounds shut it out gives no basis, unless the user declares it.
    declared, (low, high) = roles.codes.get(column.name, ()), column.bounds
    found = [code for code in _codes(column, numbers, rows, roles) if low <= code <= high]
    if codes := tuple(sorted({*found, *np.clip(declared, -LARGEST, LARGEST).tolist()})):
        amounts = (numbers >= low) & (numbers <= high) & ~np.isin(numbers, codes)
        typical = typical_of(numbers[amounts], rows.person_of[amounts]) if amounts.any() else low
        bounds = min(low, *codes), max(high, *codes)
        typical = float(np.clip(typical, low, high))
        column = replace(column, codes=codes, typical=typical, bounds=bounds)
    note = f"{column.name} is read as a number of days. In SQL, give it as that number."
    notes = [note] * column.in_days
    if column.name in roles.bounds and column.bounds != (low, high):
        ends = " to ".join(map(column.written, column.bounds))
        notes.append(f"To take in its special codes, the bounds of {column.name} widen to {ends}.")
    return column, " ".join(notes) or None


def describe_sensitive(
    series: pd.Series, rows: RowFacts, facts: TableFacts, roles: Roles
) -> tuple[Column, str | None]:
    """Give a sensitive column, and a note on how it was read."""
    column = replace(_bare_column(series, facts), has_missing=bool(series.isna().any()))
    column, edges = replace(column, sensitive=True), roles.bands.get(column.name, ())
    if column.kind == "text":
        if edges:
            raise OptionError(f"bands needs numbers, but the column {column.name!r} holds text.")
        return _describe_text(column, series, rows, roles)
    numbers = numbers_of(series, kind_of(series) or "number")
    if column.name not in roles.required and (codes := _codes(column, numbers, rows, roles)):
        column = replace(column, has_missing=True, marks=codes)
        numbers[np.isin(numbers, codes)] = np.nan
    notes = [_about_unknown(column.name, [column.written(mark) for mark in column.marks])]
    column = _with_range(column, numbers, rows.person_of, holds_dates(series, column.kind), roles)
    values = np.unique(numbers[np.abs(numbers) <= LARGEST]).tolist()
    if names_age(column.name) and ADULT <= column.typical <= OLDEST:
        column = replace(column, bounds=(max(column.bounds[0], 0.0), min(column.bounds[1], OLDEST)))
    if edges:
        column = with_bands(column, edges)
    elif column.name in facts.quantities or is_quantity(column.name, len(values)):
        usable = (numbers >= column.bounds[0]) & (numbers <= column.bounds[1])
        column = with_bands(column, edges_of(numbers[usable], rows.headcounts[usable]))
        bands = ", ".join(map(column.show, column.categories))
        notes.append(f"{column.name} was cut into bands: {bands}. The option bands sets others.")
    else:
        _require_few(column, len(values))
        column = replace(column, categories=tuple(values), bounds=(-LARGEST, LARGEST))
    return column, " ".join(filter(None, notes)) or None


def _codes(column: Column, numbers: Floats, rows: RowFacts, roles: Roles) -> tuple[float, ...]:
    if column.kind != "number" or not roles.codes.get(column.name, True):
        return ()
    return codes_in(numbers[first_rows(rows.person_of)])


def is_quantity(name: str, different_numbers: int) -> bool:
    """Tell whether sensitive numbers are cut into bands.

    Numbers for ancestry or religion never are.
    """
    most = MOST_AGES if names_age(name) else MOST_GROUPS
    return different_numbers > most and not names_protected(name)


def with_bands(column: Column, edges: Sequence[float]) -> Column:
    """Give the sensitive column, cut at the edges.

    Each band but the first goes by its lower edge.
    """
    rising = sorted(set(map(float, edges)))
    below = rising[0] - max(1.0, abs(rising[0]))
    column = replace(column, edges=tuple(rising), categories=(below, *rising))
    _require_few(column, len(column.categories))
    return column


def _bare_column(series: pd.Series, facts: TableFacts) -> Column:
    name, kind = str(series.name), kind_of(series)
    if not name or ascii_lower(name).startswith(RESERVED_PREFIX):
        raise Unusable(f"its name is empty or starts with {RESERVED_PREFIX}")
    if series.isna().all():
        raise Unusable(facts.unread.get(name, EMPTY))
    if kind is None:
        if series.dropna().map(lambda value: isinstance(value, str)).any():
            raise DataError(
                f"The column {name!r} mixes text with other values. Convert it to one type."
            )
        raise Unusable("not numbers, text, booleans or dates: convert it to use it")
    long_digits = name in facts.long_digits or _has_long_decimals(series)
    return Column(
        name, facts.kinds.get(name, kind), long_digits=long_digits, in_days=holds_durations(series)
    )


def _with_range(
    column: Column, numbers: Floats, person_of: Indices, is_date: bool, roles: Roles
) -> Column:
    finite = np.abs(numbers) <= LARGEST
    if not finite.any():
        raise Unusable("no finite number")
    numbers, person_of = numbers[finite], person_of[finite]
    low, high = roles.bounds.get(column.name) or bounds_of(numbers, person_of, is_date=is_date)
    if (
        column.name in roles.bounds
        and np.sum((numbers >= low) & (numbers <= high)) < limits.MIN_ROWS
    ):
        raise OptionError(f"Too few values of {column.name!r} are in its bounds. Check the unit.")
    typical = float(np.clip(typical_of(numbers, person_of), low, high))
    return replace(column, typical=typical, bounds=(low, high))


def _require_few(column: Column, values: int) -> None:
    limits.require_at_most(
        values,
        limits.MAX_SENSITIVE_VALUES if column.sensitive else limits.MAX_CATEGORIES,
        f"values in the column {column.name!r}",
        "Combine them into fewer.",
    )


def _has_long_decimals(series: pd.Series) -> bool:
    return pd.api.types.infer_dtype(series) == "decimal" and any(
        len(value.as_tuple().digits) > 15 for value in series.dropna()
    )


def _describe_text(
    column: Column, series: pd.Series, rows: RowFacts, roles: Roles
) -> tuple[Column, str | None]:
    positions, uniques = pd.factorize(series)
    given, position_of = positions >= 0, {str(text): n for n, text in enumerate(uniques)}
    people, positives, negatives = (
        count_people(rows.person_of[chosen], positions[chosen], len(uniques))
        for chosen in (given, given & (rows.outcomes == 1), given & (rows.outcomes == 0))
    )
    is_required = column.name in roles.required
    is_needed = is_required or column.sensitive or column.name in roles.included
    if not is_needed and np.sum(people == 1) > MOST_OWN_TEXT * people.sum():
        raise _near_unique(list(position_of))
    texts = sorted(position_of, key=lambda text: (-people[position_of[text]], text))

    def are_distinct(*pair: str) -> bool:
        table = [[positives[position_of[text]], negatives[position_of[text]]] for text in pair]
        return not column.sensitive and _outcomes_differ(table)

    if column.sensitive and not is_required:
        _require_few(column, len(set(map(spelling_key, texts))))
        column, category_of = with_groups(column, texts)
        if not category_of:
            raise Unusable("not known for anyone")
    else:
        category_of = merged({text: spelling_key(text) for text in texts}, are_distinct)
        merged_to = np.array([position_of[category_of[str(text)]] for text in uniques])
        totals = count_people(rows.person_of[given], merged_to[positions[given]], len(uniques))
        is_kept = totals >= (1 if column.sensitive else limits.MIN_PEOPLE)
        if not is_needed and totals[is_kept].sum() < MIN_SHARED_TEXT * people.sum():
            raise _near_unique(texts)
        category_of = {t: each for t, each in category_of.items() if is_kept[position_of[each]]}
        # Where values were missing and none was NA, an NA is one more way to write that.
        marks = {*MISSING, *PERHAPS_MISSING * column.has_missing}.difference(map(fold, texts))
        column = with_categories(column, category_of, marks)
    _require_few(column, len(column.categories))
    if any("\0" in text for text in category_of.values()):
        raise DataError(f"The column {column.name!r} holds NUL characters. Remove them.")
    unknown = [repr(text) for text in texts if column.sensitive and text not in category_of]
    notes = _about_spellings(column.name, category_of), _about_unknown(column.name, unknown)
    return column, " ".join(filter(None, notes)) or None


def _near_unique(texts: Sequence[str]) -> Unusable:
    looks_numeric = sum(bool(_AMOUNT.fullmatch(text)) for text in texts) > 0.9 * len(texts)
    return Unusable(
        "near-unique text" + ": if it holds amounts, convert it to numbers" * looks_numeric
    )


def _about_spellings(name: str, category_of: Mapping[str, str]) -> str | None:
    pairs = [f"{text!r} and {each!r}" for text, each in category_of.items() if text != each]
    return f"In {name}, spellings of one value count as one, such as {pairs[0]}." if pairs else None


def _about_unknown(name: str, marks: Sequence[str]) -> str | None:
    return f"In {name}, these count as missing: {', '.join(marks)}." if marks else None


def _outcomes_differ(table: list[list[int]]) -> bool:
    """Tell whether two spellings, such as the grades a and A, are plainly two different things."""
    from scipy.stats import fisher_exact  # Scoring does not wait for SciPy.

    if min(map(sum, table)) < limits.MIN_PEOPLE:
        return False
    return fisher_exact(table).pvalue < DISTINCT_SPELLING_P
