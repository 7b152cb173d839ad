"""Train on a table, and store the result as the next version."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import to_jsonable_python

from falcc_db import limits
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import Registry, registry_of
from falcc_db.database.succession import OF_FILES, OF_ROWS, inherited, require_pool
from falcc_db.engines.connecting import Mode
from falcc_db.engines.engine import Engine
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.options.declaring import Option, Section, checked, declared, takes
from falcc_db.options.kinds import Weight
from falcc_db.profile import Profile
from falcc_db.sources.source import is_file, paths_named
from falcc_db.sources.training import read_table
from falcc_db.training.data.intake import profile_table
from falcc_db.training.data.table import Table
from falcc_db.training.estimator import FalccClassifier
from falcc_db.training.options import Options
from falcc_db.training.pools.own import OwnPool

progress = logging.getLogger("falcc_db")

MaxRows = Annotated[
    Annotated[int, Field(ge=limits.MIN_ROWS)] | None,
    Option(
        "A larger table is sampled down to about this many rows, inside its database.",
        wanted=f"at least {limits.MIN_ROWS}, since fewer are too few",
        otherwise="as many as suit the table's width",
    ),
]
Like = Annotated[
    int | None,
    Option("A stored version, whose label and options apply under any that are given.", "VERSION"),
]


@takes(Options, Notation)
def _read(
    engine: Engine | None,
    table: Any,
    *,
    label: Annotated[
        str | None, Option("The column to predict. Give it or `like`.", "COL", Section.FIRST)
    ] = None,
    max_rows: MaxRows = None,
    weight: Weight = None,
    validation: Annotated[
        Any,
        Option(
            "Later rows with the same columns, on which the model is measured.",
            "SOURCE",
            otherwise="a random part of the rows is held out",
        ),
    ] = None,
    **options: Any,
) -> tuple[FalccClassifier, Table]:
    """Give the rows, and a classifier whose options name the columns as the rows do."""
    if label is None:
        raise OptionError("Give label, the column to predict, or like, a version to train like.")
    classifier = FalccClassifier(**{k: v for k, v in options.items() if k in declared(Options)})
    settled, tables = classifier.checked_options(), []
    given = [table] if validation is None else [table, validation]
    files = [is_file(each, engine) for each in given]
    if len({_identity(each, engine) for each in given}) < len(given):
        raise OptionError("validation names the training table itself. Name a later table.")
    progress.info("Reading the rows")
    for each, is_a_file in zip(given, files, strict=True):
        # The options for files may be meant for only one of the two.
        notation = Notation.of(options if is_a_file or not any(files) else {})
        tables.append(read_table(each, engine, notation, settled, label, max_rows, weight))
    (rows, spelled), *later = tables
    return classifier.set_params(**spelled), replace(rows, later=later[0][0]) if later else rows


def _identity(given: Any, engine: Engine | None) -> object:
    if is_file(given, engine):
        return Path(given).resolve()
    return engine.source(given) if engine and isinstance(given, str) else id(given)


def _read_like(
    registry: Registry | None, table: Any, like: int | None, given: dict[str, Any]
) -> tuple[FalccClassifier, Table, dict[str, Any]]:
    """Read with the options of the version `like` under the given ones, and give all of them."""
    engine = registry.engine if registry else None
    if like is None:
        return *_read(engine, table, **given), given
    if registry is None:
        raise OptionError("like names a stored version. Give the database that holds it.")
    record = registry.load(like)
    taken = inherited(record, given, like)
    if not is_file(table, engine):
        taken = {name: value for name, value in taken.items() if name not in OF_FILES}
    if "validation" in record.options and "validation" not in given:
        progress.warning(
            f"Version {like} was measured on later rows, and this one will be measured on a random "
            "part of its own. To measure it on later rows too, give validation."
        )
    classifier, rows = _read(engine, table, **taken, **given)
    require_pool(taken.get("pool"), list(rows.frame), like)
    return classifier, rows, taken | given


def _of_rows(options: dict[str, Any]) -> dict[str, Any]:
    """Give the options to store that are not the classifier's own."""
    given = {name: options.get(name) for name in (*OF_ROWS, *OF_FILES)}
    kept = to_jsonable_python(checked(_read, {k: v for k, v in given.items() if v is not None}))
    return kept | ({} if options.get("validation") is None else {"validation": "later rows"})


@takes(_read)
def train(
    conn: Any,
    table: Any,
    *,
    like: Like = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **options: Any,
) -> FalccClassifier:
    """Train a model, store it in `conn` as a new version, and return it.

    It serves once it is deployed. `table` and `validation` are each the name of a table or view, a
    data frame, a file, or another connection and a name. In PostgreSQL and Spark, `schema` is
    where to store the model, if not in the current one.
    """
    # A database that should hold the table or a version must be there already.
    is_there = like is not None or (isinstance(table, str) and not paths_named(table))
    mode: Mode = "write" if is_there else "create"
    with registry_of(conn, mode, name, schema) as registry:
        registry.deployer.require_storable()
        classifier, rows, options = _read_like(registry, table, like, options)
        record = classifier.fit_table(rows).record
        classifier.record_ = replace(record, options=record.options | _of_rows(options))
        registry.store(classifier.record)
        return classifier


@takes(_read)
def dry_run(
    conn: Any = None,
    table: Any = None,
    *,
    like: Like = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **options: Any,
) -> Profile:
    """Say what `train` would take each column for, and what would stop it. Nothing is written.

    A data frame or a file may be given alone, with no connection.
    """
    if table is None:
        conn, table = None, conn
    with nullcontext() if conn is None else registry_of(conn, "read", name, schema) as registry:
        classifier, rows, _ = _read_like(registry, table, like, options)
    settled = classifier.checked_options()
    return profile_table(rows, settled, OwnPool.of(settled, rows).required_columns(rows.frame))
