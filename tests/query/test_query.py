"""The plain query answers as Python does on every engine, and its check can tell."""

import math
import re
from dataclasses import replace
from functools import cache

import duckdb
import pytest

import falcc_db
from falcc_db.compiler.outputs import OF_LABEL, OUTPUTS
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.engines.cases import LOAN_TYPES, every_type, load_loans, random_case
from tests.engines.databases import POSITION
from tests.engines.test_basis import TYPES, applicants
from tests.engines.test_probability import with_knots
from tests.query.conftest import CHOSEN, WAREHOUSES
from tests.sql.random_tables import quoted
from tests.sql.test_faults import by_hand
from tests.sql.test_parity import PUBLIC_FILES
from tests.support import DECIDED, SCORED, as_list, loan_model, public_file, sweep, with_model
from tests.training.test_basis import model_on_untidy_rows

also_on_spark = pytest.mark.parametrize(
    "warehouse",
    CHOSEN or [*WAREHOUSES, pytest.param("spark", marks=pytest.mark.xdist_group("spark"))],
    indirect=True,
)
"""Spark is slow to plan, and tests/engines already tries the same steps there on random tables."""


def assert_scores_alike(warehouse, model, types, columns, *, reasons=True):
    frame = warehouse.load("people", types, columns)
    expected, names, options = model.decide(frame), DECIDED, {}
    if reasons and model.model_.baseline is not None:
        good = model.classes_[1]
        expected = expected.assign(**falcc_db.explain(model, frame, favorable=good))
        names, options = [*DECIDED, *REASON_COLUMNS], {"reasons": True, "favorable": good}
    query = falcc_db.query(model, "people", dialect=warehouse.dialect, **options)
    rows = warehouse.rows(f"SELECT {', '.join(names)} FROM ({query}) AS q ORDER BY {POSITION}")
    stored = getattr(warehouse, "stored", lambda value: value)
    for name, found in zip(names, zip(*rows, strict=True), strict=True):
        assert list(found) == [stored(value) for value in as_list(expected[name])], name
    return expected


@pytest.mark.thorough
def test_every_awkward_name_type_and_value(warehouse):
    case = every_type()
    assert_scores_alike(warehouse, case.model, case.table.types, case.applicants)
    assert (
        warehouse.rows(falcc_db.query(case.model, "t", dialect=warehouse.dialect, check=True)) == []
    )


@pytest.mark.parametrize(
    ("pool", "seed"), sweep([*(("auto", n) for n in range(8)), ("adaboost", 12)], quick=[0, 2])
)
def test_random_tables(warehouse, pool, seed):
    case = random_case(pool, seed)
    assert_scores_alike(warehouse, case.model, case.table.types, case.applicants)


@cache
def public_case(name):
    """A model of the table, the types of the columns that it reads, and their values."""
    label, sensitive = PUBLIC_FILES[name]
    with duckdb.connect() as conn:
        conn.read_csv(str(public_file(name)), sample_size=-1).create("people")
        model = falcc_db.train(conn, "people", label=label, sensitive=sensitive, max_rows=2000)
        read = conn.table("people").select(*(quoted(c.name) for c in model.model_.columns))
        types = dict(zip(read.columns, map(str, read.types), strict=True))
        return model, types, read.to_arrow_table().to_pydict()


@pytest.mark.thorough
@pytest.mark.parametrize("name", PUBLIC_FILES if CHOSEN else ["raw/german_credit.csv"])
def test_the_public_data(warehouse, name):
    model, types, columns = public_case(name)
    columns = {n: values[: getattr(warehouse, "most_rows", None)] for n, values in columns.items()}
    assert_scores_alike(warehouse, model, types, columns, reasons=False)
    assert warehouse.rows(falcc_db.query(model, "t", dialect=warehouse.dialect, check=True)) == []


def test_bounds_bands_and_rare_missing_values(warehouse):
    assert_scores_alike(warehouse, model_on_untidy_rows("frame"), TYPES, applicants())


def test_scores_on_the_knots_and_tiny_probabilities(warehouse):
    knots = [(0.0, 0.3, 1.0, 2.5, 4.0, 7.0, 9.0, 30.0)]
    model = with_knots(by_hand(Scorer.of([], [Term("x", 1.0)]), cutoffs=(4.0,)).model_, knots)
    values = [math.nextafter(knot, to) for knot in knots[0] for to in (-99, knot, 99)]
    values += [1e-320, 1e-300, 1e-20, -0.0, 3e38, None]
    decided = assert_scores_alike(warehouse, model, {"x": "DOUBLE"}, {"x": values})
    assert decided.falcc_probability.between(0, 1e-300, inclusive="neither").any()


def test_128_regions(warehouse):
    regions = Regions((Axis("x", 0, 1),), tuple((n,) for n in range(128)), (10,) * 128)
    model = by_hand(Scorer.of([], [Term("x", 1.0)]), regions, cutoffs=[50] * 128)
    decided = assert_scores_alike(warehouse, model, {"x": "DOUBLE"}, {"x": [0.0, 99.0, 127.0]})
    assert decided.falcc_region.tolist() == [0, 99, 127]


@also_on_spark
def test_a_collation_that_ignores_case_changes_nothing(warehouse):
    model = by_hand(Scorer.of([Split(OneOf("x", ("ab",)), 1.0, -1.0)])).model_
    model = with_model(replace(model, features=(Column("x", "text", categories=("AB", "ab")),)))
    types, columns = {"x": "VARCHAR COLLATE NOCASE"}, {"x": ["ab", "AB", "Ab", "ab "]}
    decided = assert_scores_alike(warehouse, model, types, columns)
    assert decided.falcc_prediction.tolist() == [True, False, False, False]


@also_on_spark
def test_it_can_be_a_view_with_the_columns_of_falcc_score(warehouse):
    load_loans(warehouse, 20)
    query = falcc_db.query(loan_model(), "applicants", dialect=warehouse.dialect)
    warehouse.run(f"CREATE VIEW scored AS {query}")
    (whole,) = warehouse.rows("SELECT * FROM scored WHERE id = 7")
    names = ", ".join([*LOAN_TYPES, POSITION, *SCORED])
    assert warehouse.rows(f"SELECT {names} FROM scored WHERE id = 7") == [whole]
    counts = warehouse.rows("SELECT falcc_status, count(*) FROM scored GROUP BY falcc_status")
    assert counts == [("ok", 20)]


@also_on_spark
def test_a_view_of_constants_can_be_scored_and_filtered_by_a_result(warehouse):
    """An engine may work out such rows while it plans, and not with the code that it generates."""
    rows = "SELECT 1 AS x UNION ALL SELECT -1"
    if warehouse.dialect == "spark":
        rows = "SELECT x FROM VALUES (1), (-1) AS v (x)"
    warehouse.run(f"CREATE VIEW given AS {rows}")
    query = falcc_db.query(
        by_hand(Scorer.of([], [Term("x", 1.0)])), "given", dialect=warehouse.dialect
    )
    assert warehouse.rows(f"SELECT x FROM ({query}) AS q WHERE falcc_prediction") == [(1,)]


@also_on_spark
@pytest.mark.parametrize("text", ["12", "n/a"])
def test_text_where_training_had_numbers_is_never_decided(warehouse, text):
    warehouse.load("people", {"x": "VARCHAR"}, {"x": [text]})
    model = by_hand(Scorer.of([], [Term("x", 1.0)]))
    with pytest.raises(Exception, match=r"x\W* held numbers in training"):
        warehouse.rows(falcc_db.query(model, "people", dialect=warehouse.dialect))


@also_on_spark
def test_text_where_training_had_dates_is_never_decided(warehouse):
    warehouse.load("people", {"x": "VARCHAR"}, {"x": ["2020-01-02", "01/02/2020"]})
    model = by_hand(Scorer.of([], [Term("x", 1.0)]), kind="date")
    with pytest.raises(Exception, match=r"x\W* held dates in training"):
        warehouse.rows(falcc_db.query(model, "people", dialect=warehouse.dialect))


@pytest.mark.parametrize(
    ("warehouse", "sql_type", "repairs"),
    [
        ("sqlite", "REAL", []),
        ("mariadb", "TEXT", ["ALTER TABLE people MODIFY x DOUBLE"]),
    ],
    indirect=["warehouse"],
)
def test_no_cast_is_advised_where_it_would_read_a_blank_as_0(warehouse, sql_type, repairs):
    warehouse.run(f"CREATE TABLE people (id INTEGER, x {sql_type})")
    warehouse.run("INSERT INTO people VALUES (1, '12'), (2, ''), (3, 'n/a')")
    query = falcc_db.query(
        by_hand(Scorer.of([], [Term("x", 1.0)])), "people", dialect=warehouse.dialect
    )
    with pytest.raises(Exception, match=r"Do not cast it.*Store numbers or NULL"):
        warehouse.rows(query)
    for statement in ("UPDATE people SET x = NULL WHERE x IN ('', 'n/a')", *repairs):
        warehouse.run(statement)
    decided = warehouse.rows(f"SELECT falcc_prediction FROM ({query}) AS q ORDER BY id")
    assert decided == [(1,), (None,), (None,)]


def test_a_fixed_string_is_refused_until_a_cast_drops_its_padding(clickhouse):
    model = by_hand(Scorer.of([Split(OneOf("x", ("ab",)), 1.0, -1.0)])).model_
    model = with_model(replace(model, features=(Column("x", "text", categories=("ab", "abc")),)))
    clickhouse.load("padded", {"x": "FixedString(3)"}, {"x": ["ab"]})
    with pytest.raises(Exception, match=r"Cast it to that, from Nullable.FixedString"):
        clickhouse.rows(falcc_db.query(model, "padded", dialect="clickhouse"))
    clickhouse.run("CREATE VIEW people AS SELECT CAST(x AS Nullable(String)) AS x FROM padded")
    query = falcc_db.query(model, "people", dialect="clickhouse")
    assert clickhouse.rows(f"SELECT falcc_prediction FROM ({query})") == [(True,)]


@pytest.mark.thorough
@also_on_spark
def test_the_check_finds_a_damaged_comparison_or_literal(warehouse):
    model = by_hand(Scorer.of([Split(AtMost("x", 4321.0), -1.0, 1.0)]))
    check = falcc_db.query(model, "t", dialect=warehouse.dialect, check=True)
    assert warehouse.rows(check) == []
    (split,) = set(re.findall(r"<= \W*4\.?321", check))
    for damaged in (split.replace("<=", "<"), split.replace("321", "322")):
        assert warehouse.rows(check.replace(split, damaged))


@pytest.mark.thorough
def test_the_check_finds_a_cut_off_that_moved_by_a_millionth(conn):
    model = by_hand(Scorer.of([-3.25], [Term("x", 0.7)]), cutoffs=[1.234567])
    check = falcc_db.query(model, "t", dialect="duckdb", check=True)
    assert conn.sql(check).fetchall() == []
    for moved in ("1.234566", "1.234568"):
        assert conn.sql(check.replace("1.234567", moved)).fetchall()


@also_on_spark
@pytest.mark.parametrize("earlier", [list(OUTPUTS), ["falcc_probability"], ["falcc_reason_1"]])
def test_an_earlier_scoring_never_passes_for_the_new_one(warehouse, earlier):
    """The table has the results' own types, since ClickHouse refuses namesakes of two types."""
    model = by_hand(Scorer.of([Split(AtMost("x", 1.0), -1.0, 1.0)]))
    types = {name: OUTPUTS[name].replace(OF_LABEL, "BOOLEAN") for name in earlier}
    old = {"BOOLEAN": False, "INTEGER": 9, "DOUBLE": 0.5, "VARCHAR": "old"}
    columns = {name: [old[sql_type]] for name, sql_type in types.items()}
    warehouse.load("people", {"x": "DOUBLE"} | types, {"x": [5.0]} | columns)
    query = falcc_db.query(model, "people", dialect=warehouse.dialect)

    def through_a_view():
        warehouse.run(f"CREATE VIEW scored AS {query}")
        return warehouse.rows("SELECT * FROM scored")

    for read in (
        lambda: warehouse.rows(query),
        lambda: warehouse.rows(f"SELECT * FROM ({query}) AS q"),
        lambda: warehouse.rows(f"SELECT x, {POSITION}, {', '.join(SCORED)} FROM ({query}) AS q"),
        through_a_view,
    ):
        if warehouse.dialect in ("duckdb", "clickhouse"):
            assert read() == [(5.0, 0, True, 0, "(neutral)", 0, "ok", None, None)]
        else:
            with pytest.raises(Exception, match=r"(?i)ambiguous"):
                read()


def test_the_query_asks_for_a_model(conn):
    with pytest.raises(falcc_db.OptionError, match="FalccClassifier first, but got DuckDB"):
        falcc_db.query(conn, "t")


@pytest.mark.thorough
def test_the_check_covers_the_reasons(warehouse):
    check = falcc_db.query(loan_model(), "t", dialect=warehouse.dialect, reasons=True, check=True)
    assert warehouse.rows(check) == []
    assert warehouse.rows(check.replace("* 20 >=", "* 2 >="))
