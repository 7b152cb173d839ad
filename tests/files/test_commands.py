"""train and predict from end to end, and what predict writes."""

import io
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

import falcc_db
from falcc_db.database.predicting import predicted
from falcc_db.database.registry import registry_of
from falcc_db.files import read_file, scoring, writing
from falcc_db.files.scoring import ADDED
from falcc_db.sources.table import Source
from tests.support import as_list

FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]
TRAINING = ["--label", "Approved", "--sensitive", "SEX", "--exclude", "id", "--n-regions", 2]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1"]
HARMLESS = ["-5", "-1.234,5", "-1e-3", "-", "a=b", " 007 ", "1.50", "NA", 'a"b,\r\nc', "\x1b[31m"]


def save(frame, path):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        kind = {".jsonl": "json", ".tsv": "csv, DELIMITER '\t'"}.get(path.suffix, path.suffix[1:])
        with duckdb.connect() as conn:
            conn.register("frame", frame)
            conn.execute(f"COPY frame TO '{path}' (FORMAT {kind})")
    return path


def decisions(result):
    assert result.exit_code == 0, result.stderr
    return [row[-len(ADDED) :] for row in result.rows]


def stored(db, version=None):
    with duckdb.connect(db, read_only=True) as conn:
        return falcc_db.load_version(conn, version)


@pytest.fixture
def own_db(db, tmp_path):
    def copy(sql):
        shutil.copy(db, tmp_path / "own.duckdb")
        with duckdb.connect(tmp_path / "own.duckdb") as conn:
            conn.execute(sql)
        return tmp_path / "own.duckdb"

    return copy


@pytest.fixture
def remarks(history, tmp_path):
    texts = FORMULAS + HARMLESS
    frame = history[: len(texts)].assign(**{"=remark": texts})
    return save(frame, tmp_path / "remarks.csv")


@pytest.mark.thorough
def test_every_format_scores_as_the_table_does(run, db, history, tmp_path):
    expected = decisions(run("predict", "history", "--db", db))
    assert {row[0] for row in expected} == {"falcc_prediction", "true", "false"}
    for suffix in FORMATS:
        path = save(history, tmp_path / f"a.{suffix}")
        assert decisions(run("predict", path, "--db", db)) == expected, suffix
    alone = save(history[history.sex == "F"][:1], tmp_path / "one.csv")
    assert decisions(run("predict", alone, "--db", db))[1] == expected[history.sex.argmin() + 1]


@pytest.mark.thorough
def test_a_file_from_a_german_spreadsheet_scores_as_the_table_does(run, db, history, tmp_path):
    typed = history.assign(applied=[f"{day:%d.%m.%Y}" for day in history.applied])
    typed = typed.iloc[:, ::-1].rename(columns=lambda name: name.replace("_", " ").title())
    content = "Anträge\r\n" + typed.to_csv(sep=";", decimal=",", index=False, na_rep="k.A.")
    (tmp_path / "a.csv").write_bytes(content.encode("cp1252"))
    options = ["--db", db, "--encoding", "cp1252", "--missing", "k.A."]
    result = run("predict", tmp_path / "a.csv", *options)
    assert decisions(result) == decisions(run("predict", "history", "--db", db))
    assert "The header is in line 2" in result.stderr


def test_two_columns_that_fit_one_name_are_refused(run, db, history, tmp_path):
    history.assign(**{"Debt Ratio": 0}).to_csv(tmp_path / "a.csv", index=False)
    result = run("predict", tmp_path / "a.csv", "--db", db)
    assert "the columns 'debt_ratio' and 'Debt Ratio'" in result.stderr


@pytest.mark.thorough
def test_every_format_gives_training_the_same_table(history, tmp_path):
    paths = [save(history[:40], tmp_path / f"a.{suffix}") for suffix in ("csv", "xlsx", "parquet")]
    text, *others = (read_file(path, label="approved", literal="NA") for path in paths)
    for other in others:
        # Parquet keeps its whole numbers, which training reads as doubles too.
        pd.testing.assert_frame_equal(other.astype({"id": float}), text, check_exact=True)


@pytest.mark.thorough
def test_a_file_trains_the_model_that_the_table_does(run, db, history, tmp_path):
    path, new = save(history, tmp_path / "a.csv"), tmp_path / "new.duckdb"
    result = run("train", path, "--db", new, *TRAINING, "--literal", "NA")
    assert result.exit_code == 0, result.stderr
    assert stored(new, 1).model_ == stored(db).model_
    with duckdb.connect(new) as conn:
        assert all(name.startswith("falcc_") for (name,) in conn.sql("SHOW TABLES").fetchall())


@pytest.mark.thorough
def test_a_refused_file_leaves_no_database(run, history, tmp_path):
    result = run("train", save(history, tmp_path / "a.csv"), "--db", tmp_path / "x.db", *TRAINING)
    assert "--missing NA or --literal NA" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_python_reads_a_file_as_predict_does(db, history, tmp_path):
    model = stored(db)
    frame = read_file(save(history.rename(columns=str.upper), tmp_path / "a.csv"), model)
    assert as_list(model.predict(frame)) == as_list(model.predict(history))


def test_rows_keep_their_order_and_those_without_a_decision_are_counted(run, own_db):
    db = own_db(
        "CREATE VIEW shuffled AS SELECT * REPLACE (if(id % 4 = 0, 'X', sex) AS sex) "
        "FROM history ORDER BY id * 37 % 401"
    )
    result = run("predict", "shuffled", "--db", db)
    in_order = sorted(range(1, 401), key=lambda n: n * 37 % 401)
    assert [int(row[0]) for row in result.rows[1:]] == in_order
    assert "no decision: 100\n  100 with sex: value never seen" in result.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_batches_keep_each_decision_with_its_row(run, db, history, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(scoring, "BATCH", 20)
    few = history[:50].assign(sex=history.sex.where(history.id % 5 > 0, "X"))
    output = tmp_path / f"out.{suffix}"
    result = run("predict", save(few, tmp_path / "a.parquet"), "--db", db, "--output", output)
    written = getattr(pd, f"read_{suffix.replace('xlsx', 'excel')}")(output)
    assert written.id.tolist() == few.id.tolist()
    assert as_list(written.falcc_prediction) == as_list(stored(db).decide(few).falcc_prediction)
    assert "version 1: 50\nRows with no decision: 10\n" in result.stderr


@pytest.mark.thorough
def test_a_file_of_several_row_groups_keeps_each_decision_with_its_row(run, db, history, tmp_path):
    rows = 130_000
    many = history.sample(rows, replace=True, random_state=0).assign(id=range(rows))
    many = many.assign(country=many.country.where(many.id > 2_000))
    run("predict", save(many, tmp_path / "a.csv"), "--db", db, "--output", tmp_path / "out.csv")
    written = duckdb.read_csv(tmp_path / "out.csv").select("id, falcc_prediction").df()
    assert written.id.tolist() == list(range(rows))
    assert as_list(written.falcc_prediction) == as_list(stored(db).decide(many).falcc_prediction)


@pytest.mark.thorough
def test_scoring_the_output_again_replaces_the_decisions(run, db, tmp_path):
    run("predict", "history", "--db", db, "--output", tmp_path / "out.csv")
    again = run("predict", tmp_path / "out.csv", "--db", db)
    assert again.stdout_bytes == (tmp_path / "out.csv").read_bytes()


def test_a_header_alone_gives_a_header(run, db, history, tmp_path):
    result = run("predict", save(history[:0], tmp_path / "a.csv"), "--db", db)
    assert result.rows == [[*history, *ADDED]]


def test_csv_passes_cells_through_and_escapes_formulas(run, db, remarks):
    column = [row[-len(ADDED) - 1] for row in run("predict", remarks, "--db", db).rows]
    assert column == [*(f"'{text}" for text in ["=remark", *FORMULAS]), *HARMLESS]


@pytest.mark.thorough
def test_xlsx_and_parquet_keep_text_as_text(run, db, remarks, tmp_path):
    for name in ("out.xlsx", "out.parquet"):
        run("predict", remarks, "--db", db, "--output", tmp_path / name)
        assert as_list(read_file(tmp_path / name, stored(db))["=remark"]) == FORMULAS + HARMLESS
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert "f" not in {cell.data_type for row in sheet for cell in row}


@pytest.mark.thorough
def test_empty_and_repeated_names_pass_through(run, db, history, tmp_path):
    frame = history[:2].assign(a=1, b=2).rename(columns={"a": "note", "b": "note"})
    frame.to_csv(tmp_path / "a.csv")
    assert run("predict", tmp_path / "a.csv", "--db", db).rows[0] == ["", *frame, *ADDED]
    run("predict", tmp_path / "a.csv", "--db", db, "--output", tmp_path / "out.parquet")
    names = duckdb.read_parquet(str(tmp_path / "out.parquet")).columns
    assert (names[0], *names[-len(ADDED) - 2 : -len(ADDED)]) == (
        "column_1",
        "note",
        f"note_{frame.shape[1] + 1}",
    )


@pytest.mark.thorough
def test_a_tables_values_survive_each_format(run, own_db, tmp_path):
    db = own_db(
        "CREATE VIEW odd AS SELECT 12345678901234567::HUGEINT AS account, -1.50 AS fee, "
        "'inf'::DOUBLE AS cap, DATE '1850-01-01' AS founded, [1, 2] AS list, * FROM history LIMIT 1"
    )
    for name in ("out.xlsx", "out.parquet"):
        run("predict", "odd", "--db", db, "--output", tmp_path / name)
    texts = ["12345678901234567", "-1.50", "inf", "1850-01-01", "[1, 2]"]
    assert run("predict", "odd", "--db", db).rows[1][:5] == texts
    _, in_sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert in_sheet[:5] == (texts[0], -1.5, *texts[2:])
    (in_parquet,) = duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall()
    assert in_parquet[:2] == (12345678901234567, Decimal("-1.50"))


def test_a_terminal_gets_no_control_characters(own_db):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    db, terminal = own_db("ALTER TABLE history ADD note TEXT DEFAULT '\x1b[2J\r'"), Terminal()
    with registry_of(Path(db), "read", "falcc", None) as registry:
        rows = Source(registry.engine, "history")
        with predicted(registry, registry.release(), rows, None, keep_types=False) as result:
            writing.write_stream(result, terminal)
    assert terminal.getvalue().count(rb"\x1b[2J\r") == 400


@pytest.mark.thorough
def test_the_output_never_replaces_what_is_read(run, own_db, history, tmp_path):
    path = save(history, tmp_path / "a.csv")
    db = own_db(f"CREATE VIEW outside AS FROM read_csv('{tmp_path}/*.csv')")
    (tmp_path / "link.tsv").symlink_to(path)
    before = path.read_bytes(), db.read_bytes()
    for source, output in [(path, path), (path, "link.tsv"), ("history", db), ("outside", path)]:
        result = run("predict", source, "--db", db, "--output", tmp_path / output)
        assert "would replace" in result.stderr
    assert (path.read_bytes(), db.read_bytes()) == before


def test_a_failed_write_leaves_the_old_output(run, db, tmp_path, monkeypatch):
    def fill_the_disk(result, query, path, options):
        path.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "_copy", fill_the_disk)
    (tmp_path / "out.csv").write_text("old")
    result = run("predict", "history", "--db", db, "--output", tmp_path / "out.csv")
    assert "No space left" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_text_too_long_for_a_sheet_is_not_cut(run, own_db, tmp_path):
    db = own_db("CREATE VIEW long AS SELECT *, repeat('x', 40000) AS essay FROM history LIMIT 1")
    result = run("predict", "long", "--db", db, "--output", tmp_path / "out.xlsx")
    assert "40,000 characters in 'essay' is past the limit" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody.csv"], "There is no file nobody.csv"),
        (["nobody"], "There is no table or view 'nobody'"),
        (["history"], "both a file and a table"),
        (["main.history", "--missing", "NA"], "would have no effect"),
        (["main.history", "--output", "out.pdf"], "must end in"),
        (["main.history", "--output", "nowhere/out.csv"], "no folder nowhere"),
    ],
)
def test_mistaken_names(run, db, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "history").touch()
    result = run("predict", *arguments, "--db", db)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
