"""Decide what each column is: by the model when scoring, and by its cells when training."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.files.categories import learn_categories, match_categories
from falcc_db.files.file import File, literal
from falcc_db.files.values import read_values, unless_missing
from falcc_db.profile.codes import is_band
from falcc_db.profile.names import names_identifier
from falcc_db.profile.spellings import spelling_key, trim
from falcc_db.schema.columns import RESERVED_PREFIX, Column, Kind, ascii_lower

Readings: TypeAlias = dict[str, tuple[int, str]]
"""By the name that it gets in a table, each column's position and the SQL for its values."""

TABLE = "falcc__file"
COMMONEST = 500
MOST_STEPS = 50
_LETTERED_CODE = re.compile(r"(?!USD|EUR|GBP|CHF|CAD|AUD|INR|JPY)[A-Z](?![a-z])[\w./ -]*\d")


def for_scoring(file: File, columns: Sequence[Column]) -> Readings:
    names = {column.name for column in columns}
    positions = [file.only(file.alike(column.name, names)) for column in columns]
    readings, problems = {}, []
    for column, position in zip(columns, positions, strict=True):
        try:
            readings[column.name] = position, _read_as(file, position, column)
        except DataError as error:
            problems.append(error)
    _require_none(problems)
    return readings


def for_training(
    file: File,
    label: str | None,
    exclude: Iterable[str] = (),
    needed: Sequence[str] = (),
    is_optional: Callable[[str, Kind], bool] = lambda name, kind: False,
) -> Readings:
    """Give each column the kind of its cells. Excluded columns are left as they were written.

    An unclear column is left out if it is not `needed`, and its name and kind make it optional.
    """
    if not file.rows and (label or needed):
        raise DataError(f"{file.source} has no rows. Give a file of past decisions.")
    labels = file.named(label) if label else []
    excluded = {position for name in exclude for position in file.named(name)}
    required = {position for name in needed for position in file.named(name)}
    as_text = {position for name in file.notation.text for position in file.named(name)}
    namesakes = defaultdict(list)
    for position, name in file.names.items():
        if not trim(name):
            file.notes.append(f"Column {position + 1} has no name, and was left out.")
        elif position in labels or position not in excluded:
            namesakes[ascii_lower(trim(name))].append(position)
    limits.require_at_most(len(namesakes) - 1, limits.MAX_COLUMNS, "columns", "Exclude some.")
    readings: Readings = {}
    problems = []
    for key, positions in namesakes.items():
        name, position = trim(file.names[positions[0]]), positions[0]
        kind: Kind | None = None
        try:
            file.only(positions, f"Rename one, or give --exclude {shlex.quote(name)}")
            if position in labels:
                sql = _read_label(file, position, is_text=position in as_text)
            elif key.startswith(RESERVED_PREFIX):
                sql = file.written(position, keep_types=True)
            elif position in as_text:
                sql = learn_categories(file, position)
            elif position in file.kinds:
                sql = unless_missing(file, position, f"c{position}")
            else:
                kind, counts = _kind_of(file, position)
                is_rare = len(counts) >= 2 * limits.MIN_PEOPLE > 2 * max(counts.values())
                sql = _read(file, position, kind, is_rare=is_rare and position not in required)
            readings[name] = position, sql
        except DataError as error:
            if kind is None or position in required or not is_optional(name, kind):
                problems.append(error)
            else:
                file.notes.append(f"Left out {name}, which is not needed and is unclear. {error}")
    _require_none(problems)
    return with_others(file, readings, sorted(excluded))


def _require_none(problems: Sequence[DataError]) -> None:
    """Name every column's problem at once, so that one more run is enough."""
    if problems:
        raise DataError("\n".join(map(str, problems)))


def with_others(file: File, readings: Readings, positions: Iterable[int]) -> Readings:
    """Add columns as they were written, and put all of them in the file's order."""
    columns, taken = dict(readings), {position for position, _ in readings.values()}
    for position in positions:
        if (name := trim(file.names[position])) and position not in taken:
            while ascii_lower(name) in map(ascii_lower, columns):
                name += f"_{position + 1}"
            columns[name] = position, file.written(position, keep_types=True)
    return dict(sorted(columns.items(), key=lambda item: item[1][0]))


def selected(file: File, readings: Mapping[str, tuple[int, str]]) -> list[str]:
    quote = file.engine.dialect.identifier
    return [f"{sql} AS {quote(name.replace(chr(0), ''))}" for name, (_, sql) in readings.items()]


def as_view(file: File, readings: Readings) -> str:
    """Name a view of the readings. To count the rows needs no second copy, and no more memory."""
    columns = ", ".join(selected(file, readings))
    file.engine.execute(f"CREATE OR REPLACE VIEW {TABLE} AS SELECT {columns} FROM {file.table}")
    return TABLE


def as_table(file: File, readings: Readings) -> str:
    """Make a table of the readings in the file's engine, to train on, and name it."""
    file.engine.execute(
        f"RESET memory_limit; RESET threads; CREATE TABLE {TABLE} AS SELECT "
        f"{', '.join(selected(file, readings))} FROM {file.table} ORDER BY {file.table}.rowid"
    )
    return TABLE


def _read_as(file: File, position: int, column: Column) -> str:
    if column.accepts(file.kinds.get(position)):
        return unless_missing(file, position, f"c{position}")
    if column.kind == "text":
        return match_categories(file, position, column)
    # A column of 0 and 1 may come as true and false, as it may from a table. An income may not.
    is_truth = f"regexp_full_match({file.text(position)}, '(?i) *(true|false) *')"
    if (
        column.kind == "number"
        and 0 <= column.typical <= 1
        and file.first_row(is_truth) is not None
    ):
        return read_values(file, position, "boolean")
    return read_values(file, position, column.kind)


def _read_label(file: File, position: int, *, is_text: bool) -> str:
    """Decisions come back in the label's type, so 0 and 1 are integers and yes and no are text."""
    if file.kinds.get(position) not in (None, "text") and not is_text:
        return unless_missing(file, position, f"c{position}")
    kind, counts = _kind_of(file, position)
    if kind == "text" or is_text or position in file.kinds or not counts:
        # Beside one other value, None or - can only be the second outcome.
        is_lone = len(set(map(spelling_key, counts))) == 1
        return learn_categories(file, position, spelling_key, trusting=is_lone)
    value = _read(file, position, kind, is_rare=False)
    whole = f"TRY_CAST({value} AS BIGINT)"
    is_whole = kind == "number" and file.first_row(f"{whole} IS DISTINCT FROM {value}") is None
    return whole if is_whole else value


def _read(file: File, position: int, kind: Kind, *, is_rare: bool) -> str:
    """Training leaves out a text column whose values are all rare, so no fix leads to one."""
    if kind == "text":
        return learn_categories(file, position, trusting=is_rare)
    name = trim(file.names[position])
    fix = "do without the column, give --exclude" if is_rare else "read it as text, give --text"
    try:
        return read_values(file, position, kind, f" To {fix} {shlex.quote(name)}")
    except DataError:
        if is_rare and names_identifier(name):
            return learn_categories(file, position, trusting=True)
        raise


def _kind_of(file: File, position: int) -> tuple[Kind, dict[str, int]]:
    """Find the kind of most cells, and count the commonest texts that are not missing.

    The cells of another kind are then reported, and never make the column text.
    """
    text, marks = file.text(position), file.notation.missing_marks - file.notation.declared_values
    found = file.engine.rows(
        f"SELECT text, cells, kind_of(text) FROM (SELECT {text} AS text, count(*) AS cells "
        f"FROM {file.table} GROUP BY 1 ORDER BY 2 DESC, min(rowid) LIMIT {COMMONEST}) "
        f"WHERE cleaned(text) NOT IN ({', '.join(map(literal, marks))})"
    )
    counts = {spelling: cells for spelling, cells, _ in found}
    for kind in ("boolean", "number", "date"):
        own = {spelling: cells for spelling, cells, its in found if its == kind}
        if 2 * len(own) <= len(counts) and 2 * sum(own.values()) <= sum(counts.values()):
            continue
        if kind == "number" and _are_bands_and_numbers(counts):
            file.notes.append(f"Read {trim(file.names[position])} as text, since it has bands.")
            break
        if kind == "number" and not re.search("[.,]", "".join(own)):
            lettered = [spelling for spelling in counts if _LETTERED_CODE.fullmatch(spelling)]
            ((padded,),) = file.select(
                f"min(trim({text}))", f"regexp_matches({text}, '^ *0[0-9]+ *$')"
            )
            if padded or len(lettered) >= limits.MIN_PEOPLE:
                name, code = trim(file.names[position]), padded or lettered[0]
                file.notes.append(f"Read {name} as text, since it has codes such as {code}.")
                break
        return kind, counts
    return "text" if counts else "number", counts


def _are_bands_and_numbers(counts: Mapping[str, int]) -> bool:
    """Amounts with one band at the top are too many to be categories, so they stay numbers."""
    in_bands = sum(cells for text, cells in counts.items() if is_band(text))
    return in_bands >= limits.MIN_PEOPLE and len(counts) - sum(map(is_band, counts)) <= MOST_STEPS
