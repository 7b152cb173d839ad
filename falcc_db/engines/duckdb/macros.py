"""The programs of the public forms, rendered as DuckDB's macros.

No macro calls another one, because after ATTACH that name could belong to another model.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.forms import compile_form, outputs
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.outputs import FORMS, Form
from falcc_db.compiler.program import Program, listed, nest, written
from falcc_db.compiler.tables import MODEL_TABLES, Names, tables_checksum
from falcc_db.compiler.values import Value, in_place, in_steps
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.scalar import invoking, portable
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_sql import fill

Version: TypeAlias = tuple[int, int]
_OF_ROW, _OF_QUERY = Inputs(DIALECT), Inputs(DIALECT, DIALECT.identifier)
_SOURCE = "query_table(falcc_source)"
_BARRIER = " CROSS JOIN (SELECT 1 AS falcc__one)"
"""Without this after the last step, under an aggregate DuckDB 2.0 writes out each step wherever the
next one reads it, down to the first join. For the reasons, that takes minutes to plan."""
_NONE = Program(DIALECT)
"""A program with no refusals of its own."""


def scalar_macro(form: Form, model: Model, names: Names, oldest: Version) -> str:
    def body(row: Inputs, refusals: dict[str, str]) -> str:
        sql = (invoking if oldest >= (2, 0) else portable)(form, model, row, refusals)
        return _NONE.accepting(row.type_refusals(model.columns), sql)

    name = names.of(form.name)
    return fill(
        "duckdb/scalar_untyped.sql" if oldest < (1, 4) else "duckdb/scalar.sql",
        name=DIALECT.identifier(name),
        misuse=DIALECT.text(f"Call {name}(*), or pass one whole row: {name}(a) FROM applicants a"),
        of_row=body(_OF_ROW, {}),
        of_query=body(_OF_QUERY, _stand_ins(model.columns, name)),
    )


def score_macro(model: Model, names: Names, version: int, schema: str) -> str:
    form, decision = FORMS["score"], Decision.of(model, DIALECT)
    reading, made = decision.reading, outputs(form, decision, version)
    # score.sql finds these in its own way, from the model's tables.
    joined = [decision.region, decision.group_name, decision.member, decision.scorer]
    joined += [decision.cutoff, decision.score]
    point = Value.of(
        "point", "DOUBLE[]", lambda r: f"[{', '.join([*map(r, decision.point), '1'])}]"
    )
    wanted = [point, reading.group, reading.status, *decision.score.reads, *decision.decision.reads]
    steps = in_steps(wanted, joined)
    read = in_place({value: value.name for step in [joined, *steps] for value in step})
    count = len(model.regions)
    distances = (f"list_inner_product(falcc__point, falcc__lines[{n + 1}])" for n in range(count))
    prefix = "" if schema == "main" else f"{DIALECT.identifier(schema)}."
    return fill(
        "duckdb/score.sql",
        name=DIALECT.identifier(names.of(form.name)),
        **{part: prefix + DIALECT.identifier(names.of(part)) for part in MODEL_TABLES},
        checksum=DIALECT.text(tables_checksum(model)),
        stale=DIALECT.text(
            f"The tables of the model {names.model!r} were edited, or belong to another "
            "database. Deploy again, or USE the database that holds this macro."
        ),
        reading=nest(
            written(steps),
            _SOURCE,
            DIALECT,
            kept=_kept(form.outputs),
            where=well_typed(model.columns),
        ),
        score=decision.score.sql,
        distances=",\n        ".join(distances),
        count=str(count),
        barrier=_BARRIER,
        outputs=listed({output.name: output.write(read) for output in made}),
    )


def explain_macro(model: Model, names: Names) -> str:
    form, name = FORMS["explain"], names.of("explain")
    program = compile_form(
        form,
        model,
        DIALECT,
        favorable=DIALECT.as_text("favorable"),
        how_to_name_it=f"{name}(…, favorable := VALUE)",
    )
    query = select(program, model, _SOURCE, form.outputs)
    return fill("duckdb/explain.sql", name=DIALECT.identifier(name), query=query)


def select(program: Program, model: Model, source: str, replaced: Iterable[str]) -> str:
    """A query for the source's columns, except the `replaced` ones, and the program's results."""
    accepted = program.accepting(_OF_ROW.type_refusals(model.columns))
    rows = nest(program.steps, source, DIALECT, kept=_kept(replaced), where=accepted)
    return (
        "SELECT\n    COLUMNS(lambda falcc__name: NOT starts_with(falcc__name, 'falcc__')),\n    "
        f"{listed(program.results)}\nFROM ({rows}) AS falcc__step{_BARRIER}"
    )


def well_typed(columns: Sequence[Column]) -> str:
    """A condition that raises an error if one of the row's columns has the wrong type."""
    return _NONE.accepting(_OF_ROW.type_refusals(columns))


def _stand_ins(columns: Sequence[Column], macro: str) -> dict[str, str]:
    """Refuse an alias from the caller's SELECT in place of a column that the table lacks.

    DuckDB puts the alias's own expression there, so `alias` no longer gives the column's name.
    Each name is compared alone, because on Parquet they would be joined again for every row.
    """
    refusals = {}
    for column in columns:
        found, name = f"alias({_OF_QUERY.reference(column.name)})", DIALECT.text(column.name)
        refusals[f"lower({found}) <> lower({name})"] = DIALECT.text(
            f"{macro}(*) reads the column {column.name!r}, but the table lacks it, and an "
            "expression would stand in for it. If that is meant, compute the column in a subquery."
        )
    return refusals


def _kept(outputs: Iterable[str]) -> str:
    """The source's own columns. The results of an earlier scoring give way to the new ones."""
    replaced = "|".join([*outputs, "falcc__.*"])
    return f"COLUMNS(lambda falcc__name: NOT regexp_full_match(falcc__name, '(?is){replaced}'))"
