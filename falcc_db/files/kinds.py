"""What each column is: by the model when scoring, and by all of its cells when training."""

import re
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from falcc_db.files.categories import learn_categories, match_categories
from falcc_db.files.dates import SHORT_YEAR
from falcc_db.files.file import EXACT_INTEGERS, File, Typed
from falcc_db.files.notation import Notation, plain, trim
from falcc_db.files.values import TRUTHS, ValueReader, date_styles, number_styles, present
from falcc_db.schema.columns import Column, Kind

COMMONEST = 500
_CODE = re.compile(r"\s*0[0-9]+\s*")
_ANY_NUMBER = number_styles(Notation(percent="points"))


def read_as(file: File, position: int, column: Column) -> Typed | None:
    """The column as the model takes it, or None where the file has it so already."""
    declared = file.declared_kind(position)
    if declared == column.kind or {declared, column.kind} == {"number", "boolean"}:
        return None
    if column.kind == "text":
        return match_categories(file, position, column)
    reader = ValueReader(file, position)
    if column.kind == "date":
        return reader.dates()
    # A column of 0 and 1 may come as true and false, as it may from a table. An income may not.
    is_truths = reader.texts and all(text.lower() in TRUTHS for text in reader.texts.values())
    if column.kind == "boolean" or (is_truths and 0 <= column.typical <= 1):
        return reader.booleans()
    return reader.numbers()


def read_feature(file: File, position: int) -> Typed | None:
    if file.scan:
        return None
    kind = _kind_of(file, position)
    return learn_categories(file, position) if kind == "text" else _read(file, position, kind)


def read_label(file: File, position: int, *, is_text: bool) -> Typed | None:
    """Decisions come back in the label's type, so 0 and 1 are integers and yes and no are text."""
    if file.declared_kind(position) not in (None, "text") and not is_text:
        return None
    cells = file.cells(position)
    found = {_label_key(text) for text in present(cells, file.notation).values()}
    kind = "text" if is_text or file.scan else _kind_of(file, position)
    if kind == "text":
        # Beside one other value, None or - can only be the second outcome.
        return learn_categories(file, position, _label_key, trusting=len(found) == 1)
    typed = _read(file, position, kind)
    if typed.type == "DOUBLE":
        known = typed.values[~np.isnan(typed.values)]
        if np.all((known == np.floor(known)) & (np.abs(known) < EXACT_INTEGERS)):
            return replace(typed, type="BIGINT")
    return typed


def _label_key(text: str) -> str:
    return " ".join(plain(text).casefold().split())


def _read(file: File, position: int, kind: Kind) -> Typed:
    name = shlex.quote(trim(file.names[position]))
    reader = ValueReader(file, position, f" If the column is text, give --text {name}")
    return {"number": reader.numbers, "date": reader.dates, "boolean": reader.booleans}[kind]()


def _kind_of(file: File, position: int) -> Kind:
    """The kind of most cells. The rest are then reported, and never make the column text."""
    counts, notation = Counter(file.cells(position)), file.notation
    common = present((cell for cell, _ in counts.most_common(COMMONEST)), notation)
    if not common:
        return "number" if set(counts) <= {None, ""} else "text"
    dates = date_styles(replace(notation, day_first=None))

    def is_mostly(fits: Callable[[str], object]) -> bool:
        fitting = [cell for cell, text in common.items() if fits(text)]
        rows, all_rows = (sum(counts[cell] for cell in each) for each in (fitting, common))
        return 2 * len(fitting) > len(common) or 2 * rows > all_rows

    if is_mostly(lambda text: text.lower() in TRUTHS):
        return "boolean"
    if is_mostly(_ANY_NUMBER.reads):
        codes = (cell for cell in counts if isinstance(cell, str) and _CODE.fullmatch(cell))
        has_fractions = any(mark in text for text in common.values() for mark in ".,")
        if has_fractions or not (code := trim(next(codes, ""))):
            return "number"
        name = trim(file.names[position])
        file.notes.append(f"Read {name} as text, since it has codes such as {code}.")
        return "text"
    if is_mostly(lambda text: dates.reads(text) or SHORT_YEAR.fullmatch(text)):
        return "date"
    return "text"
