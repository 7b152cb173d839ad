"""Read a column as text, by finding the category that each distinct spelling stands for."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from falcc_db.files.file import File, literal
from falcc_db.profile.missing import are_short_codes
from falcc_db.profile.spellings import look, merged, trim
from falcc_db.schema.columns import Column, fold

LONGEST_CASE = 50
EVIDENCE_ROWS = 10_000
_WHOLE = re.compile(r"^0*([0-9]+)(\.0+)?$")


def learn_categories(
    file: File, position: int, key: Callable[[str], str] = look, *, trusting: bool = False
) -> str:
    """Read a text column for training. Spellings with one `key` become the commonest of them.

    With `trusting`, NA and its like are taken for values without asking.
    """
    name, counts, trimmed = trim(file.names[position]), Counter[str](), {}
    for spelling, cells, row, _ in list(_spellings(file, position)):
        text = trimmed[spelling] = trim(spelling)
        is_value = trusting and file.notation.is_missing_among_words(text) is None
        if is_value or not _is_missing(file, position, row, text):
            counts[text] += cells
        elif text:
            file.notes.append(f"In {name}, {text!r} was read as missing.")
    chosen = merged({text: key(text) for text, _ in counts.most_common()})
    values = {spelling: chosen.get(text) for spelling, text in trimmed.items()}
    return _respelled(file, position, {old: new for old, new in values.items() if old != new})


def match_categories(file: File, position: int, column: Column) -> str:
    """Read a text column for scoring. What the model knows as a value is one, even if it is NA."""
    known, by_look, by_number = set(map(str, column.categories)), defaultdict(set), defaultdict(set)
    for spelling, name in column.spellings.items():
        by_look[look(spelling).casefold()].add(name)
    for name in filter(_WHOLE.match, known):
        by_number[_WHOLE.sub(r"\1", name)].add(name)

    def category(text: str, row: int, is_stored_number: bool) -> str | None:
        lower = trim(text).lower()
        if lower in file.notation.declared_missing:
            return None
        is_declared = lower in file.notation.declared_values
        if not text and "" in known and column.has_missing and not (file.has_nulls or is_declared):
            problem = "and the model tells an empty text from a missing value, as this format "
            fix = "Use Parquet, or say which it is: --missing '' or --literal ''"
            raise file.fault(position, row, f"{problem}cannot. {fix}")
        if text in known or fold(text) in column.spellings:
            return text if text in known else column.spellings[fold(text)]
        if fold(text) in column.marks:
            return None
        if len(fits := by_look.get(look(text).casefold(), ())) == 1:
            return min(fits)
        # Our own CSV has this apostrophe, which keeps a spreadsheet from running the value.
        if re.match("'[-+=@]", text) and text[1:] in known:
            return text[1:]
        if not is_declared and (twins := by_number.get(_WHOLE.sub(r"\1", lower))):
            # A cell that is stored as a number, or ends in .0, cannot have kept its leading zeros.
            if len(twins) == 1 and (is_stored_number or "." in text):
                return min(twins)
            problem = f"where the model knows {min(twins)!r}. If a spreadsheet changed the code, "
            fix = f"restore it. If it is a value of its own, give --literal {lower}"
            raise file.fault(position, row, problem + fix)
        return None if _is_missing(file, position, row, trim(text)) else text

    found = list(_spellings(file, position))
    pairs = ((text, category(text, row, stored)) for text, _, row, stored in found)
    return _respelled(file, position, {old: new for old, new in pairs if old != new})


def _spellings(file: File, position: int) -> Iterator[tuple[str, int, int, bool]]:
    """Yield each distinct text, its count, its first row, and whether it is stored as a number."""
    return file.streamed(
        f"SELECT {file.text(position)} AS text, count(*), min(rowid), "
        f"bool_and({file.is_stored_number(position)}) FROM {file.table} "
        "WHERE text IS NOT NULL GROUP BY 1 ORDER BY 3"
    )


def _respelled(file: File, position: int, changes: Mapping[str, str | None]) -> str:
    """Return SQL that makes the changes. A CASE tries them one by one, so many go in a table."""
    text, table = file.text(position), f"falcc__respelled{position}"
    if len(changes) <= LONGEST_CASE:
        cases = "".join(f" WHEN {literal(old)} THEN {literal(changes[old])}" for old in changes)
        return f"CASE {text}{cases} ELSE {text} END" if changes else text
    pairs = pd.DataFrame(changes.items(), columns=["was", "now"], dtype=object)
    file.engine.conn.register(table, pairs)
    return f"coalesce((SELECT [now::VARCHAR] FROM {table} WHERE was = {text}), [{text}])[1]"


def _is_missing(file: File, position: int, row: int, text: str) -> bool:
    if (is_missing := file.notation.is_missing_among_words(text)) is None:
        if _marks_missing_numbers(file, text) and not _is_among_codes(file, position, text):
            return True
        fix = f"Say which: --missing {shlex.quote(text)} or --literal {shlex.quote(text)}"
        raise file.fault(position, row, f"which may be a missing value or a real one. {fix}")
    return is_missing


def _marks_missing_numbers(file: File, mark: str) -> bool:
    """A file that writes NA among its numbers shows what it means by that."""
    tests = [
        f"bool_or({text} = {literal(mark)}) AND "
        f"2 * count(TRY_CAST({text} AS DOUBLE)) > count(nullif({text}, {literal(mark)}))"
        for text in map(file.text, file.names)
    ]
    return any(file.select(", ".join(tests), f"rowid < {EVIDENCE_ROWS}")[0])


def _is_among_codes(file: File, position: int, mark: str) -> bool:
    others = file.select(f"DISTINCT {file.text(position)}", f"rowid < {EVIDENCE_ROWS}")
    return are_short_codes([text for (text,) in others if text and text != mark])
