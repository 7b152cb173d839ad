"""Notices and the log of decisions are the same on every engine."""

from functools import cache

import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from falcc_db.engines.lookup import engine_for
from falcc_db.model.reasons import REASON_COLUMNS
from tests.audit.building import BY_AGE, DEBT_ALONE, built, people
from tests.engines.cases import every_type, load_loans
from tests.engines.databases import POSITION, assert_answers
from tests.engines.test_keys import erase
from tests.support import DECIDED, as_list, loans

REASONS = {
    "R'1": {"columns": ["income", "debt_ratio"], "wording": "Means", "high": "It's ${much} \\ é"},
    "R2": {"columns": ["job", "years_employed"], "wording": "Work"},
}


@cache
def grouped():
    options = {"favorable": True, "reasons": REASONS, "reason_baseline": "cutoff", "n_regions": 2}
    return falcc_db.FalccClassifier("sex", **options).fit(*loans(500))


def test_the_log_holds_what_python_decides_and_a_retry_adds_nothing(database):
    model, frame = grouped(), load_loans(database, 100)
    falcc_db.deploy(database.conn, model)
    for added in (100, 0):
        logged = falcc_db.log_decisions(database.conn, "applicants", key="row_in_test", inputs=True)
        assert logged == added
    explained = falcc_db.explain(model, frame)
    assert REASONS["R'1"]["high"] in set(explained.falcc_wording_1)
    for columns in (DECIDED, ["falcc_prediction", *REASON_COLUMNS]):
        query = f"SELECT CAST(falcc_key AS INTEGER), {', '.join(columns)} FROM falcc_decisions"
        assert_answers(database.rows(query), columns, model, frame, query)
    query = "SELECT income FROM falcc_decisions ORDER BY CAST(falcc_key AS INTEGER)"
    assert [income for (income,) in database.rows(query)] == as_list(frame.income)
    erase(database, "17")
    assert database.rows("SELECT count(*) FROM falcc_decisions") == [(99,)]


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_logged_inputs_of_every_type_are_decided_alike_again(engine, request):
    database, case = request.getfixturevalue(engine), every_type()
    frame = database.load("people", case.table.types, case.applicants)
    falcc_db.deploy(database.conn, case.model)
    options = {"key": POSITION, "inputs": True, "favorable": case.model.classes_[1]}
    added = [falcc_db.log_decisions(database.conn, "people", **options) for _ in range(2)]
    assert added == [len(frame), 0]
    log = engine_for(database.conn).frame("SELECT * FROM falcc_decisions")
    assert as_list(case.model.decide(log).falcc_probability) == as_list(log.falcc_probability)


def test_an_instant_of_any_precision_is_logged_as_an_instant(postgres):
    case = every_type()
    postgres.load("people", case.table.types, case.applicants)
    read = {column.name for column in case.model.model_.columns}
    name = next(n for n, kind in case.table.types.items() if kind == "TIMESTAMP" and n in read)
    column = engine_for(postgres.conn).dialect.identifier(name)
    postgres.run(f"ALTER TABLE people ALTER {column} TYPE timestamptz(3)")
    postgres.run("SET TimeZone = 'Asia/Tokyo'")
    falcc_db.deploy(postgres.conn, case.model)
    options = {"key": POSITION, "inputs": True, "favorable": case.model.classes_[1]}
    falcc_db.log_decisions(postgres.conn, "people", **options)
    instants = f"SELECT EXTRACT(EPOCH FROM {column}) FROM {{}} ORDER BY 1"
    logged, given = (postgres.rows(instants.format(t)) for t in ("falcc_decisions", "people"))
    assert logged == given


@pytest.mark.parametrize("source", ["applicants", "applicants.csv"])
def test_the_command_logs_to_a_server(postgres, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = load_loans(postgres, 20)
    make_loans(20, seed=1).to_csv("applicants.csv", index=False)
    falcc_db.deploy(postgres.conn, grouped())
    command = ["predict", source, "--db", postgres.url, "--log", "--key", "id", "--inputs"]
    for added in (20, 0):
        assert f"New entries in the log: {added}\n" in CliRunner().invoke(main, command).stderr
    query = "SELECT falcc_key::INTEGER, falcc_prediction FROM falcc_decisions"
    assert_answers(postgres.rows(query), ["falcc_prediction"], grouped(), frame, query)


@pytest.mark.thorough
def test_a_log_in_which_only_some_batches_have_inputs_is_audited_whole(database):
    rows, conn = people(1200), database.conn
    types = {"id": "INTEGER", "sex": "VARCHAR", **dict.fromkeys(["debt", "pay", "age"], "DOUBLE")}
    # Having no basis would leave an entry out of the regions anyway, but this model places anyone.
    falcc_db.deploy(conn, built(DEBT_ALONE, history=rows, on_unknown="decide", **BY_AGE))
    for table, part in {"bare": rows[:500], "filled": rows[500:]}.items():
        database.create(table, types, part.reset_index(names="id").to_dict("list"))
        falcc_db.log_decisions(conn, table, key="id", inputs=table == "filled")
    found = falcc_db.audit(conn, "falcc_decisions", decision="falcc_prediction")
    groups = found.overall.set_index("group_name")
    assert groups.people.to_dict() == {
        "(everyone)": 1200,
        **rows.sex.value_counts(),
        "(unknown)": 0,
    }
    assert groups.selected["F"] == len(rows.query("sex == 'F' and debt < 5"))
    assert found.regions.query("group_name == '(everyone)'").people.sum() == 700
    assert set(found.drift.verdict) == {"stable"}
    assert "without this version's inputs: 500." in str(found)
