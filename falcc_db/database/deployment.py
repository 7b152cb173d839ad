"""Deploy, list and roll back the versions of a model."""

import logging
from dataclasses import dataclass
from typing import Any

import pandas as pd

from falcc_db import limits
from falcc_db.compiler.passes import require_compilable
from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.display import printable
from falcc_db.engines.lookup import ENGINES, engine_for
from falcc_db.engines.probes import first_difference, probe_rows
from falcc_db.errors import DatabaseError, OptionError
from falcc_db.training.estimator import FalccClassifier

progress = logging.getLogger("falcc_db")


@dataclass(frozen=True)
class Deployment:
    name: str
    version: int
    sql_bytes: int
    rows_per_second: float | None
    """Measured on made-up rows, on one core; but not in Spark."""

    def __str__(self) -> str:
        facts = f"{self.sql_bytes / 1000:,.0f} kB of SQL"
        if speed := self.rows_per_second:
            facts += f", scoring {float(f'{speed:.2g}'):,.0f} rows a second on one core"
        return printable(f"Version {self.version} of {self.name} is serving: {facts}.")


def deploy(
    conn: Any,
    model: FalccClassifier | None = None,
    *,
    name: str = DEFAULT_NAME,
    version: int | None = None,
    schema: str | None = None,
) -> Deployment:
    """Make a model the one that `falcc_predict` serves, or change nothing.

    That is `model`, which is stored as a version if it is not one yet; or the stored `version`; or
    else the newest version, unless a rollback has passed over it. In PostgreSQL and Spark, `schema`
    is where the model lives, if not in the connection's current one.
    """
    if model is not None and (version is not None or not isinstance(model, FalccClassifier)):
        raise OptionError("Give deploy a fitted FalccClassifier, or version=NUMBER, or neither.")
    registry = Registry(engine_for(conn, schema), Names(name))
    with registry.engine.transaction():
        registry.engine.require_free(registry.names)
        if model is not None:
            record = model.record
            require_compilable(record.model)
            version = registry.find(record) or registry.add(record)
        elif version is None:
            version = registry.due().version
        return _install(registry, version, is_rollback=False)


def rollback(
    conn: Any, *, name: str = DEFAULT_NAME, version: int | None = None, schema: str | None = None
) -> Deployment:
    """Serve again the version that the serving one replaced, or the given `version`."""
    registry = Registry(engine_for(conn, schema), Names(name))
    with registry.engine.transaction():
        registry.engine.require_free(registry.names)
        serving = registry.serving()
        version = serving.served_after if version is None else version
        if version is None:
            raise DatabaseError(
                f"Version {serving.version} of {name!r} replaced no other, so there is none to "
                "roll back to. Name a stored version, or train a new one."
            )
        return _install(registry, version, is_rollback=True)


def versions(conn: Any, *, name: str = DEFAULT_NAME, schema: str | None = None) -> pd.DataFrame:
    """The stored versions, oldest first, with their held-out figures."""
    return Registry(engine_for(conn, schema), Names(name)).listing()


def load_version(
    conn: Any, version: int | None = None, *, name: str = DEFAULT_NAME, schema: str | None = None
) -> FalccClassifier:
    """A stored version as a fitted classifier; by default the serving one."""
    registry = Registry(engine_for(conn, schema), Names(name))
    chosen = registry.serving().version if version is None else version
    return FalccClassifier.from_record(registry.load(chosen))


def script(
    conn: Any,
    dialect: str = "duckdb",
    *,
    name: str = DEFAULT_NAME,
    version: int | None = None,
    schema: str | None = None,
    target_schema: str | None = None,
) -> str:
    """A version's deployment as SQL text: by default the serving one's, or else the newest's.

    A script for PostgreSQL or Spark installs it in `target_schema`, or in `public` or `default`.
    """
    if dialect == "duckdb" and target_schema is not None:
        raise OptionError("A script for DuckDB installs in the schema main. Leave the schema out.")
    if dialect not in ENGINES:
        raise OptionError(f"There is no dialect {dialect!r}. Choose from {', '.join(ENGINES)}.")
    registry = Registry(engine_for(conn, schema), Names(name))
    if version is None:
        version = max(registry.require_entries(), key=lambda e: (e.serving, e.version)).version
    model = registry.load(version).model
    require_compilable(model)
    target = () if target_schema is None else (target_schema,)
    return ENGINES[dialect].script(model, registry.names, version, *target)


def _install(registry: Registry, version: int, *, is_rollback: bool) -> Deployment:
    engine, names = registry.engine, registry.names
    # What is deployed is always read back from what was stored.
    model = registry.load(version).model
    require_compilable(model)
    progress.info(f"Deploying version {version}")
    statements = engine.statements(model, names, version)
    size = sum(len(statement.encode()) for statement in statements)
    limits.require_at_most(size, limits.MAX_SQL_BYTES, "bytes of SQL", "Use a smaller pool.")
    for statement in statements:
        engine.execute(statement)
    progress.info("Checking the SQL against Python")
    rows = probe_rows(model)
    probed = engine.probe(rows, names, deploying=True)
    if differing := first_difference(model, rows, probed):
        raise DatabaseError(
            f"The database does not compute {differing} as Python does, so nothing was deployed. "
            "Check for macros or settings that change built-in functions, and otherwise report "
            "this with the engine's version."
        )
    registry.mark_serving(version, is_rollback=is_rollback)
    return Deployment(names.model, version, size, probed.rows_per_second)
