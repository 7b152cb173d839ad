"""The spellings of a date, with or without a time of day."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from falcc_db.files.notation import plain

# The calendar module's names follow the locale, and a file must read the same everywhere.
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3], name.replace("september", "sept"))
}
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9:.]+(Z|[+-][0-9:]+)?)?|[0-9]{8}")
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_TIME = (
    r"(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:(?P<offset>[+-][0-9:]{2,5})|z|utc|gmt)?"
)
_DATE = re.compile(rf"{_PART}[-/., ]{{1,2}}{_PART}[-/., ]{{1,2}}{_PART}(?:(?:,? |t){_TIME})?")
SHORT_YEAR = re.compile(
    r"([0-9]{1,2}([-/.])[0-9]{1,2}\2|[0-9]{1,2}[- ][A-Za-z]{3}[- ])[0-9]{2}( [0-9].*)?"
)
"""A date whose century is anyone's guess: 01/02/50 may be a birth or the end of a mortgage."""


class DateReader:
    """Reads with one order of day and month. A time with an offset comes back in UTC."""

    def __init__(self, day_first: bool, date_format: str | None) -> None:
        self._day_first, self._format = day_first, date_format

    def __call__(self, text: str) -> datetime | None:
        if self._format:
            with suppress(ValueError, OverflowError, re.error):
                return in_utc(datetime.strptime(text, self._format))
        with suppress(ValueError, OverflowError):
            iso = text if _ISO.fullmatch(text) else self._as_iso(plain(text).lower())
            return in_utc(datetime.fromisoformat(iso)) if iso else None
        return None

    def _as_iso(self, text: str) -> str | None:
        found = _DATE.fullmatch(text)
        if not found:
            return None
        first, second, third = found.group(1, 2, 3)
        if len(first) == 4 and first.isdigit():
            year, month, day = first, second, third
        elif second in _MONTHS or (self._day_first and first not in _MONTHS):
            day, month, year = first, second, third
        else:
            month, day, year = first, second, third
        if len(year) != 4:
            return None
        date = f"{year}-{_MONTHS.get(month, month):0>2}-{day:0>2}"
        if not found["hour"]:
            return date
        hour = int(found["hour"])
        if found["half"]:
            if hour > 12:
                return None
            hour = hour % 12 + (12 if found["half"] == "pm" else 0)
        return f"{date}T{hour:02}{found['rest']}{found['offset'] or ''}"


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
