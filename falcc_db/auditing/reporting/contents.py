"""The list of an audit's tables, which the terminal, the page and the workbook all follow."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting import gap_tables, text_tables
from falcc_db.auditing.reporting.performance_findings import performance_table
from falcc_db.statistics.drift import MOVED, MOVED_FAR


class Table(NamedTuple):
    name: str
    """This is the id of its section on the page, and the name of its sheet."""
    title: str
    rows: pd.DataFrame
    about: str = ""
    """How to read it, for someone who has not read the docs."""


def tables(shown: Measurements) -> list[Table]:
    every = (*_of_groups(shown), *_of_answers(shown), *_of_the_rest(shown))
    return [table for table in every if not table.rows.empty]


def _of_groups(shown: Measurements) -> Iterator[Table]:
    title = f"Rates of the decision {shown.label.name} = {shown.overall.rate_of.iloc[0]}"
    title += "" if shown.favorable is None else ", the favourable value"
    title += f", weighted by {shown.weight}" if shown.weight else ""
    yield Table(
        "rates",
        title,
        text_tables.rates_table(shown.overall),
        "The impact ratio is a group's rate over that of the reference. Unless one was named, the "
        "reference has the highest rate of the groups that hold at least 2% of the people.",
    )
    decisions = text_tables.decisions_table(shown.decisions)
    yield Table("decisions", "Each group's share of each decision", decisions)
    if shown.score:
        about = (
            "The standardised difference is a group's mean less the reference's, in standard "
            "deviations of everyone's scores."
        ) + (
            " AUC says how well the score ranks the group's outcomes, where 0.5 is chance. The "
            "expected share with the outcome is that of everyone with similar scores."
        ) * bool(shown.outcome)
        yield Table(
            "scores", f"Scores in {shown.score}", text_tables.scores_table(shown.scores), about
        )


def _of_answers(shown: Measurements) -> Iterator[Table]:
    yield Table(
        "gaps",
        "Gaps to the reference",
        gap_tables.gaps_table(shown.gaps),
        "A gap is the group's rate less the reference's, and p is from Fisher's exact test of that "
        "pair alone. The people short would have been favoured at the reference's rate.",
    )
    yield Table(
        "largest",
        "Gaps to the largest group",
        gap_tables.beside_largest_table(shown.beside_largest),
        "The reference is far smaller than the largest group, so like people are also compared "
        "with that. A group's treatment fails if either comparison does.",
    )
    yield Table(
        "drivers",
        "What accounts for the gaps",
        gap_tables.drivers_table(shown.drivers, shown.attributes),
        "These are the controls with the largest parts of each gap, and the one that best tells "
        "the group from the reference, on a scale from 0 (not at all) to 1 (perfectly).",
    )
    yield Table(
        "pockets",
        "Pockets in which like people are treated differently",
        gap_tables.pockets_table(shown.pockets),
        "A pocket is beyond chance even allowing for the search, but the search overstates its gap "
        "a little. It counts whichever group it favours.",
    )


def _of_the_rest(shown: Measurements) -> Iterator[Table]:
    for outcome in shown.performance.predicted_outcome[:1]:
        yield Table(
            "performance",
            f"Performance: the share with {shown.outcome} = {outcome}",
            performance_table(shown),
            "Predicted is the model's mean probability. A fair probability is too high for some "
            "people and too low for others, so outcomes are judged by what is expected: the share "
            "and the AUC that training measured, for the same groups and probabilities.",
        )
    if shown.overall.accuracy.notna().any():
        yield Table(
            "errors",
            f"Errors, where the good outcome is {shown.outcome} = {shown.good_outcome}",
            text_tables.errors_table(shown),
            "Each error is a share of the group's people who had that outcome.",
        )
    if shown.by:
        yield Table("segments", f"By {shown.by}", text_tables.segments_table(shown))
    yield Table(
        "regions",
        "The group that fares worst in each of the model's regions",
        text_tables.regions_table(shown.regions),
        "This is the FALCC paper's local parity. A region holds the people who are nearest to one "
        "of the model's centres. They still differ in the controls, so a gap within a region is "
        "impact, and does not show different treatment.",
    )
    yield Table(
        "drift",
        "Drift since training",
        text_tables.drift_table(shown.drift),
        f"An index from {MOVED} counts as moved, and from {MOVED_FAR} as moved far. The decisions "
        "are compared with those that the model made on its training rows.",
    )
    yield Table(
        "bias",
        "Bias, as the FALCC paper measures it",
        gap_tables.bias_table(shown),
        "Bias is the mean distance of the groups' rates from everyone's, and 0 is even."
        + " Consistency is the mean distance of a decision from its region's average one."
        * (not shown.regions.empty),
    )
