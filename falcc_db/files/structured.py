"""Read JSON and Parquet, the formats that name their columns and type their values."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

from falcc_db.errors import DatabaseError, DataError
from falcc_db.files.delimited import lines_of
from falcc_db.files.file import File, literal
from falcc_db.files.layout import exactly, load


def read_parquet(file: File, path: Path, wanted: Collection[str]) -> None:
    source = file.source
    try:
        # DuckDB would rename the second of Income and income, so the names come from the file.
        schema = file.engine.rows(f"SELECT name, num_children FROM parquet_schema({exactly(path)})")
        nested = 0
        for name, children in schema[1:]:
            if not nested:
                file.names[len(file.names)] = name
            nested = max(nested - 1, 0) + (children or 0)
        aliases = ", ".join(f"c{position}" for position in file.names)
        rows = f"read_parquet({exactly(path)}, hive_partitioning = false)"
        load(file, f"FROM {rows} AS cells({aliases})", len(schema))
    except DatabaseError as error:
        raise DataError(
            f"{source} cannot be read as Parquet ({error}). Export it again."
        ) from error
    file.kinds = dict(enumerate(column.kind for column in file.engine.describe(file.table)))
    file.has_nulls, file.locate = True, lambda row: f"{source}, row {row + 1}"


def read_json(file: File, path: Path, wanted: Collection[str]) -> None:
    source, copy = file.source, file.scratch / "records.json"
    with copy.open("w", encoding="utf-8", newline="") as stream:
        # DuckDB reads only UTF-8 with no byte-order mark, and takes no lone \r for a line's end.
        stream.writelines(line.rstrip("\r\n") + "\n" for line in lines_of(file, path))
    is_array = next(filter(str.strip, lines_of(file, path)), "").lstrip().startswith("[")

    def locate(row: int) -> str:
        numbers = (n for n, line in enumerate(lines_of(file, path), 1) if line.strip())
        where = f"record {row + 1}" if is_array else f"line {next(islice(numbers, row, None))}"
        return f"{source}, {where}"

    # With ignore_errors, a line that is not JSON becomes NULL, and is reported by its number.
    form = "'array'" if is_array else "'newline_delimited', ignore_errors = true"
    try:
        records = f"read_json_objects({exactly(copy)}, format = {form})"
        load(file, f"SELECT if(json_valid(json), json, NULL) AS json FROM {records}", 1)
    except DatabaseError as error:
        reason = str(error).replace(str(copy), source)
        raise DataError(f"{source} is not valid JSON ({reason}). Correct it.") from error
    copy.unlink()
    for row, record_type, keys in file.engine.rows(
        f"SELECT min(rowid), json_type(json), json_keys(json) FROM {file.table} "
        "GROUP BY ALL ORDER BY 1"
    ):
        if record_type != "OBJECT":
            problem = "a JSON object" if record_type else "valid JSON"
            raise DataError(f"{locate(row)} is not {problem}. Give one object per line.")
        if len(set(keys)) < len(keys):
            twin = max(keys, key=keys.count)
            raise DataError(f"{locate(row)} is ambiguous: the key {twin!r} is repeated. Keep one.")
        file.names = dict(enumerate(dict.fromkeys([*file.names.values(), *keys])))
    if not file.names:
        raise DataError(f"{source} is empty. Give one JSON object per line.")
    pointers = (f"/{key.replace('~', '~0').replace('/', '~1')}" for key in file.names.values())
    paths = f"[{', '.join(map(literal, pointers))}]"
    cells = (
        f"texts[{n + 1}] AS c{n}, CASE WHEN types[{n + 1}] IN ('BIGINT', 'DOUBLE', 'BOOLEAN') THEN "
        f"types[{n + 1}] WHEN types[{n + 1}] = 'UBIGINT' THEN 'BIGINT' ELSE 'VARCHAR' END AS t{n}"
        for n in file.names
    )
    parsed = (
        f"SELECT json ->> {paths} AS texts, json_type(json, {paths}) AS types FROM {file.table}"
    )
    load(file, f"SELECT {', '.join(cells)} FROM ({parsed})", 2 * len(file.names))
    file.locate = locate
    file.has_nulls = file.has_cell_types = file.presumes_point = True
