"""The report's charts of rates, ratios and drift across the segments, such as month by month."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.performance import OPEN
from falcc_db.auditing.reporting.charts import INK, RED, Chart, chart, label, rate_limit
from falcc_db.statistics.drift import MOVED, MOVED_FAR
from falcc_db.statistics.rates import EVERYONE, UNKNOWN

# These are Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a94a3")
MARKERS = "osD^vPX"
MOST_TICKS = 24


def trend_charts(audit: Measurements, section: str) -> dict[str, Chart]:
    """Each chart of the report's section that has something to show, by its caption."""
    segments, drift = audit.segments, audit.drift[audit.drift.segment.notna()]
    order = list(segments.segment.unique())
    everyone = segments[segments.attribute == EVERYONE].assign(line="everyone")
    # A crossing's small groups would tell on each other, so only single attributes are drawn.
    groups = segments[segments.verdict.notna() & segments.attribute.isin(audit.attributes)]
    groups = groups.assign(line=groups.attribute + ": " + groups.group_name)
    measured = groups.dropna(subset="rate")
    weight = measured.people + (measured.verdict == "fail") * audit.people
    chosen = weight.groupby(measured.line).sum().nlargest(len(COLOURS) - 1).index
    groups = groups[groups.line.isin(chosen)]
    moved = drift.groupby("subject").stability_index.max().dropna().nlargest(len(COLOURS)).index
    drift = drift[drift.subject.isin(moved)].assign(line=drift.subject)
    rates = pd.concat([groups, everyone])

    def finish_rates(axes: Axes) -> None:
        axes.set_ylim(0, rate_limit(axes.dataLim.ymax))
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    def finish_ratios(axes: Axes) -> None:
        failed = groups[groups.verdict == "fail"]
        positions = list(map(order.index, failed.segment))
        axes.scatter(positions, failed.impact_ratio, s=130, facecolors="none", edgecolors=RED)
        _mark(axes, [audit.threshold])

    settled = audit.performance[
        audit.performance.segment.notna() & (audit.performance.note != OPEN)
    ]
    names = {"expected_rate": "expected", "outcome_rate": "happened"}
    outcomes = settled.rename(columns=names).melt("segment", list(names.values()), "line", "rate")
    against = "the training rows" if audit.record else "the whole table"
    charts = {
        f"The rate, by {audit.by}.": (rates, "rate", finish_rates),
        "The impact ratio. The dotted line is the threshold, and a circled ratio fails.": (
            groups,
            "impact_ratio",
            finish_ratios,
        ),
        f"Drift from {against}, as the population stability index of what moved most. From the "
        "lower dotted line it counts as moved, and from the upper as moved far.": (
            drift,
            "stability_index",
            lambda axes: _mark(axes, [MOVED, MOVED_FAR]),
        ),
    }
    if section == "performance":
        caption = f"By {audit.by}, without those whose outcomes are still open."
        charts = {caption: (outcomes, "rate", finish_rates)}
    return {
        caption: _lines(rows, column, order, finish)
        for caption, (rows, column, finish) in charts.items()
        if rows[column].notna().any()
    }


def _mark(axes: Axes, levels: Sequence[float]) -> None:
    for level in levels:
        axes.axhline(level, color=INK, linestyle=":", linewidth=1.2)
    axes.set_ylim(0, 1.05 * max(axes.get_ylim()[1], *levels))


def _lines(
    rows: pd.DataFrame, column: str, order: Sequence[str], finish: Callable[[Axes], None]
) -> Chart:
    """Months and numbers are joined by lines. Names, such as those of branches, have no order."""
    is_ordered = all(name[0].isdigit() for name in order if name != UNKNOWN)

    def draw(axes: Axes, is_narrow: bool) -> None:
        lines, names = [], []
        for colour, marker, (name, line) in zip(
            COLOURS, MARKERS, rows.groupby("line", sort=False), strict=False
        ):
            values = line.groupby("segment")[column].first().reindex(order).to_numpy(float)
            (drawn,) = axes.plot(values, marker=marker, markersize=4, clip_on=False)
            drawn.set_color(INK if name == "everyone" else colour)
            drawn.set_linestyle("-" if is_ordered else "none")
            lines.append(drawn)
            names.append(label(name, is_short=True))
        ticks = np.arange(len(order))[
            :: -(-len(order) // (MOST_TICKS // 2 if is_narrow else MOST_TICKS))
        ]
        texts = [label(order[tick], is_short=True) for tick in ticks]
        axes.set_xticks(ticks, texts)
        if len(texts) * max(map(len, texts)) > (30 if is_narrow else 70):
            for text in axes.get_xticklabels():
                text.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(order) - 0.5)
        if is_narrow:
            axes.figure.legend(lines, names, loc="outside upper left", ncols=2, frameon=False)
        else:
            axes.figure.legend(lines, names, loc="outside right upper", frameon=False)
        axes.grid(axis="y")
        finish(axes)

    return chart(3.0, draw)
