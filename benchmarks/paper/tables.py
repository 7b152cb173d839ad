"""The results as Markdown tables."""

from collections.abc import Iterator, Sequence

import pandas as pd

from benchmarks.paper import ranking
from benchmarks.paper.runner import OK
from benchmarks.paper.scoring import FIGURES

FIELDS = {
    "the paper's methods": ranking.PAPER_FIELD,
    "the paper's methods and their starred forms": ranking.STARRED_FIELD,
    "all methods": ranking.WHOLE_FIELD,
}
LEGEND = (
    "Figures are percentages on the test rows. Local bias is `local` in the regions of FALCC's "
    "recipe and `neutral` in regions that no method has seen. A loss is the mean of error and "
    "bias: `paper loss` takes local bias, and `neutral loss` one part global to two parts neutral."
)


def markdown(table: pd.DataFrame, decimals: int = 1) -> str:
    def show(value: object) -> str:
        if pd.isna(value):
            return "–"
        return f"{value:,.{decimals}f}" if isinstance(value, float) else str(value)

    table = table.reset_index()
    rule = ["-:" if dtype.kind == "f" else "-" for dtype in table.dtypes]
    rows = [list(table.columns), rule, *table.map(show).to_numpy().tolist()]
    return "\n".join("|" + "|".join(row).replace("*", r"\*") + "|" for row in rows)


def with_losses(figures: pd.DataFrame) -> pd.DataFrame:
    losses = {
        "paper loss": ranking.loss(figures, "local"),
        "neutral loss": ranking.loss(figures, "global", "neutral", "neutral"),
    }
    return figures.assign(**losses)


def overall(means: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean, left empty if it lacks a configuration, which may be the hard one."""
    by_method = means.groupby("method", sort=False)
    complete = by_method["accuracy"].count() == by_method.size()
    figures = by_method[list(FIGURES)].mean().where(complete, axis=0)
    return with_losses(figures).sort_values("neutral loss", kind="stable")


def _unfinished(runs: pd.DataFrame) -> pd.Series:
    """For each method, a text such as "3 over budget"."""
    counts = runs[runs["status"] != OK].groupby(["method", "status"]).size().reset_index(name="n")
    texts = counts["n"].astype(str) + " " + counts["status"]
    return texts.groupby(counts["method"]).agg(", ".join)


def quality(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    means = ranking.mean_figures(runs)
    for metric, figures in means.groupby("metric", sort=False):
        table = overall(figures)
        if len(unfinished := _unfinished(runs[runs["metric"] == metric])):
            table["unfinished runs"] = unfinished
        name = metric.replace("_", " ")
        yield f"Quality under {name}", markdown(table, 2)
        by_set = with_losses(figures).pivot(index="method", columns="set", values="neutral loss")
        yield f"Neutral loss by data set, under {name}", markdown(by_set.loc[table.index], 2)
    for name, field in FIELDS.items():
        if means["method"].isin(field).any():
            yield f"Ranking among {name}", markdown(ranking.ranking(means, field), 0)


def diversity(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    figures = with_losses(runs.reindex(columns=["set", "entropy", *FIGURES])).groupby("set")
    correlations = figures.corr().xs("entropy", level=1).drop(columns="entropy")
    yield "Correlation with the pool's entropy", markdown(correlations, 2)


def proxies(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    means = with_losses(ranking.mean_figures(runs)).drop(columns="metric")
    yield "Proxy mitigation", markdown(means.set_index("set"), 2)


def online(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    runs = runs.reindex(columns=["method", "set", "status", "microseconds"])
    shown = runs["microseconds"].astype(object).where(runs["status"] == OK, runs["status"])
    table = runs.assign(shown=shown).pivot(index="method", columns="set", values="shown")
    yield "Microseconds per decision", markdown(table.loc[runs["method"].unique()], 2)


SECTIONS = {"quality": quality, "diversity": diversity, "proxies": proxies, "online": online}


def report(runs: pd.DataFrame, absent_sets: Sequence[str]) -> str:
    parts = ["# Comparison", LEGEND]
    if absent_sets:
        parts.append(f"Not run, for want of the data: {', '.join(absent_sets)}.")
    for experiment, own_runs in runs.groupby("experiment", sort=False):
        for title, table in SECTIONS[experiment](own_runs):
            parts += [f"## {title}", table]
    if len(unfinished := runs[runs["status"] != OK]):
        counts = unfinished.groupby(["experiment", "method", "set", "status"], sort=False).size()
        parts += ["## Runs without a result", markdown(counts.to_frame("runs"))]
    return "\n\n".join(parts) + "\n"
