"""Deploy, list and roll back the versions of a model."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.compiler.passes import count_splits, require_compilable
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.checking import DifferenceError, try_forms
from falcc_db.database.history import Action
from falcc_db.database.registry import Registry, registry_of
from falcc_db.database.succession import objections
from falcc_db.display import printable
from falcc_db.engines.layout import layouts
from falcc_db.engines.logbook import FIRST
from falcc_db.engines.lookup import DEPLOYERS
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError, ModelFileError, OptionError
from falcc_db.model.record import Record

if TYPE_CHECKING:  # It needs scikit-learn, for which a command that only deploys should not wait.
    from falcc_db.training.estimator import FalccClassifier

SLOW_SPLITS = 1_000
"""With more splits than this, a user's own model is faster in its library than in SQL."""

progress = logging.getLogger("falcc_db")


@dataclass(frozen=True)
class Deployment:
    """What `deploy` did. It prints the `version`, its size and speed, and its `warnings`.

    `committed` is false if the deploy is part of a transaction that you have yet to commit.
    """

    name: str
    version: int
    sql_bytes: int
    rows_per_second: float | None
    """The speed is measured on made-up rows and on one core. Spark does not measure it."""
    committed: bool = True
    warnings: tuple[str, ...] = ()
    """What the version's training summary warned of."""
    advice: str | None = None
    """If the model is slow in SQL, this says how to get a faster one."""
    probability: str | None = None
    """This sentence says which label value the model's probability is of."""

    def __str__(self) -> str:
        facts = f"{self.sql_bytes / 1000:,.0f} kB of SQL"
        if speed := self.rows_per_second:
            facts += f", scoring {float(f'{speed:.2g}'):,.0f} rows a second on one core"
        state = "is serving" if self.committed else "will serve once you commit"
        lines = [f"Warning: {warning}" for warning in self.warnings]
        lines.append(f"Version {self.version} of {self.name} {state}: {facts}.")
        return "\n".join(map(printable, filter(None, [*lines, self.probability, self.advice])))


def deploy(
    conn: Any,
    model: "FalccClassifier | None" = None,
    *,
    name: str = DEFAULT_NAME,
    version: int | None = None,
    force: bool = False,
    schema: str | None = None,
) -> Deployment:
    """Make a model the one that `falcc_predict` serves, or change nothing.

    That is `model`, which is stored as a version if it is not one yet; or the stored `version`; or
    else the newest version, unless a rollback has passed over it. In PostgreSQL and Spark, `schema`
    is where the model lives, if not in the connection's current one.

    Without `force`, a version that has never served may not newly read a protected column, lose a
    monotone promise, or change the label or its favourable value.
    """
    if model is not None and (version is not None or not hasattr(type(model), "record")):
        raise OptionError("Give deploy a fitted FalccClassifier, or version=NUMBER, or neither.")

    if not isinstance(force, bool | np.bool_):
        raise OptionError(f"force={force!r} is not valid. Give True or False.")

    def choose(registry: Registry) -> int | Record:
        if model is None:
            return registry.due().version if version is None else version
        return registry.find(model.record) or model.record

    with registry_of(conn, "create", name, schema) as registry:
        return _serve(registry, "deploy", choose, force=force)


def rollback(
    conn: Any, *, name: str = DEFAULT_NAME, version: int | None = None, schema: str | None = None
) -> Deployment:
    """Undo the latest deploy that has not been undone, or go back to the given `version`."""

    def choose(registry: Registry) -> int:
        serving = registry.serving().version
        earlier = registry.replaced() if version is None else version
        if earlier is None:
            raise DatabaseError(
                f"Version {serving} of {registry.names.model!r} replaced no other, so there is "
                "none to roll back to. Name a stored version, or train a new one."
            )
        return earlier

    with registry_of(conn, "write", name, schema) as registry:
        return _serve(registry, "rollback", choose)


def versions(conn: Any, *, name: str = DEFAULT_NAME, schema: str | None = None) -> pd.DataFrame:
    """List the stored versions, oldest first, with their held-out figures.

    For a version that an earlier release trained, `retraining_adds` says what it lacks.
    """
    with registry_of(conn, "read", name, schema) as registry:
        return registry.listing()


def load_version(
    conn: Any, version: int | None = None, *, name: str = DEFAULT_NAME, schema: str | None = None
) -> "FalccClassifier":
    """A stored version as a fitted classifier; by default the serving one."""
    from falcc_db.training.estimator import FalccClassifier

    with registry_of(conn, "read", name, schema) as registry:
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
    if dialect not in DEPLOYERS:
        raise OptionError(f"There is no dialect {dialect!r}. Choose from {', '.join(DEPLOYERS)}.")
    with registry_of(conn, "read", name, schema) as registry:
        _, version, record = registry.stored(version)
    require_compilable(record.model)
    return DEPLOYERS[dialect].script(record.model, registry.names, version, target_schema)


def _guard(registry: Registry, version: int | None, new: Record) -> None:
    """Stop a version that has never served if it breaks a promise of the one that served last."""
    served = registry.served()
    if not served or version in served:
        return
    last = served[-1]
    try:
        found = list(objections(registry.load(last), new))
    except ModelFileError:
        # Deploying another version is the remedy for a damaged one.
        progress.warning(f"Version {last} cannot be read, so the guard could not compare with it.")
        return
    if found:
        raise DatabaseError(
            f"{f'Version {version}' if version else 'This model'} would break what version {last} "
            f"of {registry.names.model!r} promised, so nothing was deployed. {' '.join(found)} "
            f"To keep its options, train with like={last} (--like {last}). If the change is meant, "
            "deploy with force=True (--force)."
        )


def _serve(
    registry: Registry,
    action: Action,
    choose: Callable[[Registry], int | Record],
    *,
    force: bool = False,
) -> Deployment:
    """Stage, probe and activate a version, which is chosen once no other deploy is under way."""
    engine, deployer, names = registry.engine, registry.deployer, registry.names
    with deployer.deploying():
        chosen = choose(registry)
        version, record = (
            (None, chosen) if isinstance(chosen, Record) else (chosen, registry.load(chosen))
        )
        require_compilable(record.model)
        if not force:
            _guard(registry, version, record)
        if version is None:
            # Spark cannot undo the storing, so that comes after the checks. What is deployed is
            # always read back from what was stored.
            record = registry.load(version := registry.add(record))
        release = Release(record.model, names, version, engine.schema)
        progress.info(f"Deploying version {version}")
        statements = deployer.statements(release)
        size = sum(len(statement.encode()) for statement in statements)
        limits.require_at_most(size, limits.MAX_SQL_BYTES, "bytes of SQL", "Use a smaller pool.")
        for statement in statements:
            engine.execute(statement)
        progress.info("Checking the SQL against Python")
        today = layouts(deployer.public_functions)[-1]
        try:
            speed = try_forms(deployer, release, today, staged=True)
        except DifferenceError as error:
            raise DatabaseError(
                f"{error}, so nothing was deployed. Check for macros or settings that change "
                "built-in functions, and otherwise report this with the engine's version."
            ) from error
        if FIRST.keys() <= set(engine.columns_of(deployer.log.name) or ()):
            deployer.log.upgrade()
        registry.activate(release, action)
    committed = not engine.awaits_commit()
    remarks = record.summary.warnings, _advice(record), _whose_probability(release)
    return Deployment(names.model, version, size, speed, committed, *remarks)


def _whose_probability(release: Release) -> str | None:
    model, function = release.model, release.names.of("probability")
    label, (first, second) = model.label.name, model.label.values
    sentence = f"{function} is the probability that {label} is {second}."
    if model.favorable == 0:
        sentence += f" The favourable value is {first}, so lower is better."
    return sentence if model.levels else None


def _advice(record: Record) -> str | None:
    is_own = isinstance(record.options.get("pool"), list) and not record.options.get("distill")
    if not is_own or (splits := count_splits(record.model)) <= SLOW_SPLITS:
        return None
    return (
        f"A model of {splits:,} tree splits is slow in SQL. For a fast one, train with distill, so "
        "that a small model learns from yours. To keep its exact scores, write them to a column "
        "and name that column in pool."
    )
