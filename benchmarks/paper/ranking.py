"""Means over seeds, Pareto fronts, and the ranking of the paper's Table 5."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.paper.methods.base import ACCURACY_WEIGHT
from benchmarks.paper.runner import OK
from benchmarks.paper.scoring import BIASES, FIGURES
from falcc_exporters.arrays import Floats, Mask

CONFIGURATION = ["set", "metric"]
TOP = 3
BEST_OF = {
    "FALCES-BEST": ("FALCES", "FALCES-PFA", "FALCES-SBT", "FALCES-SBT-PFA"),
    "FALCES-BEST*": ("FALCES*", "FALCES-PFA*"),
}
PAPER_FIELD = (
    *("FairBoost", "LFR", "iFair", "FaX", "Fair-SMOTE"),
    *("Decouple", "FALCES-BEST", "FALCC recipe"),
)
STARRED_FIELD = (*PAPER_FIELD, "Decouple*", "FALCES-BEST*", "FALCC*")
WHOLE_FIELD = (
    *STARRED_FIELD,
    *("FALCC default", "FALCC blind", "AdaFair", "Fairlearn thresholds", "Fairlearn reduction"),
    *("OxonFair", "Boosting", "Boosting blind", "Constant"),
)


def loss(figures: pd.DataFrame, *biases: str) -> pd.Series:
    """The paper's equation 2, with the mean of `biases` as its unfairness."""
    unfairness = figures[list(biases)].fillna(0).mean(axis=1)
    return ACCURACY_WEIGHT * (100 - figures["accuracy"]) + (1 - ACCURACY_WEIGHT) * unfairness


def mean_figures(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each configuration and method. It is empty unless all of its seeds finished."""
    runs = runs.reindex(columns=[*CONFIGURATION, "method", "status", *FIGURES])
    by_method = runs.assign(finished=runs["status"] == OK).groupby(
        [*CONFIGURATION, "method"], sort=False
    )
    means = by_method[list(FIGURES)].mean().where(by_method["finished"].all(), axis=0).reset_index()
    best = []
    for name, variants in BEST_OF.items():
        # As in the paper, the variant is chosen by its result on the test rows.
        rivals = means[means["method"].isin(variants)]
        in_order = rivals.loc[loss(rivals, "local").sort_values(kind="stable").index]
        best.append(in_order.drop_duplicates(CONFIGURATION).assign(method=name))
    return pd.concat([means, *best], ignore_index=True)


def pareto_optimal(costs: Floats) -> Mask:
    """Whether no other row is as low in every cost, and lower in one. Rows with NaN are not."""
    as_good = (costs[:, None] <= costs).all(axis=-1)
    beaten = (as_good & ~as_good.T).any(axis=0)
    return np.asarray(~beaten & ~np.isnan(costs).any(axis=1))


def on_front(figures: pd.DataFrame, *biases: str) -> Mask:
    costs = np.column_stack([-figures["accuracy"], figures[list(biases)].fillna(0)])
    return pareto_optimal(costs.round(9))


def ranking(means: pd.DataFrame, field: Sequence[str]) -> pd.DataFrame:
    """In what percentage of configurations each method is on the front, and in the top three."""
    dimensions = {bias: [bias] for bias in BIASES} | {"all": ["global", "local", "individual"]}
    placings = []
    for _, rivals in means[means["method"].isin(field)].groupby(CONFIGURATION):
        placed = {"method": rivals["method"]}
        for name, biases in dimensions.items():
            placed[f"{name}, Pareto"] = on_front(rivals, *biases)
            placed[f"{name}, top {TOP}"] = loss(rivals, *biases).round(9).rank(method="min") <= TOP
        placings.append(pd.DataFrame(placed))
    shares = 100 * pd.concat(placings).groupby("method").mean()
    return shares.loc[[method for method in field if method in shares.index]]
