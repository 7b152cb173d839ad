"""Which rows of a table count, and each one's person, group, segment, decision, outcome and weight.

Audits, drift, comparisons and DuckDB's macros all read a table through this. They differ only in
how they find a column: Python knows the table, while a macro learns of it when it is called.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import ROW, Inputs, all_of, first_known
from falcc_db.model.model import Model
from falcc_db.profile.missing import MISSING, PERHAPS_MISSING, UNKNOWN_GROUP, unknown_groups
from falcc_db.schema.columns import SPACES, Column, fold
from falcc_sql import fill

UNKNOWN = "(unknown)"
LOG_COLUMNS = KEY, BATCH, VERSION, GROUP = tuple(
    f"falcc_{name}" for name in ("key", "batch", "version", "group")
)
IN_WHOLE, HAS_INPUTS = "falcc__in_whole", "falcc__has_inputs"


class RandomOrder(NamedTuple):
    """How an engine numbers its rows, and makes a seeded fraction of such a number."""

    row_number: str
    fraction: Callable[[str, int], str]


class Segments(NamedTuple):
    """SQL for the kind of the column of segments, and for its text or, of a date, `month_sql`."""

    kind: str
    text: str

    def name(self, dialect: Dialect) -> str:
        """A segment's name is the same on every engine. It is NULL only if the kind is."""
        month = f"LPAD({self.text}, 6, '0')"
        written = (
            f"CASE {self.kind} WHEN 'date' THEN SUBSTR({month}, 1, 4) || '-' || SUBSTR({month}, 5)"
            f" WHEN 'number' THEN REGEXP_REPLACE({self.text}, '[.]0+$', '')"
            f" ELSE TRIM(BOTH {dialect.text(SPACES)} FROM {self.text}) END"
        )
        named = f"COALESCE(NULLIF({written}, ''), '{UNKNOWN}')"
        return f"CASE WHEN {self.kind} IS NOT NULL THEN {named} END"


def month_sql(date: str, dialect: Dialect) -> str:
    """The year and the month as a text such as 202401."""
    return dialect.as_text(f"(EXTRACT(YEAR FROM {date}) * 100 + EXTRACT(MONTH FROM {date}))")


@dataclass(frozen=True)
class Log:
    """A log of decisions, some of whose entries may lack the inputs of the audited model.

    A value that was not logged is NULL, just as a missing one is. Taken for missing, it would put
    the person in no group and in a wrong region, and would look like drift.
    """

    model: Model
    version: int
    texts: Mapping[str, str]
    """SQL for the text of each of the `LOG_COLUMNS`."""

    @property
    def is_entry(self) -> str:
        return f"{self.texts[BATCH]} IS NOT NULL"

    def has_inputs(self, table: str, dialect: Dialect) -> str:
        """Another version has not logged a column that it does not read."""
        values = [Inputs(dialect).reference(c.name) for c in self.model.features] or ["1"]
        version, has_none = self.texts[VERSION], all_of([f"{v} IS NULL" for v in values])
        complete = (
            f"SELECT {version} FROM {table} AS {ROW} WHERE {self.is_entry} GROUP BY 1"
            f" HAVING {all_of([f'COUNT({value}) > 0' for value in values])}"
        )
        is_logged = (
            f"NOT {has_none} AND ({version} = '{self.version}' OR {version} IN ({complete}))"
        )
        return f"COALESCE(NOT {self.is_entry} OR {is_logged}, FALSE)"

    def value(self, column: Column, dialect: Dialect) -> str:
        """The sensitive value that follows from the name of the entry's group."""
        groups = self.model.groups
        if column not in groups.columns:
            return dialect.as_text("NULL")
        shown = [shown_value(column, key[groups.columns.index(column)]) for key in groups.keys]
        logged = dialect.match(self.texts[GROUP], groups.names[:-1], shown)
        return dialect.as_text(f"CASE WHEN {self.is_entry} THEN {logged} END")


@dataclass(frozen=True)
class Population:
    """`table` is SQL for the rows. Every other text is SQL about one of them."""

    dialect: Dialect
    order: RandomOrder
    table: str
    attributes: Sequence[Column] = ()
    decision: str | None = None
    """The text of the decision that the row was given."""
    is_decided: str = "TRUE"
    """Whether `decision` is audited. Otherwise a model decides each row."""
    outcome: str | None = None
    weight: str | None = None
    segments: Segments | None = None
    person: str | None = None
    """What `person_sql` gives. Rows that repeat a person are not independent, and would let one
    person pass for a group that is large enough to be shown."""
    log: Log | None = None
    is_drawn: bool = False
    """Whether the table holds only rows that count."""

    @property
    def is_tracked(self) -> bool:
        """Whether `rows` has the columns `IN_WHOLE` and `HAS_INPUTS`, which otherwise hold."""
        return bool(self.person or self.log) and not self.is_drawn

    @property
    def rows(self) -> str:
        """SQL for the rows that count in some segment, with all of the table's columns."""
        if not self.is_tracked:
            return self.table
        dialect, log, person = self.dialect, self.log, self.person or self.dialect.as_text("NULL")
        segment = [self.segments.name(dialect)] if self.segments else []
        sql = fill(
            "population.sql",
            table=self.table,
            person=person,
            in_segment=", ".join([person, *segment]),
            is_tracked=f"{person} IS NOT NULL OR {log.is_entry if log else 'FALSE'}",
            has_inputs=log.has_inputs(self.table, dialect) if log else "TRUE",
            is_decided=self.is_decided,
            row_number=self.order.row_number,
            random_key=self.order.fraction("falcc__position", 1),
        )
        return f"({sql})"

    @property
    def whole(self) -> Self:
        """The people of the whole table, with one row each."""
        return replace(self, table=replace(self, segments=None).rows, segments=None, is_drawn=True)

    def flag(self, name: str) -> str:
        return name if self.is_tracked else "TRUE"

    @property
    def segment_keys(self) -> dict[str, str]:
        """What to group by in order to tell segments apart, by name."""
        keys = dict(zip(_SEGMENTS, self.segments, strict=True)) if self.segments else {}
        return keys | ({"falcc__is_first": IN_WHOLE} if self.segments and self.is_tracked else {})

    @property
    def segment_columns(self) -> dict[str, str]:
        """SQL about the `segment_keys`. Segments are named after counting, when rows are few."""
        dialect = self.dialect
        return {
            "segment": _SEGMENTS.name(dialect) if self.segments else dialect.as_text("NULL"),
            "in_whole": "falcc__is_first" if "falcc__is_first" in self.segment_keys else "TRUE",
        }

    @property
    def group_keys(self) -> dict[str, str]:
        """What to group by in order to tell groups apart, by name."""
        inputs, keys = Inputs(self.dialect), {}
        for n, column in enumerate(self.attributes):
            is_read = column.kind == "text" or column.edges
            given = inputs.category(column) if is_read else inputs.reference(column.name)
            keys[f"falcc__given_{n}"] = given
            keys |= {f"falcc__logged_{n}": self.log.value(column, self.dialect)} if self.log else {}
        return keys

    @property
    def group_columns(self) -> dict[str, str]:
        """SQL about the `group_keys` for each attribute's text, which is NULL if it is unknown."""
        return {
            f"value_{n}": first_known(
                _value_sql(column, f"falcc__given_{n}", self.dialect)
                + [f"falcc__logged_{n}"] * bool(self.log)
            )
            for n, column in enumerate(self.attributes)
        }


_SEGMENTS = Segments("falcc__segment_kind", "falcc__segment_text")


def person_sql(own: str | None, key: str | None, dialect: Dialect) -> str | None:
    """Both are SQL for a text. Where a log does not say who a person is, each key is one."""
    nobody = (*MISSING, *PERHAPS_MISSING, *UNKNOWN_GROUP)
    is_blank = dialect.among(dialect.fold(str(own), SPACES), nobody)
    named = [f"CASE WHEN NOT {is_blank} THEN {own} END"] * bool(own)
    named += [f"('key ' || {key})"] * bool(key)
    return first_known(named) if named else None


def shown_value(column: Column, value: str | float | None) -> str | None:
    """A sensitive value as the audit names it, or None if it says that the group is unknown."""
    is_unknown = isinstance(value, str) and fold(value) in _marked(column).marks
    return None if value is None or is_unknown else column.show(value)


@lru_cache(maxsize=64)
def _marked(column: Column) -> Column:
    """A model may take a text such as Unknown for a group, as those of earlier formats did."""
    if column.kind != "text":
        return column
    unknown = unknown_groups(list(map(str, column.categories)))
    marks = {*map(str, column.marks or MISSING), *map(fold, unknown)}
    return replace(column, marks=tuple(sorted(marks)))


def _value_sql(column: Column, given: str, dialect: Dialect) -> list[str]:
    """The first of these that is not NULL names the value.

    A value that training never saw is a group of its own, so that it cannot hide.
    """
    inputs, text = Inputs(dialect, lambda _: given), dialect.as_text(given)
    shown = [shown_value(column, value) for value in column.categories]
    if column.edges:
        return [dialect.match(given, column.categories, shown)]
    known = [inputs.lookup(column, shown, None, None)] if any(shown) else []
    return [*known, f"CASE WHEN NOT {inputs.is_missing(_marked(column))} THEN {text} END"]
