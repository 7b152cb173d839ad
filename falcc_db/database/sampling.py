"""Pull a training table out of the database: all of it, or a weighted sample drawn there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.compiler.inputs import Inputs
from falcc_db.database.drawing import draw
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DataError, OptionError
from falcc_db.profile import Roles, TableFacts
from falcc_db.profile.columns import is_quantity, with_bands
from falcc_db.profile.missing import MISSING, is_mark
from falcc_db.profile.names import names_identifier, names_protected
from falcc_db.schema.columns import LARGEST, RESERVED_PREFIX, Column, ascii_lower
from falcc_db.schema.label import Label, require_two_values
from falcc_db.training.data.roles import resolve_names, roles_of
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats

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
    source = engine.source(table)
    described = {column.name: column for column in engine.describe(source)}
    (label_name,) = resolve_names([label_name], list(described))
    roles = roles_of(options, list(described))
    weight = None if weight is None else _weight_column(weight, described)
    kept, aside, notes = _choose_columns(described, label_name, weight, roles, options)
    reader = _Reader(engine, source, [*kept, *aside])
    rows, missing = reader.count()
    if not rows:
        raise DataError(f"The table {table!r} has no rows. Give a table of past decisions.")
    if weight is not None:
        reader.require_weights(weight)
    label, outcome = reader.label(described[label_name])
    max_rows = max_rows or min(MOST_ROWS, MOST_CELLS // len(kept))
    quantities: list[str] = []
    if rows <= max_rows:
        frame = reader.whole(outcome)
    else:
        quantities = reader.quantities([n for n in roles.sensitive if n not in roles.bands])
        strata = {n: roles.bands.get(n, []) for n in roles.sensitive if n not in quantities}
        missing = {column.name: missing[column.name] for column in kept}
        frame, whole = reader.sample(outcome, strata, missing, rows, max_rows, options)
        notes.append(
            f"Sampled {len(frame):,} of {rows:,} rows in the database. Groups of up to {whole:,} "
            "were kept whole, and weighted back."
        )
    outcomes = frame.pop("falcc_outcome").to_numpy(np.intp)
    headcounts = frame.pop("falcc_weight").to_numpy(float)
    frame.columns = [column.name for column in reader.columns]
    weights: Floats = np.ones(len(frame)) if weight is None else frame.pop(weight).to_numpy(float)
    facts = TableFacts(
        rows,
        long_digits={column.name for column in kept if _has_long_digits(column)},
        kinds={column.name: column.kind for column in kept if column.kind},
        quantities=quantities,
    )
    unlearned = {c.name: frame.pop(c.name) for c in aside if c.name != weight}
    return Table(
        frame,
        label,
        outcomes,
        weights,
        headcounts,
        facts,
        tuple(notes),
        name=table,
        aside=unlearned,
    )


def _weight_column(weight: str, described: Mapping[str, SourceColumn]) -> str:
    (name,) = resolve_names([weight], list(described))
    if described[name].kind != "number":
        raise DataError(f"The weight {name!r} has the type {described[name].type}. Give numbers.")
    return name


def _choose_columns(
    described: Mapping[str, SourceColumn],
    label: str,
    weight: str | None,
    roles: Roles,
    options: Options,
) -> tuple[list[SourceColumn], list[SourceColumn], list[str]]:
    """The columns that may be learned from, those that only weigh or identify rows, and notes."""
    excluded = resolve_names(options.exclude, list(described))
    needed = dict.fromkeys(roles.included, "included") | dict.fromkeys(roles.sensitive, "sensitive")
    for name in needed.keys() & {label, weight, *excluded}:
        raise OptionError(
            f"{name!r} is {needed[name]}, so it cannot be the label, the weight or excluded."
        )
    if label in (weight, roles.person) or (weight and weight == roles.person):
        raise OptionError("The label, the weight and the person must be different columns.")
    kept = [c for name, c in described.items() if name not in (label, weight, *excluded)]
    limits.require_at_most(len(kept), limits.MAX_COLUMNS, "columns", "Exclude some.")
    unread = [c for c in kept if not c.kind or ascii_lower(c.name).startswith(RESERVED_PREFIX)]
    for name in needed.keys() & {column.name for column in unread}:
        raise DataError(f"{name!r} cannot be {needed[name]}. Cast it to text, under another name.")
    kept = [c for c in kept if c not in unread and (c.name in needed or c.name != roles.person)]
    identifying = [roles.person] if roles.person else filter(names_identifier, excluded)
    protected = [name for name in filter(names_protected, excluded) if name != roles.person]
    # As text, long whole numbers stay apart that would be the same double.
    aside = [
        replace(described[name], kind="text")
        for name in dict.fromkeys([*identifying, *protected])
        if name not in (label, weight, *needed) and (described[name].kind or name == roles.person)
    ]
    notes = [f"Left out: {', '.join(f'{c.name} ({c.type})' for c in unread)}."] if unread else []
    if any(column.type.startswith("INTERVAL") for column in unread):
        notes.append("To learn from a duration, give it as a number, such as of days, in a view.")
    return kept, aside + ([] if weight is None else [described[weight]]), notes


def _has_long_digits(column: SourceColumn) -> bool:
    scale = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", column.type)
    return column.type == "DECIMAL" or (scale is not None and int(scale[1]) > LONG_SCALE)


class _Reader:
    """Columns are converted by the same SQL that scoring uses, so that both see the same values."""

    def __init__(self, engine: Engine, source: str, columns: Sequence[SourceColumn]) -> None:
        self._engine, self._source, self.columns = engine, source, columns
        self._inputs = Inputs(engine.dialect, engine.dialect.identifier)
        self._read = {
            c.name: Column(c.name, c.kind or "text", long_digits=_has_long_digits(c))
            for c in columns
        }
        self._values = [
            f"{self._inputs.raw(column)} AS falcc_{n}"
            for n, column in enumerate(self._read.values())
        ]

    def _aggregates(self, expressions: Sequence[str]) -> tuple[int, ...]:
        return self._engine.rows(f"SELECT {', '.join(expressions)} FROM {self._source}")[0]

    def count(self) -> tuple[int, dict[str, int]]:
        """The rows of the whole table, and the missing values in each of its columns."""
        tests = map(self._inputs.is_missing, self._read.values())
        counts = [f"COUNT(CASE WHEN {test} THEN 1 END)" for test in tests]
        rows, *missing = self._aggregates(["COUNT(*)", *counts])
        return rows, dict(zip(self._read, missing, strict=True))

    def require_weights(self, name: str) -> None:
        """Every row is checked, so that a wrong weight does not depend on being sampled."""
        is_valid = self._inputs.is_between(self._read[name], 0.0, LARGEST)
        (wrong,) = self._aggregates([f"COUNT(*) - COUNT(CASE WHEN {is_valid} THEN 1 END)"])
        if wrong:
            raise DataError(
                f"The weight {name!r} is missing, negative or infinite in {wrong:,} of the rows. "
                "Give each row a weight of 0 or more."
            )

    def quantities(self, names: Sequence[str]) -> list[str]:
        """Those of these sensitive columns that training will cut into bands."""
        columns = [self._read[name] for name in names if self._read[name].kind != "text"]
        counts = [f"COUNT(DISTINCT {self._inputs.raw(column)})" for column in columns]
        found = self._aggregates(counts) if counts else ()
        return [c.name for c, n in zip(columns, found, strict=True) if is_quantity(c.name, n)]

    def label(self, column: SourceColumn) -> tuple[Label, str]:
        """The label, and SQL for a row's index into its values."""
        dialect = self._engine.dialect
        text = dialect.as_text(dialect.identifier(column.name))
        is_missing = self._inputs.is_missing(
            Column(column.name, "number" if column.kind == "number" else "text")
        )
        found = self._engine.rows(
            f"SELECT DISTINCT {text} FROM {self._source} WHERE NOT {is_missing} "
            f"ORDER BY 1 ASC LIMIT {6 + len(MISSING)}"
        )
        texts = [text for (text,) in found if len(found) == 2 or not is_mark(text)]
        values = require_two_values(column.name, texts)
        sql_type = column.type
        if sql_type == "DECIMAL":
            # PostgreSQL's numeric may have any scale, but other engines need one.
            sql_type = f"DECIMAL(38,{max(len(value.partition('.')[2]) for value in values)})"
        label = Label(column.name, sql_type, values, column.levels)
        if label.classes[0] > label.classes[1]:
            label = replace(label, values=(values[1], values[0]))
        return label, f"COALESCE({dialect.match(text, label.values, [0, 1])}, -1) AS falcc_outcome"

    def whole(self, outcome: str) -> pd.DataFrame:
        values = ", ".join([*self._values, outcome])
        return self._engine.frame(f"SELECT {values}, 1 AS falcc_weight FROM {self._source}")

    def _stratum(self, name: str, edges: Sequence[float]) -> str:
        column = self._read[name]
        if edges and column.kind != "text":
            column = with_bands(replace(column, sensitive=True), edges)
        return self._inputs.category(column)

    def sample(
        self,
        outcome: str,
        strata: Mapping[str, Sequence[float]],
        missing: Mapping[str, int],
        table_rows: int,
        max_rows: int,
        options: Options,
    ) -> tuple[pd.DataFrame, int]:
        """The sample, and the size up to which a group is kept whole.

        `strata` has the sensitive columns that make up the groups, each with its bands if any.
        """
        engine, share, double = self._engine, max_rows / table_rows, self._engine.dialect.double
        stratum = [self._stratum(name, edges) for name, edges in strata.items()] or ["0"]
        keys = {f"falcc_key_{n}": sql for n, sql in enumerate(stratum)}
        raised = [
            f"CASE WHEN {self._inputs.is_missing(self._read[name])} "
            f"THEN {double(SAMPLED_MISSING / count)} ELSE 0 END"
            for name, count in missing.items()
            if 0 < count * share < SAMPLED_MISSING
        ]
        helpers = keys | {"falcc_least": f"GREATEST({', '.join([double(0.0), *raised, '0'])})"}
        selected = [*self._values, outcome, *(f"{sql} AS {key}" for key, sql in helpers.items())]
        rows = f"SELECT {', '.join(selected)} FROM {self._source}"
        seed = options.random_state
        frame, whole = draw(engine, rows, list(keys), share, max_rows, seed, least="falcc_least")
        return frame.drop(columns=list(helpers)), whole
