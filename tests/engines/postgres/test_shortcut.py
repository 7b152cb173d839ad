"""The small expression that decides most rows, and where the planner puts it."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import falcc_db
from falcc_db.compiler.grids import tabulate
from falcc_db.compiler.shortcut import shortcut_sql
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.probes import probe_rows
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.engines.cases import load_loans, random_case
from tests.engines.postgres.support import COSTLY_VIEW, IN_PARALLEL, column, expected
from tests.sql.test_faults import by_hand
from tests.support import as_list, loan_model, require_module, with_model

psycopg = require_module("psycopg")
INLINED, CALLED = "width_bucket", "falcc__predict_"


def by_shortcut(db, model, table):
    query = (
        f"SELECT {shortcut_sql(model.model_, DIALECT)} FROM {table} falcc_row ORDER BY row_in_test"
    )
    return column(db.conn, query)


def plan(db, source):
    return "\n".join(column(db.conn, f"EXPLAIN VERBOSE SELECT falcc_predict(a) FROM {source} a"))


def with_columns(model, *columns):
    return with_model(replace(model.model_, features=columns))


@pytest.mark.parametrize("options", [{}, {"blind": True}, {"n_regions": 1}])
def test_it_answers_for_most_rows(postgres, options):
    model, frame = loan_model(**options), load_loans(postgres)
    pairs = zip(by_shortcut(postgres, model, "applicants"), model.predict(frame), strict=True)
    agreements = [short == right for short, right in pairs if short is not None]
    assert all(agreements)
    assert len(agreements) > 0.7 * len(frame)


@pytest.mark.parametrize("seed", range(8))
def test_it_is_right_or_silent_on_awkward_rows(postgres, seed):
    case = random_case("auto", seed)
    frame = postgres.load("people", case.table.types, case.applicants)
    right = as_list(case.model.decide(frame).falcc_prediction)
    answers = by_shortcut(postgres, case.model, "people")
    assert all(answer in (None, wanted) for answer, wanted in zip(answers, right, strict=True))
    assert len(set(answers)) == 3


def test_a_score_on_a_cutoff(postgres):
    regions = Regions((Axis("x", 0, 1),), ((-1,), (0,)), (10, 10))
    model = by_hand(Scorer.of([], [Term("x", 1.0)]), regions, cutoffs=(-2, 3))
    values = [-2.0, math.nextafter(-2, 0), 3.0, math.nextafter(3, 4)]
    postgres.load("people", {"x": "DOUBLE"}, {"x": values})
    assert by_shortcut(postgres, model, "people") == [False, None, None, True]


def test_values_on_the_splits_of_a_grid_and_gaps(postgres):
    trees = [Split(AtMost("x", limit, limit > 0), -1.0, Split(AtMost("y", -limit), 2.0, -0.5))
             for limit in (-1.5, 0.0, 0.1, 7.0)]  # fmt: skip
    trees += [Split(OneOf("z", ("a",), True), Split(AtMost("x", 0.1), 3.0, 0.0), -1.0)]
    model = with_columns(
        by_hand(Scorer.of(trees)),
        Column("x", "number", has_missing=True),
        Column("y", "number"),
        Column("z", "text", has_missing=True, categories=("a", "b")),
    )
    (grid,), others = tabulate(trees, model.model_.columns)
    assert (grid.shape, others) == ([6, 5, 4], ())
    rows = probe_rows(model.model_).astype(object)
    rows = rows.where(rows.notna(), None)
    frame = postgres.load(
        "people", {"x": "DOUBLE", "y": "DOUBLE", "z": "TEXT"}, rows.to_dict("list")
    )
    is_finite = frame[["x", "y"]].astype(float).fillna({"x": 0}).abs().lt(1e39).all(axis=1)
    is_usual = is_finite & (frame.z.isin(["a", "b"]) | frame.z.isna())
    right = model.decide(frame).falcc_prediction.where(is_usual)
    assert by_shortcut(postgres, model, "people") == as_list(right)


def test_a_number_that_is_split_as_a_category_stays_out_of_grids():
    trees = [Split(OneOf("x", (float(n),)), 1.0, 0.0) for n in range(5)]
    assert tabulate(trees, [Column("x", "number")]) == ([], tuple(trees))


def test_a_table_is_scored_inline_in_a_parallel_plan(db):
    db.conn.execute(IN_PARALLEL)
    assert re.search(f"Parallel Seq Scan.*\n *Output: .*{INLINED}", plan(db, "applicants"))
    assert column(db.conn, "SELECT falcc_predict(a) FROM applicants a ORDER BY id") == expected(db)


@pytest.mark.parametrize("source", ["plain", "costly", "(TABLE applicants)", "(TABLE costly)"])
def test_any_other_row_is_one_call_in_a_parallel_plan(db, source):
    db.conn.execute(f"{IN_PARALLEL}; {COSTLY_VIEW}; CREATE VIEW plain AS TABLE applicants")
    assert re.search(f"Parallel Seq Scan.*\n *Output: {CALLED}", plan(db, source))
    assert column(db.conn, f"SELECT falcc_predict(a) FROM {source} a ORDER BY id") == expected(db)


def test_partitions_are_scored_inline_only_without_the_jit(db):
    db.conn.execute(
        "CREATE TABLE parted (LIKE applicants) PARTITION BY LIST (sex);"
        "CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted TABLE applicants"
    )
    for jit in ("on", "off"):
        db.conn.execute(f"SET jit = {jit}")
        assert (INLINED in plan(db, "parted")) == (jit == "off")
        assert column(db.conn, "SELECT falcc_predict(a) FROM parted a ORDER BY id") == expected(db)


def test_a_large_model_is_one_call(db):
    limits = np.linspace(0, 1e5, 200).tolist()
    trees = [Split(AtMost("income", x), Split(AtMost("id", x), 1.0, 0.0), -1.0) for x in limits]
    numbers = (Column(name, "number") for name in ("income", "id"))
    falcc_db.deploy(db.conn, with_columns(by_hand(Scorer.of(trees)), *numbers))
    assert re.search(rf"Output: {CALLED}2_\w+\(a\.\*\)", plan(db, "applicants"))


def test_a_column_that_was_dropped_is_not_taken_for_a_function(postgres):
    model = by_hand(Scorer.of([], [Term("count", 1.0)]))
    falcc_db.deploy(postgres.conn, with_columns(model, Column("count", "number")))
    postgres.conn.execute("CREATE TABLE t AS SELECT 1 AS id, -5 AS count")
    assert postgres.rows("SELECT falcc_predict(t) FROM t") == [(False,)]
    postgres.conn.execute("ALTER TABLE t DROP count")
    with pytest.raises(psycopg.Error, match='no field "count"'):
        postgres.rows("SELECT falcc_predict(t) FROM t")


def test_a_column_with_a_name_that_no_table_can_have(postgres):
    model = by_hand(Scorer.of([], [Term("xmin", 1.0)]))
    falcc_db.deploy(postgres.conn, with_columns(model, Column("xmin", "number")))
    assert postgres.rows("SELECT falcc_predict(t) FROM (SELECT 2 AS xmin) t") == [(True,)]
