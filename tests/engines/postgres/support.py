"""What the tests of PostgreSQL share."""

from tests.support import loan_model

PREDICTIONS = "SELECT falcc_predict(a) FROM applicants a ORDER BY id"
IN_PARALLEL = (
    "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
)
COSTLY_VIEW = f"CREATE VIEW costly AS SELECT *, {' + '.join(['id'] * 20)} AS total FROM applicants"
"""The planner inlines no function that reads such a row twice."""


def column(conn, sql):
    return [value for (value,) in conn.execute(sql).fetchall()]


def expected(db, model=None):
    return (model or loan_model()).predict(db.frame).tolist()
