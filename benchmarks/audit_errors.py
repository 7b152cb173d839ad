"""How often audits are wrong, on simulated decisions whose truth is known.

Run it as: python -m benchmarks.audit_errors
"""

import itertools
from typing import Any

import click
import duckdb
import numpy as np
import pandas as pd
from scipy.special import expit

import falcc_db

ASKED = {"decision": "approved", "favorable": True}
COLUMNS = {"Black": "p_black", "Hispanic": "p_hispanic", "White": "p_white"}
TRUE_RATIO = 0.72


def audited(rows: pd.DataFrame, **options: object) -> falcc_db.Audit:
    with duckdb.connect(config={"threads": 1}) as conn:
        conn.register("t", rows)
        return falcc_db.audit(conn, "t", **ASKED, **options)


def on_the_threshold(seed: int, ratio: float, rows: int = 6000) -> pd.DataFrame:
    """Women get exactly `ratio` times the chance of like men, which makes false alarms likeliest.

    Two columns bear on the decision. Twenty more give the drawing of regions noise to chase.
    """
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 12))).add_prefix("number_")
    table = table.join(pd.DataFrame(random.random((rows, 10)) < 0.5).add_prefix("flag_"))
    sex = random.choice(["F", "M"], rows)
    chance = expit(table.number_0 + table.flag_0 - 0.5) * np.where(sex == "F", ratio, 1)
    return table.assign(sex=sex, month=np.arange(rows) % 12, approved=random.random(rows) < chance)


def false_alarms(runs: int) -> None:
    for threshold in (1.0, 0.8):
        for by in (None, "month"):
            alarms = sum(
                audited(rows, sensitive="sex", by=by, threshold=threshold).verdict == "fail"
                for rows in (on_the_threshold(seed, threshold) for seed in range(runs))
            )
            where = "regions and twelve months" if by else "regions"
            click.echo(f"True ratio and threshold {threshold}, {where}: {alarms} of {runs} fail")


def with_probabilities(seed: int, rows: int, rate: float) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    chances = random.dirichlet([0.3, 0.3, 1.2], rows)
    race = (random.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    approved = random.random(rows) < rate * np.take([TRUE_RATIO, 0.85, 1], race)
    likeliest = np.array(list(COLUMNS))[chances.argmax(axis=1)]
    table = pd.DataFrame(chances, columns=list(COLUMNS.values()))
    return table.assign(approved=approved, likeliest=likeliest)


def estimates(runs: int) -> None:
    asked = {
        "group_probabilities": {"race": COLUMNS},
        "reference": ["race=White", "likeliest=White"],
    }
    for rows, rate in [(50_000, 0.6), (2_000, 0.6), (20_000, 0.05)]:
        found = pd.concat(
            audited(with_probabilities(seed, rows, rate), sensitive="likeliest", **asked).overall
            for seed in range(runs)
        ).query("group_name == 'Black'")
        ours, blunt = (found[found.attribute == name] for name in ("race", "likeliest"))
        ratio_covers = (ours.ratio_low <= TRUE_RATIO) & (ours.ratio_high >= TRUE_RATIO)
        rate_covers = (ours.rate_low <= rate * TRUE_RATIO) & (ours.rate_high >= rate * TRUE_RATIO)
        click.echo(
            f"{rows:,} rows, {rate:.0%} of White approved, true ratio {TRUE_RATIO}: "
            f"mean estimate {ours.impact_ratio.mean():.3f} (sd {ours.impact_ratio.std():.3f}), "
            f"by the likeliest group {blunt.impact_ratio.mean():.3f}. The intervals cover the "
            f"ratio in {ratio_covers.mean():.1%} of {runs} runs, and the rate in "
            f"{rate_covers.mean():.1%}."
        )


def lending(seed: int, rows: int, by_district: float) -> pd.DataFrame:
    """Race bears on income and on a column that says little else. Names hint at race.

    With `by_district`, income also follows the probability itself, against the assumption.
    """
    random = np.random.default_rng(seed)
    chance = random.beta(0.6, 1.4, rows)
    is_black = random.random(rows) < chance
    income = random.normal(size=rows) - 0.6 * is_black - by_district * (chance - 0.3)
    debt, savings = random.normal(size=rows), random.normal(size=rows) - 1.2 * is_black
    approved = random.random(rows) < expit(1.5 * income - 1.2 * debt + 0.4 * savings + 0.5)
    columns = {"income": income, "debt": debt, "savings": savings, "approved": approved}
    return pd.DataFrame(columns).assign(race=np.where(is_black, "Black", "White"), p_black=chance)


def blind_training(runs: int) -> None:
    """Fits are slow, so this makes one for every forty runs."""
    ways: dict[str, dict[str, Any]] = {
        "no regard to fairness": {
            "sensitive": "race",
            "accuracy_weight": 1,
            "min_impact_ratio": None,
        },
        "true groups": {"sensitive": "race"},
        "probabilities": {"group_probabilities": {"race": {"Black": "p_black"}}},
    }
    for by_district in (0.0, 0.5):
        gaps = dict.fromkeys(ways, 0.0)
        seeds, new = range(max(1, runs // 40)), lending(10**6, 100_000, by_district)
        for seed, (way, options) in itertools.product(seeds, ways.items()):
            rows = lending(seed, 10_000, by_district)
            unseen = ["approved", "race" if way == "probabilities" else "p_black"]
            model = falcc_db.FalccClassifier(
                blind=True, allow_proxies=True, favorable=True, **options
            )
            decisions = model.fit(rows.drop(columns=unseen), rows.approved).decide(new)
            rates = decisions.falcc_prediction.astype(float).groupby(new.race).mean()
            gaps[way] += abs(rates.White - rates.Black) / len(seeds)
        before, of_truth, of_estimate = gaps.values()
        click.echo(
            f"Income by district {by_district}: the gap in approval rates is "
            + ", ".join(f"{gap:.1%} with {way}" for way, gap in gaps.items())
            + f". Probabilities remove {(before - of_estimate) / (before - of_truth):.0%} as much."
        )


PARTS = {"alarms": false_alarms, "estimates": estimates, "training": blind_training}


@click.command(help=__doc__)
@click.option("--runs", default=200, show_default=True)
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)), default=list(PARTS))
def main(runs: int, parts: list[str]) -> None:
    for part in parts:
        PARTS[part](runs)


if __name__ == "__main__":
    main()
