"""A program in Spark's SQL: as a function's body, or as projections over a table.

Spark passes a struct to a function by position, so a function takes its row as a VARIANT, whose
fields have names. Projections read the columns directly, and are many times faster.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from falcc_db.compiler.judging import ROW, Step, source_inputs
from falcc_db.compiler.programs import Exit, Program
from falcc_db.engines.spark.dialect import SparkDialect
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import EXPECTED


class _InFunction(SparkDialect):
    def field(self, row: str, name: str) -> str:
        """IDENTIFIER cannot name a field of a lambda's parameter."""
        return f"{row}[{self.text(name)}]"


DIALECT, IN_FUNCTION = SparkDialect(), _InFunction()
VARIANT, ACCEPTED, RESULTS = "falcc_variant", "falcc__accepted", "falcc__results"
_NUMBER_TYPES = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "boolean")
TYPES = {
    "boolean": _NUMBER_TYPES,
    "number": _NUMBER_TYPES,
    "date": ("date", "timestamp", "timestamp_ntz"),
    "text": ("string", "char", "varchar", "uuid"),
}
"""The types that each kind of column accepts, by their first words."""
_TOKEN = re.compile(r"'[^']*'|`[^`]*`|\bfalcc__\w+")
"""A name of ours, or else a quoted text or name, which is passed over whole."""


def union_over(count: int, body: Callable[[str], str]) -> str:
    step = f"(falcc__union, falcc__each) -> falcc__union | {body('falcc__each')}"
    return f"aggregate(sequence(0, {count - 1}), 0L, {step})"


@dataclass(frozen=True)
class Projections:
    condition: str
    """It raises the program's refusals. Make it the column ACCEPTED, and filter on that: the code
    that Spark generates for a filter on the driver's own rows does not compile with typeof."""
    steps: list[Step]
    gathering: str
    """The item of a SELECT after the steps, which makes the struct RESULTS."""

    @property
    def names(self) -> list[str]:
        return [ACCEPTED, RESULTS, *(name for step in self.steps for name in step)]


def projections(
    program: Program, columns: Sequence[Column], results: Mapping[str, str]
) -> Projections:
    """For a program with no exit."""
    refusals = dict(program.refusals)
    for column in columns:
        value = source_inputs(DIALECT).reference(column.name)
        found = f"regexp_extract(typeof({value}), '^[a-z_]+', 0)"
        mistyped = f"NOT {DIALECT.among(found, TYPES[column.kind])} AND {value} IS NOT NULL"
        refusals[mistyped] = _mistyped(column, f"typeof({value})")
    held = {name: f"falcc__result_{number}" for number, name in enumerate(results)}
    steps = [step for step in program.steps if not isinstance(step, Exit)]
    steps.append(dict(zip(held.values(), results.values(), strict=True)))
    # Spark would copy a plain projection into a filter on it, each step as often as it is read.
    gathering = f"explode(array({struct(held)})) AS {RESULTS}"
    return Projections(_unless_refused(refusals, "TRUE"), steps, gathering)


def function_body(program: Program, columns: Sequence[Column], result: str) -> str:
    """For a program in the dialect IN_FUNCTION. The row is the parameter `falcc_variant`."""
    fields = {f"falcc__field_{n}": _field(column.name) for n, column in enumerate(columns)}
    row = {c.name: _typed(c, field) for c, field in zip(columns, fields, strict=True)}
    reading: list[Step] = [
        {"falcc__fields": f"CAST({VARIANT} AS MAP<STRING, VARIANT>)"},
        fields,
        {ROW: struct(row)},
    ]
    steps = [*(reading if columns else []), *program.steps]
    return _unless_refused(program.refusals, _nested(steps, result))


def struct(fields: Mapping[str, str]) -> str:
    return f"named_struct({', '.join(f'{DIALECT.text(k)}, {v}' for k, v in fields.items())})"


def _nested(steps: Sequence[Step | Exit], result: str) -> str:
    """Each step is the one element of an array, which a lambda then has under a name."""
    held: dict[str, str] = {}

    def resolved(sql: str) -> str:
        return _TOKEN.sub(lambda token: held.get(token[0], token[0]), sql)

    openings, closings = [], []
    for number, step in enumerate(steps):
        if isinstance(step, Exit):
            openings.append(resolved(f"CASE WHEN {step.condition} THEN {step.prediction} ELSE"))
            closings.append(" END")
            continue
        name, value = f"falcc__step_{number}", resolved(struct(step))
        if len(step) == 1:
            ((name, value),) = ((only, resolved(sql)) for only, sql in step.items())
        else:
            held |= {each: f"{name}.{each}" for each in step}
        openings.append(f"transform(array({value}), {name} ->")
        closings.append(")[0]")
    return "\n".join([*openings, resolved(result)]) + "".join(reversed(closings))


def _field(name: str) -> str:
    """A NULL in the row is a variant too, so only a missing column gives NULL here."""
    text = DIALECT.text(name)
    lowered = "transform_keys(falcc__fields, (falcc__key, falcc__held) -> lower(falcc__key))"
    missing = DIALECT.text(f"The column {name!r} is missing. Add or rename it.")
    return (
        f"COALESCE(try_element_at(falcc__fields, {text}), "
        f"try_element_at({lowered}, lower({text})), raise_error({missing}))"
    )


def _typed(column: Column, field: str) -> str:
    found = f"schema_of_variant({field})"
    value = f"CAST({field} AS {'STRING' if column.kind == 'text' else 'DOUBLE'})"
    if column.kind == "date":
        in_utc = DIALECT.as_microseconds(f"CAST({field} AS TIMESTAMP_NTZ)")
        value = (
            f"IF({found} = 'TIMESTAMP', CAST({field} AS TIMESTAMP_LTZ), timestamp_micros({in_utc}))"
        )
    accepted = [name.upper() for name in (*TYPES[column.kind], "void")]
    fits = DIALECT.among(f"substring_index({found}, '(', 1)", accepted)
    return f"IF({fits}, {value}, raise_error({_mistyped(column, found)}))"


def _mistyped(column: Column, found: str) -> str:
    held = f"The column {column.name!r} held {EXPECTED[column.kind]} in training."
    return f"{DIALECT.text(f'{held} Cast it to that, from ')} || {found}"


def _unless_refused(refusals: Mapping[str, str], value: str) -> str:
    branches = [f"WHEN {when} THEN raise_error({message})" for when, message in refusals.items()]
    return "\n".join(["CASE", *branches, f"ELSE {value} END"]) if refusals else value
