"""Files that are ordinary or mistaken in ways that are easy to misdiagnose."""

import csv
import io
import random
from contextlib import suppress

import pytest

from falcc_db import DataError, FalccError
from falcc_db.files import read_file
from falcc_db.files.notation import Notation
from falcc_db.files.opening import opened
from tests.support import as_list

HEADER = "id,sex,job,income,y"
PEOPLE = [f"{n},{'FM'[n % 2]},clerk,{1000 + 37 * n},{n % 2}" for n in range(1, 31)]


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
        return read_file(tmp_path / "a.csv", label="y", **options)

    return read


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ('40,F,"clerk,5,1', '41,M,fitter 5",5,0'),
        ('40,F,"clerk,5,1', '41,M,fitter 5" pipes,5,0'),
        ('40,F,"clerk,5,1', '41,M,clerk,5",0'),
        ('"40,F,clerk,5,1', '41",M,clerk,5,0'),
        ('40,F,clerk,5,"1', '41,M,clerk,5,0"'),
        ('40,F,clerk,5,"1', "41,M,clerk,5,0"),
    ],
)
def test_a_stray_quote_never_hides_the_rows_after_it(read, opening, closing):
    for between in (PEOPLE[1:10], []):
        with pytest.raises(DataError, match=r"line 3 .* stray quote"):
            read(HEADER, PEOPLE[0], opening, *between, closing, PEOPLE[10])


def test_a_cell_may_hold_lines_and_commas(read):
    address = "Flat 2, 1 High St, Ely\nCambs, East, UK"
    assert read(HEADER, f'1,F,"{address}",5,1', PEOPLE[0]).job[0] == address


def test_a_repeated_name_is_one_column_if_its_cells_agree_and_can_be_excluded(read):
    agreeing = read("x,y,x", "1,0,1", "2,1,2")
    assert agreeing.to_dict("list") == {"x": [1, 2], "y": [0, 1]}
    with pytest.raises(DataError, match=r"line 3: the columns 'x' and 'x' .* --exclude x"):
        read("x,y,x", "1,0,1", "2,1,3")
    assert list(read("x,y,x", "1,0,1", "2,1,3", exclude="x")) == ["x", "y", "x_3"]


@pytest.mark.thorough
@pytest.mark.parametrize("last", [",,clerk,1200,1", ",F,,1200,1", ",,,1200,1", "31,F,,,1"])
def test_a_last_row_with_empty_cells_is_a_person(read, last):
    assert len(read(HEADER, *PEOPLE, last)) == 31


def test_a_file_with_no_header_is_told_to_add_one(read):
    for lines in (PEOPLE, ["1,F,,5,0", *PEOPLE]):
        with pytest.raises(
            DataError, match=r"no header: line \d looks like data. Add a first line"
        ):
            read(*lines)


def test_single_spaces_separate_cells_and_padding_is_named(read):
    assert read("job x y", '"bank clerk" 1.5 0', "cook 2 1").x.tolist() == [1.5, 2]
    with pytest.raises(DataError, match=r"lines up its columns with spaces.* commas or tabs"):
        read("job    x  y", "cook   2  1")


def test_bands_among_percentages_get_a_fix_that_works(read):
    lines = ["share,y", "30%,0", "40%,1", "<20%,1"]
    with pytest.raises(DataError, match=r"line 4: .* a band .* --text share") as refusal:
        read(*lines)
    assert "--percent" not in str(refusal.value)
    assert as_list(read(*lines, text="share").share) == ["30%", "40%", "<20%"]


@pytest.mark.parametrize("remark", ["checked by Ann", "checked, by Ann", "checked by Ann,,,,"])
def test_only_a_remark_at_the_end_is_called_a_footer(read, remark):
    with pytest.raises(DataError, match=r"line 4 .*remark.* [dD]elete it") as refusal:
        read(HEADER, *PEOPLE[:2], remark, *PEOPLE[2:5])
    assert "--skip-footer 1" not in str(refusal.value)
    with pytest.raises(DataError, match="--skip-footer 2"):
        read(HEADER, *PEOPLE[:5], remark, remark)


@pytest.mark.thorough
def test_no_option_is_demanded_for_a_column_that_training_leaves_out(read):
    tickets = [f"PC {n}" if n % 3 == 0 else str(7000 + n) for n in range(36)]
    assert as_list(read("ticket,y", *(f"{ticket},1" for ticket in tickets)).ticket) == tickets
    assert read("name,y", "Nan,0", *(f"Ann {n},1" for n in range(30))).name[0] == "Nan"
    assert read(HEADER, *PEOPLE, "x17,F,clerk,900,1").id[30] == "x17"
    assert as_list(read("unused,y", "NA,0", "NA,1").unused) == [None, None]
    with pytest.raises(DataError, match=r"'ca\. 900'.* --missing.* --exclude income") as refusal:
        read(HEADER, *PEOPLE, "31,F,clerk,ca. 900,1")
    assert "--text" not in str(refusal.value)


def test_many_respellings_keep_each_value_with_its_row(read):
    names = [f"name {n % 70}" for n in range(200)]
    assert as_list(read("x,y", "n/a,0", *(f"{name} ,1" for name in names)).x) == [None, *names]


PIECES = ['"', '"', ",", ",", "\n", "\r\n", "\r", "\0", "1", "ab", "1,2\n", '"a,\nb",3\n', "Total"]


@pytest.mark.thorough
def test_any_text_gives_the_cells_that_python_reads_or_is_refused_in_our_words(tmp_path):
    chance, path, compared = random.Random(0), tmp_path / "any.csv", 0
    for _ in range(50):
        text = "x,y\n1,2\n" + "".join(chance.choices(PIECES, k=chance.randrange(5)))
        path.write_bytes(text.encode())
        with suppress(FalccError), opened(str(path), Notation(skip_footer=0), ["y"]) as file:
            _, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
            assert file.select("c0, c1", "TRUE") == [
                tuple(row[:2]) for row in rows if "".join(row).strip("\0\r\n")
            ]
            compared += 1
    assert compared > 10


@pytest.mark.thorough
def test_train_asks_only_about_the_columns_that_it_will_read(run, history, tmp_path):
    unclear = history.assign(applied="01/02/2024", religion=["None", "Sikh"] * 200, country="DE")
    unclear.to_csv(tmp_path / "a.csv", index=False)
    command = ["train", tmp_path / "a.csv", "--db", tmp_path / "a.db", "--n-regions=1"]
    command += ["--label=approved", "--sensitive=sex"]
    assert "--day-first or --month-first" in run(*command, "--include=Applied").stderr
    trained = run(*command)
    assert "Stored as version 1" in trained.stdout
    assert "Left out applied" in trained.stderr
    assert "Left out religion" in trained.stderr
