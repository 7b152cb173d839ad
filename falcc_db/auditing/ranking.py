"""The figures that need the scores in order: their quantiles, and each group's AUC."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from falcc_db.compiler.counts import Measures, counts_sql
from falcc_db.compiler.population import Population
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.sources.table import Source
from falcc_sql import fill

SORTED_AT_ONCE, MOST_RANGES = 1_000_000, 50
"""Many scores are sorted one range at a time, because one long sort would spill to disk.

Every range costs a scan of the table, which is why there are not more of them.
"""
FINITE = math.nextafter(-LARGEST, -math.inf), LARGEST
"""A score counts if it is above the first of these, and at most the second."""


class Ranking:
    def __init__(self, source: Source, population: Population, score: Column) -> None:
        """`source` has a row for each person of the population. Only finite scores count."""
        self._population = replace(population.whole, decision=None, outcome=None)
        self._source, inputs = source, source.inputs
        self._score, self._is_missing = inputs.as_it_is(score), inputs.is_missing(score)
        counts = self._counts((), {"everyone": "0"}, self._within(*FINITE))
        ((people, self.total),) = source.engine.rows(
            f"SELECT SUM(people), SUM(weight_sum) FROM ({counts}) AS falcc__counts"
        )
        self._ranges = self._split(min(math.ceil((people or 0) / SORTED_AT_ONCE), MOST_RANGES))

    def _split(self, count: int) -> list[str]:
        """The conditions for rising ranges of the score. No figure depends on where they meet."""
        finite = self._source.where(self._within(*FINITE))
        sample = finite.sample({"score": self._score}).score if count > 1 else []
        edges = np.quantile(sample, np.arange(1, count) / count) if len(sample) else []
        return [self._within(*ends) for ends in pairwise(np.unique([*FINITE, *edges]))]

    def _within(self, above: float, up_to: float) -> str:
        """An engine applies bare comparisons as it scans, but may let NaN through with them."""
        score, double = self._score, self._source.engine.dialect.double
        bounded = f"{score} > {double(above)} AND {score} <= {double(up_to)}"
        return f"{bounded} AND NOT {self._is_missing}"

    def _counts(self, attributes: Sequence[Column], keys: Mapping[str, str], where: str) -> str:
        population = replace(self._population, attributes=attributes)
        return counts_sql(population, [], Measures(keys), where=where)

    def first_where(self, tests: Sequence[str]) -> list[float]:
        """The least score that passes each test. A test is SQL about `total`, which is the weight
        of all the scores, and `reached`, which is the weight of those up to this one."""
        engine, before = self._source.engine, 0.0
        found: dict[int, float] = {}
        for where in self._ranges:
            ((weight, *scores),) = engine.rows(
                fill(
                    "quantiles.sql",
                    quantiles=", ".join(f"MIN(CASE WHEN {test} THEN score END)" for test in tests),
                    counts=self._counts((), {"score": self._score}, where),
                    before=engine.dialect.double(before),
                    total=engine.dialect.double(self.total),
                )
            )
            before += weight or 0
            found = {n: score for n, score in enumerate(scores) if score is not None} | found
        return [found[n] for n in range(len(tests))]

    def aucs(self, attributes: Sequence[Column], turned_out: str) -> dict[tuple[str, ...], float]:
        """The AUC of each combination of values. `turned_out` is SQL for the outcome, as 0 or 1."""
        keys = {"score": self._score, "turned_out": turned_out, "everyone": "0"}
        values = ", ".join(["everyone", *(f"value_{n}" for n in range(len(attributes)))])
        sums: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(3))
        for where in self._ranges:
            sql = fill("auc.sql", keys=values, counts=self._counts(attributes, keys, where))
            for _, *key, good, bad, in_order in self._source.engine.rows(sql):
                so_far = sums[tuple(key)]
                # Everyone in this range has a higher score than everyone in the earlier ones.
                so_far += [good, bad, in_order + good * so_far[1]]
        return {
            key: float(in_order / (good * bad))
            for key, (good, bad, in_order) in sums.items()
            if None not in key and good * bad > 0
        }
