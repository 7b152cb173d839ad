"""What falcc_db needs of a database engine. A dialect spells SQL; an engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from falcc_db.compiler.dialect import Dialect
from falcc_db.errors import DatabaseError, DataError
from falcc_db.schema.columns import Kind


@dataclass(frozen=True)
class SourceColumn:
    name: str
    type: str
    """The type goes by DuckDB's name for it, as it does in a Label."""
    kind: Kind | None
    levels: tuple[str, ...] = ()


def no_such_table(table: str, visible: Iterable[str]) -> DataError:
    listed = ", ".join(sorted(visible)[:30]) or "none"
    return DataError(f"There is no table or view {table!r}. The database has: {listed}.")


def class_name(of: type) -> str:
    """Name a class with its package, so that a connection is known without its driver."""
    return f"{of.__module__.partition('.')[0]}.{of.__name__}"


class Engine(ABC):
    """A connection to one engine. Its methods raise DatabaseError, never the driver's errors."""

    dialect: ClassVar[Dialect]
    connection_class: ClassVar[str]
    """The class of the driver's connections, as `class_name` gives it."""
    row_number: ClassVar[str] = "ROW_NUMBER() OVER ()"
    """SQL for a number that tells the rows of a query apart, and rises in their order."""
    schema: str
    """SQL that names the schema which holds our tables and functions."""

    @abstractmethod
    def __init__(self, conn: Any, schema: str | None = None) -> None: ...

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def frame(self, sql: str) -> pd.DataFrame: ...

    def awaits_commit(self) -> bool:
        """Whether our changes are part of the caller's transaction, which is still open."""
        return False

    def require_writable(self) -> None:  # noqa: B027
        """Raise an error if the connection cannot write, where the engine can be asked."""

    def user(self) -> str | None:
        """The name of the database user, if the engine has users."""
        return self.rows("SELECT session_user")[0][0]

    def source(self, table: str) -> str:
        """SQL that names the user's table or view."""
        if not isinstance(table, str):
            raise DataError(
                f"Expected the name of a table, but got {type(table).__name__}. Register a data "
                "frame with the connection first, and give that name."
            )
        return self._find_source(table)

    @abstractmethod
    def _find_source(self, table: str) -> str: ...

    @abstractmethod
    def describe(self, source: str) -> list[SourceColumn]: ...

    def readable(self, source: str) -> list[SourceColumn]:
        """Those of the source's columns that the user may read."""
        return self.describe(source)

    def export(self, query: str, local: "Engine", folder: Path) -> tuple["Engine", list[str]]:
        """Put a query's scored rows into the DuckDB table SCORED_TABLE, to write files from.

        Return the engine that holds it, and the names of its columns. That engine is this one or
        `local`, which is an empty DuckDB database. Scratch files go in `folder`.
        """
        raise DatabaseError("This engine cannot write its scores to a file. Score a file instead.")

    def files_read(self) -> Iterable[Path]:
        """List the files on this machine that the database's views may read."""
        return []

    @abstractmethod
    def seeded_fraction(self, row_number: str, seed: int) -> str:
        """SQL for a number from 0 to 1 that looks random, and depends on these two alone."""

    def own(self, name: str) -> str:
        """SQL that names one of our tables or functions, in full."""
        return f"{self.schema}.{self.dialect.identifier(name)}"

    @abstractmethod
    def columns_of(self, name: str) -> list[str] | None:
        """The columns of the table or view that stands where ours of that name would."""

    def provide_table(self, name: str, types: Mapping[str, str], key: str = "") -> None:
        """Create the table, or add the columns that it lacks."""
        table, columns, found = self.own(name), self.dialect.columns, self.columns_of(name)
        if found is None:
            self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns(types)}{key})")
        for column, kind in types.items():
            if found is not None and column not in found:
                self.execute(f"ALTER TABLE {table} ADD COLUMN {columns({column: kind})}")
