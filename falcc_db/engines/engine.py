"""What falcc_db needs of a database engine. A dialect spells SQL; an engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import pandas as pd

from falcc_db.compiler.outputs import FORMS, Form
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.layout import FILLED_BY_TRAINING, first_columns
from falcc_db.errors import DatabaseError, DataError
from falcc_db.model.model import Model
from falcc_db.schema.columns import RESERVED_PREFIX, Kind
from falcc_exporters.dialect import Constant, Dialect

POSITION = "falcc_probe"
"""The column that numbers the probe rows, from 0."""
TOO_LARGE = "This model is too large for"
"""How the error begins of a function that was deployed only to refuse a very large model."""
TableRows: TypeAlias = Sequence[Mapping[str, Constant]]


@dataclass(frozen=True)
class SourceColumn:
    name: str
    type: str
    """The type goes by DuckDB's name for it, as it does in a Label."""
    kind: Kind | None
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Probe:
    """Made-up rows, and the forms of a deployed version that are to be tried on them."""

    model: Model
    names: Names
    version: int
    rows: pd.DataFrame
    forms: Sequence[Form]
    favorable: str
    """The label's value to give to a form that asks which one is favourable."""
    staged: bool
    """Whether the version is about to be activated. Otherwise it serves, and is only read."""


@dataclass(frozen=True)
class Call:
    """One way to call a form on the probe rows."""

    title: str
    form: str
    sql: str
    """A query whose columns include POSITION and the form's outputs."""


@dataclass(frozen=True)
class Trial:
    """The queries that try a deployed version on the probe rows."""

    calls: Sequence[Call]
    audit: str | None = None
    """If SQL can audit, this counts all rows, those with no decision, and the favoured ones."""
    timed: Callable[[list[int], int], AbstractContextManager[str]] | None = None
    """From the positions of some rows and a number of copies, this prepares a query to time."""


@dataclass(frozen=True)
class Standing:
    """A stored version's place in the history of deployments."""

    version: int
    serving: bool
    served_after: int | None
    """The version that this one replaced, which a rollback returns to."""
    rolled_back: bool
    """A rollback passed over it, so a bare deploy does not choose it."""


def _is_reserved(parameter: str) -> bool:
    return parameter.startswith(RESERVED_PREFIX)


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

    @abstractmethod
    def __init__(self, conn: Any, schema: str | None = None) -> None: ...

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def frame(self, sql: str) -> pd.DataFrame: ...

    def transaction(self) -> AbstractContextManager[None]:
        """Keep all of the block's changes or none, if the engine has transactions.

        This never ends a transaction that the caller began.
        """
        return nullcontext()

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
        """For each of `public_functions`, the first parameter of every function of that name."""

    @abstractmethod
    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        """The statements that stage a version. They also add what an earlier format lacks."""

    @abstractmethod
    def probing(self, probe: Probe) -> AbstractContextManager[Trial]:
        """Give the queries that try every way to call the forms. They work inside the block."""

    def activate(
        self,
        model: Model,
        names: Names,
        version: int,
        standings: Sequence[Standing],
        deployments: TableRows,
    ) -> None:
        """Record that the staged version serves. It does so once the transaction commits."""
        dialect = self.dialect
        passed = dialect.among("version", [s.version for s in standings if s.rolled_back])
        after = {s.version: s.served_after for s in standings if s.served_after is not None}
        self.execute(
            f"UPDATE {self.own(names.of('versions'))} SET serving = (version = {version}), "
            f"rolled_back = ({passed}), "
            f"served_after = {dialect.match('version', list(after), list(after.values()))}"
        )
        self.append(names, "deployments", deployments)

    def append(self, names: Names, part: str, rows: TableRows) -> None:
        """Add rows to one of the tables that record versions and deployments."""
        key = ', PRIMARY KEY ("version")' if part == "versions" else ""
        self._provide_table(names.of(part), COLUMNS[part], key)
        self._insert(names.of(part), COLUMNS[part], rows)

    def _provide_table(self, name: str, types: Mapping[str, str], key: str = "") -> None:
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

    def found(self, names: Names) -> set[str]:
        """Which of the tables and functions that a deploy makes are in the database."""
        tables = {p for p in COLUMNS if p not in FILLED_BY_TRAINING and self.is_ours(names, p)}
        functions = self.functions(names)
        return tables | {part for part in functions if any(map(_is_reserved, functions[part]))}

    def require_free(self, names: Names) -> None:
        """Refuse to touch a table or function of the user's that has one of our names.

        Ours are known by their columns and parameters, which survive an export as comments may not.
        """
        taken = [names.of(part) for part in COLUMNS if self.is_ours(names, part) is False]
        for part, overloads in self.functions(names).items():
            if not all(map(_is_reserved, overloads)):
                taken.append(names.of(part))
        if taken:
            raise DatabaseError(
                f"{', '.join(taken)} already exists, and is not as falcc_db makes it, so it was "
                "left alone. Rename or drop it, or give the model another name."
            )
