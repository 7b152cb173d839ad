"""Read a column as text: tell gaps from values, and find the value that a spelling stands for."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable

from falcc_db.files.file import Cell, File, Typed, as_text, texts
from falcc_db.files.notation import plain, trim
from falcc_db.schema.columns import Column, fold

_WHOLE = re.compile(r"0*([0-9]+)(\.0+)?")


def learn_categories(
    file: File, position: int, key: Callable[[str], str] = plain, *, trusting: bool = False
) -> Typed:
    """For training. Spellings with one `key` become the commonest of them.

    `trusting` takes NA and its like for values without asking.
    """
    cells, name = file.cells(position), trim(file.names[position])
    trimmed, counts = {}, Counter[str]()
    for cell, count in Counter(cells).items():
        if cell is None:
            continue
        text = trim(as_text(cell))
        is_value = trusting and file.notation.is_gap_among_words(text) is None
        if is_value or not _is_gap(file, position, cell):
            trimmed[cell] = text
            counts[text] += count
        elif text:
            file.notes.append(f"In {name}, {text!r} was read as missing.")
    commonest: dict[str, str] = {}
    chosen = {text: commonest.setdefault(key(text), text) for text, _ in counts.most_common()}
    values = {cell: chosen[text] for cell, text in trimmed.items()}
    for form, text in commonest.items():
        if form.endswith(".") and form[:-1] in commonest:
            file.notes.append(f"In {name}, {text!r} and {text[:-1]!r} count as two values.")
            break
    return texts(list(map(values.get, cells)))


def match_categories(file: File, position: int, column: Column) -> Typed:
    """For scoring. What the model knows as a value is that value, even if it is NA."""
    cells, known = file.cells(position), _Known(column)
    values = {cell: _match(file, position, cell, known) for cell in dict.fromkeys(cells)}
    return texts(list(map(values.get, cells)))


class _Known:
    """A column's categories, by each form that a file may give them."""

    def __init__(self, column: Column) -> None:
        self.column, self.exact = column, set(map(str, column.categories))
        by_look, by_number = defaultdict(set), defaultdict(set)
        for spelling, name in column.spellings.items():
            by_look[plain(spelling).casefold()].add(name)
        for name in self.exact:
            if whole := _WHOLE.fullmatch(name):
                by_number[whole[1]].add(name)
        self._by_look, self._by_number = dict(by_look), dict(by_number)

    def spelled(self, text: str) -> str | None:
        if text in self.exact:
            return text
        if fold(text) in self.column.spellings:
            return self.column.spellings[fold(text)]
        fits = self._by_look.get(plain(text).casefold(), ())
        if len(fits) == 1:
            return min(fits)
        # The apostrophe that keeps a spreadsheet from running the value, as our own CSV has it.
        return text[1:] if re.match("'[-+=@]", text) and text[1:] in self.exact else None

    def numbered(self, text: str) -> set[str]:
        """The categories that are the same whole number."""
        whole = _WHOLE.fullmatch(text)
        return self._by_number.get(whole[1], set()) if whole else set()


def _match(file: File, position: int, cell: Cell, known: _Known) -> str | None:
    if cell is None:
        return None
    text, notation = as_text(cell), file.notation
    lower = trim(text).lower()
    if lower in notation.declared_gaps:
        return None
    is_declared = lower in notation.declared_values
    if (category := known.spelled(text)) is not None:
        if not text and known.column.has_missing and not (file.has_nulls or is_declared):
            raise file.fault(
                position,
                cell,
                "and the model tells an empty text from a missing value, as this format cannot. "
                "Use Parquet, or say which it is: --missing '' or --literal ''",
            )
        return category
    if not is_declared and (twins := known.numbered(lower)):
        # A cell that is stored as a number, or ends in .0, cannot have kept its leading zeros.
        if len(twins) == 1 and (not isinstance(cell, str) or "." in text):
            return min(twins)
        raise file.fault(
            position,
            cell,
            f"where the model knows {min(twins)!r}. If a spreadsheet changed the code, restore it. "
            f"If it is a value of its own, give --literal {lower}",
        )
    return None if _is_gap(file, position, cell) else text


def _is_gap(file: File, position: int, cell: Cell) -> bool:
    is_missing = file.notation.is_gap_among_words(as_text(cell))
    if is_missing is None:
        text = shlex.quote(trim(cell))
        raise file.fault(
            position,
            cell,
            "which may be a missing value or a real one. "
            f"Say which: --missing {text} or --literal {text}",
        )
    return is_missing
