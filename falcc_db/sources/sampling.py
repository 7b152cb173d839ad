"""Pull a training table out of the database: all of it, or a weighted sample drawn there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.compiler.inputs import ROW
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DataError, OptionError
from falcc_db.profile import Roles, TableFacts
from falcc_db.profile.columns import is_quantity, with_bands
from falcc_db.profile.missing import is_mark
from falcc_db.profile.names import names_identifier, names_protected
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.schema.label import Label, require_two_values
from falcc_db.sources.table import CHANCE, Source
from falcc_db.training.data.roles import resolve_names, roles_of
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options

MOST_ROWS = 400_000
MOST_CELLS = 15_000_000
SAMPLED_MISSING = 4 * limits.MIN_PEOPLE
"""A sample holds about this many of each column's missing values, or all if there are fewer."""
LONG_SCALE = 6
"""A DECIMAL with more places than this may hold more digits than a double does."""


def pull_table(
    engine: Engine,
    table: str,
    label_name: str,
    options: Options,
    max_rows: int | None,
    weight: str | None = None,
) -> Table:
    """The frame has the columns that `fit` would be given. Those that are not read are empty."""
    source = Source(engine, table)
    apart = [source.column(name) for name in (label_name, weight) if name is not None]
    found = [column for column in source.columns if column not in apart]
    names = [column.name for column in found + apart]
    roles = roles_of(options, names)
    parts = [*names[len(found) :], *{*roles.sensitive, *roles.included, roles.person}]
    for name in {name for name in parts if parts.count(name) > 1}:
        raise OptionError(f"{name!r} has another part, so it cannot be the label or the weight.")
    excluded = resolve_names(options.exclude, names)
    learned, identifying = _choose_columns(found, roles, excluded)
    rows, missing = _count(source, learned)
    if not rows:
        raise DataError(f"The table {table!r} has no rows. Give a table of past decisions.")
    label, outcome = _label(source, apart[0])
    values = source.values(*learned, *identifying) | {label.name: outcome}
    values |= {column.name: _weight(source, column) for column in apart[1:]}
    most = max_rows or min(MOST_ROWS, MOST_CELLS // max(len(learned), 1))
    sensitive = [column for column in learned if column.name in roles.sensitive and rows > most]
    strata = _strata(source, sensitive, roles.bands)
    least = _least_chance(source, dict(zip(learned, missing, strict=True)), most / rows)
    frame, whole = source.draw(values, most, [*strata.values()], least, options.random_state)
    note = (
        f"Sampled {len(frame):,} of {rows:,} rows in the database. Groups of up to {whole:,} "
        "were kept whole, and weighted back."
    )
    facts = TableFacts(
        long_digits={column.name for column in learned if column.long_digits},
        kinds={column.name: column.kind for column in learned},
        quantities=[column.name for column in sensitive if column.name not in strata],
        unread={column.name: _why_unread(column) for column in found if not column.kind},
    )
    empty = pd.Series(np.nan, frame.index, "float32")
    # The options may exclude the label or the weight, which must then be found among the columns.
    columns = dict.fromkeys([*names[: len(found)], *excluded], empty)
    columns |= {column.name: frame[column.name] for column in learned + identifying}
    return Table(
        pd.DataFrame(columns, frame.index, copy=False),
        label,
        frame[label.name].to_numpy(np.intp),
        frame[apart[1].name].to_numpy(float) if apart[1:] else np.ones(len(frame)),
        1 / frame[CHANCE].to_numpy(float),
        facts,
        (note,) * (rows > most),
        name=table,
    )


def _choose_columns(
    found: Sequence[SourceColumn], roles: Roles, excluded: Sequence[str]
) -> tuple[list[Column], list[Column]]:
    """Give the columns to learn from, and those that tell who is who or what another copies."""
    learned, identifying = [], []
    for column in found:
        name = column.name
        is_person = name == roles.person and name not in roles.included
        if column.kind and name not in excluded and not is_person:
            learned.append(Column(name, column.kind, long_digits=_has_long_digits(column)))
        elif is_person or (column.kind and (names_identifier(name) or names_protected(name))):
            # As text, long whole numbers stay apart that would be the same double.
            identifying.append(Column(name, "text"))
    limits.require_at_most(len(learned), limits.MAX_COLUMNS, "columns", "Exclude some.")
    return learned, identifying


def _has_long_digits(column: SourceColumn) -> bool:
    scale = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", column.type)
    return column.type == "DECIMAL" or (scale is not None and int(scale[1]) > LONG_SCALE)


def _why_unread(column: SourceColumn) -> str:
    if column.type.startswith("INTERVAL"):
        return "a duration. To use it, give it as a number, such as of days"
    return f"of the type {column.type}. Cast it to text or a number to use it"


def _count(source: Source, columns: Sequence[Column]) -> tuple[int, list[int]]:
    """Count the rows of the whole table, and the missing values in each of these columns."""
    counts = [f"COUNT(CASE WHEN {source.inputs.is_missing(c)} THEN 1 END)" for c in columns]
    query = f"SELECT {', '.join(['COUNT(*)', *counts])} FROM {source.sql} AS {ROW}"
    ((rows, *missing),) = source.engine.rows(query)
    return rows, missing


def _weight(source: Source, found: SourceColumn) -> str:
    """Every row is checked, so that a wrong weight does not depend on being sampled."""
    column = replace(
        source.number_column(found.name, "weight"), long_digits=_has_long_digits(found)
    )
    is_valid = source.inputs.is_between(column, 0.0, LARGEST)
    if wrong := _count(source.where(f"NOT COALESCE({is_valid}, FALSE)"), [])[0]:
        raise DataError(
            f"The weight {found.name!r} is missing, negative or infinite in {wrong:,} of the rows. "
            "Give each row a weight of 0 or more."
        )
    return source.inputs.raw(column)


def _label(source: Source, column: SourceColumn) -> tuple[Label, str]:
    """Give the label, and SQL for a row's index into its values."""
    read = Column(column.name, "number" if column.kind == "number" else "text")
    found = sorted(source.where(f"NOT {source.inputs.is_missing(read)}").commonest(column.name))
    values = require_two_values(
        column.name, [t for t in found if len(found) == 2 or not is_mark(t)]
    )
    sql_type = column.type
    if sql_type == "DECIMAL":
        # PostgreSQL's numeric may have any scale, but other engines need one.
        sql_type = f"DECIMAL(38,{max(len(value.partition('.')[2]) for value in values)})"
    label = Label(column.name, sql_type, values, column.levels)
    if label.classes[0] > label.classes[1]:
        label = replace(label, values=(values[1], values[0]))
    index = source.engine.dialect.match(source.text_sql(column.name), label.values, [0, 1])
    return label, f"COALESCE({index}, -1)"


def _strata(
    source: Source, sensitive: Sequence[Column], bands: Mapping[str, Sequence[float]]
) -> dict[str, str]:
    """Give SQL for each sensitive column's groups, unless training has yet to find its bands."""
    strata = {}
    for column in sensitive:
        name, value = column.name, source.inputs.raw(column)
        if column.kind != "text" and name in bands:
            strata[name] = source.inputs.category(
                with_bands(replace(column, sensitive=True), bands[name])
            )
        elif column.kind == "text" or not is_quantity(name, len(source.commonest(name, value))):
            strata[name] = value
    return strata


def _least_chance(source: Source, missing: Mapping[Column, int], share: float) -> str:
    """Give SQL that raises the chance of a row with a rare missing value."""
    double = source.engine.dialect.double
    raised = [
        f"CASE WHEN {source.inputs.is_missing(column)} "
        f"THEN {double(SAMPLED_MISSING / count)} ELSE 0 END"
        for column, count in missing.items()
        if 0 < count * share < SAMPLED_MISSING
    ]
    return f"GREATEST({', '.join([double(0.0), *raised, '0'])})"
