"""A database of an earlier format is read as it is, and the next deploy brings it up to date."""

import io
import json
import re

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS
from falcc_db.model.migrations import FORMAT
from tests.engines.cases import load_loans
from tests.engines.databases import POSITION, DuckDB, Spark
from tests.engines.test_keys import erase
from tests.formats.pinned import FORMATS, answers_of, path_of, unpacked
from tests.support import as_list, require_module

FIRST_OUTPUTS = "falcc_prediction, falcc_region, falcc_group, falcc_model, falcc_status"
TRAINING = {"label": "approved", "sensitive": "sex", "exclude": [POSITION], "n_regions": 1}
SPARK = pytest.param("spark", marks=pytest.mark.xdist_group("spark"))


def decisions_of(number, name):
    answers = answers_of(number, name)
    return list(zip(*(answers[column] for column in FIRST_OUTPUTS.split(", ")), strict=True))


@pytest.fixture(params=FORMATS)
def number(request):
    return request.param


@pytest.fixture
def old_duck(tmp_path, number):
    (tmp_path / "loans.duckdb").write_bytes(unpacked(number, "loans.duckdb.gz"))
    with duckdb.connect(tmp_path / "loans.duckdb") as conn:
        conn.execute(
            "CREATE SCHEMA s; CREATE VIEW s.\"all of it\" (id) AS FROM falcc_score('applicants');"
            'CREATE VIEW decided AS FROM s."all of it";'
            "CREATE VIEW cutoffs AS FROM falcc_pool"
        )
        yield DuckDB(conn)


@pytest.fixture
def old_postgres(postgres, number):
    """The dump has the views `decided` and `cutoffs`, and grants to the role `reader`."""
    dump = re.sub(r"(?m)^\\.*", "", unpacked(number, "loans.postgres.sql.gz").decode())
    postgres.conn.execute(dump)
    postgres.conn.execute("RESET ALL")
    return postgres


@pytest.fixture
def old_spark(spark, old_duck, number):
    schema = spark.conn.catalog.currentDatabase()
    for statement in json.loads(unpacked(number, "loans.spark.json.gz")):
        spark.conn.sql(statement.replace("`released`", schema))
    spark.conn.createDataFrame(pa.table(old_duck.conn.table("applicants"))).write.saveAsTable(
        "applicants"
    )
    scored = f"SELECT id, falcc_score({Spark.ROW}) AS s FROM applicants"
    spark.conn.sql(f"CREATE VIEW decided AS SELECT id, s.* FROM ({scored})")
    spark.conn.sql(f"CREATE VIEW whole AS {scored}")
    spark.conn.sql("ALTER VIEW whole WITH SCHEMA TYPE EVOLUTION")
    spark.conn.sql("CREATE VIEW cutoffs AS SELECT * FROM falcc_pool")
    return spark


@pytest.fixture(params=["duck", "postgres", SPARK])
def old(request, number):
    return request.getfixturevalue(f"old_{request.param}")


def decided(database):
    return database.rows(f"SELECT {FIRST_OUTPUTS} FROM decided ORDER BY id")


@pytest.mark.thorough
@pytest.mark.oldest
def test_an_old_database_is_read_and_then_migrated_by_a_rollback(old, number, monkeypatch):
    listed = falcc_db.versions(old.conn)
    assert listed.serving.tolist() == [False, True]
    assert as_list(listed.retraining_adds.notna()) == [number < FORMAT] * 2
    assert ("outside the training range" in str(listed.retraining_adds[0])) == (number == 1)
    assert falcc_db.audit(old.conn, "applicants").version == 2
    # Format 1's functions could never be called on Spark 4.1.
    if not (number == 1 and isinstance(old, Spark) and old.conn.version.startswith("4.1.")):
        falcc_db.check(old.conn)
        assert decided(old) == decisions_of(number, "trees")

    assert falcc_db.rollback(old.conn).version == 1
    assert decided(old) == decisions_of(number, "default")
    assert old.rows("SELECT DISTINCT version FROM cutoffs") == [(1,)]
    if isinstance(old, Spark):
        assert old.rows("SELECT DISTINCT s.falcc_version FROM whole") == [(1,)]
    history = "SELECT action, version, deployed_at IS NULL FROM falcc_deployments"
    assert old.rows(f"{history} ORDER BY deployment") == [
        ("deploy", 1, number == 1),
        ("deploy", 2, number == 1),
        ("rollback", 1, False),
    ]

    # The file holds the model that is stored as version 2, in that format's text.
    trees = falcc_db.load(path_of(number, "trees.json"))
    assert falcc_db.deploy(old.conn, trees).version == 2
    assert decided(old) == decisions_of(number, "trees")
    falcc_db.check(old.conn)

    later = {"later": "DOUBLE", "latest": "VARCHAR"}
    monkeypatch.setitem(COLUMNS, "versions", COLUMNS["versions"] | later)
    load_loans(old, table="history")
    falcc_db.train(old.conn, "history", **TRAINING)
    assert as_list(falcc_db.versions(old.conn).retraining_adds.notna()) == [number < FORMAT] * 2 + [
        False
    ]
    assert old.rows("SELECT count(later), count(latest) FROM falcc_versions") == [(0, 0)]


@pytest.mark.parametrize("number", [2])
def test_an_old_log_is_read_whole_and_a_retry_adds_nothing_to_it(old):
    for name, model in (("falcc", "default"), ("blind", "blind")):
        expected = answers_of(2, model)
        assert old.rows(
            f"SELECT {', '.join(expected)} FROM {name}_decisions WHERE falcc_batch = 1 "
            "ORDER BY CAST(falcc_key AS INTEGER)"
        ) == list(zip(*expected.values(), strict=True))
    assert falcc_db.log_decisions(old.conn, "applicants", key="id", inputs=True, name="blind") == 0


@pytest.mark.thorough
@pytest.mark.parametrize("number", [2])
@pytest.mark.parametrize("engine", ["old_duck", "old_postgres"])
def test_the_keys_of_an_old_log_are_found_in_every_spelling(request, engine, number):
    old, entries = request.getfixturevalue(engine), "SELECT * FROM falcc_decisions ORDER BY 2, 1"
    before, noon = old.rows(entries), "2026-03-01 12:00:00.25Z"
    for key, where, added in [
        ("id", "id IN (17, 18, 19)", 0),
        ("id * 1000000000000000", "id = 20", 0),
        (f"TIMESTAMPTZ '{noon}'", "id = 21", 0),
        ("id", "id = 7", 1),
    ]:
        old.run(f"CREATE VIEW keyed AS SELECT *, {key} AS k FROM applicants WHERE {where}")
        assert falcc_db.log_decisions(old.conn, "keyed", key="k", inputs=True) == added
        old.run("DROP VIEW keyed")
    *kept, new = old.rows(entries)
    kept = [entry[: len(before[0])] for entry in kept]
    assert (kept, new[:2]) == (before, ("7", before[-1][1] + 1))
    for key in ("17", noon):
        erase(old, key)
    assert len(old.rows(entries)) == len(before) + 1 - 4 - 2


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["old_duck", "old_postgres"])
def test_a_new_version_beside_old_ones_leaves_the_serving_one_intact(
    request, engine, number, monkeypatch
):
    old = request.getfixturevalue(engine)
    monkeypatch.setitem(COLUMNS, "pool", COLUMNS["pool"] | {"later": "DOUBLE", "latest": "DOUBLE"})
    load_loans(old, table="history")
    falcc_db.train(old.conn, "history", **TRAINING)
    falcc_db.check(old.conn)
    assert decided(old) == decisions_of(number, "trees")


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["old_duck", "old_postgres"])
def test_the_commands_read_an_old_database(request, engine, number, tmp_path):
    old = request.getfixturevalue(engine)
    if engine == "old_duck":
        old.conn.close()
    db = getattr(old, "url", str(tmp_path / "loans.duckdb"))

    def printed(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--db", db])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert ("Retraining version 1 or 2 would add: " in printed("versions")) == (number < FORMAT)
    scored = pd.read_csv(io.StringIO(printed("predict", "applicants")))
    assert as_list(scored.falcc_prediction) == [row[0] for row in decisions_of(number, "trees")]


@pytest.mark.parametrize("number", [2])
def test_a_role_that_logged_before_does_so_again_after_the_next_deploy(old_postgres):
    url, options = old_postgres.url.replace("owner", "reader"), {"key": "id", "name": "blind"}
    with pytest.raises(falcc_db.DatabaseError, match="has to deploy or log once"):
        falcc_db.log_decisions(url, "applicants", **options)
    old_postgres.run("GRANT ALL ON blind_pool TO reader")
    old_postgres.run("ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO reader")
    falcc_db.deploy(old_postgres.conn, name="blind")
    assert falcc_db.log_decisions(url, "applicants", **options) == 0
    rights = (f"has_table_privilege('reader', 'blind_pool', '{r}')" for r in ("DELETE", "UPDATE"))
    assert old_postgres.rows(f"SELECT {', '.join(rights)}") == [(False, True)]


@pytest.mark.thorough
def test_what_an_earlier_format_installed_is_still_missed(old_duck):
    old_duck.conn.execute("DROP MACRO TABLE falcc_explain")
    with pytest.raises(falcc_db.DatabaseError, match=r"damaged \(falcc_explain is missing\)"):
        falcc_db.check(old_duck.conn)


def test_grants_and_open_transactions_outlast_the_migration_in_postgresql(old_postgres, number):
    psycopg, conn = require_module("psycopg"), old_postgres.conn
    # A table that lacks a column stands for one of an earlier format.
    last = conn.execute("TABLE falcc_pool").description[-1].name
    conn.execute(f"DROP VIEW cutoffs; ALTER TABLE falcc_pool DROP {last}")
    scored = "SELECT s.* FROM applicants a, falcc_score(a) s ORDER BY id"
    with psycopg.connect(old_postgres.url.replace("owner", "reader")) as reader:
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute("SELECT count(*) FROM applicants")
        falcc_db.rollback(conn)
        assert [row[:5] for row in reader.execute(scored)] == decisions_of(number, "trees")
        reader.commit()
        assert [row[:5] for row in reader.execute(scored)] == decisions_of(number, "default")
        for query, columns in (
            (scored, FORMS["score"].outputs),
            ("TABLE falcc_pool", COLUMNS["pool"]),
        ):
            assert [column.name for column in reader.execute(query).description] == list(columns)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT falcc_explain(a) FROM applicants a")
