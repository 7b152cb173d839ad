"""Measure what fairness costs, over several weights of accuracy or several approval rates."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from falcc_db.atomic import replacing
from falcc_db.model.summary import Figures
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.floor import settle_floor
from falcc_db.training.evaluation.validation import Validation
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.own import OwnPool


def trace_tradeoff(
    sample: Sample, own: OwnPool, varied: str, points: Sequence[Options]
) -> pd.DataFrame:
    """Give held-out figures for each set of options, indexed by the option that varies."""

    def measure(options: Options) -> Figures:
        validation = Validation(sample, options, own)
        return validation.measure("", settle_floor(validation).fits)

    curve = pd.DataFrame(map(asdict, in_parallel(measure, points, sample.size)))
    curve = curve.drop(columns="name").astype(float).dropna(axis="columns", how="all")
    curve = curve.rename(columns={varied: f"held_out_{varied}"})
    return curve.set_axis(pd.Index([getattr(each, varied) for each in points], name=varied))


def draw_tradeoff(curve: pd.DataFrame, path: Path) -> None:
    """Draw one panel for each main figure. The ending of `path` chooses the image's format."""
    from matplotlib.figure import Figure  # Importing matplotlib takes a while.

    shown = [name for name in ("accuracy", "cost", "local_bias", "impact_ratio") if name in curve]
    figure = Figure(figsize=(3.2 * len(shown), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        axes.plot(curve[name].sort_index(), marker="o")
        axes.set(title=name.replace("_", " "), xlabel=str(curve.index.name).replace("_", " "))
        axes.grid(alpha=0.3)
    with replacing(path) as scratch:
        figure.savefig(scratch)
