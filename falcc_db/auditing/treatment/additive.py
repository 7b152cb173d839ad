"""A regression in which each control adds its own part, whether it holds numbers or categories."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from falcc_db.training.selection.matrices import newton_step
from falcc_exporters.arrays import Floats, Indices, Mask

ROUNDS, SETTLED = 20, 1e-3
ROWS_PER_LEVEL = 8
"""Numbers that repeat this often may be postcodes or the like, so each gets its own part."""
LONGEST_STEP = 3.0
"""Newton's method overshoots where a rule parts the decisions perfectly."""


@dataclass(frozen=True)
class Design:
    """The controls of some people, as the regression reads them."""

    terms: Floats
    """A column for each term that gets a coefficient. The first is constant."""
    owners: Indices
    """For each term, the position of its control, or -1 if it belongs to none."""
    levels: Mapping[int, Indices]
    """By a control's position, each person's category."""
    level_counts: Mapping[int, int]

    @classmethod
    def of(cls, controls: pd.DataFrame) -> Self:
        """A control holds floats, with NaN for a missing one, or else categories."""
        terms, owners, levels = [np.ones(len(controls))], [-1], {}
        for position, (_, values) in enumerate(controls.items()):
            is_number = values.dtype.kind == "f"
            if is_number:
                terms += (added := _terms_of(values))
                owners += [position] * len(added)
            if not is_number or 2 < values.nunique() <= len(values) / ROWS_PER_LEVEL:
                levels[position] = pd.factorize(values, use_na_sentinel=False)[0]
        counts = {position: int(each.max(initial=0)) + 1 for position, each in levels.items()}
        return cls(np.column_stack(terms), np.array(owners), levels, counts)

    def take(self, rows: Mask | Indices) -> Self:
        levels = {position: each[rows] for position, each in self.levels.items()}
        return replace(self, terms=self.terms[rows], levels=levels)

    def with_terms(self, more: Floats) -> Self:
        owners = np.r_[self.owners, np.full(more.shape[1], -1)]
        return replace(self, terms=np.c_[self.terms, more], owners=owners)


def _terms_of(numbers: pd.Series) -> list[Floats]:
    """A rule may read an amount as it is or by its order of magnitude, so both are offered."""
    known = numbers.notna()
    terms = [] if known.all() else [(~known).to_numpy(float)]
    if numbers.nunique() < 2:
        return terms
    ranked = ndtri(numbers.rank() / (known.sum() + 1))
    low, high = np.quantile(numbers[known], [0.001, 0.999])
    plain = numbers.clip(low, high) if low < high else numbers
    forms = [plain, ranked] if plain.corr(ranked) < 0.995 else [plain]
    return terms + [((each - each.mean()) / each.std()).fillna(0).to_numpy() for each in forms]


@dataclass(frozen=True)
class Additive:
    coefficients: Floats
    effects: Mapping[int, Floats]
    """By a control's position, what each of its categories adds."""

    def total(self, design: Design) -> Floats:
        return design.terms @ self.coefficients + sum(self.of_levels(design))

    def of_levels(self, design: Design) -> list[Floats]:
        return [each[design.levels[position]] for position, each in self.effects.items()]

    def part(self, design: Design, position: int) -> Floats:
        """What one control adds for each person."""
        is_its = design.owners == position
        part = design.terms[:, is_its] @ self.coefficients[is_its]
        if position in self.effects:
            part += self.effects[position][design.levels[position]]
        return part


def fit_additive(
    design: Design,
    target: Floats,
    weights: Floats,
    *,
    is_chance: bool,
    start: Floats | float = 0.0,
    least_variance: Mapping[int, float] = {},
    damping: float = 0.0,
) -> Additive:
    """Fit the log odds of a target of 0 and 1, or else the mean of a standardised one.

    A control's categories are drawn towards each other as far as chance explains their differences
    (empirical Bayes), so that hundreds of postcodes add little noise. `damping` draws each
    control's whole part towards 0, so that two near copies do not get huge parts that cancel out.
    """
    terms, prior = design.terms, np.where(np.arange(len(design.owners)) == 0, 1e-3, 1.0)
    damped = damping * (design.owners >= 0) * terms.var(axis=0)
    coefficients, total = np.zeros(len(prior)), np.zeros(len(target)) + start
    effects = {position: np.zeros(count) for position, count in design.level_counts.items()}

    def slopes() -> tuple[Floats, Floats]:
        if is_chance:
            chance = expit(total)
            return weights * (target - chance), weights * (chance * (1 - chance) + 1e-6)
        noise = np.average((target - total) ** 2, weights=weights) + 1e-4
        return weights * (target - total) / noise, weights / noise

    for _ in range(ROUNDS):
        before, (gradient, curvature) = total.copy(), slopes()
        ridge = prior + damped * curvature.sum()
        step = newton_step(terms, gradient, curvature, ridge, coefficients, LONGEST_STEP)
        coefficients += step
        total += terms @ step
        for position, levels in design.levels.items():
            count, least = len(effects[position]), least_variance.get(position, 0)
            gradients, curvatures = (np.bincount(levels, v, count).astype(float) for v in slopes())
            step = _shrunk_step(effects[position], gradients, curvatures, least, damping)
            effects[position] += step
            total += step[levels]
        if np.average((total - before) ** 2, weights=curvature) < SETTLED**2:
            break
    return Additive(coefficients, effects)


def _shrunk_step(
    effects: Floats, gradient: Floats, curvature: Floats, least: float, damping: float
) -> Floats:
    evidence, seen = gradient + curvature * effects, curvature > 0
    evidence -= curvature * evidence.sum() / curvature.sum()
    excess = (evidence[seen] ** 2 / curvature[seen]).sum() - (seen.sum() - 1)
    room = curvature.sum() - curvature @ curvature / curvature.sum()
    variance = max(excess / max(room, 1e-9), least)
    step = evidence * variance / (1 + (1 + damping) * curvature * variance) - effects
    return step.clip(-LONGEST_STEP / 2, LONGEST_STEP / 2)
