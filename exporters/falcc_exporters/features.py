"""Describe the inputs of a classifier as functions of the original columns.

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

    `apply` rounds as the scaler does. Apart from rounding, and unless it clips, it computes
    `value * factor + offset`.
    """

    apply: Callable[[float], float]
    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Plain:
    """A column after any scalers and imputers, which have turned NaN into `if_missing`.

    Apart from rounding, a value has become `(value - origin) * slope`. In a sparse matrix, the
    entry is absent wherever the feature `stored` is zero. In a dense one, `stored` is None.
    """

    column: str
    if_missing: Category = math.nan
    steps: tuple[Step, ...] = ()
    origin: float = 0.0
    slope: float = 1.0
    stored: Feature | None = None

    @property
    def missing_number(self) -> float:
        try:
            return float(self.if_missing)
        except ValueError:
            raise ExportError(
                f"Column {self.column!r} is read as a number, but SimpleImputer fills it with "
                f"{self.if_missing!r}. Give it a numeric fill_value."
            ) from None

    def then(self, step: Step) -> Plain:
        slope = self.slope * step.factor
        return replace(
            self,
            if_missing=step.apply(self.missing_number),
            steps=(*self.steps, step),
            origin=self.origin - step.offset / slope,
            slope=slope,
        )

    def filled(self, fill: Category) -> Plain:
        return replace(self, if_missing=fill) if is_nan(self.if_missing) else self

    def last_at_most(self, limit: float) -> float | None:
        """Find the largest finite value of the column that leaves this feature at most `limit`."""
        if not self.steps:
            return min(limit, LARGEST) if limit >= -LARGEST else None

        def passes(value: float) -> bool:
            for step in self.steps:
                value = step.apply(value)
            return value <= limit

        return last_passing(passes, guess=self.origin + limit / self.slope)

    def at_most(self, limit: float, missing: bool, yes: Tree, no: Tree) -> Tree:
        """Split on `feature <= limit`, where NaN gives the answer `missing`."""
        filled = self.missing_number
        missing_passes = missing if math.isnan(filled) else filled <= limit
        last = self.last_at_most(limit)
        if last is None:
            last, missing_passes, yes, no = LARGEST, not missing_passes, no, yes
        if last == LARGEST and missing_passes:
            return yes
        return Split(AtMost(self.column, last, missing_passes), yes, no)

    def one_of(self, codes: Collection[int], missing: bool, yes: Tree, no: Tree) -> Tree:
        # The libraries cut such numbers to whole ones, which no list of values can repeat.
        raise ExportError(
            f"Column {self.column!r} is split as a category, but the model does not hold its "
            "categories. Give it the pandas category dtype, or put an OrdinalEncoder before it."
        )


@dataclass(frozen=True)
class Coded:
    """A feature that gives each category of a column a number, as an encoder does.

    A category that is not in `table` gets `other`, and a missing value gets `if_missing`. `stored`
    is as for `Plain`. `numeric` says that the column is known to hold numbers, and `narrow` that
    the feature is held in fewer than 64 bits.
    """

    column: str
    table: Mapping[Category, float]
    other: float
    if_missing: float
    numeric: bool = False
    narrow: bool = False
    stored: Feature | None = None

    def mapped(self, change: Callable[[float], float]) -> Coded:
        table = {category: change(value) for category, value in self.table.items()}
        other, if_missing = change(self.other), change(self.if_missing)
        return replace(self, table=table, other=other, if_missing=if_missing)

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
        missing_listed = passes(self.if_missing) != usual
        if not values and not missing_listed:
            return unlisted
        if not values and self.numeric:
            return Split(AtMost(self.column, LARGEST), unlisted, listed)
        return Split(OneOf(self.column, tuple(values), missing_listed), listed, unlisted)


Feature: TypeAlias = Plain | Coded


def encoded(
    feature: Feature, table: Mapping[Category, float], other: float, if_missing: float
) -> Coded:
    """Look up each of the feature's values in `table`, and turn NaN into `if_missing`."""

    def look_up(value: Category) -> float:
        return if_missing if is_nan(value) else table.get(value, other)

    if isinstance(feature, Coded):
        return replace(feature.mapped(look_up), stored=None)
    if feature.steps:
        raise ExportError(
            f"Column {feature.column!r} is scaled and then read as categories. "
            "Encode it without scaling it first."
        )
    numeric = any(isinstance(category, float) for category in table)
    return Coded(feature.column, table, other, look_up(feature.if_missing), numeric)


def numbered(feature: Feature, categories: Sequence[object]) -> Coded:
    """Code the feature as pandas does: by position in `categories`, or else as NaN."""
    known = as_categories(categories, feature.column)
    codes = {category: float(code) for code, category in enumerate(known)}
    return encoded(feature, codes, math.nan, math.nan)


def as_categories(values: Sequence[Any], column: str) -> list[Category]:
    """Convert the values to what a scorer meets: all text, or all doubles."""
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
    """Put the feature in a sparse matrix. Zeros that are stored already stay stored."""
    return feature if feature.stored else replace(feature, stored=feature)


def is_nan(value: Category) -> bool:
    return not isinstance(value, str) and math.isnan(value)
