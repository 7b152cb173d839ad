"""The rows of the check notice the smallest change to a split, and one to a cut-off or a region."""

import math
from dataclasses import replace

import numpy as np
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from falcc_db.engines.boundaries import boundary_rows, check_rows
from falcc_db.engines.probes import probe_rows
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import LARGEST
from falcc_exporters.scorer import AtMost, Scorer, Split, Term, splits
from tests.query.large import many
from tests.sql.test_faults import by_hand
from tests.support import loan_model


def with_limit(tree, split, limit):
    if tree is split:
        return replace(tree, condition=replace(tree.condition, limit=limit))
    if not isinstance(tree, Split):
        return tree
    return Split(tree.condition, *(with_limit(side, split, limit) for side in (tree.yes, tree.no)))


@pytest.mark.parametrize("build", [loan_model, lambda: many(4)], ids=["trained", "random"])
def test_moving_any_split_by_one_bit_changes_a_decided_rows_score(build):
    model = build().model_
    rows = model.read(boundary_rows(model, probe_rows(model)))
    assert not model.abstains(rows).any()
    (scorer,) = model.scorers
    for tree in scorer.trees:
        scores = Scorer((tree,)).score(rows.values)
        # A split at the largest number only sets the missing values apart.
        for split in (s for s in splits(tree) if getattr(s.condition, "limit", LARGEST) < LARGEST):
            for side in (-math.inf, math.inf):
                moved = with_limit(tree, split, math.nextafter(split.condition.limit, side))
                assert (Scorer((moved,)).score(rows.values) != scores).any(), split.condition


def test_a_date_is_tried_to_the_microsecond():
    model = by_hand(Scorer.of([Split(AtMost("x", 18262.5), -1.0, 1.0)]), kind="date").model_
    tried = boundary_rows(model, probe_rows(model)).x.map(str).tolist()
    assert tried == ["2020-01-01 12:00:00", "2020-01-01 12:00:00.000001"]


def test_a_cutoff_has_rows_close_by_on_both_sides():
    """Random rows gather at the marks 0 and 1,000, and few of them land near the cut-off."""
    scorer = Scorer.of([Split(AtMost("x", 1000.0), 0.0, 1.0)], [Term("x", 1.0)])
    model = by_hand(scorer, cutoffs=(321.0,)).model_
    margins = model.judge(model.read(check_rows(model))).margins
    assert -0.5 < margins[margins <= 0].max() < margins[margins > 0].min() < 0.5


@pytest.mark.thorough
def test_the_border_of_two_regions_has_rows_on_both_sides():
    regions = Regions((Axis("x", 0, 0.37),), ((-40,), (90,)), (10, 10))
    model = by_hand(Scorer.of([1.0]), regions, cutoffs=(0.0, 0.0)).model_
    rows = check_rows(model)
    sides = rows.x.groupby(model.decide(rows).falcc_region)
    assert 0 < sides.min()[1] - sides.max()[0] < 1e-6


@pytest.mark.thorough
def test_the_rows_reach_every_piece_of_the_probability_that_real_people_do():
    model = loan_model().model_

    def pieces(rows):
        decided = model.decide(rows).dropna()
        reached = np.searchsorted(model.levels, decided.falcc_probability)
        return set(zip(decided.falcc_model, reached, strict=True))

    assert pieces(make_loans(2000, seed=5)) <= pieces(check_rows(model))


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["number", "date"])
def test_a_model_that_gives_everyone_the_same_answer_has_a_check(conn, kind):
    check = falcc_db.query(by_hand(Scorer.of([1.0]), kind=kind), "t", check=True)
    assert conn.sql(check).fetchall() == []
