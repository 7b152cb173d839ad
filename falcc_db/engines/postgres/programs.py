"""A program as the body of a PL/pgSQL function."""

import itertools
from collections.abc import Callable, Mapping

from falcc_db.compiler.judging import ROW
from falcc_db.compiler.programs import Exit, Program
from falcc_db.engines.postgres.dialect import PostgresDialect

DIALECT = PostgresDialect()


def union_over(count: int, body: Callable[[str], str]) -> str:
    numbers = f"generate_series(0, {count - 1}) AS falcc__each"
    return f"(SELECT bit_or({body('falcc__each')}) FROM {numbers})"


def function_body(program: Program, for_no_row: str, row_type: str | None = None) -> str:
    """`for_no_row` answers a NULL in place of the row. Several results are one `row_type`."""
    results = ",\n        ".join(program.results.values())
    lines = [f"    RETURN {f'ROW({results})::{row_type}' if row_type else results};"]
    declared: list[str] = []

    def as_block() -> list[str]:
        return ["DECLARE", *declared, "BEGIN", *lines, "END;"] if declared else lines

    # Each exit is followed by a block, so that a row which leaves sets up no later variable.
    for step in reversed(program.steps):
        if isinstance(step, Exit):
            lines = [
                f"    IF ({step.condition}) THEN RETURN {step.prediction}; END IF;",
                *as_block(),
            ]
            declared = []
        else:
            lines[:0] = (f"    {name} := {sql};" for name, sql in step.items())
            declared[:0] = (f"    {name} {DIALECT.type(program.types[name])};" for name in step)
    no_row = f"    IF {ROW} IS NOT DISTINCT FROM NULL THEN RETURN {for_no_row}; END IF;"
    return "\n".join(["BEGIN", no_row, *_raising(program.refusals), *as_block(), "END"])


def _raising(refusals: Mapping[str, str]) -> list[str]:
    if not refusals:
        return []
    return [
        "    IF (" + "\n        OR ".join(refusals) + ") THEN",
        "        RAISE data_exception USING MESSAGE = CASE",
        *(f"            WHEN {when} THEN {message}" for when, message in refusals.items()),
        "        END;",
        "    END IF;",
    ]


def quoted(code: str) -> str:
    """Between marks that none of the user's names and values contains."""
    marks = (f"$falcc{'_' * length}$" for length in itertools.count())
    mark = next(mark for mark in marks if mark not in code)
    return f"{mark}\n{code}\n{mark}"
