"""Search for less discriminatory alternatives to a version, and store the result with it."""

from dataclasses import replace
from typing import Annotated, Any

import pandas as pd

from falcc_db.compiler.tables import COLUMNS, DEFAULT_NAME
from falcc_db.database.registry import now, registry_of
from falcc_db.database.training import MaxRows
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.model.reasons import require_favorable
from falcc_db.model.record import Record
from falcc_db.options.declaring import Option, Section, takes
from falcc_db.options.kinds import Favorable, Version, Weight
from falcc_db.schema.columns import ascii_lower
from falcc_db.sources.source import is_file
from falcc_db.sources.training import read_table
from falcc_db.training.estimator import FalccClassifier
from falcc_db.training.evaluation.alternatives import search
from falcc_db.training.evaluation.incumbent import names_column
from falcc_db.training.evaluation.validation import FOLDS, MOST_HELD_OUT
from falcc_db.training.options import Options

SEARCHED_ROWS = FOLDS * MOST_HELD_OUT
"""More rows would hold out no more, and each of a search's many models would be slow to train."""


@takes(Notation)
def alternatives(
    conn: Any,
    table: Any,
    *,
    incumbent: Annotated[
        Any,
        Option(
            "What decides today: a column of decisions or scores, or a model as `pool` takes one.",
            "COL|FILE",
            Section.FIRST,
            otherwise="the version",
        ),
    ] = None,
    favorable: Favorable = None,
    weight: Weight = None,
    max_rows: MaxRows = None,
    version: Version = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **notation: Any,
) -> pd.DataFrame:
    """Train alternatives to a version, and say which are fairer at a comparable cost.

    `table` holds rows like those that the version was trained on, and is given as to `train`.
    If the version had over 100,000 rows, that many are drawn, unless `max_rows` says otherwise.
    The result is returned, and added to `falcc_alternatives`.
    """
    with registry_of(conn, "write", name, schema) as registry:
        registry.deployer.require_storable()
        _, version, record = registry.stored(version)
        options = search_options(record, incumbent, favorable)
        if weight is None and record.summary.weighted:
            raise OptionError(
                "This version was trained with weights. Name their column with weight."
            )
        label, needed = record.model.label.name, [incumbent] if names_column(incumbent) else []
        reading = Notation.of(notation)
        if is_file(table, registry.engine):
            texts = [each.name for each in record.model.features if each.kind == "text"]
            reading = replace(reading, text=[*reading.text, *texts])
        if max_rows is None and record.summary.rows > SEARCHED_ROWS:
            max_rows = SEARCHED_ROWS
        pulled, _ = read_table(
            table, registry.engine, reading, options, label, max_rows, weight, needed
        )
        found = search(pulled, options, record.model, incumbent)
        with registry.deployer.transaction():
            number = 1 + len(registry.searches(version))
            shared = {"version": version, "search": number, "searched_at": now(), "chosen": False}
            found = found.assign(**shared, position=found.index)[list(COLUMNS["alternatives"])]
            rows = found.astype(object).where(found.notna(), None).to_dict("records")
            registry.deployer.append("alternatives", rows)
        return found


def search_options(record: Record, incumbent: Any, favorable: object) -> Options:
    """The version's options, changed so that its alternatives can be trained from the table."""
    model, given = record.model, FalccClassifier.from_record(record).get_params(deep=False)
    favorable = model.label.values[require_favorable(model, favorable)]
    if not isinstance(given["pool"], str):
        if incumbent is None:
            raise OptionError(
                "This version was made from a pool of your own, which cannot be trained again from "
                "what is stored. Name a model or a column as the incumbent, to compare it with the "
                "default pool."
            )
        given |= {"pool": "auto", "distill": False}
    if names_column(incumbent):
        taken = [model.label.name, *(column.name for column in model.groups.columns)]
        if ascii_lower(incumbent) in map(ascii_lower, taken):
            raise OptionError(
                f"The incumbent cannot be {incumbent!r}, which is the label or is sensitive. "
                "Name the column of today's decisions or scores."
            )
        given["exclude"] = [
            each for each in given["exclude"] if ascii_lower(str(each)) != ascii_lower(incumbent)
        ]
    return FalccClassifier(**given | {"favorable": favorable}).checked_options()
