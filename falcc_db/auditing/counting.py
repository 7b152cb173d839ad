"""The part of an audit that runs where the rows are. Only counts leave the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import duckdb
import pandas as pd

from falcc_db import limits
from falcc_db.compiler.counts import counts_sql
from falcc_db.compiler.inputs import mistyped, source_inputs
from falcc_db.compiler.passes import require_compilable
from falcc_db.database.registry import Registry
from falcc_db.engines.duckdb.statistics import BLANKS, misfit
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, ascii_lower, fold
from falcc_db.schema.label import Label
from falcc_db.schema.reading import find_name


def chosen_version(registry: Registry, version: int | None) -> int:
    """By default the serving version or, before any deploy, the newest."""
    if version is not None:
        return version
    return max(registry.require_entries(), key=lambda e: (e.serving, e.version)).version


def in_memory(sql: str, **frames: pd.DataFrame) -> pd.DataFrame:
    """Run DuckDB's SQL on frames of counts, whichever engine they came from."""
    with duckdb.connect() as memory:
        for name, frame in frames.items():
            memory.register(name, frame)
        return memory.sql(sql).df()


def classes_of(texts: pd.Series, label: Label, what: str) -> pd.Series:
    """Which of the label's values each text is. This is the twin of `class_sql`."""
    classes = {}
    for text in texts.dropna().unique():
        try:
            classes[text] = label.index_of(text)
        except OptionError:
            if fold(text) not in BLANKS:
                raise DataError(f"'{text}{misfit(label, what)}") from None
    return texts.map(classes).astype("Int32")


@dataclass(frozen=True)
class Source:
    """A user's table or view."""

    engine: Engine
    table: str

    @cached_property
    def sql(self) -> str:
        return self.engine.source(self.table)

    @cached_property
    def _columns(self) -> dict[str, SourceColumn]:
        return {column.name: column for column in self.engine.describe(self.sql)}

    def column(self, name: str) -> SourceColumn:
        return self._columns[find_name(name, self._columns)]

    def require(self, columns: Sequence[Column]) -> None:
        """Each column is there, and holds what it held in training, or only gaps."""
        for column in columns:
            found = self.column(column.name)
            if found.kind == column.kind or {found.kind, column.kind} == {"number", "boolean"}:
                continue
            name = self.engine.dialect.identifier(found.name)
            if self.engine.rows(f"SELECT 1 FROM {self.sql} WHERE {name} IS NOT NULL LIMIT 1"):
                raise DataError(f"{mistyped(column)}{found.type}.")

    def attributes(self, model: Model, names: Sequence[str] | str | None) -> tuple[Column, ...]:
        """The columns to group people by: the model's sensitive ones, unless others are named."""
        if names is None:
            return model.groups.columns
        if not names:
            raise OptionError("sensitive is empty. Name a column, or leave the option out.")
        wanted = dict.fromkeys(map(self.column, [names] if isinstance(names, str) else names))
        return tuple(self._attribute(model, column) for column in wanted)

    def _attribute(self, model: Model, found: SourceColumn) -> Column:
        for column in model.groups.columns:
            if ascii_lower(column.name) == ascii_lower(found.name):
                return column
        if found.kind is None:
            raise DataError(f"People cannot be grouped by {found.name!r}. Cast it to text.")
        name = self.engine.dialect.identifier(found.name)
        ((values,),) = self.engine.rows(f"SELECT COUNT(DISTINCT {name}) FROM {self.sql}")
        limits.require_at_most(
            values, limits.MAX_SENSITIVE_VALUES, f"values of {found.name!r}", "Combine them."
        )
        return Column(found.name, found.kind, sensitive=True)

    def count(
        self,
        models: Sequence[Model],
        attributes: Sequence[Column],
        extras: Mapping[str, str | None],
    ) -> pd.DataFrame:
        """The rows of `counts_sql`. Each extra is the column of that name as text, or else NULL."""
        dialect = self.engine.dialect
        for model in models:
            require_compilable(model)
            self.require(model.columns)
        self.require(attributes)
        reference = source_inputs(dialect).reference
        as_text = {
            extra: dialect.as_text("NULL" if name is None else reference(self.column(name).name))
            for extra, name in extras.items()
        }
        counts = self.engine.frame(
            counts_sql(models, dialect, attributes, self.sql, extras=as_text)
        )
        # Engines give a column that holds only missing values any type.
        numbered = ["region", *(f"decision_{n}" for n in range(len(models)))]
        types = dict.fromkeys(counts, "string") | dict.fromkeys(numbered, "Int32")
        return counts.astype(types | {"people": "int64"})
