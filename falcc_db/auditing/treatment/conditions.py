"""The conditions on one column of which a pocket is made."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from falcc_db.compiler.dialect import Dialect
from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import Column
from falcc_exporters.arrays import Floats, Mask

CUTS = (0.07, 0.2, 0.35, 0.5, 0.65, 0.8, 0.93)
"""The search cuts numbers at these quantiles. The cuts of a pocket that it finds are then moved."""
FINE_CUTS = np.linspace(0.01, 0.99, 99)
MOST_CATEGORIES = 30
RARE = "(other)"
"""A condition never names the rare categories, since one of them may be somebody's own."""


@dataclass(frozen=True)
class Condition:
    column: str
    test: Literal["<=", ">", "in", "not in", "missing", "given"]
    cut: float = 0.0
    categories: frozenset[object] = frozenset()

    def holds(self, controls: pd.DataFrame) -> Mask:
        """As in SQL, a missing value meets no comparison."""
        values = controls[self.column]
        if self.test in ("<=", ">"):
            numbers = values.to_numpy()
            return numbers <= self.cut if self.test == "<=" else numbers > self.cut
        if self.test in ("missing", "given"):
            return values.isna().to_numpy() == (self.test == "missing")
        is_among = values.isin(self.categories).to_numpy()
        return is_among if self.test == "in" else ~is_among & values.notna().to_numpy()

    def sql(
        self, controls: pd.DataFrame, sample: pd.DataFrame, column: Column, dialect: Dialect
    ) -> str:
        """State the condition on the column as the table holds it, as does the `sample`.

        There a category may have several spellings, and a code stand for a missing value.
        """
        name, holds = dialect.identifier(column.name), self.holds(controls)
        given = sample[self.column]
        inside, outside = (sorted(given[side].dropna().unique()) for side in (holds, ~holds))

        def listed(values: list[Any], *, negated: bool) -> str:
            texts = [_literal(value, column, dialect) for value in values]
            if len(texts) == 1:
                return f"{name} {'<>' if negated else '='} {texts[0]}"
            return f"{name} {'NOT ' * negated}IN ({', '.join(texts)})"

        if self.test == "missing":
            either = [f"{name} IS NULL"] * int(given.isna().any())
            either += [listed(inside, negated=False)] if inside else []
            return either[0] if len(either) == 1 else f"({' OR '.join(either)})"
        if self.test in ("not in", "given"):
            return listed(outside, negated=True) if outside else f"{name} IS NOT NULL"
        if column.kind in ("text", "boolean"):
            return listed(inside, negated=False)
        meets = pd.DataFrame({self.column: column.codes}, dtype=float)
        codes = list(meets[self.column][self.holds(meets)])
        both = [f"{name} {self.test} {_literal(self.cut, column, dialect)}"]
        return " AND ".join(both + ([listed(codes, negated=True)] if codes else []))

    @property
    def extra_cost(self) -> float:
        """What the categories after the first add to the length of a description, in nats."""
        return 2.0 * max(len(self.categories) - 1, 0)


def _literal(value: Any, column: Column, dialect: Dialect) -> str:
    written = column.written(value)
    if column.kind == "date":
        return f"TIMESTAMP {dialect.text(written)}"
    return dialect.text(written) if column.kind == "text" else written


def coarse_conditions(values: pd.Series) -> list[Condition]:
    name = str(values.name)
    if values.dtype.kind == "f":
        found = [Condition(name, "<=", cut) for cut in _cuts(values, np.array(CUTS[:-1]))]
        found += [Condition(name, ">", cut) for cut in _cuts(values, np.array(CUTS[1:]))]
    else:
        common = _common(values)
        found = [Condition(name, "in", categories=frozenset([each])) for each in common]
        large = common[:3] if len(common) > 2 else []
        found += [Condition(name, "not in", categories=frozenset([each])) for each in large]
    if 2 * MIN_PEOPLE <= values.isna().sum() < len(values):
        found += [Condition(name, "missing"), Condition(name, "given")]
    return found


def variants_of(condition: Condition, values: pd.Series) -> list[Condition]:
    """The same condition with another cut, or with one category more or fewer."""
    if condition.test in ("<=", ">"):
        return [replace(condition, cut=cut) for cut in _cuts(values, FINE_CUTS)]
    toggled = [condition.categories ^ {each} for each in _common(values) if condition.categories]
    return [replace(condition, categories=each) for each in toggled if each]


def _common(values: pd.Series) -> list[object]:
    sizes = values.value_counts().drop(RARE, errors="ignore")
    return list(sizes.index[sizes >= 2 * MIN_PEOPLE][:MOST_CATEGORIES])


def _cuts(numbers: pd.Series, quantiles: Floats) -> list[float]:
    """Each cut is the roundest number near its quantile, so that it is nobody's own value."""
    known = numbers.dropna().to_numpy()
    if not len(known) or known.min() == known.max():
        return []
    lows, highs = (np.quantile(known, quantiles + side, method="lower") for side in (-0.005, 0.005))
    # A value that most people share still needs a cut below it.
    distinct = np.unique(known)
    lows, highs = (np.minimum(each, distinct[-2]) for each in (lows, highs))
    nexts = np.nextafter(distinct[np.searchsorted(distinct, highs, side="right")], -np.inf)
    is_whole = np.array_equal(distinct, distinct.round())
    return sorted(set(map(_roundest, lows, highs if is_whole else nexts)))


def _roundest(low: float, high: float) -> float:
    for digits in range(1, 17):
        if low <= (rounded := float(f"{(low + high) / 2:.{digits}g}")) <= high:
            return rounded
    return float(low)
