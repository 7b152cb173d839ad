"""Scored views, and the plan of the plain query that they run."""

import pytest

import falcc_db
from tests.engines.cases import random_case
from tests.engines.postgres.support import IN_PARALLEL, column, expected
from tests.support import loan_model, require_module

psycopg = require_module("psycopg")
CALLED = "SELECT * FROM applicants a, falcc_score(a)"


@pytest.fixture
def viewed(db):
    falcc_db.create_view(db.conn, "applicants", "scored")
    return db


def plan(db, query):
    return "\n".join(column(db.conn, f"EXPLAIN ANALYZE {query}"))


def is_fast(db):
    """Whether the view scores most rows itself. Either way it must give the function's rows."""
    # As text, NaN equals itself.
    texts = "SELECT q::text FROM ({}) AS q ORDER BY row_in_test".format
    assert db.rows(texts("TABLE scored")) == db.rows(texts(CALLED))
    (tag,) = column(db.conn, "SELECT tag FROM falcc__serving")
    return tag in column(db.conn, "SELECT pg_get_viewdef('scored')")[0]


def test_it_follows_deploy_rollback_and_prune(viewed):
    conn, blind = viewed.conn, loan_model(blind=True)
    conn.execute("GRANT SELECT ON scored TO reader; ALTER VIEW scored SET (security_barrier)")
    conn.execute("UPDATE applicants SET income = NULL, job = upper(job) WHERE id % 7 = 0")
    assert is_fast(viewed)
    for change, version in (
        (lambda: falcc_db.deploy(conn, blind, force=True), 2),
        (lambda: falcc_db.rollback(conn), 1),
        (lambda: falcc_db.prune(conn, delete=[2]), 1),
    ):
        change()
        assert column(conn, "SELECT DISTINCT falcc_version FROM scored") == [version]
        assert is_fast(viewed)
    kept = "reloptions, has_table_privilege('reader', oid, 'SELECT')"
    found = viewed.rows(f"SELECT {kept} FROM pg_class WHERE relname = 'scored'")
    assert found == [(["security_barrier=true"], True)]


def test_a_view_that_is_being_read_follows_without_being_renewed(viewed, caplog):
    with psycopg.connect(viewed.url) as reader:
        reader.execute("TABLE scored")
        falcc_db.deploy(viewed.conn, loan_model(blind=True), force=True)
    assert "public.scored was not renewed" in caplog.text
    assert not is_fast(viewed)
    falcc_db.deploy(viewed.conn)
    assert is_fast(viewed)


def test_a_deploy_in_a_transaction_leaves_the_view_readable(viewed):
    with viewed.conn.transaction(), psycopg.connect(viewed.url, autocommit=True) as reader:
        falcc_db.deploy(viewed.conn, loan_model(blind=True), force=True)
        reader.execute("SET lock_timeout = 1000")
        assert column(reader, "SELECT DISTINCT falcc_version FROM scored") == [1]
    assert not is_fast(viewed)


def test_a_view_that_was_changed_by_hand_is_left_as_it_is(viewed):
    few = "SELECT * FROM applicants a, falcc_score(a) WHERE id < 5"
    viewed.conn.execute(f"CREATE OR REPLACE VIEW scored AS {few}")
    falcc_db.deploy(viewed.conn, loan_model(blind=True), force=True)
    assert column(viewed.conn, "SELECT max(id) FROM scored") == [4]


@pytest.mark.parametrize("seed", range(4))
def test_awkward_rows_are_scored_as_by_the_function(postgres, seed):
    case = random_case("auto", seed)
    postgres.load("applicants", case.table.types, case.applicants)
    falcc_db.deploy(postgres.conn, case.model)
    falcc_db.create_view(postgres.conn, "applicants", "scored")
    assert is_fast(postgres)


def test_a_column_of_the_wrong_type_is_refused(db):
    db.conn.execute("ALTER TABLE applicants ALTER income TYPE text")
    falcc_db.create_view(db.conn, "applicants", "scored")
    with pytest.raises(psycopg.Error, match="'income' held numbers"):
        db.rows("TABLE scored")


def test_its_definition_can_be_restored(viewed):
    (text,) = column(viewed.conn, "SELECT pg_get_viewdef('scored')")
    viewed.conn.execute(f"DROP VIEW scored; CREATE VIEW scored AS {text}")
    assert is_fast(viewed)


def test_reasons_and_a_table_that_was_scored_before(db):
    db.conn.execute("ALTER TABLE applicants ADD falcc_prediction text DEFAULT 'old'")
    falcc_db.create_view(db.conn, "applicants", "scored")
    falcc_db.create_view(db.conn, "applicants", "why", reasons=True)
    assert column(db.conn, "SELECT falcc_prediction FROM scored ORDER BY id") == expected(db)
    assert column(db.conn, "SELECT falcc_reason_1 IS NULL FROM why ORDER BY id") == expected(db)
    with pytest.raises(falcc_db.DatabaseError, match="exists, and was left alone"):
        falcc_db.create_view(db.conn, "applicants", "scored")


@pytest.mark.parametrize("form", ["view", "plain query"])
def test_a_table_is_scored_in_parallel_and_one_row_through_its_index(viewed, form):
    plain = falcc_db.query(loan_model(), "applicants", dialect="postgres")
    source = "scored" if form == "view" else f"({plain}) AS scored"
    viewed.conn.execute("CREATE INDEX ON applicants (id); SET enable_seqscan = off; SET jit = off")
    assert "Index Cond: (id = 5)" in plan(viewed, f"SELECT * FROM {source} WHERE id = 5")
    # Workers that cost nothing would go to a subquery on the catalog.
    viewed.conn.execute(f"RESET enable_seqscan; {IN_PARALLEL}; SET parallel_setup_cost = 20")
    whole = plan(viewed, f"SELECT sum(falcc_probability) FROM {source} WHERE falcc_prediction")
    assert "Partial Aggregate" in whole
    assert "Memoize" not in whole
