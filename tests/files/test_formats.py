"""Whole files: where the table is in them, and what is not part of it."""

import json
from datetime import datetime

import duckdb
import openpyxl
import pytest

from falcc_db import DataError, OptionError
from falcc_db.files import read_file
from tests.support import as_list

HEADER, ANN, BOB = "id,name,debt,y", "1,Änn,0.5,0", "2,Bob,7,1"
CLEAN = f"{HEADER}\n{ANN}\n{BOB}\n"
ROWS = [["id", "name", "debt", "y"], [1, "Änn", 0.5, 0], [2, "Bob", 7, 1]]
RECORDS = [json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]]


def table(path, **options):
    frame = read_file(path, label="y", **options)
    return [list(frame), *(as_list(row) for _, row in frame.iterrows())]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return table(tmp_path / name, **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    def save(edit=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


FORMS = {
    "byte-order mark": f"\ufeff{CLEAN}",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends, and none last": f"{HEADER}\r\n{ANN}\n{BOB}",
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": f"sep=:\n{CLEAN.replace(',', ':')}",
    "spaces after separators": CLEAN.replace(",", ", ").replace("Bob", '"Bob"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": f"{HEADER}\n{ANN},\n{BOB},\n",
    "title": f"Loans; as of 2024, final\n\n{CLEAN}",
    "padded title": f"Loans,,,\n,,,\n{CLEAN}",
    "group names above the header": f"Person,,Money,\n{CLEAN}",
    "empty rows": f"{HEADER}\n\n{ANN}\n  \n,,,\n{BOB}\n\n",
    "a rule of dashes": f"{HEADER}\n--,--,--,--\n{ANN}\n{BOB}\n",
    "repeated header": f"{HEADER}\n{ANN}\n{HEADER}\n{BOB}\n",
    "spaces in the header": CLEAN.replace(HEADER, " id,name ,debt\u00a0,y "),
    "unnamed index": f",{HEADER}\n0,{ANN}\n1,{BOB}\n",
}


@pytest.mark.thorough
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_delimited_text(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.thorough
@pytest.mark.parametrize("form", ["byte-order mark", "crlf", "cr", "tabs", "title", "padded title"])
def test_duckdb_reads_a_regular_file_with_no_pass_in_python(read, form, monkeypatch):
    monkeypatch.delattr("falcc_db.files.layout.load_rows")
    assert read(FORMS[form].replace("Bob", '"Bob"')) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (f"{HEADER}\n", "has no rows"),
        (f"{CLEAN}3,Cy,1\n", "line 4 has 3 cells, but the header names 4"),
        (f"{CLEAN}3,Cy,1,5,\n", "line 4 has 5 cells"),
        (f"{HEADER}\n3,Cy,1,5,\n{ANN}\n", "line 2 has 5 cells"),
        (f'{HEADER}\n1,"two\nlines",0,1\n3,Cy\n', "line 4 has 2 cells"),
        (f'{HEADER}\n1,"Ann,0,1\n{BOB}\n', "line 2 cannot be split"),
        (f"{ANN}\n{HEADER}\n{BOB}\n", "line 1 looks like data"),
        (f"{HEADER}\n{ANN}\nSubtotal,,0.5,0\n{BOB}\n", "line 3 starts with 'Subtotal'"),
        (f"{HEADER}\n{ANN}\nNorth,,,\n{BOB}\n", "line 3 starts with 'North'"),
        (f"{HEADER}\n,,EUR,\n{ANN}\n{BOB}\n", "line 2: the column 'debt' holds 'EUR'"),
        (CLEAN.replace("name", "DEBT"), "line 2: the columns 'DEBT' and 'debt' go by one name"),
        (CLEAN.replace(",y", ",z"), "'y' is missing.* has: id, name, debt, z"),
    ],
)
def test_broken_text_is_refused_with_its_line(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "footer",
    ["2 rows", "Exported by Ann,,,", "Total,,7.5,1", "Schnitt,,3.75,0.5", ",,7.5,1", "```"],
)
def test_a_footer_is_neither_read_nor_dropped_unasked(read, footer):
    with pytest.raises(DataError, match=r"line 4 .*--skip-footer"):
        read(f"{CLEAN}{footer}\n\n")
    assert read(f"{CLEAN}{footer}\n\n", skip_footer=1) == ROWS


def test_a_person_with_missing_values_is_no_footer(read):
    assert read(f"{CLEAN}3,,,\n")[-1] == [3, None, None, None]
    assert read(f"{CLEAN},,7.5,1\n", skip_footer=0)[-1] == [None, None, 7.5, 1]


@pytest.mark.thorough
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(read, encoding):
    with pytest.raises(DataError, match=r"is not utf-8 text near .* --encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == ROWS
    with pytest.raises(OptionError, match="not a text encoding"):
        read(CLEAN, encoding="base64")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(RECORDS),
        "\ufeff" + "\r\n \r\n".join(RECORDS),
        f"[\n{', '.join(RECORDS)}\n]",
        f'{RECORDS[0]}\n{{"y": "1", "debt": "7", "name": "Bob", "id": 2}}',
    ],
)
def test_forms_of_json(read, content):
    assert read(content, "a.JSONL") == ROWS


def test_a_key_that_is_absent_is_missing(read):
    assert read('{"y": 0}\n{"y": 1, "x": 2}\n{"y": 0}', "a.jsonl")[1:] == [
        [0, None],
        [1, 2],
        [0, None],
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"y": 1', "line 3 is not valid JSON"),
        ("7", "line 3 is not a JSON object"),
        ('{"y": 1, "y": 0}', "line 3 .* 'y' is repeated"),
        ('{"name": "\\ud800"}', "line 3 is not valid JSON"),
        ('{"Y": 1}', "the columns 'y' and 'Y' go by one name"),
        ('{"debt": true}', "line 3: the column 'debt' holds 'true'"),
    ],
)
def test_broken_json_is_refused(read, line, message):
    with pytest.raises(DataError, match=message):
        read("\n".join([*RECORDS, line]), "a.jsonl")


def test_the_table_is_found_in_a_workbook(workbook):
    shifted = [["Loans"], [], *([None, *row] for row in ROWS[:2]), [], [None, 2, "Bob", "7", "1"]]
    assert table(workbook(Notes=[["Read me"]], Data=shifted)) == ROWS


def test_two_sheets_with_the_columns_need_a_choice(workbook):
    path = workbook(Old=ROWS[:2], New=ROWS)
    with pytest.raises(DataError, match=r"'Old' and 'New' .* --sheet"):
        table(path)
    with pytest.raises(OptionError, match="Choose from 'Old', 'New'"):
        table(path, sheet="Newer")
    assert table(path, sheet="new") == ROWS


def test_a_merged_cell_holds_for_each_of_its_rows(workbook):
    path = workbook(lambda book: book["Data"].merge_cells("B2:B3"), Data=ROWS)
    assert [row[1] for row in table(path)] == ["name", "Änn", "Änn"]


def test_a_code_reads_as_the_sheet_shows_it(workbook):
    def pad(book):
        book["Data"]["A2"].number_format = "00000"

    assert table(workbook(pad, Data=[["zip", "y"], [1234, 0], [80331, 1]]))[1:] == [
        ["01234", 0],
        ["80331", 1],
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, 2, "=A2+A3"], "cell A4 holds a formula with no saved result"),
        ([1, 2, "#REF!"], "row 4: the column 'x' holds '#REF!'"),
        ([1, 2, datetime(2024, 5, 1)], "holds '2024-05-01', which is not a number"),
        ([datetime(2024, 1, 2), "13/02/2024"], "may have swapped"),
    ],
)
def test_cells_that_a_spreadsheet_spoiled_are_refused(workbook, cells, message):
    with pytest.raises(DataError, match=message):
        table(workbook(Data=[["x", "y"], *([cell, 1] for cell in cells)]))


def test_a_parquet_path_is_no_pattern_and_adds_no_column(tmp_path):
    folder = tmp_path / "name=Eve"
    folder.mkdir()
    rows = "FROM (VALUES (1, 'Änn', 0.5, 0), (2, 'Bob', 7, 1)) AS t(id, name, debt, y)"
    duckdb.sql(rows).write_parquet(str(folder / "it's [1].parquet"))
    duckdb.sql("SELECT 9 AS y").write_parquet(str(folder / "it's 1.parquet"))
    assert table(folder / "it's [1].parquet") == ROWS


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl", "a.xls"])
def test_a_file_of_another_format_is_refused(read, name):
    with pytest.raises(DataError, match=name):
        read(CLEAN, name)


def test_an_excluded_column_keeps_its_type_unless_that_would_lose_digits(read):
    first = {"y": 0, "whole": 2**62, "huge": 2**70, "mixed": 2**62, "flag": True}
    lines = [json.dumps(first), json.dumps(first | {"y": 1, "mixed": 0.5})]
    _, row, _ = read("\n".join(lines), "a.jsonl", exclude=["whole", "huge", "mixed", "flag"])
    assert row == [0, 2**62, str(2**70), str(2**62), True]
