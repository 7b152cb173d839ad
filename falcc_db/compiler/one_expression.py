"""A program with one output as one expression, for the body of a scalar function."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from falcc_db.compiler.inputs import first_known
from falcc_db.compiler.program import Program
from falcc_db.compiler.values import Value, in_place


def as_expression(
    program: Program,
    levels: Sequence[Sequence[Value]],
    guarding: Callable[[str, str], str],
    named: Mapping[Value, str] = {},
) -> str:
    """Name each level's values by the dialect's `let`, and write all others where they are read.

    So a row that takes the shortcut computes none of those that only the output needs.
    `guarding(guard, value)` is the fastest SQL for the value where the guard holds, and else NULL.
    `named` holds other SQL to stand for some values.
    """

    def write(levels: Sequence[Sequence[Value]], named: Mapping[Value, str]) -> str:
        read, dialect = in_place(named), program.dialect

        def within(names: Sequence[str]) -> str:
            return write(levels[1:], {**named, **dict(zip(levels[0], names, strict=True))})

        if levels:
            return dialect.let(list(map(read, levels[0])), within)
        sql = first_known([read(each) for each in (program.shortcut, *program.outputs) if each])
        return guarding(read(program.guard) if program.guard else "TRUE", sql)

    return write([level for level in levels if level], named)


def shared_values(program: Program) -> list[list[Value]]:
    """The values that read the row, and then those that several others read, in fewest levels."""
    values = program.values.values()
    readers = Counter(read for value in (*values, *program.outputs) for read in value.reads)
    shared = [value for value in values if readers[value] > 1 or not value.reads]
    levels: dict[Value, int] = {}
    for value in values:
        levels[value] = max((levels[each] + (each in shared) for each in value.reads), default=0)
    return [[value for value in shared if levels[value] == n] for n in sorted({*levels.values()})]
