"""A scorecard for the document: a table and a chart for each column, and the combined lines."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.reporting import charts
from falcc_db.auditing.reporting.model_tables import number, watched
from falcc_db.auditing.reporting.text_tables import BLANK, percent
from falcc_db.model.model import Model
from falcc_db.model.record import Record
from falcc_db.model.scorecard import Criterion, Line, categories_of, lines_of
from falcc_db.schema.columns import Column
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer

HEIGHT, LEGEND_LINE, MOST_BARS = 1.9, 0.17, 10
PENS = (("-", "o", charts.BLUE), ("--", "s", charts.AMBER), (":", "^", charts.INK))
"""The curves of a chart differ in more than colour, for the sake of print."""


class Curves(NamedTuple):
    values: list[str] | Floats
    """These are the names of bars, or the numbers along an axis."""
    points: dict[str, Floats]
    """Each value's points, by what else a person must meet in order to get them."""

    @property
    def ends(self) -> tuple[float, float]:
        return np.min([*self.points.values()]), np.max([*self.points.values()])


class Card(NamedTuple):
    start: str
    columns: list[tuple[str, str, pd.DataFrame]]
    """Each column has its name, its chart and its own lines, of which there may be none."""
    combined: pd.DataFrame


def card_of(record: Record, scorer: Scorer) -> Card | None:
    """Return None for a scorer that has too many rules to list."""
    model = record.model
    if (lines := lines_of(scorer, model.columns)) is None:
        return None
    columns = {column.name: column for column in model.columns}
    alone: dict[str, list[Line]] = defaultdict(list)
    together: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for name in dict.fromkeys(each.column for each in line.criteria):
            (alone if len(line.criteria) == 1 else together)[name].append(line)
    names = [name for name in columns if name in alone or name in together]
    curves = {n: _curves(columns[n], alone[n] or together[n], columns, model) for n in names}
    # Every chart spans the same number of points, so that a column which matters more looks it.
    span = 1.15 * max((float(np.ptp(each.ends)) for each in curves.values()), default=0) or 1.0
    return Card(
        number(lines[0].points),
        [(n, _chart(columns[n], curves[n], span), _table(alone[n], record)) for n in names],
        _table([line for line in lines if len(line.criteria) > 1], record),
    )


def _table(lines: Sequence[Line], record: Record) -> pd.DataFrame:
    columns, evidence = {c.name: c for c in record.model.columns}, record.summary.evidence
    rows = [{"if": line.wording(columns), "points": _points(line, columns)} for line in lines]
    if evidence:
        outcome, rate_of = watched(record.model)
        for row in rows:
            tally = evidence.lines.get(row["if"])
            lacking = WITHHELD if row["if"] in evidence.lines else "not recorded"
            row["people"] = f"{tally.people:,}" if tally else lacking
            row[outcome] = percent(rate_of(tally.rate)) if tally else BLANK
    return pd.DataFrame(rows)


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


def _curves(
    column: Column, lines: Sequence[Line], columns: Mapping[str, Column], model: Model
) -> Curves:
    name, values = column.name, _values(column, lines, model)
    frame = pd.DataFrame({name: values})
    points: dict[str, Floats] = defaultdict(lambda: np.zeros(len(values)))
    for line in lines:
        own = replace(line, criteria=tuple(c for c in line.criteria if c.column == name))
        rest = replace(line, criteria=tuple(c for c in line.criteria if c.column != name))
        points[rest.wording(columns)] += line.points * own.applies(frame)
        points[rest.wording(columns)] += line.term.values(np.array(values)) if line.term else 0
    widest = sorted(points, key=lambda rest: -np.ptp(points[rest]))[: len(PENS)]
    if column.kind != "text":
        bars = column.kind == "boolean"
        return Curves(["false", "true"] if bars else values, {n: points[n] for n in widest})
    # Categories with the same points share a bar.
    alike = defaultdict(list)
    for category, *given in zip(values, *(points[rest] for rest in widest), strict=True):
        alike[tuple(given)].append(category)
    ranked = sorted(alike, reverse=True)
    places = np.unique(np.linspace(0, len(ranked) - 1, MOST_BARS).round().astype(int))
    shown = [ranked[place] for place in places]
    wordings = (Criterion(name, categories=tuple(alike[each])).wording(column) for each in shown)
    names = [wording.removeprefix(f"{name} is ") for wording in wordings]
    return Curves(names, dict(zip(widest, np.array(shown).T, strict=True)))


def _values(column: Column, lines: Sequence[Line], model: Model) -> list[str] | Floats:
    """The categories, or the range in which most training rows lay, with both sides of a step."""
    if column.kind in ("text", "boolean"):
        return list(categories_of(column)) if column.kind == "text" else np.array([0.0, 1.0])
    asked = [each for line in lines for each in line.criteria if each.column == column.name]
    steps = [x for each in asked for x in (each.above, each.at_most) if math.isfinite(x)]
    codes = [each.equals for each in asked if each.equals is not None]
    spreads = model.baseline.columns if model.baseline else ()
    edges = [edge for each in spreads if each.column == column.name for edge in each.edges]
    usual = [column.typical, *steps, *(x for x in edges if not np.isclose(x, codes).any())]
    margin = np.ptp(usual) / 20 or 1.0
    ends = min(usual) - margin, max(usual) + margin
    return np.setdiff1d([*ends, *steps, *np.nextafter(steps, np.inf)], codes)


def _chart(column: Column, curves: Curves, span: float) -> str:
    values, middle = curves.values, float(np.mean(curves.ends))
    limits, legend = (middle - span / 2, middle + span / 2), [*filter(None, curves.points)]

    def draw(axes: Axes, is_narrow: bool) -> None:
        for (rest, points), (dashes, mark, colour) in zip(
            curves.points.items(), PENS, strict=False
        ):
            name = charts.label(f"if {rest}")
            if isinstance(values, list):
                axes.plot(points, range(len(values)), mark, c=colour, label=name)
            else:
                axes.plot(values, points, dashes, c=colour, label=name)
        if isinstance(values, list):
            names = [charts.label(name, is_short=True) for name in values]
            axes.set_yticks(range(len(values)), names)
            axes.set(xlim=limits, ylim=(len(values) - 0.4, -0.6), xlabel="points")
        else:
            axes.set(ylim=limits, ylabel="points")
            axes.xaxis.set_major_formatter(
                lambda x, _: column.written(round(x)) if column.kind == "date" else number(x)
            )
        if legend:
            axes.figure.legend(loc="outside lower center", frameon=False, fontsize=8)
        axes.grid()

    return charts.chart(HEIGHT + LEGEND_LINE * len(legend), draw, widths=[charts.NARROW_WIDTH])[0]
