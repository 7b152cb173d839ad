"""Train on a table, and store the result as the next version."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from falcc_db import limits
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.database.sampling import pull_table
from falcc_db.engines.connecting import Mode
from falcc_db.engines.engine import Engine
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.options.declaring import Option, Section, declared, takes
from falcc_db.options.kinds import Weight
from falcc_db.sources.source import is_file, paths_named
from falcc_db.sources.training import training_table
from falcc_db.training.estimator import FalccClassifier
from falcc_db.training.options import Options

progress = logging.getLogger("falcc_db")

MaxRows = Annotated[
    Annotated[int, Field(ge=limits.MIN_ROWS)] | None,
    Option(
        "A larger table is sampled down to about this many rows, inside its database.",
        wanted=f"at least {limits.MIN_ROWS}, since fewer are too few",
        otherwise="as many as suit the table's width",
    ),
]


@takes(Options, Notation)
def train(
    conn: Any,
    table: Any,
    *,
    label: Annotated[str, Option("The column to predict.", "COL", Section.FIRST)],
    name: str = DEFAULT_NAME,
    schema: str | None = None,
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
) -> FalccClassifier:
    """Train a model, store it in `conn` as a new version, and return it.

    It serves once it is deployed. `table` and `validation` are each the name of a table or view, a
    data frame, a file, or another connection and a name. In PostgreSQL and Spark, `schema` is
    where to store the model, if not in the current one.
    """
    classifier = FalccClassifier(**{k: v for k, v in options.items() if k in declared(Options)})
    named = {"label": label, "weight": weight} | classifier.checked_options().naming_columns()
    # A database that should hold the table must be there already.
    mode: Mode = "write" if isinstance(table, str) and not paths_named(table) else "create"
    with registry_of(conn, mode, name, schema) as registry, ExitStack() as stack:
        engine, notation = registry.engine, Notation.of(options)
        engine.require_storable(registry.names)
        given = [table] if validation is None else [table, validation]
        files = [is_file(each, engine) for each in given]
        _require_different(engine, given, files)
        progress.info("Reading the rows")
        tables = []
        for each, is_a_file in zip(given, files, strict=True):
            # The options for files may be meant for only one of the two.
            own = notation if is_a_file or not any(files) else Notation()
            tables.append(stack.enter_context(training_table(each, engine, own, named)))
        spelled = tables[0][2]
        label, weight = spelled.pop("label", label), spelled.pop("weight", weight)
        checked = classifier.set_params(**spelled).checked_options()
        pulled, *later = (pull_table(*t[:2], label, checked, max_rows, weight) for t in tables)
        stack.close()
        classifier.fit_table(replace(pulled, later=later[0]) if later else pulled)
        registry.store(classifier.record)
        return classifier


def _require_different(engine: Engine, given: list[Any], files: list[bool]) -> None:
    identities = {
        Path(each).resolve()
        if is_a_file
        else engine.source(each)
        if isinstance(each, str)
        else id(each)
        for each, is_a_file in zip(given, files, strict=True)
    }
    if len(identities) < len(given):
        raise OptionError("validation names the training table itself. Name a later table.")
