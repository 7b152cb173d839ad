"""Remove what earlier versions left behind, or a whole model."""

import logging
from collections.abc import Collection, Iterable
from typing import Any

from falcc_db.compiler.tables import DEFAULT_NAME, MODEL_TABLES
from falcc_db.database.deployment import deploy
from falcc_db.database.registry import Registry, registry_of
from falcc_db.engines.layout import FILLED_BY_TRAINING
from falcc_db.errors import DatabaseError, OptionError


def prune(
    conn: Any, *, delete: Iterable[int] = (), name: str = DEFAULT_NAME, schema: str | None = None
) -> int:
    """Drop the functions of the versions that no longer serve, and return how many objects went.

    The stored versions in `delete` are removed for good, and all others can still be deployed. A
    query that began before the latest deploy, and is still running, may fail.
    """
    with registry_of(conn, "write", name, schema) as registry:
        unwanted = _deletable(registry, delete)
        if (current := registry.current()).serving:
            # After this, the public functions no longer fall back on the version that it replaced.
            deploy(registry, version=current.version)
        with registry.deployer.deploying():
            # Another deploy may have come between.
            if _deletable(registry, unwanted):
                registry.delete(unwanted)
            dropped = _drop(registry, ())
        for version in unwanted:
            _tell_if_logged(registry, version)
        return dropped


def _deletable(registry: Registry, versions: Iterable[int]) -> list[int]:
    if isinstance(versions, str) or not isinstance(versions, Iterable):
        raise OptionError("Give delete a list of versions, such as delete=[1].")
    entries = [registry.entry(version) for version in dict.fromkeys(versions)]
    for entry in entries:
        if entry.serving:
            raise DatabaseError(
                f"Version {entry.version} of {registry.names.model!r} is serving, so nothing was "
                "deleted. Deploy another version first."
            )
    return [entry.version for entry in entries]


def _tell_if_logged(registry: Registry, version: int) -> None:
    log, tell = registry.names.of("decisions"), logging.getLogger("falcc_db").warning
    try:
        entries = registry.logged(f"count(CASE WHEN falcc_version = {version} THEN 1 END)")
    except DatabaseError as error:
        tell(f"Version {version} is deleted, but the log {log} may still need it. {error}")
    else:
        if entries:
            tell(
                f"Version {version} is deleted, but the log {log} still needs it to decide or "
                f"explain its entries again: {entries:,}. They keep their decisions and reasons."
            )


def uninstall(
    conn: Any, *, name: str = DEFAULT_NAME, schema: str | None = None, versions: bool = False
) -> int:
    """Drop the model's functions and tables, and return how many objects went.

    The stored versions and the history of deployments stay, unless `versions` is true.
    """
    with registry_of(conn, "write", name, schema) as registry:
        deployer = registry.deployer
        with deployer.deploying():
            if not deployer.found():
                raise DatabaseError(f"This database holds no model named {registry.names.model!r}.")
            # Spark offers the scoring query as a view.
            public = [*deployer.public_functions, *MODEL_TABLES, "query"]
            if versions or not registry.entries():
                public += [*FILLED_BY_TRAINING, "deployments"]
            else:
                registry.deactivate()
            return _drop(registry, public)


def _drop(registry: Registry, public: Collection[str]) -> int:
    """Drop these public objects, and each inner one that no remaining object leads to."""
    installed = registry.deployer.installed()
    kept = [each for each in installed if not each.is_inner and each.part not in public]
    for user in kept:
        kept += [e for e in installed if e.is_inner and e.part in user.definition and e not in kept]
    dropped = [each for each in installed if each not in kept]
    for each in dropped:
        registry.engine.execute(f"DROP {each.sql}")
    return len(dropped)
