"""Check the promises to a lender whose declined applicants have no outcome.

python -m benchmarks.declined
"""

from pathlib import Path

import click
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.common import TABLES, data_option, read_table
from falcc_db import FalccClassifier

FAVORABLE = {"credit_card": 0, "adult_sex": 1, "law_school": 1}
DECLINED = 0.4
APPROVAL_RATE, RATE_TOLERANCE, FLOOR = 0.6, 0.02, 0.8


@click.command()
@data_option
@click.option("--table", "tables", multiple=True, type=click.Choice(FAVORABLE), default=FAVORABLE)
@click.option("--seed", "seeds", multiple=True, default=[0])
def main(data: Path, tables: list[str], seeds: list[int]) -> None:
    """Print the approval rate and the impact ratio of fresh applicants. Fail if either misses."""
    runs = {(table, seed): measured(data, table, seed) for table in tables for seed in seeds}
    results = pd.DataFrame(runs).T
    click.echo(results.round(3).to_string())
    misses_rate = (results["fresh rate"] - APPROVAL_RATE).abs() > RATE_TOLERANCE
    if (misses_rate | (results["fresh ratio"] < FLOOR)).any():
        raise click.ClickException("Some fresh applicants miss the rate or the floor.")


def history(data: Path, table: str, seed: int) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Give half of the table with the outcomes that a past cut-off left, and the other half."""
    X, y, sensitive = read_table(data, table)
    seen = X.sample(frac=0.5, random_state=seed)
    numbers = scale(seen.drop(columns=sensitive).select_dtypes("number"))
    past_rule = LogisticRegression().fit(numbers, y[seen.index] == FAVORABLE[table])
    scores = pd.Series(past_rule.decision_function(numbers), seen.index)
    return seen, y[seen.index].where(scores.rank(pct=True) > DECLINED), X.drop(seen.index)


def measured(data: Path, table: str, seed: int) -> dict[str, float | None]:
    seen, outcomes, fresh = history(data, table, seed)
    sensitive, favorable = TABLES[table][2], FAVORABLE[table]
    model = FalccClassifier(
        sensitive,
        favorable=favorable,
        approval_rate=APPROVAL_RATE,
        min_impact_ratio=FLOOR,
        on_unknown="decide",
        random_state=seed,
    ).fit(seen, outcomes)
    approved = pd.Series(model.predict(fresh) == favorable, fresh.index)
    rates = approved.groupby([fresh[name] for name in sensitive]).mean()
    return {
        "held-out ratio": model.summary_.model.impact_ratio,
        "fresh ratio": rates.min() / rates.max(),
        "fresh rate": approved.mean(),
    }


if __name__ == "__main__":
    main()
