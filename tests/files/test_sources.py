"""Where rows may come from: compressed files, patterns, folders and standard input."""

import bz2
import gzip
import lzma
import zipfile

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from falcc_db import DataError
from falcc_db.files import read_file
from falcc_db.files.scoring import ADDED
from tests.support import as_list

TEXT = 'Loans\n\nname;debt;y\n"Ä;nn";0,5;0\nBob;7;1\n'
ROWS = [["Ä;nn", 0.5, 0], ["Bob", 7, 1]]


def rows(path, **options):
    return [as_list(row) for _, row in read_file(path, label="y", **options).iterrows()]


@pytest.mark.parametrize(("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_reads_as_its_content_and_a_cut_one_is_refused(tmp_path, ending, library):
    path, packed = tmp_path / f"a.csv.{ending}", library.compress(TEXT.encode())
    path.write_bytes(packed)
    assert rows(path) == ROWS
    path.write_bytes(packed[:-9])
    with pytest.raises(DataError, match="cannot be unpacked"):
        rows(path)


def test_zstandard_keeps_quotes_and_line_numbers(tmp_path):
    path = tmp_path / "a.csv.zst"
    path.write_bytes(pa.compress(TEXT.encode(), "zstd", asbytes=True))
    assert rows(path) == ROWS
    path.write_bytes(pa.compress(f"{TEXT}Cy;many;1\n".encode(), "zstd", asbytes=True))
    with pytest.raises(DataError, match="line 6"):
        rows(path)


def test_a_zip_archive_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/a.jsonl", '{"y": 1}')
    assert rows(tmp_path / "a.zip") == [[1]]
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", TEXT)
    with pytest.raises(DataError, match="holds 2 files"):
        rows(tmp_path / "a.zip")


@pytest.mark.thorough
def test_a_pattern_joins_files_in_order_by_their_columns_names(tmp_path):
    (tmp_path / "1.csv").write_text(TEXT, encoding="utf-8")
    (tmp_path / "2.csv").write_text("Y;Debt;Name\n1;3;Cy\n")
    assert rows(tmp_path / "*.csv") == [*ROWS, ["Cy", 3, 1]]
    for content, message in [
        ("name;debt;y\nDi;1;0\nEd;many;0\n", r"3\.csv, line 3: the column 'debt' holds 'many'"),
        ("name,debt,y\nDi,1.234,0\n", "differ in format or separator"),
        ("name;y\nDi;0\n", r"1\.csv and .*3\.csv differ in the column 'debt'"),
    ]:
        (tmp_path / "3.csv").write_text(content)
        with pytest.raises(DataError, match=message):
            rows(tmp_path / "*.csv")
    with pytest.raises(FileNotFoundError, match="There is no file"):
        rows(tmp_path / "*.tsv")


def test_a_parquet_folder_gets_its_partitions_as_columns(tmp_path):
    folder = tmp_path / "owner=Eve" / "loans"
    folder.parent.mkdir()
    people = "FROM (VALUES (1, '01', 0), (2, 'a/b c', 1), (3, NULL, 1)) AS t(debt, code, y)"
    duckdb.sql(people).write_parquet(str(folder), partition_by=["code"])
    duckdb.sql("SELECT 2.6::DOUBLE AS debt, 'z' AS code, 0 AS y").write_parquet(
        f"{folder}/z.parquet"
    )
    (folder / "_temporary").mkdir()
    (folder / "_temporary" / "half.parquet").touch()
    expected = [[1, 0, "01"], [2, 1, "a/b c"], [2.6, 0, "z"], [3, 1, None]]
    assert sorted(rows(folder)) == expected
    (folder / "_delta_log").mkdir()
    with pytest.raises(DataError, match="deleted rows"):
        rows(folder)


def test_parquet_columns_that_differ_only_in_case_are_never_confused(run, db, history, tmp_path):
    path = tmp_path / "a.parquet"
    table = pa.Table.from_pandas(history).add_column(0, "address", [[{"income": [1]}] * 400])
    pq.write_table(table.add_column(0, "Income", [[0.0] * 400]), path)
    assert "the columns 'Income' and 'income'" in run("predict", path, "--db", db).stderr
    found = read_file(path, label="approved", exclude="Income")
    assert as_list(found.income) == as_list(history.income)


@pytest.mark.thorough
def test_standard_input_takes_any_format(run, db, history, tmp_path):
    few = history[:20]
    text = few.to_csv(index=False).encode()
    few.to_excel(tmp_path / "a.xlsx", index=False)
    expected = [
        (row[0], row[-len(ADDED) :]) for row in run("predict", "history", "--db", db).rows[:21]
    ]
    records = few.astype({"applied": str}).to_json(orient="records", lines=True).encode()
    sheet = (tmp_path / "a.xlsx").read_bytes()
    for content in (text, gzip.compress(text), few.to_parquet(index=False), records, sheet):
        found = run("predict", "-", "--db", db, input=content).rows
        assert [(row[0], row[-len(ADDED) :]) for row in found] == expected
    broken = run("predict", "-", "--db", db, input=text + b"1,2\n")
    assert (broken.stdout, "standard input, line 22 has 2 cells" in broken.stderr) == ("", True)
