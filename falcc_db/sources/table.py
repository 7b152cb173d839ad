"""Ask about a table where it is. Only counts, distinct values and a sample come out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from falcc_db import limits
from falcc_db.compiler.inputs import ROW, Inputs, mistyped
from falcc_db.compiler.population import Segments, month_sql
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DataError
from falcc_db.files.file import File
from falcc_db.profile.dates import holds_dates
from falcc_db.profile.missing import without_marks
from falcc_db.schema.columns import Column, ascii_lower
from falcc_db.schema.reading import find_name
from falcc_sql import fill

SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 2_000_000
WHOLE_GROUP = 5_000
CHANCE = "falcc_chance"


@dataclass(frozen=True, eq=False)
class Source:
    """A user's table or view. The SQL that its methods give and take is about one row of it."""

    engine: Engine
    table: str
    file: File | None = None
    """The file that was read into the table, in a private database on this machine."""
    narrowed: str | None = None
    """A subquery to read in place of the table, if only some of its rows are to be counted."""

    @property
    def name(self) -> str:
        """What the user calls the rows."""
        return self.file.source if self.file else self.table

    def tell_notes(self) -> None:
        """Say what was assumed in reading a file."""
        for note in self.file.notes if self.file else ():
            logging.getLogger("falcc_db").warning(note)

    @cached_property
    def sql(self) -> str:
        return self.narrowed or self.engine.source(self.table)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.engine.dialect)

    @cached_property
    def columns(self) -> list[SourceColumn]:
        return self.engine.describe(self.engine.source(self.table))

    def where(self, condition: str | None) -> "Source":
        rows = f"(SELECT * FROM {self.sql} AS {ROW} WHERE {condition})"
        return replace(self, narrowed=rows) if condition else self

    def has(self, name: str) -> bool:
        return any(ascii_lower(column.name) == ascii_lower(name) for column in self.columns)

    def column(self, name: str) -> SourceColumn:
        by_name = {column.name: column for column in self.columns}
        return by_name[find_name(name, by_name)]

    def require(self, columns: Sequence[Column]) -> None:
        """Check that each column is there, and holds what it held in training or nothing."""
        for column in columns:
            found = self.column(column.name)
            if column.accepts(found.kind):
                continue
            name = self.engine.dialect.identifier(found.name)
            rows = f"{self.sql} AS {ROW} WHERE {name} IS NOT NULL"
            if self.engine.rows(f"SELECT 1 FROM {rows} LIMIT 1"):
                raise DataError(f"{mistyped(column)}{found.type}.")

    def values(self, *columns: Column) -> dict[str, str]:
        """Give each column's value by the same SQL that scoring uses, so that both see the same."""
        return {column.name: self.inputs.raw(column) for column in columns}

    def text_sql(self, name: str | None) -> str:
        value = "NULL" if name is None else self.inputs.reference(self.column(name).name)
        return self.engine.dialect.as_text(value)

    def number_column(self, name: str, role: str) -> Column:
        found = self.column(name)
        if found.kind not in ("number", "boolean"):
            raise DataError(f"The {role} {name!r} has the type {found.type}. Give numbers.")
        return Column(found.name, found.kind)

    def number_sql(self, name: str, role: str) -> str:
        """A column that must hold numbers, with NULL in place of NaN."""
        return self.engine.dialect.nan_as_null(self.inputs.raw(self.number_column(name, role)))

    def segments(self, name: str) -> Segments:
        found, dialect = self.column(name), self.engine.dialect
        sql = self.text_sql(name)
        if found.kind == "date":
            sql = month_sql(self.inputs.reference(found.name), dialect)
        values = pd.Series(self.commonest(name, sql), name=name, dtype=object)
        if found.kind != "date" and _are_days(values):
            raise DataError(
                f"{name!r} holds days as text or numbers, and single days are too small to show "
                "bias. Cast it to a date, which is audited month by month."
            )
        segments, fix = len(values), "Combine them into fewer."
        limits.require_at_most(segments, limits.MAX_SEGMENTS, f"or more values of {name!r}", fix)
        return Segments(dialect.as_text(dialect.text(found.kind or "text")), sql)

    def commonest(self, name: str, value: str | None = None) -> list[Any]:
        """The different texts of a column, or results of `value`, up to one past the limit."""
        most = max(limits.MAX_SENSITIVE_VALUES, limits.MAX_SEGMENTS) + 1
        rows = self._select({"falcc__value": value or self.text_sql(name)})
        found = self.engine.rows(
            f"SELECT falcc__value, COUNT(*) FROM ({rows}) AS falcc__rows "
            f"WHERE falcc__value IS NOT NULL GROUP BY falcc__value LIMIT {most}"
        )
        return [value for value, _ in sorted(found, key=lambda row: (-row[1], row[0]))]

    def draw(
        self,
        values: Mapping[str, str],
        most: int,
        strata: Sequence[str] = (),
        least: str = "0",
        seed: int = 0,
    ) -> tuple[pd.DataFrame, int]:
        """Draw about `most` rows, or all, in their order and each with its `CHANCE`.

        The `strata` make up groups, and those up to the size that is returned are kept whole. That
        adds about half of `most` at worst. `least` is a row's lowest chance.
        """
        engine, double = self.engine, self.engine.dialect.double
        items = {f"falcc__{n}": sql for n, sql in enumerate(values.values())}
        keys = {f"falcc_key_{n}": sql for n, sql in enumerate(strata or ["0"])}
        listed = ", ".join(keys)
        keyed = f"({self._select(keys)}) AS falcc_rows"
        sizes = f"SELECT {listed}, COUNT(*) AS falcc_size FROM {keyed} GROUP BY {listed}"
        ((groups, rows),) = engine.rows(f"SELECT COUNT(*), SUM(falcc_size) FROM ({sizes}) AS sizes")
        whole = min(WHOLE_GROUP, max(limits.MIN_GROUP, most // (2 * max(groups, 1))))
        query = self._select(items | {CHANCE: double(1)})
        if groups and rows > most:
            share, fix = double(most / int(rows)), "Combine values into fewer."
            limits.require_at_most(groups, most // 2, "combinations of sensitive values", fix)
            query = fill(
                "sample.sql",
                values=", ".join(items),
                rows=self._select(items | keys | {"falcc_least": least}),
                row_number=engine.row_number,
                sizes=sizes,
                same_group=" AND ".join(
                    f"numbered.{k} IS NOT DISTINCT FROM sizes.{k}" for k in keys
                ),
                chance=f"GREATEST({share}, {double(whole)} / falcc_size, falcc_least)",
                fraction=engine.seeded_fraction("falcc_number", seed),
            )
        return engine.frame(query).set_axis([*values, CHANCE], axis="columns"), whole

    def sample(
        self, values: Mapping[str, str], most: int = SAMPLED_ROWS, strata: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Draw rows and sort them, so that a small table gives one frame in any order or engine."""
        frame, _ = self.draw(values, min(most, SAMPLED_CELLS // len(values)), strata)
        return frame.sort_values(list(frame), ignore_index=True, key=without_marks)

    def _select(self, named: Mapping[str, str]) -> str:
        items = ", ".join(f"{sql} AS {name}" for name, sql in named.items())
        return f"SELECT {items} FROM {self.sql} AS {ROW}"


def _are_days(texts: pd.Series) -> bool:
    """Whether these are the dates of over a month's days. A month's name has at most six digits."""
    texts = texts.str.replace(r"\.0+$", "", regex=True)
    has_day = (texts.str.count(r"\d") > 6) | (texts.str.count(r"[^\W_]+") > 2)
    return len(texts) > 31 and has_day.mean() > 0.5 and holds_dates(texts)
