"""Check that the parts of a stored model fit together, before anything is decided with it."""

from bisect import bisect_right
from itertools import pairwise

from falcc_db import limits
from falcc_db.model.baseline import Averages, Baseline
from falcc_db.model.model import Model
from falcc_db.model.regions import REACH
from falcc_db.schema.columns import LARGEST, Column, ascii_lower
from falcc_exporters.scorer import OneOf, Scorer, splits


def check_model(model: Model) -> None:
    """Raise a ValueError that names the first part that does not fit."""
    columns = {column.name: column for column in model.columns}
    every_column = model.features + model.groups.columns
    regions, groups = model.regions, model.groups
    checks = {
        "column names": len({ascii_lower(c.name) for c in every_column if c.name})
        == len(every_column),
        "columns": all(_categories_fit(column) and _range_fits(column) for column in every_column)
        and not any(column.sensitive for column in model.features)
        and all(column.sensitive for column in groups.columns)
        and (model.blind or groups.columns),
        "label": len(set(model.label.classes)) == 2
        and model.favorable in (None, 0, 1)
        and (model.label.type != "ENUM" or set(model.label.values) <= set(model.label.levels)),
        "groups": len(set(groups.keys)) == len(groups.keys) <= limits.MAX_GROUPS
        and all(
            value in column.categories or (value is None and column.has_missing)
            for key in groups.keys
            for column, value in zip(groups.columns, key, strict=True)
        ),
        "axes": all(
            axis.column in columns
            and (axis.category is None) == (columns[axis.column].kind != "text")
            and axis.category in (None, *columns[axis.column].categories)
            and 0 <= axis.reach <= REACH
            for axis in regions.axes
        ),
        "centroids": 0 < len(regions) == len(regions.people) <= limits.MAX_REGIONS
        and all(len(centroid) == len(regions.axes) for centroid in regions.centroids)
        and all(abs(step) <= REACH for centroid in regions.centroids for step in centroid),
        "scorers": all(_scorer_fits(scorer, columns) for scorer in model.scorers),
        "pool": all(0 <= member.scorer < len(model.scorers) for member in model.pool),
        "probabilities": _knots_fit(model),
        "model map": len(model.model_map) == len(regions)
        and all(len(row) == model.scoring_groups.neutral + 1 for row in model.model_map)
        and all(0 <= member < len(model.pool) for row in model.model_map for member in row),
        "baseline": model.baseline is None or _baseline_fits(model.baseline, model),
        "reasons": len({name for factor in model.factors for name in factor.columns})
        == sum(len(factor.columns) for factor in model.factors),
    }
    for part, fits in checks.items():
        if not fits:
            raise ValueError(f"a fault in its {part}")


def _knots_fit(model: Model) -> bool:
    levels = model.levels
    if any(len(member.knots) != len(levels) for member in model.pool):
        return False
    return not levels or (
        levels[0] >= 0
        and levels[-1] <= 1
        and all(low < high for low, high in pairwise(levels))
        and all(high - low > 1e-100 for m in model.pool for low, high in pairwise(m.knots))
        and all(abs(knot) < 1e100 for member in model.pool for knot in member.knots)
        and len({member.knots[1:-1].index(member.cutoff) for member in model.pool}) == 1
    )


def _baseline_fits(baseline: Baseline, model: Model) -> bool:
    columns = model.features + model.groups.columns
    shares = (baseline.regions, baseline.groups, baseline.decisions)
    return (
        [len(each) for each in shares] == [len(model.regions), model.groups.neutral + 1, 2]
        and [each.column for each in baseline.columns] == [column.name for column in columns]
        and all(
            2 <= len(each.shares) <= len(each.edges or column.categories) + 2
            and sorted(each.edges) == list(each.edges)
            for each, column in zip(baseline.columns, columns, strict=True)
        )
        and [each.decision for each in baseline.for_reasons] in ([0, 1], [model.favorable])
        and all(
            len(each.scorers) == len(model.scorers)
            and all(map(_averages_fit, each.scorers, model.scorers))
            for each in baseline.for_reasons
        )
        and all(
            {len(each) for each in (c.shifts, *c.errors)} == {len(c.knots) + len(c.groups)}
            for c in (baseline.risks.curves if baseline.risks else ())
        )
    )


def _averages_fit(averages: Averages, scorer: Scorer) -> bool:
    return (
        averages.unit > 0
        and len(averages.terms) == len(scorer.terms)
        and list(map(len, averages.splits)) == [len(list(splits(t))) for t in scorer.trees]
    )


def _categories_fit(column: Column) -> bool:
    return (
        len(set(column.categories)) == len(column.categories)
        and all(
            isinstance(value, str) == (column.kind == "text")
            for value in (*column.categories, *column.marks, *column.codes)
        )
        and all(category in column.categories for _, category in column.aliases)
    )


def _range_fits(column: Column) -> bool:
    low, high = column.bounds
    if not -LARGEST <= low <= column.typical <= high <= LARGEST:
        return False
    if not column.edges:
        return not column.missing_is_rare or (column.kind == "text" and not column.sensitive)
    bands = [bisect_right(column.edges, float(each)) for each in column.categories]
    return (
        column.sensitive
        and column.kind != "text"
        and sorted(column.edges) == list(column.edges)
        and bands == list(range(len(column.edges) + 1))
    )


def _scorer_fits(scorer: Scorer, columns: dict[str, Column]) -> bool:
    if not scorer.columns <= columns.keys() or not scorer.sums_exactly:
        return False
    text = {name for name, column in columns.items() if column.kind == "text"}
    conditions = (split.condition for tree in scorer.trees for split in splits(tree))
    return not any(term.column in text for term in scorer.terms) and all(
        {isinstance(value, str) for value in condition.values} <= {condition.column in text}
        if isinstance(condition, OneOf)
        else condition.column not in text
        for condition in conditions
    )
