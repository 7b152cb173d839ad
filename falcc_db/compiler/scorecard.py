"""The rows of the tables from which a person can work out any decision by hand."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from falcc_db.compiler.dialect import Constant
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.model.scorecard import Line, lines_of
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Fault

Cell: TypeAlias = Constant | Sequence[float] | Sequence[str]
Row: TypeAlias = dict[str, Cell]
"""A column that a row does not name is NULL."""

START, UNLISTED = "everyone starts with", "this score has too many rules to list"
_IF_MISSING = {Fault.NONE: "learned", Fault.RARE: "rare", Fault.MISSING: "no basis"}


def scorecard_rows(model: Model) -> list[Row]:
    """A line has a row for each of its criteria, and the first of them holds its points."""
    return [
        row | {"line": number, "part": part}
        for number, rows in enumerate([*_points(model), *_cutoffs(model)], start=1)
        for part, row in enumerate(rows, start=1)
    ]


def _points(model: Model) -> Iterator[list[Row]]:
    columns = {column.name: column for column in model.columns}
    for number, scorer in enumerate(model.scorers):
        lines = lines_of(scorer, model.columns)
        if lines is None:
            yield [{"scorer": number, "rule": UNLISTED}]
        for line in lines or ():
            yield [row | {"scorer": number} for row in _line_rows(line, columns)]


def _line_rows(line: Line, columns: dict[str, Column]) -> list[Row]:
    rows: list[Row] = [
        {
            "rule": "and " * (position > 0) + each.wording(columns[each.column]),
            "column_name": each.column,
            "if_known": each.if_known,
            "if_missing": each.if_missing,
            "above": each.above if math.isfinite(each.above) else None,
            "at_most": each.at_most if math.isfinite(each.at_most) else None,
            "equals": each.equals,
            "categories": each.categories or None,
        }
        for position, each in enumerate(line.criteria)
    ] or [{"rule": START}]
    rows[0]["points"] = line.points
    if line.term:
        rows[0] |= {"points_per_unit": line.term.weight, "origin": line.term.origin}
    return rows


def _cutoffs(model: Model) -> Iterator[list[Row]]:
    names = model.scoring_groups.names
    for region, description in enumerate(describe_regions(model)):
        for name, number in zip(names, model.model_map[region], strict=True):
            member = model.pool[number]
            place: Row = {"rule": description, "region": region, "group_name": name}
            yield [place | {"scorer": member.scorer, "cutoff": member.cutoff}]


def axis_rows(model: Model) -> list[Row]:
    return [
        {
            "axis": number,
            "column_name": axis.column,
            "category": axis.category,
            "origin": axis.origin,
            "scale": axis.scale,
            "reach": axis.reach,
        }
        for number, axis in enumerate(model.regions.axes, start=1)
    ]


def input_rows(model: Model) -> list[Row]:
    return [
        {
            "input": number,
            "column_name": column.name,
            "kind": column.kind,
            "sensitive": column.sensitive,
            "lowest": None if column.is_categorical else column.bounds[0],
            "highest": None if column.is_categorical else column.bounds[1],
            "categories": [column.show(each) for each in column.categories] or None,
            "edges": column.edges or None,
            "missing": _IF_MISSING[Fault.of_missing(column)],
            "abstains": model.on_unknown == "abstain",
            "stand_in": column.other if column.kind == "text" else repr(float(column.typical)),
            "missing_marks": list(map(column.written, column.marks)) or None,
            "aliases": [alias for alias, _ in column.aliases] or None,
            "alias_of": [category for _, category in column.aliases] or None,
        }
        for number, column in enumerate(model.columns, start=1)
    ]
