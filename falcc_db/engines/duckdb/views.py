"""Make scored views for tools that cannot call a macro, and keep the users' own views working."""

import re
from collections.abc import Sequence

from falcc_db.compiler.tables import Names
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DatabaseError

_ORDINARY = re.compile(
    r"BOOLEAN|TINYINT|SMALLINT|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|VARCHAR"
    r"|DATE|TIME|TIMESTAMP( WITH TIME ZONE)?"
)
_VIEW_NAME = re.compile(r'^CREATE VIEW (?:"[^"]*"|[^" ])+ ')
_WIDENED = {
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER"], "BIGINT"),
    **dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT"], "DECIMAL(38,0)"),
    **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "TIMESTAMP"),
}


def view_query(engine: Engine, names: Names, table: str, favorable: str | None) -> str:
    dialect = engine.dialect
    call = f"{dialect.identifier(names.of('score'))}({dialect.text(table)})"
    if favorable is not None:
        arguments = f"{dialect.text(table)}, favorable := {dialect.text(favorable)}"
        call = f"{dialect.identifier(names.of('explain'))}({arguments})"
    columns = ", ".join(_plain(c, dialect.identifier(c.name)) for c in engine.describe(call))
    return f"SELECT {columns} FROM {call}"


def lasting_name(engine: Engine, table: str, found: Sequence[Sequence[str]]) -> str:
    """Choose among the full names, and leave out the database's, which changes with its file's."""
    ((database, schema),) = engine.rows("SELECT current_database(), current_schema()")
    if any(path[0] == "temp" for path in found):
        raise DatabaseError(f"{table!r} is temporary, and the view would outlive it. Store it.")
    # DuckDB looks in the current schema first. Past that, a reader's search_path may differ.
    path, *others = [path for path in found if (*path[:2],) == (database, schema)] or found
    if others:
        raise DatabaseError(f"Several schemas have a table {table!r}. Name the schema too.")
    return ".".join(map(engine.dialect.identifier, path[path[0] == database :]))


def rebind_views(engine: Engine, names: Names) -> None:
    """DuckDB 1 refuses to read a view whose * has gained a column, until it is created again.

    That is done here for the views that read the model, and then for the views that read those.
    """
    views = engine.rows(
        "SELECT schema_name, view_name, sql, comment FROM duckdb_views() "
        "WHERE database_name = current_database() AND NOT internal"
    )
    dialect, changed = engine.dialect, [names.of("")]
    for changed_name in changed:
        for schema, name, sql, comment in views:
            if dialect.identifier(changed_name)[1:-1].lower() not in sql.lower():
                continue
            view = f"{dialect.identifier(schema)}.{dialect.identifier(name)}"
            try:
                engine.describe(view)
            except DatabaseError as error:
                if "Contents of view were altered" in str(error):
                    definition = _VIEW_NAME.sub("", sql)
                    engine.execute(f"CREATE OR REPLACE VIEW {view} {definition}")
                    engine.execute(f"COMMENT ON VIEW {view} IS {dialect.literal(comment)}")
                    changed.append(name)


def _plain(column: SourceColumn, quoted: str) -> str:
    if _ORDINARY.fullmatch(column.type):
        return quoted
    return f"CAST({quoted} AS {_WIDENED.get(column.type, 'VARCHAR')}) AS {quoted}"
