"""falcc-db audit, compare and view."""

import re
import shutil

import duckdb
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from tests.audit.building import blind_model, store
from tests.support import loan_model, sweep

ROWS = make_loans(6000, seed=1).assign(
    unfair=lambda table: table.approved & ((table.sex == "M") | (table.id % 2 == 0)),
    rare=lambda table: table.id <= 14,
    tiny=lambda table: table.id <= 4,
    lost="",
    unsaid=lambda table: table.sex.mask(~table.approved & (table.id % 10 == 0)),
    patchy=lambda table: table.approved.astype("boolean").mask(
        (table.sex == "F") & (table.id > 2000)
    ),
    day=lambda table: pd.Timestamp("2025-01-01") + pd.to_timedelta(table.id % 90, "D"),
    age=lambda table: 20 + table.id % 50,
    born=lambda table: 1970 + table.id % 2 * 20,
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("commands") / "loans.duckdb"
    with duckdb.connect(path) as conn:
        conn.from_df(ROWS).create("t")
        conn.execute("CREATE VIEW few AS FROM t LIMIT 8")
        store(conn, blind_model())
        falcc_db.deploy(conn, loan_model())
    return path


@pytest.fixture
def run(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(original, "loans.duckdb")
    return lambda line: CliRunner().invoke(main, [*line.split(), "--db", "loans.duckdb"])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arguments", "verdict", "status"),
    sweep(
        [
            ("t --decision unfair", "FAIL", 0),
            ("t --decision unfair --threshold 0.8", "FAIL", 3),
            ("t --sensitive sex --threshold 0.8", "PASS", 0),
            ("t --sensitive rare --threshold 0.8", "INCONCLUSIVE", 0),
            ("t --sensitive tiny --sensitive sex --threshold 0.8", "TOO LITTLE DATA", 4),
            ("t --sensitive lost --sensitive sex --threshold 0.8", "TOO LITTLE DATA", 4),
            ("t --sensitive sex --decision patchy --threshold 0.8", "INCONCLUSIVE", 4),
            ("few --threshold 0.8", "TOO LITTLE DATA", 4),
        ],
        quick=[0, 1, 5],
    ),
)
def test_only_a_threshold_sets_the_exit_status(run, arguments, verdict, status):
    result = run(f"audit {arguments}")
    assert result.stdout.splitlines()[0].endswith(f": {verdict}")
    assert result.exit_code == status


@pytest.mark.thorough
@pytest.mark.parametrize("name", sweep(["rows.csv", "rows.parquet"], quick=[0]))
def test_a_file_is_audited_as_its_table_is(run, name):
    duckdb.from_df(ROWS).query("rows", f"COPY rows TO '{name}'")
    options = "--outcome approved --decision unfair --sensitive sex --sensitive born"
    options += " --sensitive age --bands age=40 --by day --weight income --reference M"
    of_file = run(f"audit {name} {options}").stdout
    assert all(text in of_file for text in ("1990", "under 40", "2025-03", "since training"))
    assert of_file.replace(f"rows of {name}:", "rows of t:") == run(f"audit t {options}").stdout


def test_a_file_without_the_models_columns_is_audited_without_it(run):
    ROWS[["sex", "race", "unfair"]].to_csv("rows.csv", index=False)
    assert run("audit rows.csv --decision unfair --threshold 0.8").exit_code == 3
    assert "--decision" in CliRunner().invoke(main, ["audit", "rows.csv"]).stderr


@pytest.mark.thorough
def test_control_characters_do_not_reach_the_terminal(run):
    ROWS.assign(origin=ROWS.race + "\x1b[2J").to_parquet("rows.parquet")
    printed = run("audit rows.parquet --sensitive origin").stdout
    assert "White\\x1b[2J" in printed


@pytest.mark.thorough
def test_the_report_never_replaces_an_input(run, tmp_path):
    (tmp_path / "soft.html").symlink_to("loans.duckdb")
    (tmp_path / "hard.html").hardlink_to("loans.duckdb")
    before = (tmp_path / "loans.duckdb").read_bytes()
    for name in ("loans.duckdb", "soft.html", "hard.html", "nowhere/report.html"):
        assert run(f"audit t --html {name}").exit_code == 1
    assert run("audit few --html report.html").exit_code == 0
    assert "Verdict: too little data" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "loans.duckdb").read_bytes() == before


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--sensitive lost --sensitive sex", "lost has no known group in these rows."),
        ("--sensitive sex --decision patchy", "rows with no decision counted as declined."),
        ("--sensitive unsaid --decision approved", "whose unsaid is unknown fare far worse"),
    ],
)
def test_status_4_comes_with_its_cause(run, arguments, cause):
    result = run(f"audit t {arguments} --threshold 0.8")
    assert result.exit_code == 4
    assert cause in result.stderr


@pytest.mark.thorough
def test_the_workbook_holds_the_printed_tables_with_numbers_as_numbers(run):
    names = {"Asian": "=1+1", "Black": "007", "White": "1,5"}
    rows = ROWS[["unfair", "income"]].assign(origin=ROWS.race.map(names))
    rows.loc[0, "origin"] = "loner"
    rows.rename(columns={"income": "12"}).to_parquet("rows.parquet")
    result = run("audit rows.parquet --decision unfair --sensitive origin --output tables.xlsx")
    book = openpyxl.load_workbook("tables.xlsx")
    assert book.sheetnames == ["findings", "rates", "gaps", "drivers", "bias"]
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or "loner" in str(cell.value)]
    assert {cell.value for cell in book["drivers"]["B"][1:]} == {"12"}

    header, *body = book["rates"].values
    rates = pd.DataFrame(body, columns=header).set_index("group")
    for group in names.values():
        given, row = rows.unfair[rows.origin == group], rates.loc[group]
        assert (row.people, row.rate) == (len(given), round(given.mean(), 3))
        assert (
            f"{row.rate:.1%} ({row['rate, low']:.1%} to {row['rate, high']:.1%})" in result.stdout
        )
    assert rates.rate[["(everyone)", "(groups of under 10)"]].isna().all()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("form", "options", "name"),
    sweep(
        [
            ("{:06}", "--similar income --similar area", "review.csv"),
            ("{:06}", "", "review.xlsx"),
            ("1{:019}", "--similar income", "review.xlsx"),
            ("{}.10", "--similar income", "review.csv"),
            ("{}", "", "review.csv"),
        ],
        quick=[0, 1, 2],
    ),
)
def test_files_to_review_have_their_keys_as_written(run, form, options, name):
    """Without `similar`, the stored model takes part."""
    rows = ROWS.assign(file=ROWS.id.map(form.format)).loc[:800, [*make_loans(1), "file", "unfair"]]
    rows.to_csv("rows.csv", index=False)
    line = f"audit rows.csv --decision unfair --sensitive sex --key file --review {name} {options}"
    assert "to review: 25." in run(line).stdout
    pairs = (pd.read_csv if name.endswith("csv") else pd.read_excel)(name, dtype=str)
    files = rows.set_index("file").loc[pairs.file]
    assert list(zip(files.sex, files.unfair, strict=True)) == [("F", False), ("M", True)] * 25


@pytest.mark.thorough
def test_only_the_review_holds_rows_and_its_formulas_stay_text(tmp_path):
    rows = ROWS[["sex", "income", "unfair"]].assign(file="=WHO" + ROWS.id.astype(str))[:800]
    found = falcc_db.audit(rows, decision="unfair", sensitive="sex", favorable=True, key="file")
    found.save_review(tmp_path / "review.csv")
    assert pd.read_csv(tmp_path / "review.csv").file.tolist() == list("'" + found.review.file)
    assert len(found.review) == 50
    assert "=WHO" not in found.html()


@pytest.mark.thorough
def test_with_nobody_to_match_the_review_has_only_its_header(tmp_path):
    rows = ROWS[["id", "sex", "unfair"]]
    found = falcc_db.audit(rows, decision="unfair", sensitive="sex", favorable=True, key="id")
    found.save_review(tmp_path / "review.xlsx")
    assert pd.read_excel(tmp_path / "review.xlsx").id.empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--review out.csv", "go together"),
        ("--key id", "go together"),
        ("--key id --review rows.csv", "would replace"),
        ("--key id --review out.xlsx --output out.xlsx", "same name"),
        ("--output out.csv", "must end in .xlsx"),
    ],
)
def test_wrong_outputs_are_refused_before_the_work(run, tmp_path, options, message):
    (tmp_path / "rows.csv").write_text("id\n1\n")
    assert message in run(f"audit rows*.csv {options}").stderr
    assert (tmp_path / "rows.csv").read_text() == "id\n1\n"


@pytest.mark.thorough
def test_compare(run):
    lost = (blind_model().predict(ROWS) & ~loan_model().predict(ROWS)).sum()
    lines = run("compare t --old 1").stdout.splitlines()
    assert lines[0].startswith("From version 1 to 2")
    assert next(line for line in lines if "(everyone)" in line).split()[3] == f"{lost:,}"
    assert re.search(r"\(everyone\) +8 +withheld ", run("compare few --old 1").stdout)


def test_view(run):
    assert run("view t explained --reasons").exit_code == 0
    with duckdb.connect("loans.duckdb") as conn:
        ((explained,),) = conn.sql("SELECT count(falcc_reason_1) FROM explained").fetchall()
    assert explained == (~loan_model().predict(ROWS)).sum()
