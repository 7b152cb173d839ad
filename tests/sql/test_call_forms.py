"""falcc_predict(*) leans on how DuckDB binds macros, so each way of calling it is pinned here."""

import duckdb
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.audit.building import serve_all
from tests.support import SCORED, assert_parity, loan_model


@pytest.fixture
def approved(deployed):
    frame = deployed.table("applicants").df()
    return frame.id[loan_model().predict(frame)].tolist()


def column(conn, query):
    return [value for (value,) in conn.execute(query).fetchall()]


@pytest.mark.thorough
def test_in_where_group_by_order_by_and_update(deployed, approved):
    assert column(deployed, "SELECT id FROM applicants WHERE falcc_predict(*)") == approved
    counts = "SELECT falcc_predict(*), count(*) FROM applicants GROUP BY"
    for grouping in ("falcc_predict(*)", "1"):
        assert dict(deployed.sql(f"{counts} {grouping}").fetchall())[True] == len(approved)
    ordered = column(deployed, "SELECT id FROM applicants ORDER BY falcc_predict(*) DESC, id")
    assert ordered[: len(approved)] == approved
    deployed.execute("UPDATE applicants SET approved = falcc_predict(*)")
    assert column(deployed, "SELECT id FROM applicants WHERE approved") == approved


def test_one_row_of_a_join_and_a_struct(deployed, approved):
    joined = "FROM applicants a JOIN applicants b ON b.id = 301 - a.id"
    query = f"SELECT a.id {joined} WHERE falcc_predict(a) ORDER BY 1"
    assert column(deployed, query) == approved
    struct = (
        "{'income': 90000, 'debt_ratio': 0.1, 'years_employed': NULL, 'sex': 'F', "
        "'race': 'White', 'area': 'city', 'job': 'nurse'}"
    )
    assert column(deployed, f"SELECT falcc_predict({struct})") == [True]


@pytest.mark.parametrize("arguments", ["20", "id::INTEGER", "NULL", "1, 2", "income"])
def test_other_arguments_are_never_ignored(deployed, arguments):
    with pytest.raises(duckdb.Error):
        column(deployed, f"SELECT falcc_predict({arguments}) FROM applicants")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id AS income, falcc_predict(*) FROM lacking",
        "SELECT NULL AS income, falcc_predict(*) FROM lacking",
        "SELECT NULL AS income, falcc_probability(*) FROM lacking",
        "SELECT 90000 AS income, falcc_probability(*) FROM lacking",
        "SELECT id * 1000 AS income FROM lacking WHERE falcc_predict(*)",
    ],
)
def test_an_alias_does_not_stand_in_for_a_missing_column(deployed, query):
    deployed.execute("CREATE VIEW lacking AS SELECT * EXCLUDE (income) FROM applicants")
    with pytest.raises(duckdb.Error, match=r"reads the column 'income', but.*subquery"):
        deployed.sql(query).fetchall()


def test_a_column_from_a_subquery_is_read_and_an_alias_does_not_hide_it(deployed, approved):
    computed = "(SELECT * EXCLUDE (income), income + 0 AS INCOME FROM applicants)"
    query = f"SELECT id, 0 AS income FROM {computed} WHERE falcc_predict(*)"
    assert [row[0] for row in deployed.sql(query).fetchall()] == approved


def test_a_row_never_borrows_a_column_from_an_outer_query(deployed):
    deployed.execute("CREATE VIEW lacking AS SELECT * EXCLUDE (income) FROM applicants")
    with pytest.raises(duckdb.Error, match="income"):
        deployed.sql("SELECT (SELECT max(falcc_predict(a)) FROM lacking a) FROM applicants")


@pytest.mark.thorough
def test_a_view_follows_each_deploy(deployed, approved):
    deployed.execute("CREATE VIEW decided AS SELECT id, falcc_predict(*) AS ok FROM applicants")
    falcc_db.deploy(deployed, loan_model(blind=True))
    assert column(deployed, "SELECT id FROM decided WHERE ok") != approved
    falcc_db.rollback(deployed)
    assert column(deployed, "SELECT id FROM decided WHERE ok") == approved


@pytest.mark.thorough
def test_score_adds_its_columns_once_even_to_scored_rows(deployed):
    expected = [*deployed.table("applicants").columns, *SCORED]
    deployed.execute("CREATE TABLE scored AS FROM falcc_score('applicants')")
    serve_all(deployed, loan_model(blind=True))
    assert deployed.sql("FROM falcc_score('scored')").columns == expected
    assert column(deployed, "SELECT DISTINCT falcc_version FROM falcc_score('scored')") == [2]


def test_score_takes_an_empty_table_and_a_cte(deployed):
    assert not column(
        deployed, "WITH t AS (FROM applicants LIMIT 0) SELECT id FROM falcc_score('t')"
    )


@pytest.mark.thorough
def test_blind_scoring_never_mentions_a_sensitive_column(deployed):
    serve_all(deployed, loan_model(blind=True))
    deployed.execute("CREATE TABLE t AS SELECT * EXCLUDE (sex, race) FROM applicants")
    assert None not in column(deployed, "SELECT falcc_predict(*) FROM t")
    assert set(column(deployed, "SELECT falcc_status FROM falcc_score('t')")) == {"ok"}
    bodies = column(
        deployed,
        "SELECT macro_definition FROM duckdb_functions() "
        "WHERE function_name IN ('falcc_predict', 'falcc_score', 'falcc_explain')",
    )
    assert not any(name in body for body in bodies for name in ("sex", "race"))


@pytest.mark.thorough
def test_a_file_in_the_format_that_duckdb_1_creates(tmp_path):
    frame = make_loans(300, seed=1)
    settings = {"storage_compatibility_version": "v1.0.0"}
    with duckdb.connect(tmp_path / "old.duckdb", config=settings) as conn:
        conn.from_df(frame).create("applicants")
        falcc_db.deploy(conn, loan_model())
    with duckdb.connect(tmp_path / "old.duckdb", read_only=True) as conn:
        assert_parity(conn, loan_model(), "applicants", frame)
        beside_others = (
            "SELECT falcc_predict(b) FROM applicants, (SELECT a FROM applicants a LIMIT 1) AS t(b)"
        )
        assert column(conn, beside_others) == loan_model().predict(frame[:1]).tolist() * 300


def test_an_aggregate_does_not_copy_the_steps_before_it(deployed):
    def plan_size(query):
        return len(deployed.execute(f"EXPLAIN (FORMAT json) {query}").fetchone()[1])

    rows = "SELECT falcc_reason_2 FROM falcc_explain('applicants')"
    counts = "SELECT falcc_reason_2, count(*) FROM falcc_explain('applicants') GROUP BY ALL"
    assert plan_size(counts) < 2 * plan_size(rows)
    assert sum(people for _, people in deployed.sql(counts).fetchall()) == 300
