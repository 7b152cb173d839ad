"""The manual's recipe for points such as 600 at odds of 50 to 1, with 20 to double the odds."""

import numpy as np
import pytest

import falcc_db
from tests.engines.cases import load_loans
from tests.support import loan_model

POINTS = "round(600 + 20 / ln(2) * ln((p + 1e-6) / (1 - p + 1e-6) / 50))"


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_the_recipe_gives_the_stated_points_and_none_without_a_decision(engine, request):
    database = request.getfixturevalue(engine)
    given = "(VALUES (50e0 / 51), (100e0 / 101), (25e0 / 26), (0), (1), (NULL)) AS given(p)"
    found = [points for (points,) in database.rows(f"SELECT {POINTS} FROM {given}")]
    assert found == [600, 620, 580, 88, 886, None]
    rows = load_loans(database, 50)
    falcc_db.deploy(database.conn, loan_model())
    chances = "(SELECT id, falcc_probability(a) AS p FROM applicants a) AS chances"
    found = [points for (points,) in database.rows(f"SELECT {POINTS} FROM {chances} ORDER BY id")]
    p = loan_model().decide(rows).falcc_probability
    assert found == np.round(600 + 20 * np.log2((p + 1e-6) / (1 - p + 1e-6) / 50)).tolist()
