"""Recognise dates, which run on after training into values that it never saw."""

import re

import numpy as np
import pandas as pd

from falcc_db.profile.names import names_date
from falcc_db.schema.columns import Kind
from falcc_db.schema.reading import holds_durations, kind_of, numbers_of
from falcc_exporters.arrays import Floats, Mask

DATE = "a date"
NEARLY_ALL = 0.9
LOOKED_AT = 2_000
YEARS = (1900, 2100)
EPOCH_SECONDS = (6e8, 2.2e9)
"""These span the years from 1989 to 2039."""
SERIAL_DAYS = (5_000, 60_000)
"""Spreadsheets count days since 1900, and statistics programs since 1960 or 1970."""

_YEAR, _SMALL = r"(?:19|20)\d\d", r"[0-3]?\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WRITTEN_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_YEAR}[-/.]{_SMALL}(?:[-/.]{_SMALL})?"
    rf"|{_SMALL}[-/.]{_SMALL}[-/.](?:{_YEAR}|\d\d)|{_SMALL}[-/.]{_YEAR}"
    rf"|(?:{_SMALL}[-/ .]*)?{_MONTH}[-/ ]*(?:{_SMALL}(?:st|nd|rd|th)?,? )?(?:{_YEAR}|\d\d)"
    rf"|{_YEAR}[-/ ]?(?:[qhwm]\d\d?|{_MONTH}(?:[-/ ]{_SMALL})?)|[qh]\d[-/ ]?{_YEAR}|{_YEAR}\d{{4}})"
    r"(?:[t ,:]+\d\d?:?\d\d.*)?",
    re.IGNORECASE,
)


def holds_dates(series: pd.Series, stored_as: Kind | None = None) -> bool:
    """Tell whether the values are dates, even if they are written as text or as numbers."""
    kind = stored_as or kind_of(series)
    if kind not in ("text", "number") or holds_durations(series):
        return kind == "date"
    some = series.dropna()
    some = some.iloc[:: 1 + len(some) // LOOKED_AT]
    if kind == "number":
        return _are_dates(str(series.name), numbers_of(some, kind))
    texts = [text for text in (str(value).strip() for value in some) if re.search(r"\d", text)]
    if 2 * len(texts) <= len(some):
        return False
    if all(text.isdecimal() for text in texts):
        # A postcode such as 2010 has the look of a year.
        is_short = max(map(len, texts)) == 4 and not re.search("(?i)year|yr", str(series.name))
        return not is_short and _are_dates(str(series.name), np.array(list(map(float, texts))))
    return _nearly_all(np.array([bool(_WRITTEN_DATE.fullmatch(text)) for text in texts]))


def _nearly_all(holds: Mask) -> bool:
    return bool(len(holds) and holds.mean() >= NEARLY_ALL)


def _are_dates(name: str, numbers: Floats) -> bool:
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]

    def within(values: Floats, low: float, high: float) -> Mask:
        return (values >= low) & (values <= high)

    is_whole = numbers == np.floor(numbers)
    days = np.where(numbers > 1e13, numbers // 1e6, numbers)
    months = days // 100
    forms = [
        is_whole & within(numbers, *YEARS),
        is_whole & within(numbers // 100, *YEARS) & within(numbers % 100, 1, 12),
        within(months // 100, *YEARS) & within(months % 100, 1, 12) & within(days % 100, 1, 31),
        *(within(numbers / unit, *EPOCH_SECONDS) for unit in (1, 1e3, 1e6, 1e9)),
    ]
    if names_date(name):
        forms += [within(numbers, *SERIAL_DAYS), np.abs(numbers) > 1e6]
    # One value alone, such as a bonus of 2000 for some and 0 for the rest, is no run of dates.
    return any(_nearly_all(form) and np.ptp(numbers[form]) > 0 for form in forms)
