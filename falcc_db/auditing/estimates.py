"""Rates for groups that are known only as probabilities, such as race from surname and address.

Taking each person's likeliest group, or weighting by the probabilities, mixes the groups and so
pulls their rates together. A person's chance of a favourable decision is instead the sum, over the
groups, of the group's rate times the person's probability of being in it. Least squares finds the
rates from that without the pull, and the database has only to sum products of probabilities.
"""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from falcc_db.compiler.counts import WEIGHT, Measures
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.population import UNKNOWN
from falcc_db.schema.probabilities import NEGLIGIBLE, REST, has_rest
from falcc_db.sources.table import Source
from falcc_exporters.arrays import Floats

ASSUMPTION = (
    "The groups of {attribute} are estimated from probabilities. This assumes that the "
    "probabilities are right on average, in each region and segment too, and that what they were "
    "made from, such as name and address, bears on the decision only through {attribute}."
)


class Estimate:
    """One estimated attribute. `number` keeps the names of its sums apart from another's."""

    def __init__(
        self, source: Source, number: int, attribute: str, columns: Mapping[str, str]
    ) -> None:
        self.attribute, self.groups = attribute, list(map(str, columns))
        self.key, self._stem = f"likeliest_{number}", f"p{number}"
        self._dialect = dialect = source.engine.dialect
        given = [source.number_sql(name, "probability") for name in columns.values()]
        total = f"({' + '.join(given)})"
        extremes = ", ".join([*(f"MIN({each})" for each in given), f"MIN({total}), MAX({total})"])
        ((*lowest, least, most),) = source.engine.rows(
            f"SELECT {extremes} FROM {source.sql} AS {ROW}"
        )
        if has_rest(attribute, lowest, least, most):
            self.groups.append(REST)
            given.append(f"CASE WHEN {total} < 1 THEN 1 - {total} WHEN {total} >= 1 THEN 0 END")
        whole = f"({' + '.join(given)})"
        # PostgreSQL raises an error where a product of tiny numbers rounds to zero.
        self._chances = [
            f"CASE WHEN {whole} > 0 THEN CASE WHEN {each} > {dialect.double(NEGLIGIBLE)}"
            f" THEN {each} / {whole} ELSE 0 END END"
            for each in given
        ]
        likeliest = dialect.greatest(given)
        branches = (f"WHEN {each} = {likeliest} THEN '{n}'" for n, each in enumerate(given))
        self.likeliest_sql = f"CASE WHEN {whole} > 0 THEN CASE {' '.join(branches)} END END"
        self._pairs = list(combinations_with_replacement(range(len(given)), 2))

    @property
    def meanings(self) -> dict[str, tuple[str, str]]:
        """The attribute and the group that each result of `likeliest_sql` stands for."""
        names = {str(number): name for number, name in enumerate(self.groups)} | {UNKNOWN: UNKNOWN}
        return {value: (self.attribute, name) for value, name in names.items()}

    def measures(self, *, with_scores: bool) -> Measures:
        stem = self._stem
        values = {f"falcc__{stem}_{n}": sql for n, sql in enumerate(self._chances)}
        chance = list(values)
        sums = {
            f"{stem}_{power}_{a}_{b}": " * ".join([chance[a], chance[b], *[WEIGHT] * power])
            for power in (1, 2)
            for a, b in self._pairs
        }
        for number, each in enumerate(chance if with_scores else ()):
            sums[f"{stem}_score_{number}"] = f"{each} * {WEIGHT} * falcc__moved"
        return Measures({self.key: self.likeliest_sql}, values, sums)

    def _products(self, counts: pd.DataFrame, power: int) -> Floats:
        """For each count, the matrix of sums of two probabilities times a power of the weight."""
        matrices = np.zeros((len(counts), len(self.groups), len(self.groups)))
        for a, b in self._pairs:
            sums = counts[f"{self._stem}_{power}_{a}_{b}"].fillna(0)
            matrices[:, a, b] = matrices[:, b, a] = sums
        return matrices

    def tallies(self, counts: pd.DataFrame, slicing: int, regions: int, good: int) -> pd.DataFrame:
        """The rows that tallies.sql would give if the groups were known."""
        segments = ["", *counts.segment.dropna().unique()]
        scopes = pd.MultiIndex.from_product(
            [segments, range(-1, regions)], names=["segment", "region"]
        )
        # The decision and the outcome are each 0 for bad, 1 for good and 2 for missing.
        given, truly = (
            (counts[name] == good).astype("Int32").fillna(2).to_numpy(int)
            for name in ("decided_as", "turned_out")
        )
        is_known = counts[self.key].notna().to_numpy()

        def summed(values: Floats) -> Floats:
            """Sums by scope, decision and outcome. Each count is in up to four scopes."""
            sums = np.zeros((len(scopes) + 1, 3, 3, *values.shape[1:]))
            for segment in (
                counts.segment.fillna("\0"),
                counts.in_whole.map({True: "", False: "\0"}),
            ):
                for region in (counts.region.fillna(-2), [-1] * len(counts)):
                    at = scopes.get_indexer(pd.MultiIndex.from_arrays([segment, region]))
                    np.add.at(sums, (at, given, truly), values)
            return sums[:-1]

        products, squares = (summed(self._products(counts, power)) for power in (1, 2))
        sizes = products.sum(axis=-1)
        known = summed(counts.people.to_numpy(float) * is_known)[..., None]
        people = known * sizes / np.maximum(sizes.sum(axis=-1, keepdims=True), NEGLIGIBLE)
        inverse = _inverse(products[:, :2].sum(axis=(1, 2)))
        shares = np.einsum("sjk,sdok->sdoj", inverse, sizes[:, :2])
        rate = shares[:, 1].sum(axis=1).clip(0, 1)
        n, ratio_n = _effective_people(rate, inverse, squares[:, :2].sum(axis=2))
        size, decided = sizes[:, :2].sum(axis=(1, 2)), people[:, :2].sum(axis=(1, 2))
        errors = size[:, None, None] * shares.clip(0, 1)
        columns = {
            "people": people.sum(axis=(1, 2)).round(),
            "decided": decided.round(),
            "selected": np.nan_to_num(decided * rate).round(),
            "with_outcome": people[:, :2, :2].sum(axis=(1, 2)).round(),
            **{"size": size, "rate": rate, "n": n, "ratio_n": ratio_n},
            **{
                "tp": errors[:, 1, 1],
                "fp": errors[:, 1, 0],
                "fn": errors[:, 0, 1],
                "tn": errors[:, 0, 0],
            },
        }
        rows = scopes.repeat(len(self.groups)).to_frame(index=False)
        rows = rows.assign(
            group_key=[[name] for name in self.groups] * len(scopes),
            **{name: each.ravel() for name, each in columns.items()},
        )
        unknown = summed(counts.people.to_numpy(float) * ~is_known)[0]
        counted = {
            "people": unknown.sum(),
            "decided": unknown[:2].sum(),
            "selected": unknown[1].sum(),
            "with_outcome": unknown[:2, :2].sum(),
        }
        rows.loc[len(rows)] = {"segment": "", "region": -1, "group_key": [], **counted}
        return rows.assign(
            slicing=slicing, attribute=self.attribute, names=[[self.attribute]] * len(rows)
        )

    def scores(self, scored: pd.DataFrame, is_above: pd.Series) -> pd.DataFrame:
        """Each group's mean distance from the median score, and its share above the median."""
        products = self._products(scored, 1)
        inverse, sizes = _inverse(products.sum(axis=0)), products.sum(axis=(0, 1))
        sums = scored[[f"{self._stem}_score_{n}" for n in range(len(self.groups))]].sum()
        above = (inverse @ products[is_above.to_numpy()].sum(axis=(0, 1))).clip(0, 1)
        people = scored.people[scored[self.key].notna()].sum() * sizes / (sizes.sum() or 1)
        return pd.DataFrame(
            {
                "attribute": self.attribute,
                "group_name": self.groups,
                "people": people.round().astype("int64"),
                "mean_score": inverse @ sums.to_numpy(),
                "people_above_median": np.nan_to_num(people * above).round().astype("int64"),
                "above_median": above,
                "with_outcome": 0,
            }
        )


def _inverse(products: Floats) -> Floats:
    """A group's row is NaN if the probabilities vary too little to tell it from the others."""
    inverse = np.linalg.pinv(products, rtol=1e-10, hermitian=True)
    is_told_apart = np.einsum("...jk,...kj->...j", inverse, products) > 1 - 1e-6
    return np.where(is_told_apart[..., None], inverse, np.nan)


def _effective_people(rate: Floats, inverse: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """How many people of known group would give as sure a rate, and as sure a ratio.

    `squares` holds the products for the declined and for the selected. The variance is White's,
    with each decision's distance from the group's rate, which errs on the wide side.
    """
    declined, selected = np.moveaxis(
        np.einsum("sja,sdab,skb->sdjk", inverse, squares, inverse), 1, 0
    )
    spread = np.einsum("sjj->sj", declined + selected)
    variance = rate**2 * np.einsum("sjj->sj", declined) + (1 - rate) ** 2 * np.einsum(
        "sjj->sj", selected
    )
    # An estimate of 0 or 1 is as unsure as one that lies a standard error inside.
    error = np.sqrt(variance.clip(0, 0.25))
    inside = rate.clip(error, 1 - error)
    with np.errstate(divide="ignore", invalid="ignore"):
        n = np.fmin(1 / spread, inside * (1 - inside) / variance).round(6)
        # What one group's estimate gains by chance another's loses, which makes a ratio less sure.
        opposed = -(declined + selected) / np.sqrt(spread[:, :, None] * spread[:, None, :])
    return n, n / (1 + np.nan_to_num(opposed).max(axis=-1).clip(0, 1))
