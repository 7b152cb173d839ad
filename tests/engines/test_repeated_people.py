"""An audit counts a person once, however many rows they have."""

import duckdb
import pytest

import falcc_db
from falcc_db import FalccClassifier
from falcc_db.datasets import make_loans
from tests.audit.building import DEBT_ALONE, audited, built, serve
from tests.audit.building import people as crowd
from tests.support import sweep


def test_addresses_tell_people_apart_under_any_name():
    rows = make_loans(120).assign(login=lambda rows: rows.pop("id").astype(str) + "@example.org")
    rows = rows.loc[rows.index.repeat(3)]
    assert falcc_db.audit(rows, decision="approved", sensitive="sex").people == 120


def test_one_persons_rows_are_no_group_and_no_evidence(database):
    people = make_loans(120).assign(email=lambda rows: rows.id.astype(str) + "@example.org")
    people.loc[0, "sex"] = "Xyzzy"
    rows = people.loc[people.index.repeat(12), ["email", "sex", "approved"]]
    types = {"email": "VARCHAR", "sex": "VARCHAR", "approved": "BOOLEAN"}
    database.create("visits", types, rows.to_dict("list"))
    found = falcc_db.audit(
        database.conn, "visits", decision="approved", sensitive="sex", favorable=True
    )
    assert found.overall.people.iloc[0] == 120
    assert found.overall.selected.iloc[0] == people.approved.sum()
    assert "Rows with the same email are one person" in str(found)
    assert "Xyzzy" not in str(found)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("column", "options"), sweep([("Who", {"person": "who"}), ("customer_id", {})], quick=[0])
)
def test_sql_and_python_count_the_people_of_training_once(conn, tmp_path, column, options):
    rows = make_loans(360).rename(columns={"id": column}).drop(columns="race")
    rows[column] = rows[column].mask(rows.index > 2, rows.index % 90).mask(rows.index < 3)
    rows = rows.assign(sex=rows.sex[rows.index % 90].array, half=rows.index // 180)
    model = FalccClassifier("sex", favorable=True, exclude="half", n_regions=1, **options)
    serve(conn, model.fit(rows.drop(columns="approved"), rows.approved))
    conn.from_df(rows).create("t")
    assert audited(conn, decision="approved").people == 93
    assert audited(conn, by="half").people == 93
    conn.execute(f"ALTER TABLE t DROP {column}")
    assert audited(conn).people == 360

    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    assert falcc_db.audit(conn, path).people == 93
    falcc_db.deploy(conn, model)
    conn.register("renamed", rows.rename(columns={column: "user_id"}))
    with pytest.raises(duckdb.Error, match="same user_id seem to be one person"):
        conn.sql("FROM falcc_drift('renamed')").fetchall()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("column", "form"), [("customerID", "{}"), ("Member No.", "m{}"), ("login", "{}@example.org")]
)
def test_sql_refuses_people_whom_python_counts_once(conn, column, form):
    serve(conn, built(DEBT_ALONE))
    rows = crowd(200).assign(**{column: lambda rows: rows.index.map(form.format)})
    conn.register("visits", rows.loc[rows.index.repeat(3)])
    assert falcc_db.audit(conn, "visits").people == 200
    with pytest.raises(duckdb.Error, match=f"same {column} seem to be one person.*AS falcc_key"):
        conn.sql("SELECT people FROM falcc_audit('visits') LIMIT 1").fetchall()
    conn.execute(f'CREATE VIEW t AS SELECT *, "{column}" AS falcc_key FROM visits')
    assert audited(conn).people == 200


@pytest.mark.thorough
def test_sql_counts_rows_that_share_a_branch_or_a_blank_as_python_does(conn):
    serve(conn, built(DEBT_ALONE, person="who"))
    rows = crowd(400).assign(branch_id=lambda rows: rows.index % 100, id=lambda rows: rows.index)
    conn.from_df(rows).create("t")
    assert audited(conn).people == 400
    conn.execute("ALTER TABLE t ADD who TEXT; UPDATE t SET who = [id::TEXT, 'N/A'][id % 2 + 1]")
    assert audited(conn).people == 400


@pytest.mark.thorough
def test_integer_division_does_not_change_who_is_one_person(conn):
    conn.execute("SET integer_division = true")
    serve(conn, built(DEBT_ALONE))
    rows = crowd(200).assign(customer_id=lambda rows: rows.index)
    conn.from_df(rows.loc[[0, *rows.index]]).create("t")
    assert audited(conn).people == 201
    conn.register("visits", rows.loc[rows.index.repeat(3)])
    with pytest.raises(duckdb.Error, match="same customer_id seem to be one person"):
        conn.sql("FROM falcc_audit('visits')").fetchall()
