"""A version keeps the purpose, owner and data that its document was once given."""

import html

import duckdb

import falcc_db
from falcc_db.database.registry import registry_of
from tests.audit.building import store
from tests.support import loan_model

AWKWARD = "O'Neil's \\ <b>loans</b> -- $1"


def notes(conn, version):
    with registry_of(conn, "read", "falcc", None) as registry:
        return registry.notes(version)


def test_they_are_stored_with_the_version_and_deleted_with_it(database):
    conn = database.conn
    store(conn, loan_model())
    falcc_db.document(conn, purpose=AWKWARD, owner="Risk")
    page = falcc_db.document(conn, owner="Credit")
    assert AWKWARD in html.unescape(page)
    assert notes(conn, 1) == {"purpose": AWKWARD, "owner": "Credit", "data": None}
    store(conn, loan_model())
    assert notes(conn, 2)["purpose"] is None
    falcc_db.prune(conn, delete=[1])
    assert notes(conn, 1)["purpose"] is None
    falcc_db.uninstall(conn, versions=True)
    assert falcc_db.versions(conn).empty


def test_a_reader_gets_the_page_and_is_told_that_nothing_was_stored(tmp_path, caplog):
    with duckdb.connect(tmp_path / "a.duckdb") as conn:
        store(conn, loan_model())
    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as conn:
        assert "<p>Risk</p>" in falcc_db.document(conn, owner="Risk")
    assert "could not store it" in caplog.text
