"""The statements that deploy a model to DuckDB: its tables and macros."""

from falcc_db import limits
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS, Names, filling, model_rows
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.macros import Version, explain_macro, scalar_macro, score_macro
from falcc_db.engines.duckdb.monitoring import audit_macro, drift_macro, refusing_macro
from falcc_db.errors import OptionError
from falcc_db.model.model import Model

MACROS = (*FORMS, "audit", "drift")


def statements(
    model: Model, names: Names, version: int, schema: str = "main", oldest: Version = (1, 4)
) -> list[str]:
    """`schema` is where they will run, which the macros need in order to find the tables.

    `oldest` is the first DuckDB that can open the database's format, and must run the macros.
    """
    tables = []
    for part, rows in model_rows(model, version).items():
        table = DIALECT.identifier(names.of(part))
        tables.append(f"CREATE OR REPLACE TABLE {table} ({DIALECT.columns(COLUMNS[part])})")
        tables += filling(table, part, rows, DIALECT)
    scalars = [scalar_macro(f, model, names, oldest) for f in FORMS.values() if f.is_scalar]
    made = [*tables, *scalars, score_macro(model, names, version, schema)]
    # These repeat the trees, which must not keep a model that can score from being deployed.
    for part, macro in {
        "audit": audit_macro(model, names, version),
        "explain": explain_macro(model, names),
        "drift": drift_macro(model, names, version),
    }.items():
        fits = sum(len(each.encode()) for each in (*made, macro)) <= limits.MAX_SQL_BYTES - 1_000
        twin = "audit" if part == "drift" else part
        too_large = f"This model is too large for {names.of(part)}. Call falcc_db.{twin} in Python."
        made.append(macro if fits else refusing_macro(names.of(part), too_large))
    return made


def script(model: Model, names: Names, version: int, schema: str | None = None) -> str:
    if schema is not None:
        raise OptionError("A script for DuckDB installs in the schema main. Leave the schema out.")
    return "".join(
        f"{each};\n\n" for each in ["BEGIN", *statements(model, names, version), "COMMIT"]
    )
