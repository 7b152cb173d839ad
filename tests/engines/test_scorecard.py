"""The public tables alone give every decision and probability, by the steps in the docs."""

import datetime
import math
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.compiler.scorecard import UNLISTED
from falcc_db.compiler.tables import COLUMNS, MODEL_TABLES, model_rows
from falcc_db.datasets import make_loans
from falcc_db.model.scorecard import lines_of
from falcc_db.schema.columns import LARGEST, Column
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.engines.cases import always
from tests.support import as_list, loan_model

FIRST_DAY = datetime.date(1970, 1, 1)


def people(rows, seed):
    random, table = np.random.default_rng(seed), make_loans(rows, seed).drop(columns="id")
    days = random.integers(18_000, 19_000, rows)
    return table.assign(
        age=random.integers(20, 70, rows),
        owner=table.approved ^ (random.random(rows) < 0.3),
        since=[FIRST_DAY + datetime.timedelta(int(d)) for d in days + 300 * table.approved],
        job=table.job.mask(random.random(rows) < 0.05),
        debt_ratio=table.debt_ratio.mask(random.random(rows) < 0.1 * table.approved, -9),
    )


@cache
def trained():
    rows = people(1500, 0)
    return falcc_db.FalccClassifier(
        ["sex", "age"],
        bands={"age": [40]},
        include="since",
        special_codes={"debt_ratio": [-9]},
        n_regions=3,
    ).fit(rows.drop(columns="approved"), rows.approved)


def applicants():
    rows = people(400, 1).astype(object)
    odd = [("income", None), ("income", 1e12), ("sex", "X"), ("job", "pilot"), ("age", 40)]
    odd += [("job", "N/A"), ("area", ""), ("sex", "female")]
    for row, (column, value) in enumerate([*odd, ("area", None), ("age", None), ("race", "Sami")]):
        rows.loc[row, column] = value
    return rows


def read(value, column):
    """The value as the model reads it, and whether it gives a basis for a decision."""
    is_text = column["kind"] == "text"
    stand_in = column["stand_in"] if is_text else float(column["stand_in"])
    if is_text and value not in column["categories"]:
        value = dict(zip(column["aliases"] or (), column["alias_of"] or (), strict=True)).get(
            value, value
        )
    if pd.isna(value) or str(value).lower() in (column["missing_marks"] or ()):
        return None if column["missing"] == "learned" else stand_in, column["missing"] != "no basis"
    if is_text:
        is_known = value in column["categories"]
        return value if is_known else stand_in, is_known or not column["sensitive"]
    value = (value - FIRST_DAY).days if column["kind"] == "date" else float(value)
    return (value, True) if column["lowest"] <= value <= column["highest"] else (stand_in, False)


def place(value, axis):
    if axis["category"] is not None:
        value = value == axis["category"]
    steps = 0 if value is None else (value - axis["origin"]) * axis["scale"]
    return math.floor(max(-axis["reach"], min(axis["reach"], steps)))


def meets(value, row):
    if row["column_name"] is None or value is None:
        return row["if_missing"] is not False
    return (
        row["if_known"]
        and (row["above"] is None or value > row["above"])
        and (row["at_most"] is None or value <= row["at_most"])
        and row["equals"] in (None, value)
        and (row["categories"] is None or value in row["categories"])
    )


def by_hand(person, tables):
    values, has_basis, group = {None: None}, {}, []
    for column in tables["inputs"]:
        name = column["column_name"]
        values[name], has_basis[name] = read(person[name], column)
        if column["abstains"] and not has_basis[name]:
            return None, None
        if column["sensitive"]:
            shown = values[name]
            if column["edges"]:
                shown = column["categories"][sum(shown >= edge for edge in column["edges"])]
            group.append(f"{name}={shown}" if has_basis[name] else "?")
    point = np.array([place(values[axis["column_name"]], axis) for axis in tables["axes"]])
    region = np.argmin([((point - each["centroid"]) ** 2).sum() for each in tables["centroids"]])
    cutoffs = {row["group_name"]: row for row in tables["scorecard"] if row["region"] == region}
    cutoff = cutoffs.get(", ".join(group), cutoffs["(neutral)"])
    score = 0
    for _, (first, *further) in groupby(tables["scorecard"], key=lambda row: row["line"]):
        is_counted = first["scorer"] == cutoff["scorer"] and first["region"] is None
        if is_counted and all(meets(values[row["column_name"]], row) for row in (first, *further)):
            score += first["points"]
            if first["points_per_unit"] is not None:
                score += (values[first["column_name"]] - first["origin"]) * first["points_per_unit"]
    (member,) = (
        tables["pool"][row["model"]]
        for row in tables["model_map"]
        if (row["region"], row["group_name"]) == (region, cutoff["group_name"])
    )
    return score > cutoff["cutoff"], np.interp(score, member["knots"], member["levels"])


def assert_reproduced(model, rows_by_table):
    tables = {
        part: [dict(zip(COLUMNS[part], row, strict=True)) for row in rows]
        for part, rows in rows_by_table.items()
    }
    rows = applicants()
    decisions, chances = zip(
        *(by_hand(row, tables) for row in rows.to_dict("records")), strict=True
    )
    expected = model.decide(rows)
    assert list(decisions) == as_list(expected.falcc_prediction)
    np.testing.assert_allclose(np.array(chances, float), expected.falcc_probability, atol=1e-12)
    return tables, decisions


def test_the_deployed_tables_give_every_decision_and_probability(database):
    falcc_db.deploy(database.conn, trained())
    stored = {p: database.rows(f"SELECT * FROM falcc_{p} ORDER BY 2, 3") for p in MODEL_TABLES}
    tables, decisions = assert_reproduced(trained(), stored)
    assert set(decisions) == {True, False, None}
    rules = {row["rule"] for row in tables["scorecard"]}
    assert {"debt_ratio is -9", "job is missing", "income is known"} <= rules
    assert any(rule.startswith("and ") for rule in rules)


@pytest.mark.parametrize("change", [{"on_unknown": "decide"}, {"blind": True}])
def test_so_do_those_of_a_model_that_never_abstains_or_is_blind(change):
    model = replace(trained().model_, **change)
    if model.blind:
        model = replace(model, model_map=tuple(row[-1:] for row in model.model_map))
    assert_reproduced(model, model_rows(model, 1))


def test_the_lines_are_in_the_datas_own_terms():
    columns = [
        Column("debt", "number", has_missing=True),
        Column("owner", "boolean"),
        Column("since", "date"),
        Column("job", "text", categories=("clerk", "nurse")),
    ]
    trees = [
        Split(AtMost("debt", 2), 10.0, Split(AtMost("debt", 5, missing=True), 4.0, 0.0)),
        Split(AtMost("debt", LARGEST), 0.0, -1.0),
        Split(OneOf("job", ("nurse",)), Split(AtMost("owner", 0.5), 7.0, 3.0), 0.0),
        Split(AtMost("since", 365), 1.0, 0.0),
    ]
    named = {column.name: column for column in columns}
    lines = lines_of(Scorer.of(trees, [Term("debt", -2.0, fill=3.0)]), columns)
    assert [
        (" & ".join(each.wording(named[each.column]) for each in line.criteria), line.points)
        for line in lines
    ] == [
        ("", 9),
        ("debt is known", 0),
        ("debt is up to 2", 1),
        ("debt is over 2 and up to 5", -5),
        ("debt is over 5", -9),
        ("debt is missing", -12),
        ("since is up to 1971-01-01", 1),
        ("since is after 1971-01-01", 0),
        ("job is nurse", 3),
        ("job is clerk or (other)", 0),
        ("job is nurse & owner is false", 4),
    ]


def test_a_model_that_is_no_scorecard_says_so_and_keeps_its_cutoffs():
    model, tree = loan_model().model_, 1.0
    for column in ("income", "debt_ratio", "years_employed"):
        tree = Split(AtMost(column, 3), tree, 0.0)
    deep = Scorer.of([Split(OneOf("sex", ("F",)), tree, 0.0)])
    rows = model_rows(replace(model, scorers=(deep,)), 1)["scorecard"]
    card = pd.DataFrame(rows, columns=list(COLUMNS["scorecard"]))
    assert card.rule[card.region.isna()].tolist() == [UNLISTED]
    assert card.cutoff.dropna().tolist() == model.cutoffs.ravel().tolist()


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_a_model_with_no_axes_has_an_empty_table_of_them(request, engine):
    database = request.getfixturevalue(engine)
    falcc_db.deploy(database.conn, always(True))
    assert database.rows("SELECT count(*) FROM falcc_axes") == [(0,)]
