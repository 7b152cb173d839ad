"""Notice a deployment that was edited by hand or partly dropped."""

from typing import Any

from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.probes import first_difference, probe_rows
from falcc_db.errors import DatabaseError


def check(conn: Any, *, name: str = DEFAULT_NAME, schema: str | None = None) -> None:
    """Raise unless the deployed tables and functions answer as the serving version does."""
    registry = Registry(engine_for(conn, schema), Names(name))
    engine, names, version = registry.engine, registry.names, registry.serving().version
    model = registry.load(version).model
    problem = None
    if missing := engine.missing(names):
        problem = f"{', '.join(missing)} is missing"
    else:
        rows = probe_rows(model)
        try:
            differing = first_difference(model, rows, engine.probe(rows, names, deploying=False))
            problem = differing and f"{differing} does not answer as the stored model does"
        except DatabaseError as error:
            problem = str(error).rstrip(".")
    if problem:
        raise DatabaseError(
            f"Version {version} of {name!r} is damaged ({problem}). Deploy again to repair it."
        )
