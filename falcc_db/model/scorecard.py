"""A scorer as lines that a person can read and add up, in the data's own units and categories.

All that depends on one column alone is merged into that column's bands. What remains of the trees
becomes lines that ask for two or three columns together.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from falcc_db.schema.columns import LARGEST, Column
from falcc_exporters.arrays import Mask
from falcc_exporters.scorer import AtMost, Scorer, Split, Term, Tree

MOST_CRITERIA, MOST_COMBINED_LINES = 3, 100
"""A scorer that needs more than this is no scorecard. The default one never does."""
MOST_NAMED = 12


@dataclass(frozen=True)
class Criterion:
    """What a line asks of one column."""

    column: str
    if_known: bool = True
    """Whether any value that is not missing can meet it, within the limits below."""
    if_missing: bool = False
    above: float = -math.inf
    at_most: float = math.inf
    equals: float | None = None
    categories: tuple[str, ...] | None = None

    def is_met(self, values: pd.Series) -> Mask:
        if self.categories is not None:
            met = values.isin(self.categories)
        elif self.equals is not None:
            met = values == self.equals
        else:
            met = values.between(self.above, self.at_most, "right") if self.if_known else False
        return np.where(values.isna(), self.if_missing, met & self.if_known)

    def wording(self, column: Column) -> str:
        if not self.if_known:
            return f"{column.name} is missing"
        return f"{column.name} is {self._values(column)}{', or missing' * self.if_missing}"

    def _values(self, column: Column) -> str:
        if self.categories is not None:
            rest = sorted(set(categories_of(column)).difference(self.categories))
            is_shorter = 0 < len(rest) < len(self.categories) and len(self.categories) > 3
            return f"not {_listed(rest)}" if is_shorter else _listed(self.categories)
        if self.equals is not None:
            return column.written(self.equals)
        met = [each for each in (0.0, 1.0) if self.above < each <= self.at_most]
        if column.kind == "boolean" and len(met) == 1:
            return column.written(met[0])
        limits = {"after" if column.kind == "date" else "over": self.above, "up to": self.at_most}
        named = [f"{word} {column.written(x)}" for word, x in limits.items() if math.isfinite(x)]
        return " and ".join(named) or "known"


@dataclass(frozen=True)
class Line:
    """A person who meets all the criteria gets the points, and the term's if there is one."""

    criteria: tuple[Criterion, ...]
    points: float
    term: Term | None = None

    def wording(self, columns: Mapping[str, Column]) -> str:
        return ", and ".join(each.wording(columns[each.column]) for each in self.criteria)

    def applies(self, values: pd.DataFrame) -> Mask:
        met = (each.is_met(values[each.column]) for each in self.criteria)
        return np.all([np.ones(len(values), bool), *met], axis=0)


class _TooInvolvedError(Exception):
    pass


def categories_of(column: Column) -> tuple[str, ...]:
    return (*map(str, column.categories), column.other)


def lines_of(scorer: Scorer, columns: Sequence[Column]) -> list[Line] | None:
    """The starting points, each column's lines and the combined ones, or None for too many."""
    by_name = {column.name: column for column in columns}
    points: dict[tuple[Criterion, ...], float] = defaultdict(float)
    try:
        for tree in scorer.trees:
            for criteria, value in _paths(tree, (), by_name):
                points[criteria] += value
    except _TooInvolvedError:
        return None
    combined = [Line(key, value) for key, value in points.items() if len(key) > 1 and value]
    if len(combined) > MOST_COMBINED_LINES:
        return None
    alone: dict[str, dict[Criterion, float]] = defaultdict(dict)
    for key, value in points.items():
        if len(key) == 1 and value:
            alone[key[0].column][key[0]] = value
    lines = [Line((), points[()])]
    for column in columns:
        terms = [term for term in scorer.terms if term.column == column.name]
        lines += _column_lines(column, alone[column.name], terms)
    return lines + combined


def _paths(
    tree: Tree, path: tuple[Criterion, ...], columns: Mapping[str, Column], given: float = 0.0
) -> Iterator[tuple[tuple[Criterion, ...], float]]:
    """Yield criteria and points that add up to the tree less `given`, for those who meet `path`."""
    if len(path) > MOST_CRITERIA:
        raise _TooInvolvedError
    if not all(each.if_known or each.if_missing for each in path):
        return
    if not isinstance(tree, Split):
        yield path, tree - given
        return
    passing, failing = _sides(tree, columns[tree.condition.column])
    # Giving everyone on the path the points of a leaf makes that leaf's own line zero.
    leaf = next((each for each in (tree.no, tree.yes) if not isinstance(each, Split)), given)
    yield path, leaf - given
    for criterion in passing:
        yield from _paths(tree.yes, _narrowed(path, criterion), columns, leaf)
    if isinstance(tree.no, Split):
        if failing is None:
            raise _TooInvolvedError
        yield from _paths(tree.no, _narrowed(path, failing), columns, leaf)


def _sides(split: Split, column: Column) -> tuple[list[Criterion], Criterion | None]:
    """The ways to pass a split, and the way to fail it if one criterion can say that."""
    test, name = split.condition, column.name
    yes = Criterion(name, if_missing=column.has_missing and test.missing)
    no = Criterion(name, if_missing=column.has_missing and not test.missing)
    if isinstance(test, AtMost):
        if test.limit >= LARGEST:
            return [yes], replace(no, if_known=False)
        return [replace(yes, at_most=test.limit)], replace(no, above=test.limit)
    if column.kind != "text":
        codes = [Criterion(name, equals=float(code)) for code in test.values]
        return [*codes, replace(yes, if_known=False)], None
    listed, every = set(test.values), categories_of(column)
    among = tuple(each for each in every if each in listed)
    rest = tuple(each for each in every if each not in listed)
    return (
        [replace(yes, categories=among, if_known=bool(among))],
        replace(no, categories=rest, if_known=bool(rest)),
    )


def _narrowed(path: tuple[Criterion, ...], new: Criterion) -> tuple[Criterion, ...]:
    """Add a criterion to a path, and merge it with the one on the same column if there is one."""
    old = next((each for each in path if each.column == new.column), None)
    if old is None or (old.equals, new.equals) != (None, None):
        return (*path, new)
    above, at_most = max(old.above, new.above), min(old.at_most, new.at_most)
    allowed = set(new.categories or ())
    shared = old.categories and tuple(each for each in old.categories if each in allowed)
    if_known = old.if_known and new.if_known and above < at_most and shared != ()
    if_missing = old.if_missing and new.if_missing
    both = Criterion(new.column, if_known, if_missing, above, at_most, categories=shared)
    return tuple(both if each is old else each for each in path)


def _column_lines(
    column: Column, points: Mapping[Criterion, float], terms: Sequence[Term]
) -> list[Line]:
    name = column.name
    ranges = {c: value for c, value in points.items() if c.if_known and c.equals is None}
    lines = [Line((Criterion(name),), 0.0, term) for term in terms]
    bands = _category_lines(column, ranges) if column.kind == "text" else _band_lines(name, ranges)
    if terms and len(bands) == 1:
        lines[0] = replace(lines[0], points=bands[0].points)
    elif any(line.points for line in bands):
        lines += bands
    lines += [Line((c,), value) for c, value in points.items() if c.equals is not None]
    missing = sum(value for criterion, value in points.items() if criterion.if_missing)
    missing += sum((term.fill - term.origin) * term.weight for term in terms)
    if column.has_missing and (lines or missing):
        lines.append(Line((Criterion(name, if_known=False, if_missing=True),), missing))
    return lines


def _band_lines(name: str, points: Mapping[Criterion, float]) -> list[Line]:
    limits = sorted({-math.inf, math.inf, *(x for c in points for x in (c.above, c.at_most))})
    steps = [
        (low, high, sum(value for c, value in points.items() if c.above < high <= c.at_most))
        for low, high in pairwise(limits)
    ]
    runs = [list(run) for _, run in groupby(steps, key=lambda step: step[2])]
    return [Line((Criterion(name, above=r[0][0], at_most=r[-1][1]),), r[0][2]) for r in runs]


def _category_lines(column: Column, points: Mapping[Criterion, float]) -> list[Line]:
    totals = dict.fromkeys(categories_of(column), 0.0)
    for criterion, value in points.items():
        for category in criterion.categories or ():
            totals[category] += value
    ranked = sorted(totals, key=lambda category: -totals[category])
    return [
        Line((Criterion(column.name, categories=tuple(alike)),), value)
        for value, alike in groupby(ranked, key=totals.__getitem__)
    ]


def _listed(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 2], f"one of {len(names) - MOST_NAMED + 2:,} more"]
    return " or ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)
