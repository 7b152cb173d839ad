"""What an estimator reads, as functions of the original columns.

Every supported transformer makes each of its outputs from one input column, so a split on an
output can be restated as a split on that column, and the transformer disappears.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from falcc_exporters.errors import ExportError
from falcc_exporters.limits import LARGEST, last_passing
from falcc_exporters.scorer import AtMost, OneOf, Split, Tree

Category: TypeAlias = str | float


@dataclass(frozen=True)
class Step:
    """One operation of a scaler. It never reverses the order of two values, and keeps NaN.

    `apply` rounds as the scaler does. On paper it is `value * factor + offset`, unless it clips.
    """

    apply: Callable[[float], float]
    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Plain:
    """A column, after any scalers and imputers. A gap in it has become `gap`.

    On paper, a value has become `(value - origin) * slope`. In a sparse matrix, the entry is
    absent wherever the feature `stored` is zero; in a dense one, `stored` is None.
    """

    column: str
    gap: Category = math.nan
    steps: tuple[Step, ...] = ()
    origin: float = 0.0
    slope: float = 1.0
    stored: Feature | None = None

    @property
    def gap_number(self) -> float:
        try:
            return float(self.gap)
        except ValueError:
            raise ExportError(
                f"Column {self.column!r} is read as a number, but SimpleImputer fills it with "
                f"{self.gap!r}. Give it a numeric fill_value."
            ) from None

    def then(self, step: Step) -> Plain:
        slope = self.slope * step.factor
        return replace(
            self,
            gap=step.apply(self.gap_number),
            steps=(*self.steps, step),
            origin=self.origin - step.offset / slope,
            slope=slope,
        )

    def filled(self, fill: Category) -> Plain:
        return replace(self, gap=fill) if is_nan(self.gap) else self

    def last_at_most(self, limit: float) -> float | None:
        """The largest finite value of the column that leaves this feature at most `limit`."""
        if not self.steps:
            return min(limit, LARGEST) if limit >= -LARGEST else None

        def passes(value: float) -> bool:
            for step in self.steps:
                value = step.apply(value)
            return value <= limit

        return last_passing(passes, guess=self.origin + limit / self.slope)

    def at_most(self, limit: float, missing: bool, yes: Tree, no: Tree) -> Tree:
        """Split on `feature <= limit`, where NaN gives the answer `missing`."""
        gap_passes = missing if math.isnan(self.gap_number) else self.gap_number <= limit
        last = self.last_at_most(limit)
        if last is None:
            last, gap_passes, yes, no = LARGEST, not gap_passes, no, yes
        if last == LARGEST and gap_passes:
            return yes
        return Split(AtMost(self.column, last, gap_passes), yes, no)

    def one_of(self, codes: Collection[int], missing: bool, yes: Tree, no: Tree) -> Tree:
        # The libraries cut such numbers to whole ones, which no list of values can repeat.
        raise ExportError(
            f"Column {self.column!r} is split as a category, but the model does not hold its "
            "categories. Give it the pandas category dtype, or put an OrdinalEncoder before it."
        )


@dataclass(frozen=True)
class Coded:
    """A number for each category of a column: `other` for those not in `table`, `gap` for a gap.

    `stored` is as for `Plain`. `numeric` says that the column is known to hold numbers, and
    `narrow` that the feature is held in fewer than 64 bits.
    """

    column: str
    table: Mapping[Category, float]
    other: float
    gap: float
    numeric: bool = False
    narrow: bool = False
    stored: Feature | None = None

    def mapped(self, change: Callable[[float], float]) -> Coded:
        table = {category: change(value) for category, value in self.table.items()}
        return replace(self, table=table, other=change(self.other), gap=change(self.gap))

    def then(self, step: Step) -> Coded:
        return self.mapped(step.apply)

    def filled(self, fill: Category) -> Coded:
        return self.mapped(lambda value: float(fill) if math.isnan(value) else value)

    def at_most(self, limit: float, missing: bool, yes: Tree, no: Tree) -> Tree:
        """Split on `feature <= limit`, where NaN gives the answer `missing`."""
        return self.where(lambda value: missing if math.isnan(value) else value <= limit, yes, no)

    def one_of(self, codes: Collection[int], missing: bool, yes: Tree, no: Tree) -> Tree:
        """Split on the feature's whole part being in `codes`; NaN gives the answer `missing`."""
        return self.where(
            lambda value: missing if math.isnan(value) else int(value) in codes, yes, no
        )

    def where(self, passes: Callable[[float], bool], yes: Tree, no: Tree) -> Tree:
        # Unlisted categories cannot be named, so the condition lists those that go the other way.
        usual = passes(self.other)
        listed, unlisted = (no, yes) if usual else (yes, no)
        values: Any = sorted(key for key, value in self.table.items() if passes(value) != usual)
        gap_listed = passes(self.gap) != usual
        if not values and not gap_listed:
            return unlisted
        if not values and self.numeric:
            return Split(AtMost(self.column, LARGEST), unlisted, listed)
        return Split(OneOf(self.column, tuple(values), gap_listed), listed, unlisted)


Feature: TypeAlias = Plain | Coded


def encoded(feature: Feature, table: Mapping[Category, float], other: float, gap: float) -> Coded:
    """The feature after each of its values is looked up in `table`, and NaN turned into `gap`."""

    def look_up(value: Category) -> float:
        return gap if is_nan(value) else table.get(value, other)

    if isinstance(feature, Coded):
        return replace(feature.mapped(look_up), stored=None)
    if feature.steps:
        raise ExportError(
            f"Column {feature.column!r} is scaled and then read as categories. "
            "Encode it without scaling it first."
        )
    numeric = any(isinstance(category, float) for category in table)
    return Coded(feature.column, table, other, look_up(feature.gap), numeric)


def numbered(feature: Feature, categories: Sequence[object]) -> Coded:
    """The feature as pandas codes it: by position in `categories`, or else NaN."""
    known = as_categories(categories, feature.column)
    codes = {category: float(code) for code, category in enumerate(known)}
    return encoded(feature, codes, math.nan, math.nan)


def as_categories(values: Sequence[Any], column: str) -> list[Category]:
    """The values as a scorer meets them: all text, or all doubles."""
    if all(isinstance(value, str) for value in values):
        return [str(value) for value in values]
    numbers: list[Any] = [
        value.item() if isinstance(value, np.number | np.bool_) else value for value in values
    ]
    for number in numbers:
        if not isinstance(number, Real) or float(number) != number:
            raise ExportError(
                f"Column {column!r} has the category {number!r}. Categories must be all text, "
                "or all booleans or numbers that a double holds exactly; convert them to text."
            )
    return [float(number) for number in numbers]


def as_sparse(feature: Feature) -> Feature:
    """The feature once it is put in a sparse matrix, which keeps any zeros already stored."""
    return feature if feature.stored else replace(feature, stored=feature)


def is_nan(value: Category) -> bool:
    return not isinstance(value, str) and math.isnan(value)
