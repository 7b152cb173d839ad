"""Regions in the data's own terms, such as "high debt, area is city"."""

import math
from collections import Counter, defaultdict

import numpy as np

from falcc_db.model.model import Model
from falcc_db.model.regions import REACH, STEPS_PER_DEVIATION, Axis
from falcc_db.schema.columns import Column

MOST_TRAITS = 3
NOTABLE, EXTREME = 0.3, 1.5
"""Standard deviations between a centroid and the average person."""
NEARLY_ALL = 0.97


def describe_regions(model: Model) -> list[str]:
    """A different text for each region, from what sets its centroid apart."""
    columns = {column.name: column for column in model.columns}
    texts = []
    for centroid in model.regions.centroids:
        traits: dict[str, str] = {}
        for axis, step in _furthest_first(model, centroid):
            # Coordinates are rounded down, so on a coarse axis -1 may be the average itself.
            if step != -1 and abs(_deviations(axis, step)) >= NOTABLE:
                traits.setdefault(axis.column, _trait(columns[axis.column], axis, step))
        texts.append(", ".join([*traits.values()][:MOST_TRAITS]) or "near the average")
    axes, centroids = model.regions.axes, model.regions.centroids

    def tell_apart(regions: list[int], untried: list[int]) -> None:
        """Regions that sound alike also get their centre on the axis where they differ most."""
        by_traits = defaultdict(list)
        for region in regions:
            by_traits[frozenset(texts[region].split(", "))].append(region)
        for alike in by_traits.values():
            spreads = {n: np.ptp([centroids[region][n] for region in alike]) for n in untried}
            if any(spreads.values()):
                n = max(spreads, key=spreads.__getitem__)
                column = columns[axes[n].column]
                for region in alike:
                    texts[region] += f", {_centre(column, axes[n], centroids[region][n])}"
                tell_apart(alike, [other for other in untried if other != n])

    tell_apart(list(range(len(texts))), list(range(len(axes))))
    uses = Counter(texts)
    return [text if uses[text] == 1 else f"{text} ({n})" for n, text in enumerate(texts)]


def defining_columns(model: Model) -> list[str | None]:
    """For each region, the column that does most to set it apart from the others."""
    if len(model.regions) == 1 or not model.regions.axes:
        return [None] * len(model.regions)
    return [_furthest_first(model, each)[0][0].column for each in model.regions.centroids]


def _furthest_first(model: Model, centroid: tuple[int, ...]) -> list[tuple[Axis, int]]:
    return sorted(zip(model.regions.axes, centroid, strict=True), key=lambda pair: -abs(pair[1]))


def _deviations(axis: Axis, step: int) -> float:
    # An axis that counts for less has its scale and its reach shrunk alike.
    return step / (max(axis.reach, 1) * STEPS_PER_DEVIATION / REACH)


def _centre(column: Column, axis: Axis, step: int) -> str:
    value = axis.origin + (step + 0.5) / axis.scale
    if axis.category is not None or column.kind == "boolean":
        named = "true" if axis.category is None else axis.category
        return f"{column.name} is {named} for {np.clip(value, 0, 1):.0%}"
    if column.kind == "date":
        return f"{column.name} around {column.written(round(value))}"
    # The last digit that is shown stands for a tenth of a standard deviation or less.
    places = 1 - math.floor(math.log10(1 / (axis.scale * _deviations(axis, 1))))
    return f"{column.name} around {round(value, places):z,.{max(places, 0)}f}"


def _trait(column: Column, axis: Axis, step: int) -> str:
    if axis.category is None and column.kind != "boolean":
        degree = "very " if abs(_deviations(axis, step)) >= EXTREME else ""
        sides = ("early", "late") if column.kind == "date" else ("low", "high")
        return f"{degree}{sides[step > 0]} {column.name}"
    share = axis.origin + (step + 0.5) / axis.scale
    value = "true" if axis.category is None else axis.category
    if share >= NEARLY_ALL:
        return f"{column.name} is {value}"
    others = ["false"] if axis.category is None else [c for c in column.categories if c != value]
    if share <= 1 - NEARLY_ALL and step < 0:
        is_either = len(others) == 1 and not column.has_missing
        return f"{column.name} is {others[0] if is_either else f'not {value}'}"
    return f"{column.name} is {'more' if step > 0 else 'less'} often {value}"
