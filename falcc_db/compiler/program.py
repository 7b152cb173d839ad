"""The one form into which a model is compiled: the values of its outputs.

Engines only render a program: as one expression, as nested SELECTs, as assignments or as lambdas.
Each rendering computes just the values that the outputs need.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.values import Read, Value, by_name, in_steps

Step: TypeAlias = Mapping[str, str]
"""The SQL of some values by their names. They read only the row and the values of earlier steps."""


@dataclass(frozen=True)
class Exit:
    """Where `condition` holds, `result` is the program's only result and no later step runs."""

    condition: str
    result: str


@dataclass
class Program:
    dialect: Dialect
    outputs: Sequence[Value] = ()
    refusals: dict[str, str] = field(default_factory=dict)
    """SQL for an error message, by the condition that raises it before anything is computed."""
    guard: Value | None = None
    """The condition without which the program has no answer. A single output is then NULL."""
    shortcut: Value | None = None
    """In a program with one output, a cheaper value that is that output wherever it is not NULL."""
    given: Mapping[str, Value] = field(default_factory=dict)
    """In a program with one output, the value that reads each column of the row."""

    @property
    def results(self) -> dict[str, str]:
        """The SQL of each output column, which reads the `steps`."""
        return {output.name: output.sql for output in self.outputs}

    @property
    def needed(self) -> list[Value]:
        """The values that the outputs read directly."""
        return list(dict.fromkeys(value for output in self.outputs for value in output.reads))

    @property
    def values(self) -> dict[str, Value]:
        """Every value but the outputs, by its name. Each comes after those that it reads."""
        wanted = filter(None, [self.guard, self.shortcut, *self.needed])
        return {value.name: value for step in in_steps(wanted) for value in step}

    @property
    def steps(self) -> list[Step]:
        """All that the outputs need, for a program with no guard."""
        return written(in_steps(self.needed))

    def procedure(self, read: Read = by_name) -> list[Step | Exit]:
        """The steps for the outputs, with each exit placed as early as it can be taken."""
        exits = {}
        if self.guard:
            exits[self.guard] = Exit(f"{read(self.guard)} IS NOT TRUE", "NULL")
        if self.shortcut:
            exits[self.shortcut] = Exit(f"{read(self.shortcut)} IS NOT NULL", read(self.shortcut))
        procedure: list[Step | Exit] = []
        known: list[Value] = []
        for value, way_out in exits.items():
            steps = in_steps([value], known)
            known += [each for step in steps for each in step]
            procedure += [*written(steps, read), way_out]
        return [*procedure, *written(in_steps(self.needed, known), read)]

    def accepting(self, refusals: Mapping[str, str], value: str = "TRUE") -> str:
        """SQL that raises the program's own refusals and these, and otherwise gives `value`."""
        branches = [
            f"WHEN {condition} THEN {self.dialect.refuse(message)}"
            for condition, message in {**self.refusals, **refusals}.items()
        ]
        return "\n    ".join(["CASE", *branches, f"ELSE {value} END"]) if branches else value


def written(steps: Iterable[Iterable[Value]], read: Read = by_name) -> list[Step]:
    return [{v.name: v.sql if read is by_name else v.write(read) for v in step} for step in steps]


def listed(columns: Mapping[str, str]) -> str:
    return ",\n    ".join(f"{sql} AS {name}" for name, sql in columns.items())


def selected(step: Step, dialect: Dialect) -> list[str]:
    """The items that the step adds to a SELECT."""
    return [
        f"{sql if position else dialect.apart(sql)} AS {name}"
        for position, (name, sql) in enumerate(step.items())
    ]


def nest(
    steps: Sequence[Step],
    source: str | None,
    dialect: Dialect,
    *,
    kept: str = "",
    where: str = "TRUE",
) -> str:
    """A query for all that the steps name, and for `kept` of the source's own columns.

    With no source, the steps read the row of the query around them.
    """

    def items(before: str, step: Step) -> str:
        return ",\n    ".join(filter(None, [before, *selected(step, dialect)]))

    first, *later = steps or [{}]
    table = f"FROM {source} AS {ROW} " if source else ""
    query = f"SELECT {items(kept, first)}\n{table}WHERE {where}"
    for step in later:
        query = f"SELECT {items('*', step)}\nFROM ({query}{dialect.fence}) AS falcc__step"
    return query
