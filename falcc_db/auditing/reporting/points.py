"""A scorecard for the document: a table and a chart for each column, and the combined lines."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from falcc_db.auditing.reporting import charts
from falcc_db.auditing.reporting.model_tables import number
from falcc_db.model.model import Model
from falcc_db.model.scorecard import Line, lines_of
from falcc_db.schema.columns import Column
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer

HEIGHT, MOST_BARS = 1.9, 10


class ColumnPoints(NamedTuple):
    name: str
    chart: str
    table: pd.DataFrame


class Card(NamedTuple):
    start: str
    columns: list[ColumnPoints]
    combined: pd.DataFrame


def card_of(model: Model, scorer: Scorer) -> Card | None:
    """Return None for a scorer that has too many rules to list."""
    lines = lines_of(scorer, model.columns)
    if lines is None:
        return None
    columns = {column.name: column for column in model.columns}
    alone: dict[str, list[Line]] = {}
    for line in lines:
        if len(line.criteria) == 1:
            alone.setdefault(line.criteria[0].column, []).append(line)
    curves = {name: _curve(columns[name], own, model) for name, own in alone.items()}
    # Every chart spans the same number of points, so that a column which matters more looks it.
    span = 1.15 * max((float(np.ptp(points)) for _, points in curves.values()), default=0) or 1.0
    return Card(
        number(lines[0].points),
        [
            ColumnPoints(name, _chart(columns[name], *curves[name], span), _table(own, columns))
            for name, own in alone.items()
        ],
        _table([line for line in lines if len(line.criteria) > 1], columns),
    )


def _table(lines: Sequence[Line], columns: Mapping[str, Column]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "if": ", and ".join(each.wording(columns[each.column]) for each in line.criteria),
            "points": _points(line, columns),
        }
        for line in lines
    )


def _points(line: Line, columns: Mapping[str, Column]) -> str:
    if line.term is None:
        return number(line.points, "+") if line.points else "0"
    column, origin = columns[line.term.column], line.term.origin
    unit = "for each unit" + f" above {origin!r}" * bool(origin)
    if column.kind == "date":
        unit = f"for each day since {column.written(origin)}"
    elif column.kind == "boolean" and not origin:
        unit = "if true"
    fixed = f", and {number(line.points, '+')}" if line.points else ""
    return f"{number(line.term.weight, '+')} {unit}{fixed}"


def _curve(
    column: Column, lines: Sequence[Line], model: Model
) -> tuple[list[str] | Floats, Floats]:
    """The names of bars or the values along a line, and their points."""
    if column.kind == "text":
        wordings = (line.criteria[0].wording(column) for line in lines)
        names = [wording.removeprefix(f"{column.name} is ") for wording in wordings]
        shown = np.unique(np.linspace(0, len(lines) - 1, MOST_BARS).round().astype(int))
        return [names[n] for n in shown], np.array([lines[n].points for n in shown])
    values = np.array([0.0, 1.0]) if column.kind == "boolean" else _values(column, lines, model)
    points = np.zeros(len(values))
    for line in lines:
        (asked,) = line.criteria
        if asked.if_known and asked.equals is None:
            points += line.points * ((asked.above < values) & (values <= asked.at_most))
            points += line.term.values(values) if line.term else 0
    return ["false", "true"] if column.kind == "boolean" else values, points


def _values(column: Column, lines: Sequence[Line], model: Model) -> Floats:
    """The range in which most training rows lay, with a value on each side of every step."""
    asked = [line.criteria[0] for line in lines]
    steps = [each.at_most for each in asked if math.isfinite(each.at_most)]
    codes = [each.equals for each in asked if each.equals is not None]
    spreads = model.baseline.columns if model.baseline else ()
    edges = [edge for each in spreads if each.column == column.name for edge in each.edges]
    usual = [column.typical, *steps, *(x for x in edges if not np.isclose(x, codes).any())]
    margin = np.ptp(usual) / 20 or 1.0
    ends = min(usual) - margin, max(usual) + margin
    return np.unique([*ends, *steps, *np.nextafter(steps, np.inf)])


def _chart(column: Column, values: list[str] | Floats, points: Floats, span: float) -> str:
    middle = (points.min() + points.max()) / 2
    limits = (middle - span / 2, middle + span / 2)

    def draw(axes: Axes, is_narrow: bool) -> None:
        if isinstance(values, list):
            rows = np.arange(len(values))
            axes.scatter(points, rows, c=charts.BLUE, zorder=3)
            axes.set_yticks(rows, [charts.label(name, is_short=True) for name in values])
            axes.set(xlim=limits, ylim=(len(rows) - 0.4, -0.6), xlabel="points")
        else:
            axes.plot(values, points, c=charts.BLUE)
            axes.set(ylim=limits, ylabel="points")
            axes.locator_params(axis="x", nbins=4)
            axes.xaxis.set_major_formatter(
                lambda x, _: column.written(round(x)) if column.kind == "date" else number(x)
            )
        axes.grid()

    return charts.image(charts.NARROW_WIDTH, HEIGHT, draw)
