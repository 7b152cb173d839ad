"""Each compiler pass does its job, and changes no decision."""

from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier

from falcc_db.compiler import passes
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.passes import DECISION_PASSES, SCORE_PASSES, drop_idle_regions
from falcc_db.compiler.values import Value, in_place, in_steps
from falcc_db.engines.duckdb import scalar
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.probes import probe_rows
from falcc_exporters import simplify
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, depth
from tests.support import as_list, learned, loan_model, loans


@cache
def models():
    stumps = learned(*loans(600), "sex", pool=[AdaBoostClassifier(n_estimators=40)])
    trees = learned(*loans(600), ["sex", "race"], pool="adaboost")
    default = loan_model().model_
    same_everywhere = replace(default, model_map=default.model_map[:1] * len(default.regions))
    return default, same_everywhere, stumps.model_, trees.model_


def random_tree(random, levels):
    if levels == 0 or random.random() < 0.15:
        return float(random.choice([-0.3, 0.1, 1 / 3]))
    column, missing = str(random.choice(["x", "x", "x", "y"])), bool(random.integers(2))
    value = float(random.integers(4))
    is_set = random.random() < 0.1
    condition = OneOf(column, (value,), missing) if is_set else AtMost(column, value, missing)
    return Split(condition, random_tree(random, levels - 1), random_tree(random, levels - 1))


@pytest.mark.parametrize("name", DECISION_PASSES)
def test_a_pass_changes_no_decision(name):
    assert any(DECISION_PASSES[name](model) != model for model in models())
    for model in models():
        rows = model.read(probe_rows(model, 3000))
        before, after = model.judge(rows), DECISION_PASSES[name](model).judge(rows)
        assert np.array_equal(before.decisions, after.decisions)
        assert name not in SCORE_PASSES or np.array_equal(before.margins, after.margins)


@pytest.mark.parametrize(
    "change", [simplify.merge_alike_trees, simplify.merge_by_column, simplify.drop_dead_branches]
)
def test_a_simplification_keeps_every_bit_of_random_scorers(change):
    values = [*np.arange(-1, 4.5, 0.5), np.nan]
    grid = pd.MultiIndex.from_product([values, values], names=["x", "y"]).to_frame(index=False)
    for seed in range(100):
        random = np.random.default_rng(seed)
        scorer = Scorer.of([random_tree(random, random.integers(5)) for _ in range(8)])
        assert np.array_equal(change(scorer).score(grid), scorer.score(grid))


def test_stumps_on_one_column_become_one_binary_search():
    stumps = Scorer.of([Split(AtMost("x", n), 1.0, 0.0) for n in range(1023)])
    (tree,) = simplify.merge_by_column(stumps).trees
    assert depth(tree) == 10


def test_dead_branches_and_twins_go():
    inner = Split(AtMost("x", 5), 1.0, 2.0)
    scorer = Scorer.of([Split(AtMost("x", 3), inner, 4.0)] * 2)
    simple = simplify.drop_dead_branches(simplify.merge_alike_trees(scorer))
    assert simple.trees == (Split(AtMost("x", 3), 2.0, 8.0),)


def test_idle_regions_go():
    same = models()[1]
    first, *others = same.model_map
    twins = tuple(member + len(same.pool) for member in first)
    alike = replace(same, pool=same.pool * 2, model_map=(twins, *others))
    assert len(drop_idle_regions(same).regions) == len(drop_idle_regions(alike).regions) == 1


@pytest.mark.parametrize("form", ["predict", "probability"])
@pytest.mark.parametrize(
    ("render", "small_scorer"), [("invoking", 0), ("portable", 0), ("portable", 1000)]
)
def test_each_way_to_write_one_expression_gives_the_same(
    conn, monkeypatch, form, render, small_scorer
):
    if render == "invoking" and duckdb.__version__ < "2":
        pytest.skip("DuckDB 1 has no invoke")
    monkeypatch.setattr(passes, "SMALL_SCORER", small_scorer)
    model = loan_model().model_
    rows = probe_rows(model, 5000)
    conn.register("falcc_row", rows)
    sql = getattr(scalar, render)(FORMS[form], model, Inputs(DIALECT), {})
    answers = [answer for (answer,) in conn.sql(f"SELECT {sql} FROM falcc_row").fetchall()]
    assert answers == as_list(model.decide(rows)[FORMS[form].outputs[0]])


def test_a_value_knows_what_it_reads_whatever_its_text_holds():
    first, unread = Value.of("first", "DOUBLE", lambda _: "1"), Value.of("other", "DOUBLE", str)
    second = Value.of("second", "VARCHAR", lambda read: f"{read(first)} || $${unread.name}$$")
    assert in_steps([second]) == [[first], [second]]
    assert in_place({})(second) == "((1) || $$falcc__other$$)"
