"""What falcc_db needs of a database engine. A dialect spells SQL; an engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import pandas as pd

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.layout import Installed, first_columns
from falcc_db.engines.logbook import Logbook
from falcc_db.engines.probes import Probe, Trial
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError, DataError
from falcc_db.model.model import Model
from falcc_db.schema.columns import RESERVED_PREFIX, Kind
from falcc_exporters.dialect import Constant, Dialect

TableRows: TypeAlias = Sequence[Mapping[str, Constant]]


@dataclass(frozen=True)
class SourceColumn:
    name: str
    type: str
    """The type goes by DuckDB's name for it, as it does in a Label."""
    kind: Kind | None
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Standing:
    """A stored version's place in the history of deployments."""

    version: int
    serving: bool
    served_after: int | None
    """The version that this one replaced, which a rollback returns to."""
    rolled_back: bool
    """A rollback passed over it, so a bare deploy does not choose it."""


def no_such_table(table: str, visible: Iterable[str]) -> DataError:
    listed = ", ".join(sorted(visible)[:30]) or "none"
    return DataError(f"There is no table or view {table!r}. The database has: {listed}.")


def class_name(of: type) -> str:
    """Name a class with its package, so that a connection is known without its driver."""
    return f"{of.__module__.partition('.')[0]}.{of.__name__}"


class Engine(ABC):
    """A connection to one engine. Its methods raise DatabaseError, never the driver's errors.

    A deploy has three steps. It stages a version by running `statements`, tries it through
    `probing`, and makes it serve with `activate`. Readers notice nothing before the last step.
    """

    dialect: ClassVar[Dialect]
    connection_class: ClassVar[str]
    """The class of the driver's connections, as `class_name` gives it."""
    script: ClassVar["staticmethod[..., str]"]
    """This turns a model, its Names, a version and perhaps a schema into a deployment script."""
    public_functions: ClassVar[Sequence[str]] = tuple(FORMS)
    """The functions that users call, by the part of the name that follows the model's name."""
    row_number: ClassVar[str] = "ROW_NUMBER() OVER ()"
    """SQL for a number that tells the rows of a query apart, and rises in their order."""
    frame_connection: ClassVar[str] = ""
    """If the engine has data frames of its own, this attribute of one gives its connection."""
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

    def transaction(self, names: Names) -> AbstractContextManager[None]:
        """Keep all of the block's changes to the model or none, if the engine has transactions.

        This never ends a transaction that the caller began.
        """
        return nullcontext()

    @contextmanager
    def deploying(self, names: Names) -> Iterator[None]:
        """A transaction in which the model's functions and tables may be replaced or dropped."""
        with self.transaction(names):
            self.require_free(names)
            yield

    def awaits_commit(self) -> bool:
        """Whether our changes are part of the caller's transaction, which is still open."""
        return False

    def require_writable(self) -> None:  # noqa: B027
        """Raise an error if the connection cannot write, where the engine can be asked."""

    def user(self) -> str | None:
        """The name of the database user, if the engine has users."""
        return self.rows("SELECT session_user")[0][0]

    def require_storable(self, names: Names) -> None:
        """Raise now what storing a version would raise later, before training is done in vain."""
        self.require_writable()
        self.require_free(names)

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

    @abstractmethod
    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> AbstractContextManager[str]:
        """Give a query that works inside the block. It has those columns of the source, then the
        serving version's scores, and with `favorable` its reasons."""

    def export(self, query: str, local: "Engine", folder: Path) -> tuple["Engine", list[str]]:
        """Put a query's scored rows into the DuckDB table SCORED_TABLE, to write files from.

        Return the engine that holds it, and the names of its columns. That engine is this one or
        `local`, which is an empty DuckDB database. Scratch files go in `folder`.
        """
        raise DatabaseError("This engine cannot write its scores to a file. Score a file instead.")

    @abstractmethod
    def logbook(self, names: Names) -> Logbook: ...

    def score_frame(self, rows: Any, release: Release, favorable: str | None) -> Any:
        """Add the scores to one of the engine's data frames, or with `favorable` the reasons."""
        raise DatabaseError("This engine has no data frames. Score a table with SQL.")

    def create_view(self, names: Names, table: str, view: str, favorable: str | None) -> None:
        """Create a view of the table's scores, or with `favorable` of its reasons."""
        raise DatabaseError("Only DuckDB needs this helper. Create the view with SQL.")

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

    @abstractmethod
    def first_parameters(self, functions: Sequence[str]) -> Iterable[tuple[str, str | None]]:
        """The name and the first parameter of every function that has one of these names."""

    @abstractmethod
    def installed(self, names: Names) -> list[Installed]:
        """All of the model's objects, in an order in which they can be dropped."""

    @abstractmethod
    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        """The statements that stage a version. They also add what an earlier format lacks."""

    @abstractmethod
    def probing(self, probe: Probe) -> AbstractContextManager[Trial]:
        """Give the queries that try every way to call the forms. They work inside the block."""

    def activate(self, release: Release, standings: Sequence[Standing], rows: TableRows) -> None:
        """Make the staged release serve, and add the rows to the table of deployments."""
        self.record(release.names, standings, rows)

    def record(self, names: Names, standings: Sequence[Standing], rows: TableRows) -> None:
        """Store the standings and the rows. Called on its own, this is for when nothing serves."""
        dialect = self.dialect
        serving = dialect.among("version", [s.version for s in standings if s.serving])
        passed = dialect.among("version", [s.version for s in standings if s.rolled_back])
        after = {s.version: s.served_after for s in standings if s.served_after is not None}
        self.execute(
            f"UPDATE {self.own(names.of('versions'))} SET serving = ({serving}), "
            f"rolled_back = ({passed}), "
            f"served_after = {dialect.match('version', list(after), list(after.values()))}"
        )
        self.append(names, "deployments", rows)

    def append(self, names: Names, part: str, rows: TableRows) -> None:
        """Add rows to one of the tables that record versions and deployments."""
        key = ', PRIMARY KEY ("version")' if part == "versions" else ""
        self.provide_table(names.of(part), COLUMNS[part], key)
        self._insert(names.of(part), COLUMNS[part], rows)

    def delete(self, names: Names, part: str, versions: Sequence[int]) -> None:
        """Remove those versions' rows from one of the tables that training fills."""
        among = self.dialect.among("version", versions)
        self.execute(f"DELETE FROM {self.own(names.of(part))} WHERE {among}")

    def provide_table(self, name: str, types: Mapping[str, str], key: str = "") -> None:
        """Create the table, or add the columns that it lacks."""
        table, columns, found = self.own(name), self.dialect.columns, self.columns_of(name)
        if found is None:
            self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns(types)}{key})")
        for column, kind in types.items():
            if found is not None and column not in found:
                self.execute(f"ALTER TABLE {table} ADD COLUMN {columns({column: kind})}")

    def _insert(self, name: str, types: Mapping[str, str], rows: TableRows) -> None:
        dialect = self.dialect
        cells = (
            (f"CAST({dialect.literal(row.get(c))} AS {dialect.type(t)})" for c, t in types.items())
            for row in rows
        )
        header = ", ".join(map(dialect.identifier, types))
        values = ", ".join(f"({', '.join(row)})" for row in cells)
        self.execute(f"INSERT INTO {self.own(name)} ({header}) VALUES {values}")

    def is_ours(self, names: Names, part: str) -> bool | None:
        """Whether the table of that name is ours, or None if there is no such table.

        A table of any format is ours, even after someone has added columns or dropped one.
        """
        found = self.columns_of(names.of(part))
        return None if found is None else len(first_columns(part).difference(found)) <= 1

    def found(self, names: Names) -> dict[str, bool]:
        """For each of our names that is in use, whether what has that name is ours.

        Ours are known by their columns and parameters, which survive an export as comments may not.
        """
        found = {part: ours for part in COLUMNS if (ours := self.is_ours(names, part)) is not None}
        parts = {names.of(part): part for part in self.public_functions}
        for name, first in self.first_parameters(list(parts)):
            is_ours = (first or "").startswith(RESERVED_PREFIX)
            found[parts[name]] = found.get(parts[name], True) and is_ours
        return found

    def require_free(self, names: Names) -> None:
        """Refuse to touch a table or function of the user's that has one of our names."""
        if taken := [names.of(part) for part, ours in self.found(names).items() if not ours]:
            raise DatabaseError(
                f"{', '.join(taken)} already exists, and is not as falcc_db makes it, so it was "
                "left alone. Rename or drop it, or give the model another name."
            )
