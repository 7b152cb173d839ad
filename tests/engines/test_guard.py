"""The guard on a deploy works in every engine, and stores nothing when it objects."""

import pytest

import falcc_db
from tests.audit.building import DEBT_ALONE, built
from tests.engines.cases import by_debt


@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_a_model_that_newly_reads_a_protected_column_is_stopped(engine, request):
    conn = request.getfixturevalue(engine).conn
    falcc_db.deploy(conn, built(DEBT_ALONE, blind=True, model_map=((0,),)))
    with pytest.raises(falcc_db.DatabaseError, match="newly read the protected column sex"):
        falcc_db.deploy(conn, by_debt())
    assert falcc_db.versions(conn).serving.tolist() == [True]
