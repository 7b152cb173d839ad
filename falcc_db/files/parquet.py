"""Reading Parquet, whose columns have types already."""

import glob
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.errors import DatabaseError, DataError
from falcc_db.files.file import Cell, File
from falcc_db.files.notation import Notation
from falcc_db.schema.columns import Kind


class ParquetFile(File):
    has_nulls = True

    def __init__(self, path: Path, notation: Notation, wanted: Collection[str]) -> None:
        self.path = path
        # DuckDB reads a path as a pattern, and a folder named sex=F as a column.
        pattern = DuckDBEngine.dialect.text(glob.escape(str(path.absolute())))
        source = f"read_parquet({pattern}, hive_partitioning = false)"
        with self._engine() as engine:
            self._columns = engine.describe(source)
            ((rows,),) = engine.rows(f"SELECT count(*) FROM {source}")
        super().__init__(path, notation, [column.name for column in self._columns], rows)
        self.scan = f"{source} AS file({', '.join(f'c{n}' for n in range(len(self.names)))})"

    @contextmanager
    def _engine(self) -> Iterator[DuckDBEngine]:
        try:
            with duckdb.connect() as conn:
                yield DuckDBEngine(conn)
        except DatabaseError as error:
            raise DataError(
                f"{self.path} cannot be read as Parquet ({error}). Export it again."
            ) from error

    def cells(self, position: int) -> list[Cell]:
        cast = "" if self.declared_kind(position) == "number" else "::VARCHAR"
        with self._engine() as engine:
            found = engine.rows(f"SELECT c{position}{cast} FROM {self.scan}")
        return [cell if cell == cell else None for (cell,) in found]

    def written(self, position: int, *, keep_types: bool) -> None:
        return None

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def declared_kind(self, position: int) -> Kind | None:
        return self._columns[position].kind
