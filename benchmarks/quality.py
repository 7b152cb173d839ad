"""Compare accuracy and bias with boosting's and Fairlearn's: `python -m benchmarks.quality`"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import LARGE_TABLES, TABLES, data_option, plain_booster, read_table
from falcc_db import FalccClassifier, metrics

FITTING_SHARE = 0.85
JUDGING_REGIONS = (1, 4, 16)
SELECTED_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Trial:
    """This is one split of one table. Bias is judged in regions that no method has a say in."""

    def __init__(self, data: Path, table: str, seed: int) -> None:
        self.X, self.y, self.sensitive = read_table(data, table)
        self.seed, cut = seed, int(FITTING_SHARE * len(self.y))
        shuffled = np.random.RandomState(seed).permutation(len(self.y))
        self.seen, self.fresh = shuffled[:cut], shuffled[cut:]
        self.groups = self.X.groupby(self.sensitive).ngroup().to_numpy()
        self.blind = pd.get_dummies(self.X.drop(columns=self.sensitive)).to_numpy(float)
        self.regions = [
            make_pipeline(StandardScaler(), KMeans(k, n_init=1, random_state=99 + k))
            .fit(self.blind[self.seen])
            .predict(self.blind[self.fresh])
            for k in JUDGING_REGIONS
        ]

    def peers(self) -> Iterator[tuple[str, Any]]:
        seen, fresh, labels = self.seen, self.fresh, self.y.iloc[self.seen]
        aware = pd.get_dummies(self.X).to_numpy(float)
        yield "constant", np.full(len(fresh), labels.mode()[0])
        for name, inputs in (("boosting", aware), ("boosting, blind", self.blind)):
            yield name, plain_booster().fit(inputs[seen], labels).predict(inputs[fresh])
        fair = ThresholdOptimizer(estimator=plain_booster(), predict_method="predict_proba")
        fair.fit(aware[seen], labels, sensitive_features=self.groups[seen])
        yield (
            "ThresholdOptimizer",
            fair.predict(
                aware[fresh], sensitive_features=self.groups[fresh], random_state=self.seed
            ),
        )

    def ranking_peers(self) -> Iterator[tuple[str, Any]]:
        aware = pd.get_dummies(self.X).to_numpy(float)
        for name, inputs in (("boosting", aware), ("boosting, blind", self.blind)):
            booster = plain_booster().fit(inputs[self.seen], self.y.iloc[self.seen])
            yield name, booster.predict_proba(inputs[self.fresh])[:, 1]

    def ours(self, options: dict[str, Any], ranking: bool) -> Any:
        model = FalccClassifier(self.sensitive, random_state=self.seed, **options)
        model.fit(self.X.iloc[self.seen], self.y.iloc[self.seen])
        fresh = self.X.iloc[self.fresh]
        return model.predict_proba(fresh)[:, 1] if ranking else model.predict(fresh)

    def judge_ranking(self, chances: Any) -> dict[str, float]:
        truth = self.y.to_numpy()[self.fresh]
        standing = pd.Series(chances).rank(method="first", pct=True).to_numpy()
        losses = [self.judge((standing > 1 - share) * 1)["loss"] for share in SELECTED_SHARES]
        by_tenth = pd.Series(chances - truth).groupby(np.ceil(10 * standing)).mean()
        return {
            "AUC": 100 * roc_auc_score(truth, chances),
            "calibration error": 100 * by_tenth.abs().mean(),
            "loss": np.mean(losses),
        }

    def judge(self, decisions: Any) -> dict[str, float]:
        truth, width = self.y.to_numpy()[self.fresh], self.groups.max() + 1
        biases = []
        for k, regions in zip(JUDGING_REGIONS, self.regions, strict=True):
            cells = regions * width + self.groups[self.fresh]
            counts = metrics.tally(decisions, truth, cells, k * width).reshape(k, width, 4)
            within = np.nan_to_num(metrics.bias(counts, "demographic_parity"))
            biases.append(np.average(within, weights=counts.sum(axis=(1, 2))))
        accuracy = np.mean(decisions == truth)
        counts = metrics.tally(decisions, truth, self.groups[self.fresh], width)
        return {
            "accuracy": 100 * accuracy,
            "global bias": 100 * biases[0],
            "local bias": 100 * np.mean(biases[1:]),
            "four-fifths ratio for 0": metrics.impact_ratio(counts, favorable=0),
            "four-fifths ratio for 1": metrics.impact_ratio(counts, favorable=1),
            "loss": 50 * (1 - accuracy + np.mean(biases)),
        }


@click.command()
@data_option
@click.option(
    "--table",
    "tables",
    multiple=True,
    type=click.Choice([*TABLES, *LARGE_TABLES]),
    default=list(TABLES),
)
@click.option("--seeds", default=4, show_default=True)
@click.option(
    "--options",
    multiple=True,
    default=["{}", '{"blind": true}', '{"blind": true, "allow_proxies": true}'],
    show_default=True,
    help="Options for FalccClassifier, as JSON. Repeatable.",
)
@click.option("--peers/--no-peers", default=True)
@click.option("--ranking", is_flag=True, help="Judge the probability at five cut-offs instead.")
def main(
    data: Path, tables: list[str], seeds: int, options: list[str], peers: bool, ranking: bool
) -> None:
    """Print each figure by table and method, as a mean over the seeds."""
    results = []
    for table in tables:
        click.echo(table, err=True)
        for seed in range(seeds):
            trial = Trial(data, table, seed)
            answers = dict(trial.ranking_peers() if ranking else trial.peers()) if peers else {}
            answers |= {
                f"falcc_db {text}": trial.ours(json.loads(text), ranking) for text in options
            }
            judge = trial.judge_ranking if ranking else trial.judge
            results += [{"table": table, "method": m} | judge(a) for m, a in answers.items()]
    means = pd.DataFrame(results).groupby(["table", "method"], sort=False).mean()
    for figure in means:
        shown = means[figure].unstack(sort=False)
        shown.loc["mean"] = shown.mean()
        click.echo(f"\n{figure}\n{shown.round(2).to_string()}")


if __name__ == "__main__":
    main()
