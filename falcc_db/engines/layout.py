"""The tables and functions that a deployment consists of, today and in earlier formats.

A later format only ever adds to them: a table, a function, or columns after the last one. The next
deploy creates whatever a database lacks, so such an addition needs no migration of its own. When a
format is released, its layout joins `RELEASED`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS

FILLED_BY_TRAINING = ("versions", "alternatives", "version_notes")
"""A deploy does not make these tables, so they do not tell which format deployed the model."""
OF_RELEASE = r"_[a-z]+_(\d+_[0-9a-f]{8}|[0-9a-f]{12})"
"""The pattern of the part that names an inner object of one release or one deploy."""


@dataclass(frozen=True)
class Installed:
    """One of the model's objects, as the database has it."""

    part: str
    sql: str
    """The kind and the name of the object, as DROP takes them."""
    definition: str = ""
    """A text in which each inner object that this one needs is named."""

    @property
    def is_inner(self) -> bool:
        return self.part.startswith("_")


Layout: TypeAlias = Mapping[str, int]
"""How many of today's columns each table or function has, by the part of its name that follows the
model's name. The number is 0 for a function that does not score rows."""

RELEASED: Sequence[Layout] = (
    {"centroids": 5, "model_map": 5, "pool": 5, "versions": 13, "alternatives": 8}
    | {"predict": 1, "score": 6, "explain": 5, "audit": 0},
    {"centroids": 5, "model_map": 5, "pool": 7, "versions": 14, "alternatives": 23}
    | {"scorecard": 18, "axes": 7, "inputs": 12, "deployments": 5}
    | {"predict": 1, "probability": 1, "score": 7, "explain": 13, "audit": 0, "drift": 0},
)
"""The layouts of the earlier formats, from format 1 on."""


def layouts(functions: Collection[str]) -> list[Layout]:
    """Every layout, with today's last. `functions` are those that the engine offers."""
    today = {part: len(each) for part, each in COLUMNS.items() if part not in FILLED_BY_TRAINING}
    today |= {part: len(FORMS[part].outputs) if part in FORMS else 0 for part in functions}
    return [{part: n for part, n in each.items() if part in today} for each in (*RELEASED, today)]


def first_columns(part: str) -> set[str]:
    """The columns that a table has had in every format, by which it is known to be ours."""
    count = next((layout[part] for layout in RELEASED if part in layout), None)
    return set(list(COLUMNS[part])[:count])
