"""The table of logged decisions, as an engine keeps it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import ClassVar, TypeAlias

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.outputs import FORMS, PREDICTION
from falcc_db.compiler.tables import Names
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.schema.columns import SPACES
from falcc_sql import fill

KEY, BATCH, TIME = "falcc_key", "falcc_batch", "falcc_decided_at"
FIRST = {KEY: "VARCHAR", BATCH: "INTEGER", TIME: "TIMESTAMP"}
SPELLED = "falcc__spelled"
"""The key as format 2 would have stored it, where the text alone does not lead to today's."""
FOLLOWS = "falcc__follows"
"""For an entry that is news, the batch of its key's latest one."""
POSITION = "falcc_position_in_source"
ZONED = "TIMESTAMP WITH TIME ZONE"
Texts: TypeAlias = Sequence[Sequence[str | None]]
_TIME_PATTERN = "[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?"


def output_types(model: Model) -> dict[str, str]:
    """The results that every entry holds."""
    types = FORMS["score"].types(model) | FORMS["explain"].types(model)
    # A later version's label may have other levels.
    return types | {PREDICTION: "VARCHAR" if model.label.type == "ENUM" else model.label.type}


class LogSql(ABC):
    """How an engine spells keys, and finds the entries that it has for them."""

    dialect: ClassVar[Dialect]
    matches: ClassVar[str]
    """The function that says whether a text contains a match of a pattern."""
    latest_entries: ClassVar[str] = "latest_entries.sql"

    def __init__(self, schema: str, names: Names) -> None:
        self.name = names.of("decisions")
        self.table, self.key_function = (
            f"{schema}.{self.dialect.identifier(name)}" for name in (self.name, names.of("key"))
        )

    def keys(self, value: str, sql_type: str = "") -> dict[str, str]:
        """SQL for KEY and SPELLED. Only a number loses the zeros that end any fraction."""
        dialect, text = self.dialect, self._as_text(value, sql_type)
        has_fraction = f"{self.matches}({text}, '^-?[0-9]+[.][0-9]+$')"
        short = (
            f"CASE WHEN {dialect.has_kind(value, 'number')} AND {has_fraction} "
            f"THEN {_without_zeros(text)} ELSE {text} END"
        )
        return {KEY: self._key(short), SPELLED: self._key(dialect.as_text(value))}

    def rule(self, text: str) -> str:
        """SQL for the one spelling of a key that is given as text."""
        dialect = self.dialect
        trimmed = f"TRIM(BOTH {dialect.text(SPACES)} FROM {text})"
        return fill(
            "key.sql",
            given=text,
            trimmed=trimmed,
            matches=self.matches,
            time=_TIME_PATTERN,
            in_full=_without_zeros(dialect.as_text(dialect.cast(trimmed, "DECIMAL(38,10)"))),
            in_utc=dialect.as_text(self._in_utc(self._parsed(trimmed, ZONED))),
            as_time=dialect.as_text(self._parsed(trimmed, "TIMESTAMP")),
        )

    def beside_latest(self, entries: str) -> str:
        """What follows FROM to give each entry as `fresh`, and its key's latest as `logged`."""
        stored = self._key(f"stored.{KEY}")
        return fill(self.latest_entries, entries=entries, log=self.table, stored_key=stored)

    def differing(self, columns: Collection[str]) -> str:
        """Whether `fresh` says anything that `logged` does not."""
        field, compared = self.dialect.field, (name for name in columns if name != KEY)
        pairs = ((field("fresh", name), field("logged", name)) for name in compared)
        return " OR ".join(f"({self.dialect.differs(*pair)})" for pair in pairs)

    def _key(self, text: str) -> str:
        return self.rule(text)

    def _as_text(self, value: str, sql_type: str) -> str:
        """The value in a form that means the same in every session."""
        return self.dialect.as_text(value)

    def _parsed(self, text: str, sql_type: str) -> str:
        return f"TRY_{self.dialect.cast(text, sql_type)}"

    @abstractmethod
    def _in_utc(self, instant: str) -> str: ...


class Logbook(LogSql):
    """The log on a connection. All that changes it belongs inside `writing`."""

    temporary: ClassVar[str] = "temp"
    """The schema of temporary tables."""
    as_one_piece: ClassVar[str] = ""
    """What follows SELECT in an INSERT that must add all of its rows or none."""

    def __init__(self, engine: Engine, names: Names) -> None:
        super().__init__(engine.schema, names)
        self.engine, self.names = engine, names

    def writing(self) -> AbstractContextManager[None]:
        """Keep all of the block's entries or none."""
        return nullcontext()

    def take_turn(self) -> None:
        """Wait for other batches, so that what follows sees their entries."""

    @contextmanager
    def staged(self, name: str, query: str) -> Iterator[str]:
        """Give SQL that names the query's rows. They last as long as the block."""
        table = f"{self.temporary}.{name}"
        self.engine.execute(f"CREATE TEMP TABLE {table} AS {query}")
        yield table
        # After an error, the end of `writing` takes the table away.
        self.engine.execute(f"DROP TABLE {table}")

    def load(self, table: str, texts: Texts) -> None:
        """Add rows, whose values are all written as text, to a staged table."""
        raise DatabaseError("This engine cannot take the rows of a file. Load them into a table.")

    def columns(self) -> list[SourceColumn]:
        """The columns of the table that has the log's name, if there is one."""
        exists = self.engine.columns_of(self.name) is not None
        return self.engine.describe(self.table) if exists else []

    @abstractmethod
    def provide(self, types: Mapping[str, str]) -> None:
        """Create the log and its function for keys, or add what they lack."""

    def upgrade(self) -> None:
        """Give a log of an earlier format what today's has. No entry changes."""
        self.provide(FIRST)

    def insert(self, fresh: str, columns: Collection[str], now: str) -> int:
        """Append the staged entries as one batch, and return how many they are."""
        engine, listed = self.engine, ", ".join(map(self.dialect.identifier, columns))
        ((batch,),) = engine.rows(f"SELECT COALESCE(max({BATCH}), 0) + 1 FROM {self.table}")
        engine.execute(
            f"INSERT INTO {self.table} ({listed}, {BATCH}, {TIME})\n"
            f"SELECT {self.as_one_piece}{listed}, {batch}, {self.dialect.typed(now, 'TIMESTAMP')} "
            f"FROM {fresh}"
        )
        return engine.rows(f"SELECT count(*) FROM {self.table} WHERE {BATCH} = {batch}")[0][0]


def _without_zeros(decimal: str) -> str:
    return f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {decimal}))"
