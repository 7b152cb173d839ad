"""One column, as people spell its values."""

from dataclasses import replace
from datetime import datetime

import pandas as pd
import pytest

from falcc_db import DataError, OptionError
from falcc_db.files import read_file
from falcc_db.files.columns import as_table, for_scoring, for_training
from falcc_db.files.notation import Notation
from falcc_db.files.opening import opened
from falcc_db.schema.columns import Column
from tests.support import as_list

NUMBER, DATE, BOOLEAN = (Column("x", kind, typical=50) for kind in ("number", "date", "boolean"))
JANUARY_31, FEBRUARY_1 = datetime(2024, 1, 31), datetime(2024, 2, 1)


def text(*categories, **more):
    return Column("x", "text", categories=categories, **more)


@pytest.fixture
def saved(tmp_path):
    def save(cells, separator=";", beside="1"):
        rows = [("y", "x"), *((beside, cell) for cell in cells)]
        lines = [separator.join(f'"{cell}"' for cell in row) for row in rows]
        (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "a.csv"

    return save


@pytest.fixture
def scored(saved):
    def read(column, cells, separator=";", beside="1", **notation):
        path = saved(cells, separator, beside)
        with opened(str(path), Notation(**notation), ["x"]) as file:
            return as_list(
                file.engine.frame(f"FROM {as_table(file, for_scoring(file, [column]))}").x
            )

    return read


@pytest.fixture
def side_by_side(tmp_path):
    """Read each case's cell in a column of its own, above a missing value, and pair them up again.

    The columns are read as the model's `column` or, with none, as for training.
    """

    def read(cases, column=None):
        cells = {f"x{n}": [cell, "n/a"] for n, (cell, _) in enumerate(cases)}
        pd.DataFrame({"y": [0, 1], **cells}).to_csv(tmp_path / "a.csv", sep=";", index=False)
        with opened(str(tmp_path / "a.csv"), Notation(), ["y"]) as file:
            columns = column and [replace(column, name=name) for name in cells]
            readings = for_scoring(file, columns) if column else for_training(file, "y")
            frame = file.engine.frame(f"FROM {as_table(file, readings)}")[list(cells)]
        assert frame.iloc[1].isna().all()
        return [(cell, as_list(frame[name])[0]) for name, (cell, _) in cells.items()]

    return read


@pytest.fixture
def learned(saved):
    return lambda cells, **options: as_list(read_file(saved(cells), label="y", **options).x)


NUMBERS = [
    ("12,5", 12.5),
    ("0,237", 0.237),
    (" +7 ", 7),
    (".5", 0.5),
    ("7.693E+03", 7693),
    ("1,234.5", 1234.5),
    ("1.234,5", 1234.5),
    ("1,234,567", 1234567),
    ("12,34,567", 1234567),
    ("1\u00a0234,5", 1234.5),
    ("1\u2019234.5", 1234.5),
    ("\uff11\uff12", 12),
    ("−3", -3),
    ("($1,234.50)", -1234.5),
    ("-1.234,50 €", -1234.5),
    ("-Infinity", float("-inf")),
    *[(mark, None) for mark in ("", " ", "NA", "n/a", "NaN", "NULL", "None", "-", "?", "#N/A")],
]


@pytest.mark.thorough
def test_spellings_of_a_number(side_by_side):
    assert side_by_side(NUMBERS, NUMBER) == NUMBERS


@pytest.mark.thorough
def test_a_stray_among_numbers_is_reported_when_scoring_and_training(tmp_path):
    strays = ["about 5", "#DIV/0!", "1,2,3", "12 34", "1_000", "10²", "--5", "5-", "0x10", "true"]
    cells = {f"x{n}": ["1", "2", stray, "4"] for n, stray in enumerate(strays)}
    pd.DataFrame(cells).to_csv(tmp_path / "a.csv", index=False)
    with opened(str(tmp_path / "a.csv"), Notation(), cells) as file:
        for name in cells:
            message = f"line 4: the column '{name}' holds .* not a number"
            with pytest.raises(DataError, match=message):
                for_scoring(file, [replace(NUMBER, name=name)])
            with pytest.raises(DataError, match=message):
                for_training(file, None, exclude=cells.keys() - {name})


@pytest.mark.thorough
def test_a_stray_can_be_declared_missing_or_the_column_text(learned):
    cells = ["1", "2", "3+", "-999"]
    assert learned(cells, missing=["3+", "-999"]) == [1, 2, None, None]
    assert learned(["1.5", "-999.0"], missing="-999") == [1.5, None]
    assert learned(cells, text="X") == cells
    assert learned(cells, exclude="x") == cells


def test_no_mark_of_a_missing_value_is_a_number_among_plain_ones(scored):
    marks = sorted(Notation().missing_marks)
    assert scored(NUMBER, ["1.5", *marks]) == [1.5] + [None] * len(marks)


@pytest.mark.thorough
def test_a_late_fraction_is_kept(scored, learned):
    cells = [*map(str, range(21_000)), "2.6"]
    assert scored(NUMBER, cells)[-1] == learned(cells)[-1] == 2.6


@pytest.mark.thorough
@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", "\t"), ("1,234", ",")])
def test_an_open_decimal_mark_is_asked_for(scored, cell, separator):
    with pytest.raises(DataError, match=r"line 2: .* may be .* --decimal \. or --decimal ,"):
        scored(NUMBER, [cell], separator)
    assert scored(NUMBER, [cell], separator, decimal=cell[1]) == [1.234]
    assert scored(NUMBER, [cell], separator, decimal=".,".replace(cell[1], "")) == [1234]


@pytest.mark.thorough
def test_the_file_can_settle_the_decimal_mark(scored):
    assert scored(NUMBER, ["1.234"], ",") == [1.234]
    assert scored(NUMBER, ["1.234", "7,5"]) == [1234, 7.5]
    assert scored(NUMBER, ["1.234"], beside="0,5") == [1234]
    with pytest.raises(DataError, match="--decimal"):
        scored(NUMBER, ["1.234"], ",", beside="1,2")


def test_one_typo_does_not_settle_the_decimal_mark(scored):
    with pytest.raises(DataError, match=r"may be 1100 or 1\.1"):
        scored(NUMBER, [*(f"1,{n}" for n in range(100, 200)), "12,5"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], r"line 3: .*'2,5', but line 2 has '1\.5'"),
        (["$5", "€6"], "one currency"),
        (["5%"], "--percent fraction or --percent points"),
    ],
)
def test_numbers_that_disagree_or_lack_a_scale_are_refused(scored, cells, message):
    with pytest.raises(DataError, match=message):
        scored(NUMBER, cells)


def test_percentages_are_read_as_asked(scored):
    assert scored(NUMBER, ["23.7%"], percent="fraction") == [0.237]
    assert scored(NUMBER, ["23,7 %"], percent="points") == [23.7]


DATES = [
    *[
        (cell, JANUARY_31)
        for cell in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31-JAN-2024")
    ],
    ("January 31st, 2024", JANUARY_31),
    ("1 Feb 2024", FEBRUARY_1),
    ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
    ("31.01.2024 13:05:09", datetime(2024, 1, 31, 13, 5, 9)),
    ("2024-02-01T01:30:00+02:00", datetime(2024, 1, 31, 23, 30)),
    ("1500-01-01", datetime(1500, 1, 1)),
    ("3 Sept 2024 1:05:09,5 pm -0130", datetime(2024, 9, 3, 14, 35, 9, 500_000)),
    ("2024-01-31T00:00:00.000000000Z", JANUARY_31),
]


@pytest.mark.thorough
def test_spellings_of_a_date(side_by_side):
    assert side_by_side(DATES, DATE) == side_by_side(DATES) == DATES


@pytest.mark.thorough
def test_an_open_date_order_is_asked_for(scored):
    with pytest.raises(DataError, match=r"2024-02-01 or 2024-01-02\. Say which: --day-first or"):
        scored(DATE, ["01/02/2024"])
    assert scored(DATE, ["01.02.2024"]) == [FEBRUARY_1]
    assert scored(DATE, ["01/02/2024"], day_first=True) == [FEBRUARY_1]
    assert scored(DATE, ["02/01/2024"], day_first=False) == [FEBRUARY_1]
    assert scored(DATE, ["01/02/2024", "31/01/2024"]) == [FEBRUARY_1, JANUARY_31]
    assert scored(DATE, ["01/02/24"], date_format="%d/%m/%y") == [FEBRUARY_1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["31/01/2024", "01/31/2024"], "dates in one way"),
        (["31/01/24"], "no century"),
        (["45322"], "count of days"),
        (["2024-02-30"], "not a date"),
    ],
)
def test_doubtful_dates_are_refused(scored, cells, message):
    with pytest.raises(DataError, match=message):
        scored(DATE, cells)


@pytest.mark.thorough
def test_booleans(scored, learned):
    assert scored(BOOLEAN, ["TRUE", "no", " Y", "0", ""]) == [True, False, True, False, None]
    assert scored(Column("x", "number"), ["True", "False"]) == [1, 0]
    assert learned(["TRUE", "false"]) == [True, False]
    with pytest.raises(DataError, match="not true or false"):
        scored(BOOLEAN, ["maybe"])


@pytest.mark.thorough
@pytest.mark.parametrize(
    "cells", [["F", "F"], ["yes", "no"], ["none", "bank"], ["01234", "80331"], ["A1", "B", "7"]]
)
def test_text_stays_text(scored, learned, cells):
    assert scored(text(), cells) == learned(cells) == cells


def test_spellings_of_a_category(scored, learned):
    forms = ["Ärztin", " Ärztin\0", "A\u0308rztin", "Ä\uff52ztin", "Ärztin."]
    assert scored(text("Ärztin"), [*forms, "ÄRZTIN"]) == ["Ärztin"] * 6
    assert learned(forms) == ["Ärztin"] * 5
    assert scored(text("a", "A", "+1 year"), ["A", "a", "'+1 year"]) == ["A", "a", "+1 year"]


def test_what_the_model_knows_is_never_missing(scored):
    known = ["NA", "None", "n/a", ""]
    assert scored(text(*known), known) == known
    assert scored(text("DE"), ["", "n/a", "NULL", "NaN"]) == [None] * 4


@pytest.mark.thorough
@pytest.mark.parametrize("cell", ["NA", "None", "Nan", "-"])
def test_a_missing_mark_that_may_be_a_category_is_asked_about(scored, learned, cell):
    for read in (lambda cells, **options: scored(text("DE"), cells, **options), learned):
        with pytest.raises(DataError, match=f"line 3: .* --missing {cell} or --literal {cell}"):
            read(["DE", cell])
        assert read(["DE", cell], missing=[cell]) == ["DE", None]
        assert read(["DE", cell], literal=[cell]) == ["DE", cell]


def test_an_empty_cell_is_asked_about_where_the_model_knows_both_kinds(scored):
    with pytest.raises(DataError, match="empty text from a missing value"):
        scored(text("", has_missing=True), [""])
    assert scored(text("", has_missing=True), [""], literal=[""]) == [""]


def test_a_code_that_lost_its_zero_is_noticed(scored):
    assert scored(text("01234"), ["1234.0"]) == ["01234"]
    assert scored(text("01234"), ["1234"], literal=["1234"]) == ["1234"]
    with pytest.raises(DataError, match="'1234', where the model knows '01234'"):
        scored(text("01234"), ["1234"])


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Yes", "yes ", "yes", " NO", "n/a"], ["yes", "yes", "yes", "NO", None]),
        (["TRUE", "true", "False"], [True, True, False]),
        (["1", "1.0", "0"], [1, 1, 0]),
        (["0.5", "1"], [0.5, 1.0]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_labels(saved, cells, labels):
    found = as_list(read_file(saved(cells), label="x").x)
    assert (found, type(found[0])) == (labels, type(labels[0]))


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"percent": "%"}, {"missing": "NA", "literal": "na"}]
)
def test_senseless_options_are_refused(learned, options):
    with pytest.raises(OptionError):
        learned(["1"], **options)
