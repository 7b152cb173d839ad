"""The report's charts of rates, ratios and drift across the segments, such as month by month."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.performance import OPEN
from falcc_db.auditing.reporting.charts import INK, RED, Chart, chart, label, rate_limit
from falcc_db.statistics.drift import MOVED, MOVED_FAR
from falcc_db.statistics.rates import EVERYONE, UNKNOWN

# These are Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a94a3")
MARKERS = "osD^vPX"
MOST_TICKS = 24


def performance_charts(audit: Measurements) -> dict[str, Chart]:
    rows, names = audit.performance, {"expected_rate": "expected", "outcome_rate": "happened"}
    settled = rows[rows.segment.notna() & (rows.note != OPEN)].rename(columns=names)
    rates = settled.melt("segment", list(names.values()), "line", "rate")
    caption = f"By {audit.by}, without those whose outcomes are still open."
    return {caption: _lines(audit, rates, "rate")}


def segment_charts(audit: Measurements) -> dict[str, Chart]:
    """The charts by their captions. One that has nothing to show is empty."""
    segments, drift = audit.segments, audit.drift[audit.drift.segment.notna()]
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
    ratios = _lines(audit, groups, "impact_ratio", [audit.threshold])
    indices = _lines(audit, drift, "stability_index", [MOVED, MOVED_FAR])
    against = "the training rows" if audit.record else "the whole table"
    return {
        f"The rate, by {audit.by}.": _lines(audit, pd.concat([groups, everyone]), "rate"),
        "The impact ratio. The dotted line is the threshold, and a circled ratio fails.": ratios,
        f"Drift from {against}, as the population stability index of what moved most. From the "
        "lower dotted line it counts as moved, and from the upper as moved far.": indices,
    }


def _lines(
    audit: Measurements, rows: pd.DataFrame, column: str, marks: Sequence[float] = ()
) -> Chart:
    """Months and numbers are joined by lines. Names, such as those of branches, have no order.

    The `marks` are dotted levels. A chart that has none is one of rates.
    """
    order = list(audit.segments.segment.unique())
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
        most = MOST_TICKS // 2 if is_narrow else MOST_TICKS
        ticks = range(0, len(order), -(-len(order) // most))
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
        if column == "impact_ratio":
            failed = rows[rows.verdict == "fail"]
            positions = list(map(order.index, failed.segment))
            axes.scatter(positions, failed.impact_ratio, s=130, facecolors="none", edgecolors=RED)
        for level in marks:
            axes.axhline(level, color=INK, linestyle=":", linewidth=1.2)
        top = 1.05 * max(axes.get_ylim()[1], *marks) if marks else rate_limit(axes.dataLim.ymax)
        axes.set_ylim(0, top)

    return chart(3.0, draw, "" if marks else "y") if rows[column].count() else []
