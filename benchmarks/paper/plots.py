"""One picture for each experiment."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.paper import ranking
from benchmarks.paper.experiments.diversity import KINDS
from benchmarks.paper.experiments.online import IN_SQL
from benchmarks.paper.methods.base import METRICS
from benchmarks.paper.runner import OK, OVER_BUDGET
from benchmarks.paper.scoring import BIASES
from benchmarks.paper.tables import overall

LABELS = {
    "accuracy": "accuracy (%)",
    "global": "global bias (%)",
    "local": "local bias, recipe's regions (%)",
    "neutral": "local bias, neutral regions (%)",
    "individual": "individual bias (%)",
}
MARKERS = "osD^vP*X<>ph"
COLOURS = {"ours": "#d55e00", "the paper's peers": "#0072b2", "other peers": "#444444"}
PALETTE_SIZE = 64


def _panels(rows: int, columns: int, size: tuple[float, float]) -> tuple[Figure, Any]:
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    return figure, panels


def _family(method: str) -> str:
    if method.startswith("FALCC"):
        return "ours"
    return "the paper's peers" if method in ranking.STARRED_FIELD else "other peers"


def quality(runs: pd.DataFrame) -> Figure:
    means = overall(ranking.mean_figures(runs[runs["metric"] == METRICS[0]])).dropna()
    # FALCES-BEST and Decouple stand for their variants, as in the paper.
    means = means.loc[[method for method in ranking.WHOLE_FIELD if method in means.index]]
    figure, panels = _panels(2, 2, (11, 8))
    for panel, bias in zip(panels.flat, BIASES, strict=True):
        front = means[ranking.on_front(means, bias)].sort_values(bias)
        panel.step(front[bias], front["accuracy"], "0.6", where="post", label="Pareto front")
        for family, colour in COLOURS.items():
            methods = [method for method in means.index if _family(method) == family]
            for method, marker in zip(methods, MARKERS, strict=False):
                point = means.loc[method, [bias, "accuracy"]]
                fill, layer = (colour, 3) if family == "ours" else ("none", 2)
                panel.plot(*point, marker, ms=8, color=colour, mfc=fill, label=method, zorder=layer)
        panel.set(xlabel=LABELS[bias], ylabel=LABELS["accuracy"])
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside right center", frameon=False)
    figure.suptitle("Demographic parity, mean over the data sets. Up and to the left is better.")
    return figure


def diversity(runs: pd.DataFrame) -> Figure:
    by_set = runs[runs["status"] == OK].groupby("set", sort=False)
    shown = ("accuracy", "local", "neutral")
    figure, panels = _panels(len(shown), len(by_set), (max(6, 2.8 * len(by_set)), 8))
    for column, (name, pools) in zip(panels.T, by_set, strict=True):
        for panel, measured in zip(column, shown, strict=True):
            for kind in KINDS:
                chosen = pools[pools["method"].str.startswith(kind)]
                panel.scatter(chosen["entropy"], chosen[measured], 9, label=kind)
            if pools["entropy"].nunique() > 1:
                line = np.polynomial.Polynomial.fit(pools["entropy"], pools[measured], 1)
                panel.plot(*line.linspace(2), "k", label="least squares")
        column[0].set_title(name)
        column[-1].set_xlabel("entropy of the pool")
    for panel, measured in zip(panels[:, 0], shown, strict=True):
        panel.set_ylabel(LABELS[measured])
    _legend_below(figure, panels)
    return figure


def proxies(runs: pd.DataFrame) -> Figure:
    means = ranking.mean_figures(runs)
    means["level"] = means["set"].str.extract(r"(\d+)$")[0].astype(int)
    shown = ("accuracy", "global", "local", "neutral")
    figure, panels = _panels(1, len(shown), (12, 3.6))
    for panel, measured in zip(panels.flat, shown, strict=True):
        for marker, (name, rows) in zip(MARKERS, means.groupby("method", sort=False), strict=False):
            panel.plot(rows["level"], rows[measured], marker=marker, mfc="none", label=name)
        panel.set(xlabel="implicit bias in the data (%)", ylabel=LABELS[measured])
        panel.set_xticks(means["level"].unique())
    _legend_below(figure, panels)
    return figure


def online(runs: pd.DataFrame) -> Figure:
    runs = runs.assign(groups=runs["set"].str.split().str[0].astype(int))
    figure, panels = _panels(1, 1, (8, 4.8))
    panel, colours = panels[0, 0], dict[str, str]()
    for name, rows in runs.groupby("method", sort=False):
        colour = colours.setdefault(name.removesuffix(IN_SQL), f"C{len(colours)}")
        style = "s--" if name.endswith(IN_SQL) else "o-"
        panel.plot(rows["groups"], rows["microseconds"], style, color=colour, label=name)
        if len(over := rows.loc[rows["status"] == OVER_BUDGET, "groups"]):
            at_top = {"transform": panel.get_xaxis_transform(), "clip_on": False, "color": colour}
            panel.plot(over, np.ones(len(over)), "x", label=f"{name}, over budget", **at_top)
    panel.set(xlabel="sensitive groups", ylabel="microseconds per decision", yscale="log")
    panel.set_xticks(runs["groups"].unique())
    _legend_below(figure, panels)
    return figure


def _legend_below(figure: Figure, panels: Any) -> None:
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)


PLOTS = {"quality": quality, "diversity": diversity, "proxies": proxies, "online": online}


def draw(runs: pd.DataFrame, folder: Path) -> None:
    for experiment, own_runs in runs.groupby("experiment", sort=False):
        if (own_runs["status"] == OK).any():
            path = folder / f"comparison-{experiment}.png"
            PLOTS[experiment](own_runs).savefig(path, dpi=90)
            # A palette makes the file a third of the size.
            with Image.open(path) as picture:
                picture.convert("RGB").quantize(PALETTE_SIZE).save(path, optimize=True)
