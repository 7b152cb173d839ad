"""What an engine needs in order to score through one plain SELECT, which creates nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.program import Program, listed
from falcc_db.model.model import Model
from falcc_exporters.dialect import Dialect


class QueryWriter(ABC):
    """The module `query` in an engine's folder sets `WRITER` to one of these."""

    dialect: ClassVar[Dialect]

    @abstractmethod
    def select(self, program: Program, model: Model, source: str) -> str:
        """A query for all the source's columns and the program's results, but none of its steps.

        It raises an error for a column of the wrong type. If the engine could not run it, this
        method raises a LimitError that names the engine.
        """

    def naming(self, columns: Mapping[str, str]) -> str:
        """The items of a SELECT that gives each SQL expression one of the user's names."""
        return listed({self.dialect.identifier(name): sql for name, sql in columns.items()})

    def rows(self, names: Sequence[str], rows: Sequence[str]) -> str:
        """A table of constants for a FROM clause. Each row is a list of literals in brackets."""
        return "(VALUES\n" + ",\n".join(rows) + f"\n) AS falcc__rows ({', '.join(names)})"
