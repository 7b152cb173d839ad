"""The search finds a fairer model where there is one, and claims none by chance."""

import json
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import falcc_db
from falcc_db.cli import main
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from falcc_db.training.data.frames import as_table
from falcc_db.training.evaluation import alternatives
from falcc_db.training.evaluation.differences import LESS_DISCRIMINATORY, compare
from falcc_db.training.evaluation.holdout import Holdout
from falcc_db.training.evaluation.incumbent import take_in_beside
from falcc_db.training.fitting import prepare

OPTIONS = {"favorable": False, "blind": True, "n_regions": 1, "min_impact_ratio": None}


@cache
def history():
    """Income alone says who defaults. Today's decisions also count the district, and so sex."""
    random, rows = np.random.default_rng(0), 1500
    is_man, income = random.random(rows) < 0.5, random.normal(size=rows).round(2)
    district = (2 * is_man + random.normal(size=rows)).round(2)
    return pd.DataFrame(
        {
            "sex": np.where(is_man, "M", "F"),
            "income": income,
            "district": district,
            "risk": -(income + district),
            "today": np.where(income + district > 0.5, "accept", "refuse"),
            "defaulted": income + random.normal(size=rows) < -0.3,
        }
    )


@cache
def version():
    model = falcc_db.FalccClassifier(
        "sex", exclude=["today", "risk"], monotone={"income": 1}, cost_ratio=2, **OPTIONS
    )
    return model.fit(history().drop(columns="defaulted"), history().defaulted)


def stored_in(conn):
    conn.from_df(history()).create("history")
    Registry(engine_for(conn), Names()).store(version().record)
    return conn


@pytest.fixture
def one_weight(monkeypatch):
    monkeypatch.setattr(alternatives, "WEIGHTS", (0.5,))


def test_it_finds_a_fairer_model_and_stores_the_search(tmp_path, one_weight):
    db, source = str(tmp_path / "loans.duckdb"), str(tmp_path / "history.csv")
    history().to_csv(source, index=False)
    with duckdb.connect(db) as conn:
        stored_in(conn)
    done = CliRunner().invoke(main, ["alternatives", source, "--db", db, "--incumbent", "today"])
    assert done.exit_code == 0, done.output
    assert "Training 1 of" in done.stderr
    assert "fairer than the incumbent (today)" in done.stdout
    with duckdb.connect(db) as conn:
        found = conn.sql("FROM falcc_alternatives WHERE search = 1 ORDER BY position").df()
        assert conn.sql("SELECT count(*) FROM falcc_alternatives WHERE chosen").fetchall() == [(1,)]
        assert "fairer than the incumbent (today)" in falcc_db.document(conn)
    found = found.set_index("alternative")
    today, ours, blinded = map(found.loc.__getitem__, ["today", found.index[1], "without income"])
    assert found.blind[1:].all()
    assert found.approval_rate.tolist() == pytest.approx([today.approval_rate] * len(found))
    assert today.approval_rate == pytest.approx((history().today == "accept").mean(), abs=0.06)
    assert (today.verdict, ours.verdict) == ("incumbent", LESS_DISCRIMINATORY)
    assert ours.ratio_gain == pytest.approx(ours.impact_ratio - today.impact_ratio)
    assert 0 < ours.ratio_gain_low < ours.ratio_gain < ours.ratio_gain_high
    assert blinded.cost > 1.3 * ours.cost
    assert blinded.verdict != LESS_DISCRIMINATORY
    changes = json.loads(blinded.options)
    assert (changes["exclude"], changes["monotone"]) == (["risk", "today", "income"], {})


@pytest.mark.thorough
def test_by_default_the_version_is_the_incumbent_and_every_search_is_kept(conn, monkeypatch):
    monkeypatch.setattr(alternatives, "WEIGHTS", ())
    first, second = (falcc_db.alternatives(c, "history") for c in (stored_in(conn), conn))
    assert (first.alternative[0], first.verdict[0]) == ("this version's options", "incumbent")
    rate = 1 - version().predict(history()).mean()
    assert first.approval_rate[0] == pytest.approx(rate, abs=1e-3)
    assert (first.search[0], second.search[0]) == (1, 2)
    assert first.cost.equals(second.cost)
    assert "the latest of 2" in falcc_db.document(conn)


@pytest.mark.parametrize(
    ("cap", "max_rows", "rows"), [(1500, None, 1500), (600, None, 600), (600, 1000, 1000)]
)
def test_a_large_versions_search_draws_fewer_rows_unless_told_how_many(
    conn, monkeypatch, cap, max_rows, rows
):
    def stop(table, *_):
        raise InterruptedError(len(table.frame), table.headcounts.sum())

    monkeypatch.setattr("falcc_db.database.searching.SEARCHED_ROWS", cap)
    monkeypatch.setattr("falcc_db.database.searching.search", stop)
    with pytest.raises(InterruptedError) as stopped:
        falcc_db.alternatives(stored_in(conn), "history", max_rows=max_rows)
    assert stopped.value.args == pytest.approx((rows, len(history())), rel=0.1)


@pytest.mark.parametrize("kind", ["today", "risk", "model"])
def test_an_incumbent_is_read_the_right_way_round_and_withheld(kind):
    rows, refused = history().drop(columns="defaulted"), history().today == "refuse"
    rows.loc[:19, ["today", "risk"]] = None
    given, answered = kind, refused[20:]
    if kind == "model":
        given = LogisticRegression().fit(rows[["income", "district"]], refused)
        answered = given.predict(rows[["income", "district"]])
    options = falcc_db.FalccClassifier("sex", **OPTIONS).checked_options()
    table = as_table(rows, history().defaulted, None)
    sample, incumbent = take_in_beside(given, table, options, version().model_)
    assert np.mean(incumbent.decisions(sample, answered.mean()).round() == answered) > 0.995
    assert incumbent.decides == (kind != "risk")
    assert (kind in incumbent.withheld) == (kind != "model")
    assert "income" not in incumbent.withheld


def test_the_intervals_have_the_width_of_chance_and_mark_no_lottery_as_fairer():
    options = falcc_db.FalccClassifier("sex", cost_ratio=2, **OPTIONS).checked_options()
    table = as_table(history()[["sex", "income"]], history().defaulted, None)
    holdout = Holdout(prepare(table, options)[0], options, 0)
    chances = np.where(history().sex == "F", 0.6, 0.3)
    lotteries = (np.random.default_rng(1).random((61, len(chances))) < chances) * 1.0
    found = compare(lotteries, holdout, options, 0)[1:]
    assert set(found.verdict) == {"no clear difference"}
    for name in ("ratio_gain", "extra_cost"):
        # A difference of two lotteries varies √2 times as much as one does, and 60 intervals
        # that hold together each reach 3.34 standard errors.
        reach = (found[f"{name}_high"] - found[name]).mean()
        assert reach == pytest.approx(3.34 * np.sqrt(2) * found[name].std(), rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"incumbent": "defaulted"}, "is the label"),
        ({"incumbent": "todya"}, "'todya' is missing"),
        ({"favorable": True}, "as the favourable value"),
        ({"version": 2}, "no version 2"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(conn, options, message):
    with pytest.raises(falcc_db.FalccError, match=message):
        falcc_db.alternatives(stored_in(conn), "history", **options)
    assert conn.sql("SELECT count(search) FROM falcc_alternatives").fetchall() == [(0,)]


def test_a_cost_is_comparable_only_if_its_whole_interval_is():
    options = falcc_db.FalccClassifier("sex", **OPTIONS).checked_options()
    table = as_table(history()[["sex", "income"]], history().defaulted, None)
    holdout = Holdout(prepare(table, options)[0], options, 0)
    chances = np.array([np.where(history().sex == "F", 0.7, 0.3), *[[0.5] * len(history())] * 20])
    lotteries = (np.random.default_rng(0).random(chances.shape) < chances) * 1.0
    found = compare(lotteries, holdout, options, 0)
    margin = 0.05 * found.cost[0]
    unsure = found[(found.extra_cost < margin) & (found.extra_cost_high > margin)]
    assert set(unsure.verdict) == {"fairer at an unclear cost"}


@pytest.mark.thorough
@pytest.mark.parametrize("blind", [True, False])
def test_alternatives_that_share_their_regions_are_what_each_would_be_alone(blind):
    defaulted = history().risk + np.random.default_rng(1).normal(size=len(history())) > -0.5
    table = as_table(history()[["sex", "income", "district"]], defaulted, None)
    options = falcc_db.FalccClassifier("sex", blind=blind).checked_options()
    sample = prepare(table, options)[0]
    each = [alternatives.Candidate("", {"accuracy_weight": weight}) for weight in (1, 0.9, 0.2)]
    _, together = alternatives._train(each, table, sample, options)
    _, (alone,) = alternatives._train(each[-1:], table, sample, options)
    assert np.array_equal(together[-1], alone)
    assert not np.array_equal(together[1], alone)
