"""Pull a training table out of the database: all of it, or a weighted sample drawn there."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.compiler.inputs import Inputs
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DataError, OptionError
from falcc_db.schema.columns import RESERVED_PREFIX, Column, ascii_lower
from falcc_db.schema.label import Label, require_two_values
from falcc_db.training.data.columns import TableFacts
from falcc_db.training.data.intake import Table, resolve_names
from falcc_db.training.options import Options
from falcc_sql import fill

MOST_ROWS = 400_000
MOST_CELLS = 15_000_000
WHOLE_GROUP = 5_000
LONG_SCALE = 6
"""A DECIMAL with more places than this may hold more digits than a double does."""


def pull_table(
    engine: Engine, table: str, label_name: str, options: Options, max_rows: int | None
) -> Table:
    source = engine.source(table)
    described = {column.name: column for column in engine.describe(source)}
    (label_name,) = resolve_names([label_name], list(described))
    sensitive = resolve_names(options.sensitive, list(described))
    excluded = resolve_names(options.exclude, list(described))
    if clash := set(sensitive) & {label_name, *excluded}:
        raise OptionError(f"{min(clash)!r} is sensitive, so it cannot be the label or excluded.")
    kept = [column for name, column in described.items() if name not in (label_name, *excluded)]
    limits.require_at_most(len(kept), limits.MAX_COLUMNS, "columns", "Exclude some.")
    unread = [c for c in kept if not c.kind or ascii_lower(c.name).startswith(RESERVED_PREFIX)]
    if clash := {column.name for column in unread} & set(sensitive):
        raise DataError(f"{min(clash)!r} cannot be sensitive. Cast it to text, under another name.")
    notes = [f"Left out: {', '.join(f'{c.name} ({c.type})' for c in unread)}."] if unread else []
    reader = _Reader(engine, source, [column for column in kept if column not in unread])
    rows, gaps = reader.count()
    if not rows:
        raise DataError(f"The table {table!r} has no rows. Give a table of past decisions.")
    label, outcome = reader.label(described[label_name])
    max_rows = max_rows or min(MOST_ROWS, MOST_CELLS // len(kept))
    if rows <= max_rows:
        frame = reader.whole(outcome)
    else:
        frame, whole = reader.sample(outcome, sensitive, max_rows / rows, max_rows, options)
        notes.append(
            f"Sampled {len(frame):,} of {rows:,} rows in the database. Groups of up to {whole:,} "
            "were kept whole, and weighted back."
        )
    outcomes = frame.pop("falcc_outcome").to_numpy(np.intp)
    headcounts = frame.pop("falcc_weight").to_numpy(float)
    frame.columns = [column.name for column in reader.columns]
    long_digits = {column.name for column in reader.columns if _has_long_digits(column)}
    kinds = {column.name: column.kind for column in reader.columns if column.kind}
    facts = TableFacts(rows, gaps, long_digits, kinds)
    return Table(frame, label, outcomes, np.ones(len(frame)), headcounts, facts, tuple(notes))


def _has_long_digits(column: SourceColumn) -> bool:
    scale = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", column.type)
    return column.type == "DECIMAL" or (scale is not None and int(scale[1]) > LONG_SCALE)


class _Reader:
    """Columns are converted by the same SQL that scoring uses, so that both see the same values."""

    def __init__(self, engine: Engine, source: str, columns: Sequence[SourceColumn]) -> None:
        self._engine, self._source, self.columns = engine, source, columns
        self._inputs = Inputs(engine.dialect, engine.dialect.identifier)
        self._read = [
            Column(c.name, c.kind or "text", long_digits=_has_long_digits(c)) for c in columns
        ]
        self._values = [
            f"{self._inputs.raw(column)} AS falcc_{n}" for n, column in enumerate(self._read)
        ]

    def count(self) -> tuple[int, set[str]]:
        """The rows of the whole table, and its columns with gaps."""
        gaps = (f"COUNT(CASE WHEN {self._inputs.is_missing(c)} THEN 1 END)" for c in self._read)
        ((rows, *found),) = self._engine.rows(
            f"SELECT COUNT(*), {', '.join(gaps)} FROM {self._source}"
        )
        return rows, {column.name for column, n in zip(self.columns, found, strict=True) if n}

    def label(self, column: SourceColumn) -> tuple[Label, str]:
        """The label, and SQL for a row's index into its values."""
        dialect = self._engine.dialect
        text = dialect.as_text(dialect.identifier(column.name))
        is_missing = self._inputs.is_missing(
            Column(column.name, "number" if column.kind == "number" else "text")
        )
        found = self._engine.rows(
            f"SELECT DISTINCT {text} FROM {self._source} WHERE NOT {is_missing} "
            "ORDER BY 1 ASC LIMIT 6"
        )
        values = require_two_values(column.name, [value for (value,) in found])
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

    def sample(
        self, outcome: str, sensitive: list[str], share: float, max_rows: int, options: Options
    ) -> tuple[pd.DataFrame, int]:
        """The sample, and the size up to which a group is kept whole."""
        engine = self._engine
        keys = [f"falcc_{n}" for n, column in enumerate(self.columns) if column.name in sensitive]
        rows = f"SELECT {', '.join([*self._values, outcome])} FROM {self._source}"
        distinct = f"SELECT DISTINCT {', '.join(keys)} FROM ({rows}) AS falcc_rows"
        ((groups,),) = engine.rows(f"SELECT COUNT(*) FROM ({distinct}) AS falcc_groups")
        limits.require_at_most(
            groups, max_rows // 2, "combinations of sensitive values", "Combine values into fewer."
        )
        whole = min(WHOLE_GROUP, max(limits.MIN_GROUP, max_rows // (2 * groups)))
        sql = fill(
            "sample.sql",
            rows=rows,
            row_number=engine.row_number,
            keys=", ".join(keys),
            same_group=" AND ".join(f"numbered.{k} IS NOT DISTINCT FROM chances.{k}" for k in keys),
            share=engine.dialect.double(share),
            whole=engine.dialect.double(whole),
            fraction=engine.seeded_fraction("falcc_number", options.random_state),
        )
        return engine.frame(sql).drop(columns="falcc_number"), whole
