"""Measure what a blind model gives up by using no proxies: `python -m benchmarks.proxies`"""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from benchmarks.common import data_option, read_table
from falcc_db import FalccClassifier

TRAINING_ROWS = 10_000
TABLES = ("acs_income", "law_school")


@click.command()
@data_option
@click.option("--table", "tables", multiple=True, type=click.Choice(TABLES), default=TABLES)
def main(data: Path, tables: list[str]) -> None:
    """Print the accuracy and the impact ratio of blind models that approve the same share."""
    for table in tables:
        click.echo(f"\n{table}\n{compared(*read_table(data, table)).round(3).to_string()}")


def compared(X: pd.DataFrame, y: pd.Series, sensitive: list[str]) -> pd.DataFrame:
    seen = X.sample(TRAINING_ROWS, random_state=0)
    fresh, truth = X.drop(seen.index), y.drop(seen.index)

    def fitted(**options: Any) -> FalccClassifier:
        shared = {"favorable": 1, "approval_rate": y.mean(), "on_unknown": "decide"}
        return FalccClassifier(sensitive, blind=True, **shared, **options).fit(seen, y[seen.index])

    def figures(model: FalccClassifier) -> dict[str, float]:
        decisions = pd.Series(model.predict(fresh), fresh.index)
        rates = decisions.groupby([fresh[name] for name in sensitive]).mean()
        return {"accuracy": (decisions == truth).mean(), "ratio": rates.min() / rates.max()}

    models = {"plain": fitted(accuracy_weight=1)}
    for name in sorted(models["plain"].model_.scorers[0].columns):
        models[f"plain without {name}"] = fitted(accuracy_weight=1, exclude=[name])
    models |= {"blind": fitted(), "allow_proxies": fitted(allow_proxies=True)}
    return pd.DataFrame({name: figures(model) for name, model in models.items()}).T


if __name__ == "__main__":
    main()
