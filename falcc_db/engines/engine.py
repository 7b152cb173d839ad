"""What falcc_db needs of a database engine. A dialect spells SQL; an engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from falcc_db.compiler.tables import COLUMNS, MODEL_TABLES, Names
from falcc_db.errors import DatabaseError, DataError
from falcc_db.model.model import Model
from falcc_db.schema.columns import RESERVED_PREFIX, Kind
from falcc_exporters.dialect import Constant, Dialect

TIMED_COPIES = 64


@dataclass(frozen=True)
class SourceColumn:
    name: str
    type: str
    """By DuckDB's name for it, as a Label stores it."""
    kind: Kind | None
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Probed:
    """What a deployment answered on the probe rows, in their order."""

    scored: pd.DataFrame
    """The columns that `falcc_score` adds."""
    predictions: Mapping[str, pd.Series]
    """The decisions of each other call form, by its name."""
    rows_per_second: float | None


@dataclass(frozen=True)
class Standing:
    """A stored version's place in the history of deployments."""

    version: int
    serving: bool
    served_after: int | None
    """The version that this one replaced, which a rollback returns to."""
    rolled_back: bool
    """A rollback passed over it, so a bare deploy does not choose it."""


def rows_per_second(rows: int, seconds: Callable[[int], float]) -> float:
    """`seconds` times a number of copies of the rows. The time of planning is taken off."""
    once, many = seconds(1), seconds(TIMED_COPIES)
    return rows * TIMED_COPIES / max(many - once, many / 4)


def class_name(of: type) -> str:
    """Its package and its own name, by which a connection is known with no driver imported."""
    return f"{of.__module__.partition('.')[0]}.{of.__name__}"


class Engine(ABC):
    """Its methods raise DatabaseError, never the driver's own errors."""

    dialect: ClassVar[Dialect]
    connection_class: ClassVar[str]
    """As `class_name` gives it."""
    script: ClassVar["staticmethod[..., str]"]
    """From a model, its Names, a version and perhaps a schema: a script for the engine's client."""
    row_number: ClassVar[str] = "ROW_NUMBER() OVER ()"
    """SQL for a number that tells the rows of a query apart, and rises in their order."""

    @abstractmethod
    def __init__(self, conn: Any, schema: str | None = None) -> None: ...

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def frame(self, sql: str) -> pd.DataFrame: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All of the block's changes or none. It never ends a transaction of the caller's."""

    @abstractmethod
    def require_writable(self) -> None:
        """Raise what `transaction` would."""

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

    def export_scores(
        self, table: str, names: Names, local: "Engine", folder: Path
    ) -> tuple["Engine", list[str]]:
        """Score a table into the DuckDB table SCORED_TABLE, from which files are written.

        Return the engine that holds it, and the names of its columns. That engine is this one or
        `local`, which is an empty DuckDB database. Scratch files go in `folder`.
        """
        raise DatabaseError("This engine cannot write its scores to a file. Score a file instead.")

    def files_read(self) -> list[Path]:
        """List the files on this machine that the database's views may read."""
        return []

    @abstractmethod
    def seeded_fraction(self, row_number: str, seed: int) -> str:
        """SQL for a number from 0 to 1 that looks random, and depends on these two alone."""

    @abstractmethod
    def own(self, name: str) -> str:
        """SQL that names one of our tables or functions, in full."""

    @abstractmethod
    def columns_of(self, name: str) -> list[str] | None:
        """The columns of the table or view that stands where ours of that name would."""

    @abstractmethod
    def functions(self, names: Names) -> dict[str, list[str]]:
        """For each of our functions' names, the first parameter of each function of that name."""

    @abstractmethod
    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        """What installs the model as the serving one."""

    @abstractmethod
    def probe(self, rows: pd.DataFrame, names: Names, *, deploying: bool) -> Probed:
        """Score the rows in every call form. The gaps of odd rows go in as NaN, not as NULL.

        Only when `deploying` may it need the right to write, and does it measure the speed.
        """

    def append(self, names: Names, part: str, rows: Sequence[Mapping[str, Constant]]) -> None:
        """Add rows to the table `versions` or `alternatives`, which is made if need be."""
        dialect, table = self.dialect, self.own(names.of(part))
        key = ', PRIMARY KEY ("version")' if part == "versions" else ""
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({dialect.columns(COLUMNS[part])}{key})")
        header = ", ".join(map(dialect.identifier, rows[0]))
        values = ", ".join(f"({dialect.literals(list(row.values()))})" for row in rows)
        self.execute(f"INSERT INTO {table} ({header}) VALUES {values}")

    def serve(self, names: Names, standings: Sequence[Standing]) -> None:
        """The last step of a deployment, which records what now serves."""
        dialect = self.dialect
        serving = dialect.among("version", [s.version for s in standings if s.serving])
        passed = dialect.among("version", [s.version for s in standings if s.rolled_back])
        after = {s.version: s.served_after for s in standings if s.served_after is not None}
        self.execute(
            f"UPDATE {self.own(names.of('versions'))} SET serving = ({serving}), "
            f"rolled_back = ({passed}), "
            f"served_after = {dialect.match('version', list(after), list(after.values()))}"
        )

    def is_ours(self, names: Names, part: str) -> bool | None:
        """None if there is no such table. Ours stays ours with a column added or dropped."""
        found = self.columns_of(names.of(part))
        return None if found is None else len(COLUMNS[part].keys() - found) <= 1

    def missing(self, names: Names) -> list[str]:
        tables = [names.of(part) for part in MODEL_TABLES if not self.is_ours(names, part)]
        return tables + [name for name, found in self.functions(names).items() if not found]

    def require_free(self, names: Names) -> None:
        """Refuse to touch a table or function of the user's that has one of our names.

        Ours are known by their columns and parameters, which survive an export as comments may not.
        """
        taken = [names.of(part) for part in COLUMNS if self.is_ours(names, part) is False]
        for name, parameters in self.functions(names).items():
            if not all(parameter.startswith(RESERVED_PREFIX) for parameter in parameters):
                taken.append(name)
        if taken:
            raise DatabaseError(
                f"{', '.join(taken)} already exists, and is not as falcc_db makes it, so it was "
                "left alone. Rename or drop it, or give the model another name."
            )
