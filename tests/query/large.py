"""Models that are built to be large in one way each."""

from dataclasses import replace

import numpy as np

from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import AtMost, Scorer, Split, Term
from tests.sql.test_faults import by_hand
from tests.support import with_model


def on_numbers(scorer, count, **options):
    features = tuple(Column(f"x{n}", "number") for n in range(count))
    return with_model(replace(by_hand(scorer, **options).model_, features=features))


def deep(levels):
    tree = 1.0
    for level in range(levels):
        # A chain of splits with a leaf beside each would be written as one flat CASE.
        beside = Split(AtMost("x0", 0.0), (-1.0) ** level * (level + 2), 0.5)
        tree = Split(AtMost(f"x{level % 3}", level + 0.5), tree, beside)
    return on_numbers(Scorer.of([tree]), 3)


def many(trees):
    """Each tree has 15 splits."""
    random = np.random.default_rng(0)

    def grown(columns):
        if not columns:
            return random.normal()
        condition = AtMost(f"x{columns[0]}", random.normal())
        return Split(condition, grown(columns[1:]), grown(columns[1:]))

    return on_numbers(Scorer.of([grown([*random.permutation(10)[:4]]) for _ in range(trees)]), 10)


def wide(columns, regions=2):
    """A linear score and the regions read every column."""
    centroids = np.random.default_rng(0).integers(-99, 99, (regions, columns)).tolist()
    axes = tuple(Axis(f"x{n}", 0.0, 30.0) for n in range(columns))
    return on_numbers(
        Scorer.of([], [Term(f"x{n}", 1 / (n + 1)) for n in range(columns)]),
        columns,
        regions=Regions(axes, tuple(map(tuple, centroids)), (10,) * regions),
        cutoffs=np.linspace(-1, 1, regions),
    )
