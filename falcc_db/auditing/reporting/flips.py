"""A comparison of two versions, as the terminal and a notebook show it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.reporting.text_tables import BLANK, percent
from falcc_db.display import Grid, Passage
from falcc_db.limits import MIN_PEOPLE
from falcc_db.statistics.rates import EVERYONE

COUNTED = ("people", "gained", "lost", "newly_decided", "newly_undecided")


def about_changes(changes: pd.DataFrame, objections: Sequence[str]) -> Iterator[Passage]:
    if changes.empty:
        yield ["They have the same options, and read the same columns."]
    else:
        yield Grid(["what differs", "old", "new"], changes.to_numpy().tolist())
    yield ["The new version breaks promises of the old one.", *objections] if objections else []


def about_flips(shown: pd.DataFrame) -> Iterator[Passage]:
    def grid(names: list[str], rows: pd.DataFrame) -> Grid:
        cells = rows[list(COUNTED)].map(lambda n: WITHHELD if pd.isna(n) else f"{n:,.0f}")
        frame = pd.concat([rows[names], cells, rows[["old_rate", "new_rate"]].map(percent)], axis=1)
        return Grid([name.replace("_", " ") for name in frame], frame.to_numpy().tolist())

    is_overall = shown.region.isna()
    shown = shown.assign(
        region=shown.region.astype(str) + ": " + shown.description,
        attribute=shown.attribute.replace(EVERYONE, ""),
        group=shown.group_name,
    )
    yield [f"By group. A figure is withheld if it would tell on fewer than {MIN_PEOPLE} people"]
    yield grid(["attribute", "group"], shown[is_overall])
    if not is_overall.all():
        yield from (["By region"], grid(["region"], shown[~is_overall]))


def about_outcomes(performance: pd.DataFrame, swaps: pd.DataFrame, bad: str) -> Iterator[Passage]:
    """`bad` names the unfavourable outcome."""
    known, people = swaps.with_outcome, swaps.people
    if not known.sum():
        yield ["Nobody whom both versions decide has an outcome."]
        return
    # The costs count everyone, so with one set's rate they would give the rest's outcomes away.
    unchanged = known.sum() - known.gained - known.lost
    shows_cost = not any(0 < n < MIN_PEOPLE for n in (known.gained + known.lost, unchanged))
    is_few = known.between(1, MIN_PEOPLE - 1)
    hides_rates = shows_cost and (is_few.gained or is_few.lost)

    def figure(value: float, is_shown: bool) -> str:
        return BLANK if pd.isna(value) else f"{value:.3f}" if is_shown else WITHHELD

    def rate(name: str) -> str:
        is_hidden = known[name] and (is_few[name] or hides_rates)
        return WITHHELD if is_hidden else percent(swaps.unfavorable_rate[name])

    yield [
        f"On the {known.sum():,} people whom both decide and who have an outcome. A wrongly "
        f"favourable decision costs {performance.cost_ratio.iloc[0]:g}, and a wrongly "
        "unfavourable one 1."
    ]
    yield Grid(
        ["version", "AUC", "cost for each person"],
        [
            [str(row.version), figure(row.auc, known.sum() >= MIN_PEOPLE), cost]
            for row in performance.itertuples()
            for cost in [figure(row.cost, shows_cost)]
        ],
    )
    yield Grid(
        ["who", "people", "with an outcome", f"share with {bad}"],
        [[n, f"{people[n]:,}", f"{known[n]:,}", rate(n)] for n in ("gained", "lost")],
    )
    if people.sum() > known.sum():
        yield [
            f"Of those whom the old version favours {_share(swaps, 'kept', 'lost')} have an "
            f"outcome, and of the others {_share(swaps, 'gained', 'refused')}. These figures say "
            "nothing of people without one. If only the approved have outcomes, the costs leave "
            "out whatever those who would gain bring or cost, and the AUC is lower than among all "
            "applicants, most of all for the version that chose them."
        ]


def _share(swaps: pd.DataFrame, *names: str) -> str:
    known, people = swaps.loc[list(names), ["with_outcome", "people"]].sum()
    return percent(known / people if people >= MIN_PEOPLE else None)
