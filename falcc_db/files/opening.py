"""Find the files that a source names, unpack them, and load them into one table."""

import bz2
import glob
import gzip
import lzma
import re
import shutil
import sys
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from falcc_db.engines.duckdb.engine import DuckDBEngine, open_file
from falcc_db.engines.opening import confined
from falcc_db.errors import DataError
from falcc_db.files.delimited import read_delimited
from falcc_db.files.file import File, literal
from falcc_db.files.layout import exactly
from falcc_db.files.notation import Notation, name_key
from falcc_db.files.structured import read_json, read_parquet
from falcc_db.files.values import define_spellings
from falcc_db.files.workbook import read_workbook

STANDARD_INPUT = Path("-")
FORMATS: dict[str, Callable[[File, Path, Collection[str]], None]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
}
PACKINGS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zip": None, ".zst": None}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".tar", ".tgz", ".7z", ".duckdb", ".db")
_FIRST_BYTES = {
    ".gz": rb"\x1f\x8b",
    ".parquet": rb"PAR1",
    ".xlsx": rb"PK\x03\x04",
    ".json": rb"(\xef\xbb\xbf)?[\s\[]*\{",
}


def files_of(source: str) -> list[Path]:
    """List, in order, the files that a path, a folder of Parquet files or a pattern names."""
    path = Path(source)
    if path.is_dir():
        if (path / "_delta_log").exists() or any(path.glob("metadata/*.metadata.json")):
            raise DataError(
                f"{source} is a Delta or Iceberg table, whose files also hold deleted rows. "
                "Export it as Parquet."
            )
        # Spark keeps its unfinished work under names that start with these characters.
        found = (file.relative_to(path) for file in path.rglob("*.parquet"))
        found = (file for file in found if not any(part[0] in "._" for part in file.parts))
        return sorted(path / file for file in found if (path / file).is_file())
    if path == STANDARD_INPUT or path.exists():
        return [path]
    return sorted(filter(Path.is_file, map(Path, glob.glob(source, recursive=True))))  # noqa: PTH207


def no_files(source: str) -> FileNotFoundError:
    what = "Parquet file in the folder" if Path(source).is_dir() else "file"
    return FileNotFoundError(f"There is no {what} {source}. Check the path.")


@contextmanager
def private_engine() -> Iterator[tuple[DuckDBEngine, Path]]:
    """Yield a database in memory, and a scratch folder to which it spills what does not fit."""
    conn = open_file(":memory:", read_only=False)
    with confined(conn) as folder:
        yield DuckDBEngine(conn), folder


@contextmanager
def opened(source: str, notation: Notation, wanted: Collection[str]) -> Iterator[File]:
    """`wanted` names columns that the file should have, by which its header is found."""
    paths = files_of(source)
    if not paths:
        raise no_files(source)
    with private_engine() as (engine, folder):
        parts: list[File] = []
        for number, path in enumerate(paths):
            name = "standard input" if path == STANDARD_INPUT else str(path)
            part = File(engine, f"falcc__part{number}", name, folder / str(number), notation)
            part.scratch.mkdir()
            if not parts:
                define_spellings(part)
            unpacked, ending = _unpacked(part, path)
            FORMATS[ending](part, unpacked, wanted)
            _add_partitions(part, path.parent.parts[len(_fixed_start(source)) :])
            parts.append(part)
        yield parts[0] if len(parts) == 1 else _joined(source, parts)


def _unpacked(file: File, path: Path) -> tuple[Path, str]:
    """Return a regular file that can be read more than once, and the ending of its format."""
    name = Path(path.name)
    if path == STANDARD_INPUT:
        path = _copied(sys.stdin.buffer, file.scratch / "piped")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copied(pipe, file.scratch / "piped")
    if (packing := _ending(name, path)) in PACKINGS:
        try:
            path, name = _decompressed(file, path, packing, Path(name.stem))
        except DataError:
            raise
        except Exception as error:  # Each library has errors of its own for a damaged file.
            raise DataError(f"{file.source} cannot be unpacked ({error}).") from error
    if (ending := _ending(name, path)) not in FORMATS:
        raise DataError(
            f"{file.source} is a {ending} file. Save it as CSV, xlsx, Parquet or JSON Lines."
        )
    return path, ending


def _ending(name: Path, path: Path) -> str:
    if name.suffix.lower() in (*FORMATS, *PACKINGS, *_UNREAD):
        return name.suffix.lower()
    with path.open("rb") as stream:
        start = stream.read(100)
    return next((ending for ending, sign in _FIRST_BYTES.items() if re.match(sign, start)), ".csv")


def _decompressed(file: File, path: Path, packing: str, name: Path) -> tuple[Path, Path]:
    target = file.scratch / "unpacked"
    if packing == ".zst":
        # Python reads Zstandard only from 3.14 on, so DuckDB copies the lines.
        lines = (
            f"read_csv({exactly(path)}, columns = {{line: 'TEXT'}}, compression = 'zstd', "
            "quote = '', delim = chr(31), auto_detect = false, header = false)"
        )
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
        file.engine.execute(
            f"COPY (SELECT line FROM {lines}) TO {literal(str(target))} ({options})"
        )
    elif packing == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
            if len(members) != 1:
                raise DataError(f"{file.source} holds {len(members)} files. Unpack the right one.")
            with archive.open(members[0]) as stream:
                return _copied(stream, target), Path(members[0])
    else:
        with PACKINGS[packing].open(path) as stream:
            _copied(stream, target)
    return target, name


def _copied(stream: IO[bytes], target: Path) -> Path:
    with target.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return target


def _fixed_start(source: str) -> tuple[str, ...]:
    """Return the part of a source's path that comes before any wildcard."""
    path = Path(source)
    return next((each for each in (path, *path.parents) if each.exists()), path).parts


def _add_partitions(file: File, folders: tuple[str, ...]) -> None:
    """A partitioned Parquet table keeps a column in its folders' names, as in sex=F."""
    for name, is_partition, value in (map(unquote, folder.partition("=")) for folder in folders):
        if file.kinds and is_partition and name not in file.names.values():
            position = len(file.names)
            text = None if value in ("NULL", "__HIVE_DEFAULT_PARTITION__") else value
            file.engine.execute(
                f"ALTER TABLE {file.table} ADD c{position} TEXT DEFAULT {literal(text)}"
            )
            file.names[position] = name


def _joined(source: str, parts: list[File]) -> File:
    """Put the files' rows one after another. Their columns are matched by name."""
    first, selects = parts[0], []
    for part in parts:
        odd = set(map(name_key, first.names.values())) ^ set(map(name_key, part.names.values()))
        # Beside a file with semicolons and decimal commas, another's 1.234 would be misread.
        formats = {(f.has_nulls, f.has_cell_types, f.presumes_point) for f in (first, part)}
        if odd or len(formats) > 1:
            what = f"the column {min(odd)!r}" if odd else "format or separator"
            raise DataError(f"{first.source} and {part.source} differ in {what}. Make them alike.")
        is_same = part.names == first.names
        own = {n: n if is_same else part.only(part.named(name)) for n, name in first.names.items()}
        columns = (f"{c}{own[n]} AS {c}{n}" for n in own for c in "ct"[: 1 + part.has_cell_types])
        selects.append(f"SELECT {', '.join(columns)} FROM {part.table}")
    first.engine.execute(f"CREATE TABLE falcc__parts AS {' UNION ALL '.join(selects)}")
    starts = [0, *accumulate(part.rows for part in parts)]
    first.engine.execute("; ".join(f"DROP TABLE {part.table}" for part in parts))

    def locate(row: int) -> str:
        number = bisect_right(starts, row) - 1
        return parts[number].locate(row - starts[number])

    kinds = {column.name: column.kind for column in first.engine.describe("falcc__parts")}
    return replace(
        first,
        table="falcc__parts",
        source=source,
        locate=locate,
        kinds={position: kinds[f"c{position}"] for position in first.kinds},
        notes=[f"Read {len(parts)} files.", *(f"{p.source}: {n}" for p in parts for n in p.notes)],
    )
