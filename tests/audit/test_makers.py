"""Whose decisions a log holds, and what the audit says of them."""

import pytest

import falcc_db
from falcc_db.model.model import Member
from tests.audit.building import DEBT_ALONE, built, people, serve_all

ROWS = people(2000).reset_index(names="id")


def reading_sex():
    pool = (Member(0, 0.0, ""), Member(0, -1.0, ""))
    return built(DEBT_ALONE, pool=pool, model_map=((0, 1, 0),))


def blind():
    return built(DEBT_ALONE, blind=True, model_map=((0,),))


def log(conn, model, rows, inputs=True):
    serve_all(conn, model)
    conn.register("t", rows)
    falcc_db.log_decisions(conn, "t", key="id", inputs=inputs)


def audit(conn, table="falcc_decisions"):
    return falcc_db.audit(conn, table, decision="falcc_prediction")


@pytest.mark.parametrize("inputs", [True, False])
def test_a_later_blind_version_does_not_make_earlier_entries_blind(conn, inputs):
    early = ROWS[:1200]
    log(conn, reading_sex(), early, inputs)
    log(conn, blind(), ROWS[1200:])
    found = audit(conn)
    counts = ((early.debt == 5).sum(), 2000, 0) if inputs else (0, 800, 1200)
    assert found.basis.turning == (*counts, ("sex",), ("1",))
    assert found.treatment == "inconclusive"
    assert "In version 1, the model reads sex" in str(found)
    assert "is blind" not in str(found)


@pytest.mark.thorough
def test_overrides_in_a_view_of_the_log_are_tested(conn):
    log(conn, blind(), ROWS)
    assert audit(conn).treatment == "pass"
    conn.execute(
        "CREATE VIEW final AS SELECT * REPLACE "
        "(IF(sex = 'F' AND falcc_key::INTEGER % 5 = 0, 0, falcc_prediction) AS falcc_prediction) "
        "FROM falcc_decisions"
    )
    found = audit(conn, "final")
    assert (found.basis.turning, found.treatment) == (None, "fail")


@pytest.mark.thorough
def test_nothing_is_claimed_for_a_version_that_was_deleted(conn):
    log(conn, reading_sex(), ROWS[:1200])
    log(conn, blind(), ROWS[1200:])
    falcc_db.prune(conn, delete=[1])
    found = audit(conn)
    assert (found.basis.turning, found.treatment) == (None, "fail")
