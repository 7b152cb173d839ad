"""Work out what each column of a training table is, and whether it can be learned from."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.schema.columns import (
    LARGEST,
    RESERVED_PREFIX,
    Column,
    Kind,
    ascii_lower,
    fold,
    spellings_of,
)
from falcc_db.schema.reading import kind_of, numbers_of
from falcc_exporters.arrays import Floats, Indices

# A counter stays recognisable in a table that was filtered to a tenth of its rows.
COUNTER_SPAN = 10
MIN_SHARED_TEXT = 0.05
DISTINCT_SPELLING_P = 1e-4
_AMOUNT = re.compile(r"\W*\d[\d\s.,]*\W*")


@dataclass(frozen=True)
class TableFacts:
    """What a database knows of a whole table, of which training may see only a sample."""

    rows: int = 0
    gaps: Collection[str] = ()
    long_digits: Collection[str] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """The kind of each column, whose booleans and dates then come as numbers already."""


class Unusable(Exception):
    """A column that is left out. The message says why."""


def describe_column(
    series: pd.Series, outcomes: Indices, facts: TableFacts, *, sensitive: bool, required: bool
) -> tuple[Column, str | None]:
    """The column, and a note on how it was read. A required column is kept whatever it holds."""
    name, kind = str(series.name), kind_of(series)
    if not name or ascii_lower(name).startswith(RESERVED_PREFIX):
        raise Unusable(f"its name is empty or starts with {RESERVED_PREFIX}")
    if series.isna().all():
        raise Unusable("empty")
    if kind is None:
        if series.dropna().map(lambda value: isinstance(value, str)).any():
            raise DataError(
                f"The column {name!r} mixes text with other values. Convert it to one type."
            )
        raise Unusable("not numbers, text, booleans or dates: convert it to use it")
    column = Column(
        name, kind, name in facts.gaps or bool(series.isna().any()), sensitive=sensitive
    )
    if kind == "text":
        column, note = _describe_text(column, series, outcomes, required)
    else:
        numbers = numbers_of(series, kind)
        column = replace(column, kind=facts.kinds.get(name, kind))
        if column.kind == "number" and not required and _is_counter(numbers, facts.rows):
            raise Unusable("a row counter")
        long_digits = name in facts.long_digits or _has_long_decimals(series)
        column, note = replace(_describe_numbers(column, numbers), long_digits=long_digits), None
    limits.require_at_most(
        len(column.categories),
        limits.MAX_SENSITIVE_VALUES if sensitive else limits.MAX_CATEGORIES,
        f"values in the column {name!r}",
        "Combine them into fewer.",
    )
    return column, note


def _describe_numbers(column: Column, numbers: Floats) -> Column:
    usable = np.sort(numbers[np.abs(numbers) <= LARGEST])
    if not len(usable):
        raise Unusable("no finite number")
    # The mean of those in the middle stands for the median, which would be one person's value.
    start = max(0, (len(usable) - limits.MIN_PEOPLE) // 2)
    middle = usable[start : start + limits.MIN_PEOPLE]
    typical = float(middle[0] if middle[0] == middle[-1] else middle.mean())
    categories = tuple(np.unique(usable).tolist()) if column.sensitive else ()
    return replace(column, typical=typical, categories=categories)


def _is_counter(numbers: Floats, table_rows: int) -> bool:
    """Whole numbers that never repeat, though packed so densely that amounts would."""
    known = numbers[np.isfinite(numbers)]
    if len(known) < limits.MIN_ROWS or np.any(known != np.floor(known)):
        return False
    span = np.ptp(known) + 1
    expected_repeats = len(known) ** 2 / (2 * span)
    is_dense = span <= COUNTER_SPAN * max(table_rows, len(known)) and expected_repeats >= 10
    return bool(is_dense) and len(np.unique(known)) == len(known)


def _has_long_decimals(series: pd.Series) -> bool:
    return pd.api.types.infer_dtype(series) == "decimal" and any(
        len(value.as_tuple().digits) > 15 for value in series.dropna()
    )


def _describe_text(
    column: Column, series: pd.Series, outcomes: Indices, required: bool
) -> tuple[Column, str | None]:
    codes, uniques = pd.factorize(series)
    texts = [str(text) for text in uniques]
    people, positives, negatives = (
        np.bincount(codes[(codes >= 0) & chosen], minlength=len(texts))
        for chosen in (True, outcomes == 1, outcomes == 0)
    )
    by_spelling: dict[str, int] = {}
    totals: dict[int, int] = {}
    merged = []
    for code in sorted(range(len(texts)), key=lambda code: (-people[code], texts[code])):
        twin = by_spelling.get(fold(texts[code]))
        if twin is not None and (
            column.sensitive
            or not _outcomes_differ([[positives[c], negatives[c]] for c in (code, twin)])
        ):
            totals[twin] += people[code]
            merged.append((code, twin))
        else:
            totals[code] = people[code]
            for spelling in spellings_of(texts[code]):
                by_spelling.setdefault(spelling, code)
    kept = [code for code in totals if column.sensitive or totals[code] >= limits.MIN_PEOPLE]
    if not required and sum(totals[code] for code in kept) < MIN_SHARED_TEXT * people.sum():
        looks_numeric = sum(bool(_AMOUNT.fullmatch(text)) for text in texts) > 0.9 * len(texts)
        hint = ": if it holds amounts, convert it to numbers" if looks_numeric else ""
        raise Unusable(f"near-unique text{hint}")
    if any("\0" in texts[code] for code in kept):
        raise DataError(f"The column {column.name!r} holds NUL characters. Remove them.")
    note = None
    if merged := [pair for pair in merged if pair[1] in kept]:
        spelling, category = (texts[code] for code in merged[0])
        note = (
            f"In {column.name}, spellings that differ in case or spaces count as one value, "
            f"such as {spelling!r} and {category!r}."
        )
    return replace(column, categories=tuple(texts[code] for code in kept)), note


def _outcomes_differ(table: list[list[int]]) -> bool:
    """Whether two spellings, such as the grades a and A, are plainly two different things."""
    if min(map(sum, table)) < limits.MIN_PEOPLE:
        return False
    return fisher_exact(table).pvalue < DISTINCT_SPELLING_P
