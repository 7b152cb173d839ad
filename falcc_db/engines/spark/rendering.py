"""A program in Spark's SQL: as a function's body, or as projections over a table.

Spark passes a struct to a function by position, so a function takes its row as a VARIANT, whose
fields have names. Projections read the columns directly, and are many times faster.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from falcc_db.compiler.inputs import ROW, Inputs, mistyped
from falcc_db.compiler.program import Exit, Program, Step
from falcc_db.compiler.values import Value
from falcc_db.engines.spark.dialect import DIALECT, TYPES, SparkDialect
from falcc_db.schema.columns import Column


class _InFunction(SparkDialect):
    def field(self, row: str, name: str) -> str:
        """IDENTIFIER cannot name a field of a lambda's parameter."""
        return f"{row}[{self.text(name)}]"


IN_FUNCTION = _InFunction()
VARIANT, ACCEPTED, RESULTS = "falcc_variant", "falcc__accepted", "falcc__results"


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


def projections(program: Program, columns: Sequence[Column]) -> Projections:
    """The program must have no guard and no shortcut, since a projection cannot skip a row."""
    results = program.results
    held = {name: f"falcc__result_{number}" for number, name in enumerate(results)}
    steps = [*program.steps, {held[name]: sql for name, sql in results.items()}]
    # Spark would copy a plain projection into a filter on it, each step as often as it is read.
    gathering = f"explode(array({struct(held)})) AS {RESULTS}"
    condition = program.accepting(Inputs(DIALECT).type_refusals(columns))
    return Projections(condition, steps, gathering)


def function_body(program: Program, columns: Sequence[Column]) -> str:
    """The program must be in the dialect IN_FUNCTION. The row is the parameter `falcc_variant`."""
    fields = {f"falcc__field_{n}": _field(column.name) for n, column in enumerate(columns)}
    row = {c.name: _typed(c, _held(fields, name)) for c, name in zip(columns, fields, strict=True)}
    reading: list[Step] = [
        {"falcc__fields": f"CAST({VARIANT} AS MAP<STRING, VARIANT>)"},
        fields,
        {ROW: struct(row)},
    ]
    homes = {
        name: step for step in program.procedure() if not isinstance(step, Exit) for name in step
    }

    def read(value: Value) -> str:
        return _held(homes[value.name], value.name)

    results = {output.name: output.write(read) for output in program.outputs}
    result = struct(results) if len(results) > 1 else results[program.outputs[0].name]
    steps = [*(reading if columns else []), *program.procedure(read)]
    return program.accepting({}, _nested(steps, result))


def struct(fields: Mapping[str, str]) -> str:
    return f"named_struct({', '.join(f'{DIALECT.text(k)}, {v}' for k, v in fields.items())})"


def _nested(steps: Sequence[Step | Exit], result: str) -> str:
    """Each step is the one element of an array, which a lambda names after its first value."""
    for step in reversed(steps):
        if isinstance(step, Exit):
            result = f"CASE WHEN {step.condition} THEN {step.result} ELSE\n{result} END"
        else:
            name, *others = step
            element = struct(step) if others else step[name]
            result = f"transform(array({element}), {name} ->\n{result})[0]"
    return result


def _held(step: Step, name: str) -> str:
    """How a value of the step is read inside its lambda."""
    first, *others = step
    return f"{first}.{name}" if others else name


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
    return f"IF({fits}, {value}, raise_error({DIALECT.text(mistyped(column))} || {found}))"
