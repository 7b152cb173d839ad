"""What `predict --log` delivers is what the log says, whatever happens meanwhile."""

import io
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from tests.audit.building import people, serve_all
from tests.engines.cases import by_debt, load_people
from tests.engines.databases import DuckDB
from tests.support import SCORED, as_list


def predicted(db, source, *flags):
    result = CliRunner().invoke(
        main, ["predict", source, "--db", db, "--log", "--key", "id", *flags]
    )
    assert result.exit_code == 0, result.output
    exactly = {"falcc_probability": lambda text: float(text or "nan")}
    return pd.read_csv(io.StringIO(result.stdout), converters=exactly)


def differing(conn, delivered):
    """How many of the rows are not what the latest entry for their key says."""
    query = f"SELECT falcc_key, {', '.join(SCORED)} FROM falcc_decisions ORDER BY falcc_batch"
    latest = {key: tuple(entry) for key, *entry in conn.execute(query).fetchall()}
    rows = zip(*(as_list(delivered[name]) for name in ("id", *SCORED)), strict=True)
    return sum(latest.get(str(key)) != tuple(row) for key, *row in rows)


@pytest.fixture(params=["duck", "postgres"])
def db(request, tmp_path, monkeypatch):
    """The table t and the file t.csv hold the same people."""
    monkeypatch.chdir(tmp_path)
    people(20).reset_index(names="id").to_csv("t.csv", index=False)
    with duckdb.connect("m.duckdb", config={"storage_compatibility_version": "v1.4.0"}) as conn:
        database = DuckDB(conn) if request.param == "duck" else request.getfixturevalue("postgres")
        database.url = getattr(database, "url", "m.duckdb")
        load_people(database)
        serve(database, by_debt())
        yield database


def serve(database, model):
    (serve_all if database.dialect == "duckdb" else falcc_db.deploy)(database.conn, model)


def test_a_view_that_changes_with_every_reading_is_read_once(db):
    db.run(
        "CREATE VIEW v AS SELECT id, sex, 9 * random() AS debt, pay, age FROM t ORDER BY id DESC"
    )
    delivered = predicted(db.url, "v", "--inputs")
    assert list(delivered) == ["id", "sex", "debt", "pay", "age", *SCORED]
    assert delivered.id.tolist() == list(range(19, -1, -1))
    assert differing(db.conn, delivered) == 0


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["t", "t.csv"])
def test_only_new_neither_logs_nor_delivers_past_applicants(db, source):
    db.run("CREATE VIEW past AS SELECT * FROM t WHERE id % 4 > 0")
    assert falcc_db.log_decisions(db.conn, "past", key="id", only_new=True) == 15
    serve(db, by_debt(2.0))
    assert falcc_db.log_decisions(db.conn, "past", key="id", only_new=True) == 0
    delivered = predicted(db.url, source, "--only-new")
    assert delivered.id.tolist() == [0, 4, 8, 12, 16]
    assert differing(db.conn, delivered) == 0
    assert predicted(db.url, source, "--only-new").empty
    assert db.rows("SELECT count(*) FROM falcc_decisions") == [(20,)]


@pytest.mark.thorough
def test_threads_that_log_into_duckdb_take_turns(duck):
    load_people(duck)
    serve_all(duck.conn, by_debt())
    with ThreadPoolExecutor() as pool:
        cursors = [duck.conn.cursor() for _ in range(3)]
        added = pool.map(lambda conn: falcc_db.log_decisions(conn, "t", key="id"), cursors)
        assert sorted(added) == [0, 0, 20]
