"""A program as the body of a PL/pgSQL function."""

import itertools
from collections.abc import Mapping, Sequence

from falcc_db.compiler.program import Exit, Program


def function_body(
    program: Program, first: Sequence[Exit], row_type: str, abstention: str = "NULL"
) -> str:
    """The exits in `first` are tried before the program starts, and several results form one
    `row_type`. `abstention` is the answer for a row that fails the program's guard."""
    results = ",\n        ".join(program.results.values())
    lines = [f"    RETURN {f'ROW({results})::{row_type}' if program.outputs[1:] else results};"]
    declared: list[str] = []
    values = program.values

    def as_block() -> list[str]:
        return ["DECLARE", *declared, "BEGIN", *lines, "END;"] if declared else lines

    def leaving(way: Exit) -> str:
        result = abstention if way.result == "NULL" else way.result
        return f"    IF ({way.condition}) THEN RETURN {result}; END IF;"

    # Each exit is followed by a block, so that a row which leaves sets up no later variable.
    for step in reversed(program.procedure()):
        if isinstance(step, Exit):
            lines, declared = [leaving(step), *as_block()], []
        else:
            lines[:0] = (f"    {name} := {sql};" for name, sql in step.items())
            declared[:0] = (f"    {n} {program.dialect.type(values[n].type)};" for n in step)
    opening = ["BEGIN", *map(leaving, first), *_raising(program.refusals)]
    return "\n".join([*opening, *as_block(), "END"])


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
