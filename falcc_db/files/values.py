"""Read a column as numbers, dates or booleans: all of it in one style, or not at all."""

import re
import shlex
from types import SimpleNamespace

from falcc_db.errors import DatabaseError, OptionError
from falcc_db.files.file import File, literal, shown
from falcc_db.files.notation import Notation
from falcc_db.profile.codes import is_band
from falcc_db.profile.spellings import plain
from falcc_db.schema.columns import Kind
from falcc_sql import fill

EVIDENCE_ROWS = 1_000
_CURRENCY = "'[$€£¥₹]'"
_SHORT_YEAR = r"(\d\d?(-\d\d?-|/\d\d?/|\.\d\d?\.)|\d\d?[- ][A-Za-z]{3}[- ])\d\d( \d.*)?"


def define_spellings(file: File) -> None:
    """Give the file's engine the macros that read a value."""
    own_format = f"{literal(file.notation.date_format)}::VARCHAR"
    try:
        file.engine.execute(f"SELECT try_strptime('', {own_format})")
    except DatabaseError as error:
        raise OptionError(f"The date format cannot be used ({error}).") from error
    percent = "'e-2'" if file.notation.percent == "fraction" else "''"
    parts = {"currency": _CURRENCY, "short_year": literal(_SHORT_YEAR), "date_format": own_format}
    file.engine.execute(fill("files/spellings.sql", percent=percent, **parts))


def read_values(file: File, position: int, kind: Kind, or_else: str = "") -> str:
    """Return SQL for the column's values. `or_else` is one more fix for an unreadable cell."""
    styles, text = _styles(file.notation, kind), file.text(position)
    options, seen = " or ".join(styles), _survey(file, position, kind, file.rows)
    if seen.unreadable is not None:
        problem = _why_not(kind, plain(file.cell(position, seen.unreadable)), list(styles))
        raise file.fault(position, seen.unreadable, problem + or_else)
    if not seen.fitting:
        first, second = sorted(seen.misfits)
        other = f"{file.locate(first).rpartition(', ')[2]} has {shown(file.cell(position, first))}"
        raise file.fault(position, second, f"but {other}. Write its {kind}s in one way.{or_else}")
    if kind == "number" and seen.percent is not None and not file.notation.percent:
        problem = "and 5% may be 0.05 or 5. Say which: --percent fraction or --percent points"
        raise file.fault(position, seen.percent, problem)
    if seen.second_currency is not None:
        raise file.fault(position, seen.second_currency, "among others. Convert to one currency.")
    # A spreadsheet that expects months first takes 01/02 wrongly, and leaves 13/02 as text.
    if seen.has_only_early_days and len(seen.fitting) < len(styles):
        problem = "among dates whose day and month a spreadsheet may have swapped. Check those, "
        row = next(row for row in seen.misfits if row is not None)
        raise file.fault(position, row, f"{problem}then give {options}.")
    if seen.doubtful is not None and (len(seen.fitting) > 1 or seen.is_thinly_settled):
        signs = _styles_elsewhere(file, position, kind)
        if kind == "number" and file.presumes_point and not seen.has_comma:
            signs.add("--decimal .")
        elif kind == "date" and seen.has_dotted_date:
            signs.add("--day-first")
        if len(signs) != 1 or not signs <= set(seen.fitting):
            both = (f"read_{kind}({text}, {style})::VARCHAR" for style in styles.values())
            (found,) = file.select(", ".join(both), f"rowid = {seen.doubtful}")
            meanings = " or ".join(re.sub(r"(\.0| 00:00:00)$", "", each) for each in found)
            raise file.fault(
                position, seen.doubtful, f"which may be {meanings}. Say which: {options}"
            )
        seen.fitting = list(signs)
    value = f"read_{kind}({text}, {styles[seen.fitting[0]]})"
    if kind == "number" and seen.is_plain and seen.fitting[0] == "--decimal .":
        value = f"nullif(TRY_CAST({text} AS DOUBLE), 'nan')"  # This is several times as quick.
    elif kind == "number":
        value = f"if({file.is_stored_number(position)}, read_number({text}, '.'), {value})"
    is_day = kind == "date" and not seen.has_time
    return unless_missing(file, position, f"CAST({value} AS DATE)" if is_day else value)


def unless_missing(file: File, position: int, value: str) -> str:
    """The usual marks of a missing value read as NULL anyway, but one such as -999 would not."""
    marks = ", ".join(f"cleaned({literal(mark)})" for mark in file.notation.declared_missing)
    return f"if(cleaned({file.text(position)}) IN ({marks}), NULL, {value})" if marks else value


def _styles(notation: Notation, kind: Kind) -> dict[str, str]:
    """List the ways in which a kind may be written: the option for each, and the macro's word."""
    if kind == "number":
        return {f"--decimal {mark}": f"'{mark}'" for mark in notation.decimal or ".,"}
    firsts = {None: ["day", "month"], True: ["day"], False: ["month"]}[notation.day_first]
    return {f"--{first}-first": f"'{first}'" for first in firsts} if kind == "date" else {"": "''"}


def _survey(file: File, position: int, kind: Kind, rows: int) -> SimpleNamespace:
    """Return the columns of survey.sql, and in `fitting` the styles that read every cell."""
    styles = _styles(file.notation, kind)
    readings = [f"read_{kind}(text, {style})" for style in styles.values()]
    is_stored = file.is_stored_number(position) if kind == "number" else "FALSE"
    query = fill(
        "files/survey.sql",
        table=file.table,
        text=unless_missing(file, position, file.text(position)),
        spelled=f"rowid < {rows} AND NOT {is_stored}",
        kind=literal(kind),
        one=readings[0],
        other=readings[-1],
        currency=_CURRENCY,
        missing=", ".join(map(literal, file.notation.missing_marks)),
    )
    ((found,),) = file.engine.rows(f"SELECT survey FROM ({query}) AS survey")
    fitting = [style for style, row in zip(styles, found["misfits"], strict=False) if row is None]
    return SimpleNamespace(**found, fitting=fitting)


def _styles_elsewhere(file: File, position: int, kind: Kind) -> set[str]:
    """Find the styles that the file's other columns can only be read in."""
    if kind not in file.styles_shown:
        seen = {n: _survey(file, n, kind, EVIDENCE_ROWS) for n in file.names.keys() - file.kinds}
        sure = (n for n in seen if len(seen[n].fitting) == 1 and not seen[n].is_thinly_settled)
        file.styles_shown[kind] = {n: seen[n].fitting[0] for n in sure}
    return {style for other, style in file.styles_shown[kind].items() if other != position}


def _why_not(kind: Kind, text: str, options: list[str]) -> str:
    if kind == "number" and is_band(text):
        return "which is a band and not a number. Write numbers in place of the bands."
    if kind == "date" and re.fullmatch(_SHORT_YEAR, text):
        return (
            "which names no century. Write years in full, or give a format such as "
            "--date-format %d/%m/%y, which reads years as 1969 to 2068."
        )
    if kind == "date" and text.replace(".", "", 1).isdecimal():
        return "which is not a date. If it is a spreadsheet's count of days, format it as a date."
    what = "true or false" if kind == "boolean" else f"a {kind}"
    under = f" under {options[0]}" if len(options) == 1 and options[0] else ""
    fix = "Write it as 2024-01-31, give --date-format" if kind == "date" else "Correct it"
    mark = shlex.quote(text[:40])
    return f"which is not {what}{under}. {fix}, or give --missing={mark} if it is a missing value."
