"""The statements that deploy a model to DuckDB: three tables and its macros."""

from collections.abc import Callable, Sequence

from falcc_db import limits
from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.judging import ROW, Judging, nest, selected
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.passes import SCORE_PASSES, run_passes
from falcc_db.compiler.reasons import Reasons
from falcc_db.compiler.status import decides_sql, status_sql
from falcc_db.compiler.tables import COLUMNS, Cell, Names, model_rows, tables_checksum
from falcc_db.engines.duckdb.dialect import DuckDBDialect
from falcc_db.engines.duckdb.monitoring import audit_macro
from falcc_db.engines.duckdb.statistics import (
    favorable_sql,
)
from falcc_db.model.model import Model
from falcc_db.model.reasons import NO_BASELINE, REASON_COLUMNS, ask_favorable
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import EXPECTED
from falcc_sql import fill

DIALECT = DuckDBDialect()
MACROS = (*FORMS, "audit")
_NUMBER_TYPES = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|BOOLEAN"
TYPES = {
    "boolean": _NUMBER_TYPES,
    "number": _NUMBER_TYPES,
    "date": r"DATE|TIMESTAMP(_S|_MS|_NS| WITH TIME ZONE)?",
    "text": r"VARCHAR|UUID|(?s:ENUM\(.*\))",
}
"""The types that each kind of column accepts, as patterns."""


def statements(
    model: Model, names: Names, version: int, schema: str = "main", *, old_storage: bool = False
) -> list[str]:
    """`schema` is where they will run, which the macros need in order to find the tables.

    `old_storage` is for a file in a format from before DuckDB 1.4, which DuckDB 1 still creates.
    """
    tables = [
        _table(names.of(part), COLUMNS[part], rows)
        for part, rows in model_rows(model, version).items()
    ]
    predict = _predict_macro(model, names, old_storage)
    made = [*tables, predict, _score_macro(model, names, version, schema)]
    # These repeat the trees, which must not keep a model that can score from being deployed.
    for part, macro in {
        "audit": audit_macro(
            model, names, version, _well_typed(model.features + model.groups.columns)
        ),
        "explain": _explain_macro(model, names),
    }.items():
        fits = sum(len(each.encode()) for each in (*made, macro)) <= limits.MAX_SQL_BYTES - 1_000
        too_large = f"This model is too large for {names.of(part)}. Call falcc_db.{part} in Python."
        made.append(macro if fits else _refusing_macro(names.of(part), too_large))
    return made


def script(model: Model, names: Names, version: int) -> str:
    return "".join(
        f"{each};\n\n" for each in ["BEGIN", *statements(model, names, version), "COMMIT"]
    )


def _table(name: str, columns: dict[str, str], rows: Sequence[Sequence[Cell]]) -> str:
    def cell(value: Cell) -> str:
        if isinstance(value, str) or not isinstance(value, Sequence):
            return DIALECT.literal(value)
        return f"[{DIALECT.literals(value)}]"

    typed = ", ".join(f'"{column}"::{kind} AS "{column}"' for column, kind in columns.items())
    values = ",\n".join(f"    ({', '.join(map(cell, row))})" for row in rows)
    header = ", ".join(map(DIALECT.identifier, columns))
    return (
        f"CREATE OR REPLACE TABLE {DIALECT.identifier(name)} AS\n"
        f"SELECT {typed}\nFROM (VALUES\n{values}\n) AS given({header})"
    )


def row_inputs(row: str = "") -> Inputs:
    """The columns of the table or struct `row`, or else of the caller's query."""
    return Inputs(DIALECT, lambda name: (row and f"{row}.") + DIALECT.identifier(name))


def type_checks(columns: Sequence[Column], inputs: Inputs) -> str:
    """WHEN branches that refuse a column of the wrong type. Planning removes those that pass."""
    branches = []
    for column in columns:
        value, expected = inputs.reference(column.name), EXPECTED[column.kind]
        message = DIALECT.text(
            f"The column {column.name!r} held {expected} in training. Cast it to that, from "
        )
        branches.append(
            f"WHEN NOT regexp_full_match(typeof({value}), '{TYPES[column.kind]}')"
            f" AND {value} IS NOT NULL THEN error({message} || typeof({value}))"
        )
    return "\n    ".join(branches)


def label_sql(label: Label, decision: str) -> str:
    """A decision of 0, 1 or NULL as the label's value."""
    if label.values == ("0", "1") and "INT" in label.type:
        return f"CAST({decision} AS {label.type})"
    kind = f"ENUM({DIALECT.literals(label.levels)})" if label.type == "ENUM" else label.type
    return DIALECT.choose(decision, [f"CAST({DIALECT.text(v)} AS {kind})" for v in label.values])


def _predict_macro(model: Model, names: Names, old_storage: bool) -> str:
    decision, of_row, of_query = Decision(model), row_inputs("falcc_row"), row_inputs()
    name = names.of("predict")
    return fill(
        "duckdb/predict_untyped.sql" if old_storage else "duckdb/predict.sql",
        predict=DIALECT.identifier(name),
        misuse=DIALECT.text(f"Call {name}(*), or pass one whole row: {name}(a) FROM applicants a"),
        row_type_checks=type_checks(model.columns, of_row),
        row_decision=label_sql(model.label, decision.sql(of_row)),
        type_checks=type_checks(model.columns, of_query),
        decision=label_sql(model.label, decision.sql(of_query)),
    )


def _score_macro(model: Model, names: Names, version: int, schema: str) -> str:
    judging = Judging(model, DIALECT)
    scorers = [
        f"WHEN {number} THEN {judging.score(scorer)}"
        for number, scorer in enumerate(run_passes(model, SCORE_PASSES).scorers)
    ]
    prefix = "" if schema == "main" else f"{DIALECT.identifier(schema)}."
    tables = {part: prefix + DIALECT.identifier(names.of(part)) for part in COLUMNS}
    return fill(
        "duckdb/score.sql",
        score=DIALECT.identifier(names.of("score")),
        **tables,
        checksum=DIALECT.text(tables_checksum(model)),
        stale=DIALECT.text(
            f"The tables of the model {names.model!r} were edited, or belong to another "
            "database. Deploy again, or USE the database that holds this macro."
        ),
        well_typed=_well_typed(model.columns),
        readings=",\n        ".join(selected(judging.reading(), DIALECT)),
        point=", ".join(judging.locating().values()),
        decides=decides_sql(model, judging.faults),
        status=status_sql(model, judging.faults, judging.group, DIALECT),
        scorers="\n            ".join(scorers),
        prediction=label_sql(model.label, "falcc__decision"),
        version=str(version),
    )


def _well_typed(columns: Sequence[Column]) -> str:
    return f"CASE WHEN FALSE THEN NULL {type_checks(columns, row_inputs(ROW))} ELSE TRUE END"


def _refusing_macro(name: str, why: str) -> str:
    return fill("duckdb/refusal.sql", name=DIALECT.identifier(name), why=DIALECT.text(why))


def _union_over(count: int, body: Callable[[str], str]) -> str:
    each = f"lambda falcc__each: {body('falcc__each')}"
    return f"list_aggregate(list_transform(range({count}), {each}), 'bit_or')"


def _explain_macro(model: Model, names: Names) -> str:
    """Like the audit it calls no other macro: after ATTACH, that could be another model's."""
    if model.baseline is None:
        return _refusing_macro(names.of("explain"), NO_BASELINE)
    question = DIALECT.text(ask_favorable(model, f"{names.of('explain')}(…, favorable := VALUE)"))
    favorable = f"COALESCE({favorable_sql(model, 'favorable')}, error({question}))"
    reasons = Reasons(model, DIALECT, _union_over)
    rows = nest(
        reasons.steps(favorable),
        "query_table(falcc_source)",
        DIALECT,
        # The results of an earlier scoring give way to the new ones.
        kept="COLUMNS(lambda falcc__name: NOT regexp_full_match("
        "falcc__name, '(?is)falcc_(prediction|reason_[1-4]|_.*)'))",
        where=_well_typed(model.columns),
    )
    return fill(
        "duckdb/explain.sql",
        explain=DIALECT.identifier(names.of("explain")),
        prediction=label_sql(model.label, reasons.judging.decision),
        reasons=", ".join(REASON_COLUMNS),
        rows=rows,
    )
