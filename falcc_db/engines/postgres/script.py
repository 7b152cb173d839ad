"""The statements that deploy a model to PostgreSQL: its tables and functions."""

from collections.abc import Mapping

from falcc_db.compiler.outputs import FORMS, PREDICTION
from falcc_db.compiler.tables import COLUMNS, Names, filling, model_rows
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.functions import INPUT, ROUTE, functions, input_fields
from falcc_db.engines.postgres.log_sql import entry_types
from falcc_db.engines.postgres.objects import (
    Objects,
    block,
    granting,
    revoking_defaults,
    taking_turns,
)
from falcc_db.engines.postgres.plpgsql import quoted
from falcc_db.engines.postgres.switch import SERVING, switch
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_sql import fill

NAME_BYTES = 63
HELPERS = ("has_type", "is_plain_path", "is_table", "is_at_home")
KEYS = {
    "centroids": "region",
    "model_map": "region, group_number",
    "pool": "model",
    "scorecard": "line, part",
    "axes": "axis",
    "inputs": "input",
}
"""A database that publishes its changes refuses to delete from a table with no key."""
SAFE_PATH = "pg_catalog, pg_temp"


def statements(release: Release) -> list[str]:
    require_readable(release.model)
    objects = Objects(release)
    made = functions(objects)
    return [
        *_tables(objects),
        *_row_types(objects),
        *(fill(f"postgres/{part}.sql", name=objects.inner(part)) for part in HELPERS),
        *(function.sql(objects.versioned(part)) for part, function in made.items()),
        granting([*map(objects.inner, HELPERS), *map(objects.versioned, made)]),
        *switch(objects, has_route=ROUTE in made),
        guarding([*map(objects.own, COLUMNS), objects.inner(SERVING)]),
    ]


def guarding(tables: list[str]) -> str:
    """A statement after which no default privilege lets another role change these tables."""
    return f"DO {quoted(revoking_defaults(list(map(DIALECT.text, tables)), kept='SELECT'))}"


def script(model: Model, names: Names, version: int, schema: str | None) -> str:
    release = Release(model, names, version, DIALECT.identifier(schema or "public"))
    opening = [
        "SET client_encoding = 'UTF8'",
        "BEGIN",
        "SET LOCAL client_min_messages = warning",
        f"SET LOCAL search_path = {SAFE_PATH}",
        f"SELECT {taking_turns(release.schema, names.of('versions'))}",
    ]
    return "".join(f"{each};\n\n" for each in [*opening, *statements(release), "COMMIT"])


def require_readable(model: Model) -> None:
    by_stem: dict[str, str] = {}
    for column in model.columns:
        stem = column.name.encode()[:NAME_BYTES].decode(errors="ignore")
        if by_stem.setdefault(stem, column.name) != column.name:
            raise DatabaseError(
                f"PostgreSQL reads only {NAME_BYTES} bytes of a name, so it cannot tell "
                f"{by_stem[stem]!r} from {column.name!r}. Shorten them and train again."
            )
        if any("\0" in str(text) for text in (column.name, *column.categories)):
            raise DatabaseError(
                f"{column.name!r} has a NUL character in its name or a value, which PostgreSQL "
                "cannot hold. Remove it and train again."
            )


def _tables(objects: Objects) -> list[str]:
    """Refill the tables in place, so that views and grants stay and no reader waits."""
    made = []
    for part, rows in model_rows(objects.release.model, objects.release.version).items():
        table = objects.own(part)
        made += [_providing(table, COLUMNS[part], key=KEYS[part]), f"DELETE FROM {table}"]
        made += filling(table, part, rows, DIALECT)
    return made


def _row_types(objects: Objects) -> list[str]:
    model, unsized = objects.release.model, {PREDICTION: objects.unsized_type}
    types = {
        objects.returned(form.name): form.types(model) | unsized
        for form in FORMS.values()
        if not form.is_scalar
    }
    types[objects.returned("log")] = entry_types(model) | unsized
    types[objects.versioned(INPUT)] = input_fields(model)
    return [_providing(name, fields) for name, fields in types.items()]


def _providing(name: str, types: Mapping[str, str], key: str | None = None) -> str:
    """Create a table, or without a `key` a row type, or else add the columns that it lacks."""
    columns = DIALECT.columns(types)
    return block(
        "postgres/provide.sql",
        name=DIALECT.text(name),
        creation=f"TABLE {name} ({columns}, PRIMARY KEY ({key}))"
        if key
        else f"TYPE {name} AS ({columns})",
        addition=DIALECT.text(
            "TABLE %s ADD COLUMN %I %s" if key else "TYPE %s ADD ATTRIBUTE %I %s"
        ),
        columns=DIALECT.literals(list(types)),
        types=DIALECT.literals(list(map(DIALECT.type, types.values()))),
    )
