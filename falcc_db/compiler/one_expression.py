"""A program with one output as one expression, for the body of a scalar function."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from falcc_db.compiler.inputs import first_known
from falcc_db.compiler.program import Program
from falcc_db.compiler.values import Read, Value, in_place, in_steps

Bind: TypeAlias = Callable[[Mapping[str, str], str], str]
"""This gives SQL for a body in which each name stands for its SQL, which is computed once."""


def with_names(program: Program, bind: Bind) -> str:
    """Compute each value once, and only where it is needed.

    A value that several others read is named first. Any other is named just around its one reader,
    so that a row which takes the shortcut never computes it.
    """
    readers = Counter(
        value for each in [*program.values.values(), *program.outputs] for value in each.reads
    )
    shared = [value for value, count in readers.items() if count > 1]

    def write(value: Value) -> str:
        own = {each.name: write(each) for each in value.reads if each not in shared}
        return bind(own, value.sql) if own else f"({value.sql})"

    # An engine that cannot plan deep nests gets a level only where one shared value needs another.
    levels: dict[Value, int] = {}
    for step in in_steps(shared):
        for value in step:
            levels[value] = max((levels[v] + (v in shared) for v in value.reads), default=0)
    sql = _chosen(program, write)
    for level in sorted({levels[value] for value in shared}, reverse=True):
        sql = bind({value.name: write(value) for value in shared if levels[value] == level}, sql)
    return sql


def written_out(program: Program, named: Mapping[Value, str]) -> str:
    """Write each value wherever it is read, but for those that are `named` by other SQL."""
    return _chosen(program, in_place(named))


def _chosen(program: Program, write: Read) -> str:
    answers: Sequence[Value | None] = [program.shortcut, *program.outputs]
    sql = first_known([write(answer) for answer in answers if answer])
    if program.guard is None:
        return sql
    return program.dialect.case(f"CASE WHEN {write(program.guard)} THEN 0 END", [sql])
