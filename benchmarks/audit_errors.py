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


def decided(seed: int, rows: int, apart: float, bias: float) -> tuple[pd.DataFrame, float]:
    """Decisions on three groups, and the true gap between like people for the group B.

    B is weaker by `apart` on two columns and commoner in some districts. A score decides, beside a
    knock-out rule and a missing value, and takes `bias` from B's log odds. Six columns are noise.
    """
    random = np.random.default_rng(seed)
    race = random.choice(["A", "B", "C"], rows, p=[0.55, 0.3, 0.15])
    table = pd.DataFrame(random.normal(size=(rows, 9))).add_prefix("number_")
    table.iloc[:, :2] -= apart * (race == "B")[:, None]
    district = random.integers(0, 12, rows)
    district[(race == "B") & (random.random(rows) < apart)] %= 4
    table["number_1"] = table.number_1.mask(random.random(rows) < 0.1)
    merit = 0.7 + table.number_0 + 0.7 * table.number_1.fillna(-1) - 0.8 * (district < 4)
    is_let_in = table.number_2 > -1
    usual, given = (is_let_in * expit(merit - each * (race == "B")) for each in (0, bias))
    table = table.assign(district=[f"d{n}" for n in district], month=np.arange(rows) % 12)
    table = table.assign(race=race, approved=random.random(rows) < given)
    return table, (given - usual)[race == "B"].mean()


def false_alarms(runs: int) -> None:
    """With a threshold of 1, any gap beyond chance fails, which makes false alarms likeliest."""
    for apart, verdict, by in (
        (0, "impact", None),
        (0, "impact", "month"),
        (0.5, "treatment", None),
    ):
        options = {"sensitive": "race", "by": by, "threshold": 1}
        options |= {"similar": []} if verdict == "impact" else {}
        tables = (decided(seed, 3000, apart, 0)[0] for seed in range(runs))
        alarms = sum(getattr(audited(rows, **options), verdict) == "fail" for rows in tables)
        where = " across twelve months" if by else ""
        click.echo(f"Fair decisions: {verdict}{where} fails in {alarms} of {runs}")


def coverage(runs: int) -> None:
    """Large audits are slow, so this makes one for every five runs."""
    for rows, count in ((500, runs), (100_000, runs // 5)):
        covered, errors = [], []
        for seed in range(count):
            table, truth = decided(seed, rows, 0.5, 0.4)
            gaps = audited(table, sensitive="race", reference="A").gaps.set_index("group_name")[1:]
            truths = [truth, 0]
            covered += list((gaps.adjusted_low <= truths) & (gaps.adjusted_high >= truths))
            errors.append(gaps.adjusted_gap["B"] - truth)
        click.echo(
            f"{rows:,} rows: {sum(covered)} of {len(covered)} intervals cover the gap between like "
            f"people, and its mean error is {100 * np.mean(errors):+.2f} points"
        )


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


PARTS = {
    "alarms": false_alarms,
    "coverage": coverage,
    "estimates": estimates,
    "training": blind_training,
}


@click.command(help=__doc__)
@click.option("--runs", default=200, show_default=True)
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)), default=list(PARTS))
def main(runs: int, parts: list[str]) -> None:
    for part in parts:
        PARTS[part](runs)


if __name__ == "__main__":
    main()
