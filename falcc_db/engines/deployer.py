"""What installs the versions of one named model in a database, and calls the one that serves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from falcc_db.compiler.dialect import Constant
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.engine import Engine
from falcc_db.engines.layout import Installed, first_columns
from falcc_db.engines.logbook import Logbook
from falcc_db.engines.probes import Probe, Trial
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_db.schema.columns import RESERVED_PREFIX

TableRows: TypeAlias = Sequence[Mapping[str, Constant]]
Connection = TypeVar("Connection", bound=Engine, covariant=True)


@dataclass(frozen=True)
class Standing:
    """A stored version's place in the history of deployments."""

    version: int
    serving: bool
    served_after: int | None
    """The version that this one replaced, which a rollback returns to."""
    rolled_back: bool
    """A rollback passed over it, so a bare deploy does not choose it."""


class Deployer(ABC, Generic[Connection]):
    """A deploy has three steps. It stages a version by running `statements`, tries it through
    `probing`, and makes it serve with `activate`. Readers notice nothing before the last step.
    """

    script: ClassVar["staticmethod[..., str]"]
    """This turns a model, its Names, a version and perhaps a schema into a deployment script."""
    public_functions: ClassVar[Sequence[str]] = tuple(FORMS)
    """The functions that users call, by the part of the name that follows the model's name."""
    logbook: ClassVar[type[Logbook]]

    def __init__(self, engine: Connection, names: Names) -> None:
        self.engine, self.names, self.log = engine, names, self.logbook(engine, names)

    def own(self, part: str) -> str:
        """SQL that names one of the model's tables or functions, in full."""
        return self.engine.own(self.names.of(part))

    def transaction(self) -> AbstractContextManager[None]:
        """Keep all of the block's changes to the model or none, if the engine has transactions.

        This never ends a transaction that the caller began.
        """
        return nullcontext()

    @contextmanager
    def deploying(self) -> Iterator[None]:
        """A transaction in which the model's functions and tables may be replaced or dropped."""
        with self.transaction():
            self.require_free()
            yield

    def require_storable(self) -> None:
        """Raise now what storing a version would raise later, before training is done in vain."""
        self.engine.require_writable()
        self.require_free()

    @abstractmethod
    def statements(self, release: Release) -> list[str]:
        """The statements that stage a version. They also add what an earlier format lacks."""

    @abstractmethod
    def probing(self, probe: Probe) -> AbstractContextManager[Trial]:
        """Give the queries that try every way to call the forms. They work inside the block."""

    def activate(
        self, release: Release | None, standings: Sequence[Standing], rows: TableRows
    ) -> None:
        """Make the staged release serve, or none, and add the rows to the table of deployments."""
        dialect = self.engine.dialect
        serving = dialect.among("version", [s.version for s in standings if s.serving])
        passed = dialect.among("version", [s.version for s in standings if s.rolled_back])
        after = {s.version: s.served_after for s in standings if s.served_after is not None}
        self.engine.execute(
            f"UPDATE {self.own('versions')} SET serving = ({serving}), rolled_back = ({passed}), "
            f"served_after = {dialect.match('version', list(after), list(after.values()))}"
        )
        self.append("deployments", rows)

    @abstractmethod
    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> str:
        """A query for those columns of the source, then the serving version's scores, and with
        `favorable` its reasons."""

    def score_frame(self, release: Release, rows: Any, favorable: str | None) -> Any:
        """Add the scores to one of the engine's data frames, or with `favorable` the reasons."""
        raise DatabaseError("This engine has no data frames. Score a table with SQL.")

    def create_view(self, release: Release, table: str, view: str, favorable: str | None) -> None:
        """Create a view of the table's scores, or with `favorable` of its reasons."""
        raise DatabaseError("In Spark, call falcc_db.score, or create the view with SQL.")

    @abstractmethod
    def installed(self) -> list[Installed]:
        """All of the model's objects, in an order in which they can be dropped."""

    @abstractmethod
    def _first_parameters(self, functions: Sequence[str]) -> Iterable[tuple[str, str | None]]:
        """The name and the first parameter of every function that has one of these names."""

    def append(self, part: str, rows: TableRows) -> None:
        """Add rows to one of the tables that record versions and deployments."""
        key = ', PRIMARY KEY ("version")' if part == "versions" else ""
        self.engine.provide_table(self.names.of(part), COLUMNS[part], key)
        self._insert(self.names.of(part), COLUMNS[part], rows)

    def delete(self, part: str, versions: Sequence[int]) -> None:
        """Remove those versions' rows from one of the tables that training fills."""
        among = self.engine.dialect.among("version", versions)
        self.engine.execute(f"DELETE FROM {self.own(part)} WHERE {among}")

    def _insert(self, name: str, types: Mapping[str, str], rows: TableRows) -> None:
        dialect = self.engine.dialect
        cells = (
            (f"CAST({dialect.literal(row.get(c))} AS {dialect.type(t)})" for c, t in types.items())
            for row in rows
        )
        header = ", ".join(map(dialect.identifier, types))
        values = ", ".join(f"({', '.join(row)})" for row in cells)
        self.engine.execute(f"INSERT INTO {self.engine.own(name)} ({header}) VALUES {values}")

    def is_ours(self, part: str) -> bool | None:
        """Whether the table of that name is ours, or None if there is no such table.

        A table of any format is ours, even after someone has added columns or dropped one.
        """
        found = self.engine.columns_of(self.names.of(part))
        return None if found is None else len(first_columns(part).difference(found)) <= 1

    def found(self) -> dict[str, bool]:
        """For each of our names that is in use, whether what has that name is ours.

        Ours are known by their columns and parameters, which survive an export as comments may not.
        """
        found = {part: ours for part in COLUMNS if (ours := self.is_ours(part)) is not None}
        parts = {self.names.of(part): part for part in self.public_functions}
        for name, first in self._first_parameters(list(parts)):
            is_ours = (first or "").startswith(RESERVED_PREFIX)
            found[parts[name]] = found.get(parts[name], True) and is_ours
        return found

    def require_free(self) -> None:
        """Refuse to touch a table or function of the user's that has one of our self.names."""
        if taken := [self.names.of(part) for part, ours in self.found().items() if not ours]:
            raise DatabaseError(
                f"{', '.join(taken)} already exists, and is not as falcc_db makes it, so it was "
                "left alone. Rename or drop it, or give the model another name."
            )
