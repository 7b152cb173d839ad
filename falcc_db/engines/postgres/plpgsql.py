"""A program as the body of a PL/pgSQL function."""

import itertools
from collections.abc import Mapping, Sequence

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Exit, Program


def function_body(
    program: Program, for_no_row: str, row_type: str | None = None, first: Sequence[Exit] = ()
) -> str:
    """`for_no_row` answers a NULL in place of the row, and several results form one `row_type`.

    The exits in `first` are tried before the program starts.
    """
    results = ",\n        ".join(program.results.values())
    lines = [f"    RETURN {f'ROW({results})::{row_type}' if row_type else results};"]
    declared: list[str] = []

    def as_block() -> list[str]:
        return ["DECLARE", *declared, "BEGIN", *lines, "END;"] if declared else lines

    # Each exit is followed by a block, so that a row which leaves sets up no later variable.
    for step in reversed([*first, *program.procedure()]):
        if isinstance(step, Exit):
            lines = [
                f"    IF ({step.condition}) THEN RETURN {step.result}; END IF;",
                *as_block(),
            ]
            declared = []
        else:
            lines[:0] = (f"    {name} := {sql};" for name, sql in step.items())
            types = {name: program.dialect.type(program.values[name].type) for name in step}
            declared[:0] = (f"    {name} {sql_type};" for name, sql_type in types.items())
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
    """The code between quote marks that none of the user's names and values contains."""
    marks = (f"$falcc{'_' * length}$" for length in itertools.count())
    mark = next(mark for mark in marks if mark not in code)
    return f"{mark}\n{code}\n{mark}"
