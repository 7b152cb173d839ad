import json
import subprocess
import sys

import duckdb
import numpy as np
import pytest

import falcc_db
from falcc_db import DatabaseError, DataError, OptionError
from falcc_db.database.history import Event, succession
from falcc_db.datasets import make_loans
from falcc_db.engines.deployer import Standing
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.migrations import unrecorded_deploys
from falcc_db.model.migrations import FORMAT
from falcc_db.sources.sampling import pull_table
from tests.audit.building import serve_all, store
from tests.engines.cases import always
from tests.support import ROOT, decisions, loan_model, serving, snapshot

OPTIONS = {"label": "approved", "sensitive": ["sex"], "exclude": ["id"], "n_regions": 1}


@pytest.mark.thorough
def test_training_on_a_table_equals_training_on_its_frame(deployed):
    model = falcc_db.train(deployed, "applicants", **OPTIONS)
    frame = make_loans(300, seed=1)
    same = falcc_db.FalccClassifier(["sex"], exclude=["id"], n_regions=1).fit(
        frame, frame.pop("approved")
    )
    assert model.model_ == same.model_
    assert falcc_db.load_version(deployed, 2).record == model.record


def test_a_version_is_json_with_its_options_summary_and_libraries(deployed):
    options, summary, libraries, model = deployed.sql(
        "SELECT options, summary, libraries, model FROM falcc_versions"
    ).fetchall()[0]
    assert json.loads(options)["sensitive"] == ["sex", "race"]
    assert summary == str(loan_model().summary_)
    assert json.loads(libraries)["duckdb"] == duckdb.__version__
    assert json.loads(model)["format"] == FORMAT


def test_the_alternatives_can_be_queried(deployed):
    tried = deployed.sql("FROM falcc_alternatives WHERE version = 1").df().set_index("alternative")
    assert tried.index[tried.chosen].tolist() == ["this model"]
    assert tried.local_bias["unconstrained"] == loan_model().summary_.unconstrained.local_bias
    assert len(tried) >= 5


def test_the_model_is_there_as_plain_tables(deployed):
    model = loan_model().model_
    centroids = deployed.sql(
        "SELECT centroid, people FROM falcc_centroids ORDER BY region"
    ).fetchall()
    assert [tuple(centroid) for centroid, _ in centroids] == list(model.regions.centroids)
    assert min(people for _, people in centroids) >= 10
    cutoffs = deployed.sql(
        "SELECT cutoff FROM falcc_model_map JOIN falcc_pool USING (model) "
        "ORDER BY region, group_number"
    ).fetchall()
    assert cutoffs == [(model.pool[member].cutoff,) for row in model.model_map for member in row]


@pytest.mark.thorough
def test_deploy_and_rollback(conn):
    conn.from_df(make_loans(20)).create("applicants")
    serve_all(conn, always(False))
    first = decisions(conn)
    store(conn, always(True))
    assert (serving(conn), decisions(conn)) == (1, first)
    deployment = falcc_db.deploy(conn)
    assert (deployment.version, serving(conn)) == (2, 2)
    assert deployment.sql_bytes > 1000 < deployment.rows_per_second
    assert decisions(conn) != first
    assert falcc_db.rollback(conn).version == 1
    assert decisions(conn) == first
    assert falcc_db.deploy(conn).version == 1
    store(conn, always(False))
    assert falcc_db.deploy(conn).version == 3
    assert falcc_db.rollback(conn).version == 1
    assert falcc_db.deploy(conn, version=2).version == 2
    assert falcc_db.versions(conn).serving.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("steps", "served"),
    [
        ("d1 d2 d1", [1, 2, 1]),
        ("d1 d2 d2 d3 r2", [1, 2]),
        ("d1 d2 d3 r1 d3", [1, 3]),
        ("d1 d3 d4 r2", [1, 2]),
        ("d2 r2", [2]),
    ],
)
def test_rollbacks_walk_back_through_the_deploys_that_still_stand(steps, served):
    actions = {"d": "deploy", "r": "rollback"}
    assert succession(Event(actions[step[0]], int(step[1])) for step in steps.split()) == served


def test_format_1s_note_of_what_each_version_replaced_never_leads_in_a_circle():
    standings = [Standing(1, True, 2, False), Standing(2, False, 1, False)]
    assert unrecorded_deploys(standings, None) == [2, 1]


@pytest.mark.thorough
def test_deploying_a_stored_model_again_adds_no_version(deployed):
    assert falcc_db.deploy(deployed, loan_model()).version == 1


def test_what_is_not_there_is_named(conn):
    assert falcc_db.versions(conn).empty
    with pytest.raises(DatabaseError, match="no model named 'falcc'"):
        falcc_db.deploy(conn)
    assert not conn.sql("SHOW TABLES").fetchall()
    serve_all(conn, always(True))
    with pytest.raises(DatabaseError, match="none to roll back to"):
        falcc_db.rollback(conn)
    with pytest.raises(DatabaseError, match=r"no version 7.*Choose from 1"):
        falcc_db.deploy(conn, version=7)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["Credit", "a\"b'; DROP TABLE applicants; --", "Ä.b $x"])
def test_named_models_share_a_database(deployed, name):
    first = decisions(deployed)
    falcc_db.deploy(deployed, always(True), name=name)
    macro = '"' + f"{name}_predict".replace('"', '""') + '"'
    assert decisions(deployed, macro) == [True] * 300
    assert decisions(deployed) == first


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        ("FROM applicants LIMIT 0", {}, DataError, "'t' has no rows"),
        ("FROM applicants WHERE approved", {}, DataError, "exactly two values, but has 1"),
        ("FROM applicants", {"label": "race"}, DataError, "but has 3 .'Asian', 'Black', 'White'"),
        ("FROM applicants", {"label": "aproved"}, DataError, "'aproved' is missing.*approved"),
        ("FROM applicants", {"sensitive": "gender"}, DataError, "'gender' is missing"),
        ("FROM applicants", {"sensitive": "approved"}, OptionError, "cannot be the label"),
        ("FROM applicants", {"metrics": "x"}, OptionError, "Did you mean metric"),
        ("SELECT * REPLACE ([sex] AS sex) FROM applicants", {}, DataError, "Cast it to text"),
        ("SELECT * REPLACE ([approved] AS approved) FROM applicants", {}, DataError, "the type"),
    ],
)
def test_a_bad_table_leaves_the_database_as_it_was(deployed, rows, options, error, message):
    deployed.execute(f"CREATE VIEW t AS {rows}")
    before = snapshot(deployed)
    with pytest.raises(error, match=message):
        falcc_db.train(deployed, "t", **OPTIONS | options)
    assert snapshot(deployed) == before


@pytest.mark.thorough
def test_tables_are_found_by_any_name(deployed):
    deployed.execute('CREATE SCHEMA s; CREATE VIEW s."a\'b.c""" AS FROM applicants')
    assert falcc_db.train(deployed, "S.a'b.c\"", **OPTIONS).summary_.rows == 300
    with pytest.raises(DataError, match=r"no table or view 'applicants; --'.*has: applicants"):
        falcc_db.train(deployed, "applicants; --", **OPTIONS)


@pytest.mark.thorough
def test_a_view_is_not_made_on_a_name_that_readers_could_resolve_differently(deployed):
    deployed.execute(
        "CREATE SCHEMA models; CREATE SCHEMA prod; CREATE VIEW prod.applicants AS "
        "FROM main.applicants LIMIT 7; SET search_path = 'models,prod'"
    )
    falcc_db.deploy(deployed, always(True))
    with pytest.raises(DatabaseError, match="Name the schema too"):
        falcc_db.create_view(deployed, "applicants", "scored")
    falcc_db.create_view(deployed, "prod.applicants", "scored")
    assert len(deployed.table("scored")) == 7


@pytest.mark.thorough
def test_export_and_import_keep_the_decisions_and_versions(deployed, tmp_path):
    deployed.execute("ALTER TABLE applicants ADD since TIMESTAMP DEFAULT '2020-01-01'")
    serve_all(deployed, falcc_db.load(ROOT / "tests" / "formats" / "1" / "trees.json"))
    deployed.execute(f"EXPORT DATABASE '{tmp_path}'")
    with duckdb.connect() as empty:
        empty.execute(f"IMPORT DATABASE '{tmp_path}'")
        assert decisions(empty) == decisions(deployed)
        scored = "FROM falcc_score('applicants') ORDER BY id"
        assert empty.sql(scored).fetchall() == deployed.sql(scored).fetchall()
        assert falcc_db.rollback(empty).version == 1


@pytest.mark.thorough
def test_an_attached_model_ignores_local_namesakes(deployed, tmp_path):
    with duckdb.connect(tmp_path / "prod.duckdb") as prod:
        falcc_db.deploy(prod, always(True))
    deployed.execute(f"ATTACH '{tmp_path / 'prod.duckdb'}' AS prod (READ_ONLY)")
    expected = [True] * 300
    assert decisions(deployed, "prod.falcc_predict") == expected
    with pytest.raises(duckdb.Error, match="belong to another database"):
        deployed.sql("FROM prod.falcc_score('applicants')").fetchall()
    deployed.execute("USE prod")
    scored = deployed.sql("FROM falcc_score('memory.applicants') ORDER BY id").df()
    assert scored.falcc_prediction.tolist() == expected


@pytest.mark.thorough
def test_a_model_can_live_in_a_schema(deployed):
    deployed.execute("CREATE SCHEMA risk; USE risk")
    falcc_db.deploy(deployed, always(True))
    deployed.execute("USE main")
    scored = deployed.sql("FROM risk.falcc_score('applicants') ORDER BY id").df()
    assert scored.falcc_prediction.tolist() == decisions(deployed, "risk.falcc_predict")


@pytest.mark.thorough
def test_the_script_gives_the_same_decisions(deployed):
    with duckdb.connect() as empty:
        empty.execute(falcc_db.script(deployed))
        empty.from_df(make_loans(300, seed=1)).create("applicants")
        assert decisions(empty) == decisions(deployed)


@pytest.mark.thorough
def test_a_process_with_only_duckdb_scores_read_only(tmp_path):
    with duckdb.connect(tmp_path / "loans.duckdb") as conn:
        conn.from_df(make_loans(300, seed=1)).create("applicants")
        serve_all(conn, loan_model())
        expected = decisions(conn)
    program = (
        "import duckdb; settings = {'enable_external_access': False};"
        "conn = duckdb.connect('loans.duckdb', read_only=True, config=settings);"
        "print([d for (d,) in conn.sql('SELECT falcc_predict(*) FROM applicants').fetchall()])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == str(expected)


@pytest.mark.thorough
def test_a_large_table_is_sampled_with_small_groups_whole(conn):
    table = make_loans(30_000)
    table.loc[table.index[::100], "sex"] = "X"
    table.loc[7, "sex"], table.loc[20_001, "income"] = "only one", np.nan
    conn.from_df(table).create("history")
    first = falcc_db.train(conn, "history", **OPTIONS, max_rows=3000)
    seeded = [first.checked_options().model_copy(update={"random_state": s}) for s in (0, 0, 1)]
    once, again, other = (
        pull_table(engine_for(conn), "history", "approved", options, 3000) for options in seeded
    )
    assert once.frame.equals(again.frame)
    assert not once.frame.equals(other.frame)
    assert 2800 < first.summary_.rows < 3600
    assert "of 30,000 rows in the database" in first.summary_.notes[0]
    assert {g.group: g.people for g in first.summary_.groups}["sex=X"] == pytest.approx(60, abs=1)
    assert table.index[first.decide(table).falcc_prediction.isna()].tolist() == [20_001]


@pytest.mark.thorough
def test_a_sample_is_weighted_back(conn):
    table = make_loans(30_000)
    table.loc[:599, ["sex", "approved"]] = ["X", True]
    conn.from_df(table).create("history")
    constant = falcc_db.train(conn, "history", **OPTIONS, max_rows=4000).summary_.constant
    assert constant.accuracy == pytest.approx(table.approved.mean(), abs=0.025)
