"""A scored view with plain column types, for tools that cannot call a macro."""

import re
from typing import Any

from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.engine import SourceColumn
from falcc_db.engines.lookup import engine_for
from falcc_db.errors import DatabaseError, OptionError
from falcc_db.model.reasons import ask_favorable, favorable_index

_ORDINARY = re.compile(
    r"BOOLEAN|TINYINT|SMALLINT|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|VARCHAR"
    r"|DATE|TIME|TIMESTAMP( WITH TIME ZONE)?"
)
_WIDENED = {
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER"], "BIGINT"),
    **dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT"], "DECIMAL(38,0)"),
    **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "TIMESTAMP"),
}


def create_view(
    conn: Any,
    table: str,
    view: str,
    *,
    reasons: bool = False,
    favorable: object = None,
    name: str = DEFAULT_NAME,
) -> None:
    """Make `view` show the table with the serving version's decisions, now and after any deploy.

    It has the columns of `falcc_score`, or with `reasons` those of `falcc_explain`. Types that BI
    drivers do not know, such as ENUM and STRUCT, become text.
    """
    engine, names = engine_for(conn), Names(name)
    if not isinstance(engine, DuckDBEngine):
        raise DatabaseError("Only DuckDB needs this helper. Create the view with SQL.")
    dialect, registry = engine.dialect, Registry(engine, names)
    model = registry.load(registry.serving().version).model
    good = favorable_index(model, favorable)
    if reasons and good is None:
        raise OptionError(ask_favorable(model, "favorable=VALUE or --favorable VALUE"))
    arguments = dialect.text(_lasting_name(engine, table))
    if reasons and good is not None:
        arguments += f", favorable := {dialect.text(model.label.values[good])}"
    call = f"{dialect.identifier(names.of('explain' if reasons else 'score'))}({arguments})"
    with engine.transaction():
        if engine.columns_of(view) is not None:
            raise DatabaseError(f"{view!r} exists, and was left alone. Drop it, or name another.")
        columns = ", ".join(_plain(c, dialect.identifier(c.name)) for c in engine.describe(call))
        engine.execute(f"CREATE VIEW {engine.own(view)} AS SELECT {columns} FROM {call}")


def _lasting_name(engine: DuckDBEngine, table: str) -> str:
    """Without the database's own name, which changes when its file is renamed or copied."""
    ((database, schema),) = engine.rows("SELECT current_database(), current_schema()")
    found = [in_full for _, in_full in engine.namesakes(table)]
    if any(path[0] == "temp" for path in found):
        raise DatabaseError(f"{table!r} is temporary, and the view would outlive it. Store it.")
    # DuckDB looks in the current schema first. Past that, a reader's search_path may differ.
    path, *others = [path for path in found if (*path[:2],) == (database, schema)] or found
    if others:
        raise DatabaseError(f"Several schemas have a table {table!r}. Name the schema too.")
    return ".".join(map(engine.dialect.identifier, path[path[0] == database :]))


def _plain(column: SourceColumn, quoted: str) -> str:
    if _ORDINARY.fullmatch(column.type):
        return quoted
    return f"CAST({quoted} AS {_WIDENED.get(column.type, 'VARCHAR')}) AS {quoted}"
