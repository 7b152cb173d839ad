"""The report's charts, each as an SVG image that goes into the page itself."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from falcc_db.auditing.privacy import SMALL
from falcc_db.auditing.reporting.text_tables import BLANK, ratio
from falcc_db.display import printable
from falcc_db.model.summary import Summary
from falcc_db.statistics.drift import MOVED, MOVED_FAR

WIDTH, NARROW_WIDTH = 8.6, 4.0
"""These are in inches, for a page and for a phone."""
MOST_BARS, MOST_MAP_COLUMNS, LONGEST_LABEL, SHORT_LABEL = 30, 16, 48, 22
MOST_NARROW_COLUMNS, MOST_STEPS = 6, 5
INK, GREY, BLUE, AMBER, RED = "#1c2430", "#8a94a3", "#2563a8", "#b7791f", "#b42318"
COLOURS = {"pass": BLUE, "stable": BLUE, "fail": RED, "moved far": RED}
COLOURS |= {"inconclusive": AMBER, "moved": AMBER}
STYLE = {
    # Users' text stays text: no $ starts a formula, and the browser's fonts draw every script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "falcc",
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e5e8ed",
    "ytick.left": False,
}
Chart: TypeAlias = list[str]
"""The data URL of a chart in each of its widths, of which a second is for a phone."""


def chart(
    height: float,
    draw: Callable[[Axes, bool], None],
    percent: str = "",
    widths: Sequence[float] = (WIDTH, NARROW_WIDTH),
) -> Chart:
    """`draw` is told whether the chart is the narrow one. `percent` names the axes of shares.

    The user's own matplotlib settings neither apply nor change.
    """
    urls = []
    with style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for width in widths:
            figure = Figure(figsize=(width, height), layout="constrained")
            axes, is_narrow, svg = figure.subplots(), width == NARROW_WIDTH, io.BytesIO()
            axes.locator_params(axis="x", nbins=4 if is_narrow else 8)
            draw(axes, is_narrow)
            for name in percent:
                getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1))
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            urls.append(f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}")
    return urls


def label(text: str, is_short: bool = False) -> str:
    text, longest = printable(text), SHORT_LABEL if is_short else LONGEST_LABEL
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def rate_limit(highest: float) -> float:
    """Where an axis of rates ends, so that rates of 2% fill a chart as rates of 80% do."""
    return min(1.0, 1.1 * highest) if highest > 0 else 1.0


def _largest(groups: pd.DataFrame, most: int) -> pd.DataFrame:
    return groups.nlargest(most, "people").sort_index()


def rates_chart(groups: pd.DataFrame, threshold: float) -> Chart:
    """Draw each group's rate and interval, and the rate that would just meet the threshold."""
    references = (groups.rate / groups.impact_ratio).groupby(groups.attribute).transform("max")
    groups = _largest(groups.assign(bar=references * threshold), MOST_BARS)
    # Half a line is left between attributes.
    rows = np.arange(len(groups)) + 0.5 * pd.factorize(groups.attribute)[0]

    def draw(axes: Axes, is_narrow: bool) -> None:
        colours = [COLOURS.get(verdict, GREY) for verdict in groups.verdict]
        axes.hlines(rows, groups.rate_low, groups.rate_high, colours, linewidth=2)
        axes.scatter(groups.rate, rows, c=colours, zorder=3)
        axes.vlines(groups.bar, rows - 0.5, rows + 0.5, INK, linestyles=":", linewidth=1.2)
        # The name of a crossing would leave no room for those of its groups.
        is_crossing = groups.attribute.str.contains(", ")
        names = groups.group_name.where(is_crossing, groups.attribute + ": " + groups.group_name)
        axes.set_yticks(rows, [label(name, is_narrow) for name in names])
        axes.set(xlim=(0, rate_limit(groups.rate_high.max())), ylim=(rows[-1] + 0.7, -0.7))
        axes.grid(axis="x")

    return chart(0.6 + 0.23 * len(groups), draw, "x")


def gap_chart(row: Any, drivers: pd.DataFrame) -> Chart:
    """Draw the steps from a group's raw gap, by way of each control, to the rest."""
    named, others = drivers[:MOST_STEPS], drivers[MOST_STEPS:]
    steps = [*zip(named.column, 100 * named.gap, strict=True)]
    steps += [(f"{len(others)} other controls", 100 * others.gap.sum())] if len(others) else []
    ends = 100 * row.gap - np.cumsum([0, *(part for _, part in steps)])
    rest = "the rest" if pd.isna(row.adjusted_gap) else "unexplained"
    names = ["raw gap", *(name for name, _ in steps), rest]
    starts, stops = np.array([0, *ends[1:], 0]), np.array([ends[0], *ends[:-1], ends[-1]])
    colours = [INK, *[GREY] * len(steps), RED if row.treatment == "fail" else BLUE]

    def draw(axes: Axes, is_narrow: bool) -> None:
        rows = np.arange(len(names))
        axes.barh(rows, stops - starts, 0.6, starts, color=colours)
        axes.vlines(ends, rows[:-1] + 0.3, rows[1:] - 0.3, GREY, linewidth=0.8)
        axes.hlines(rows[-1], 100 * row.adjusted_low, 100 * row.adjusted_high, INK, linewidth=1.5)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(rows, [label(name, is_narrow) for name in names])
        sizes = axes.secondary_yaxis("right")
        sizes.set_yticks(rows, [f"{size:+z.1f}" for size in stops - starts])
        sizes.tick_params(length=0)
        sizes.spines[:].set_visible(False)
        axes.use_sticky_edges = False
        axes.set(xlabel="points of the favourable rate", ylim=(rows[-1] + 0.6, -0.6))
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")

    return chart(0.7 + 0.28 * len(names), draw)


def region_map(overall: pd.DataFrame, regions: pd.DataFrame) -> Chart:
    """Draw the impact ratios, with a column for each group and a row for each region."""
    named = overall[overall.verdict.notna() & (overall.group_name != SMALL)]
    columns = _largest(named, MOST_MAP_COLUMNS)
    everywhere = pd.concat([overall, regions])
    # Each region lists the same groups in the same order.
    listed = everywhere[everywhere.verdict.notna()]
    places = listed.drop_duplicates("region")
    chosen = overall[overall.verdict.notna()].index.isin(columns.index)
    ratios, verdicts = (
        listed[name].to_numpy().reshape(len(places), -1)[:, chosen]
        for name in ("impact_ratio", "verdict")
    )
    shades = LinearSegmentedColormap.from_list("ratio", ["#e2685c", "#fbe3c4", "#eef4fb"])

    def draw(axes: Axes, is_narrow: bool) -> None:
        axes.pcolormesh(ratios, cmap=shades, vmin=0.4, vmax=1, edgecolors="white", linewidth=2)
        for (row, column), value in np.ndenumerate(ratios):
            verdict = verdicts[row, column]
            text = BLANK if np.isnan(value) else ratio(value) + "?" * (verdict == "inconclusive")
            weight = "bold" if verdict == "fail" else "normal"
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", size=8, weight=weight
            )
            if verdict == "fail":
                frame = Rectangle((column, row), 1, 1, fill=False, clip_on=False)
                axes.add_patch(frame).set(edgecolor=INK, linewidth=1.2)
        names = [
            row.description if pd.isna(row.region) else f"{row.region}: {row.description}"
            for row in places.itertuples()
        ]
        is_short = is_narrow or len(columns) > 2 * MOST_NARROW_COLUMNS
        axes.set_yticks(np.arange(len(names)) + 0.5, [label(name, is_short) for name in names])
        # Codes such as 1 and 2 may recur between attributes.
        is_clear = ~columns.group_name.duplicated(keep=False)
        named = columns.group_name.where(is_clear, columns.attribute + ": " + columns.group_name)
        groups = [label(name, is_short=True) for name in named]
        axes.xaxis.tick_top()
        axes.set_xticks(np.arange(len(groups)) + 0.5, groups)
        if len(groups) * max(map(len, groups)) > (20 if is_narrow else 60):
            for name in axes.get_xticklabels():
                name.set(rotation=45, horizontalalignment="left", rotation_mode="anchor")
        axes.tick_params(length=0)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)

    widths = [WIDTH, NARROW_WIDTH] if len(columns) <= MOST_NARROW_COLUMNS else [WIDTH]
    return chart(1.0 + 0.3 * len(places), draw, widths=widths)


def tradeoff_chart(summary: Summary) -> Chart:
    """Points are numbered as the rows of the table of alternatives, since names would overlap."""

    def draw(axes: Axes, is_narrow: bool) -> None:
        for number, each in reversed(list(enumerate(summary.tried, 1))):
            if each.local_bias is not None:
                point, colour = (each.local_bias, each.accuracy), BLUE if number == 1 else GREY
                axes.scatter(*point, s=190, c=colour, edgecolors="white", zorder=3, clip_on=False)
                axes.annotate(str(number), point, color="white", ha="center", va="center_baseline")
        axes.set(xlabel="local bias (less is fairer)", ylabel="accuracy")
        axes.margins(0.1)
        axes.grid()

    return chart(2.8, draw, "xy")


def calibration_chart(bands: pd.DataFrame) -> Chart:
    """Draw each band's actual rate, with Wilson's 95% interval, against its predicted one."""
    spread = 1.96**2 / bands.people
    middle = (bands.rate + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * bands.rate * (1 - bands.rate) + spread**2 / 4) / (1 + spread)
    end = rate_limit(max(bands.predicted.max(), (middle + margin).max()))

    def draw(axes: Axes, is_narrow: bool) -> None:
        axes.plot([0, end], [0, end], ":", c=INK, linewidth=1.2)
        axes.vlines(bands.predicted, middle - margin, middle + margin, BLUE, linewidth=1.5)
        axes.scatter(bands.predicted, bands.rate, c=BLUE, zorder=3, clip_on=False)
        axes.set(xlabel="predicted", ylabel="actual", xlim=(0, end), ylim=(0, end))
        axes.grid()

    return chart(3.0, draw, "xy")


def drift_chart(drift: pd.DataFrame) -> Chart:
    drift = drift.nlargest(MOST_BARS, "stability_index").sort_index()

    def draw(axes: Axes, is_narrow: bool) -> None:
        rows = np.arange(len(drift))
        colours = drift.verdict.map(COLOURS).tolist()
        axes.hlines(rows, 0, drift.stability_index, colours, linewidth=2)
        axes.scatter(drift.stability_index, rows, c=colours, zorder=3, clip_on=False)
        axes.set_yticks(rows, [label(name, is_narrow) for name in drift.subject])
        for mark in (MOVED, MOVED_FAR):
            axes.axvline(mark, color=INK, linestyle=":", linewidth=1.2)
        axes.set(xlabel="population stability index", ylim=(len(drift) - 0.4, -0.6))
        axes.set_xlim(0, 1.1 * max(MOVED_FAR, drift.stability_index.max()))

    return chart(0.7 + 0.21 * len(drift), draw)
