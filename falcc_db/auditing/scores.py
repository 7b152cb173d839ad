"""Each group's mean score, its share above the median, and the score's AUC and calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db.auditing.attributes import sums_by_group
from falcc_db.auditing.coding import Coding
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.estimates import Estimate
from falcc_db.auditing.people import People
from falcc_db.auditing.ranking import Ranking
from falcc_db.compiler.counts import WEIGHT, Measures
from falcc_db.errors import DataError, OptionError
from falcc_db.limits import MIN_PEOPLE
from falcc_db.options.kinds import listed
from falcc_db.profile.codes import codes_in
from falcc_db.schema.columns import LARGEST
from falcc_db.schema.label import Label
from falcc_db.statistics.rates import EVERYONE, attribute_splits, split_name

BANDS = 10
"""Calibration is measured in deciles of everyone's scores. The median is one of their edges."""
SIDES = {"high": (">", "above the median"), "low": ("<", "below the median")}
HIGH_IS_GOOD = (
    "A score above the median counts as favourable. If low scores are the good ones, say so with "
    "favorable='low' or --favorable low."
)
NOBODY_BEYOND = (
    "Half the people or more share the best score, so nobody's is better than the median. Read the "
    "mean scores, or audit a decision that is made from the score."
)
CODES = "In {name}, these were taken for codes, so their holders have no score: {codes}."
SCORES = [
    *GROUP,
    *("people", "mean_score", "reference_group", "standardized_difference"),
    *("people_above_median", "above_median"),
    *("predicted_outcome", "with_outcome", "auc", "outcome_rate", "expected_rate"),
]
CALIBRATION = [*GROUP, "decile", "people", "mean_score", "predicted_outcome", "outcome_rate"]


class Scores:
    def __init__(self, people: People, name: str) -> None:
        source, population = people.rows, people.population
        self._population, self._dialect = population, source.engine.dialect
        self.name, double = source.column(name).name, self._dialect.double
        column = people.source.number_column(name, "score")
        codes = codes_in(people.source.sample(source.values(column))[column.name].to_numpy(float))
        self.column = column = replace(column, marks=codes)
        listed_codes = ", ".join(map(column.written, codes))
        self.notes = [CODES.format(name=self.name, codes=listed_codes)] if codes else []
        number = self._dialect.nan_as_null(source.inputs.raw(column))
        is_finite = f"{number} BETWEEN {double(-LARGEST)} AND {double(LARGEST)}"
        self.sql = f"CASE WHEN {is_finite} THEN {number} END"
        self._ranking = Ranking(source, population, column)
        if not self._ranking.total:
            weighted = " with a weight above 0" if population.weight else ""
            raise DataError(f"The column {self.name!r} holds no finite score{weighted}.")
        edges = [f"reached * {BANDS} >= total * {n}" for n in range(1, BANDS)]
        *self._edges, upper_middle = self._ranking.first_where([*edges, "reached * 2 > total"])
        self._middle = {"high": self._edges[BANDS // 2 - 1], "low": upper_middle}
        self._is_low_good = False

    def as_decisions(self, favorable: object) -> tuple[str, Coding]:
        """With no other decision, being on the good side of the median counts as being selected."""
        (side, *more) = listed(favorable) or ["high"]
        if more or side not in SIDES:
            raise OptionError(
                "With a score and no decision, favorable says which scores are good: 'high' or "
                "'low'. The good outcome is named with favorable_outcome."
            )
        self._is_low_good = side == "low"
        (sign, good), text = SIDES[side], self._dialect.text
        is_good = f"{self.sql} {sign} {self._dialect.double(self._middle[side])}"
        bad = f"not {good}"
        sql = f"CASE WHEN {is_good} THEN {text(good)} WHEN NOT {is_good} THEN {text(bad)} END"
        return sql, Coding(self.name, {good: good, bad: bad}, [good])

    @property
    def measures(self) -> Measures:
        """Scores are summed as distances from the median, so that their squares lose no digits."""
        double = self._dialect.double
        below = (f"WHEN {self.sql} <= {double(e)} THEN '{n}'" for n, e in enumerate(self._edges, 1))
        return Measures(
            keys={
                "decile": f"CASE {' '.join(below)} WHEN {self.sql} IS NOT NULL THEN '{BANDS}' END"
            },
            values={"falcc__moved": f"{self.sql} - {double(self._middle['high'])}"},
            sums={
                "score_sum": f"{WEIGHT} * falcc__moved",
                "score_squares": f"{WEIGHT} * falcc__moved * falcc__moved",
            },
        )

    def _aucs(self, counts: pd.DataFrame) -> dict[tuple[str, str], float] | None:
        """Work out each group's AUC in the database, unless the outcomes are all the same."""
        classes = counts.dropna(subset="turned_out").groupby("truth").turned_out.first()
        if classes.nunique() < 2:
            return None
        attributes, outcome = self._population.attributes, str(self._population.outcome)
        turned_out = self._dialect.match(outcome, list(classes.index), classes.tolist())
        return {
            (split_name(attributes, split), ", ".join(key or [EVERYONE])): auc
            for split in attribute_splits(attributes)
            for key, auc in self._ranking.aucs([attributes[n] for n in split], turned_out).items()
        }

    def frames(
        self, counts: pd.DataFrame, of: Label, estimates: Sequence[Estimate], overall: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the scores, and their calibration by the outcome that they are a score `of`.

        A score may be a merit or a risk, so it is judged by the value that rises with it. The
        `overall` rates name the reference groups.
        """
        attributes, ranked = self._population.attributes, self._aucs(counts)
        index = -1 if ranked is None else int(ranked.get((EVERYONE, EVERYONE), 1) >= 0.5)
        predicted = None if ranked is None else of.values[index]
        scored = counts[counts.in_whole & counts.decile.notna()].astype({"decile": "int64"})
        is_above, is_known = scored.decile > BANDS // 2, scored.turned_out.notna() & (index >= 0)
        sums = pd.DataFrame(
            {
                **scored[["people", "weight_sum", "score_sum"]],
                "people_above": scored.people * is_above,
                "above": scored.weight_sum * is_above,
                "with_outcome": scored.people * is_known,
                "known": scored.weight_sum * is_known,
                "known_scores": scored.score_sum * is_known,
                "came_true": scored.weight_sum * scored.turned_out.isin([index]),
            }
        )
        deciles = sums.groupby(scored.decile).transform("sum")
        sums["expected"] = sums.known * deciles.came_true / deciles.known
        total = sums_by_group(sums, scored, attributes)
        scores = total[[*GROUP, "people", "with_outcome"]].assign(
            mean_score=total.score_sum / total.weight_sum,
            people_above_median=total.people_above,
            above_median=total.above / total.weight_sum,
            outcome_rate=total.came_true / total.known,
            expected_rate=total.expected / total.known,
        )
        aucs = pd.Series(
            map((ranked or {}).get, pd.MultiIndex.from_frame(total[GROUP])), dtype=float
        )
        aucs = aucs if index else 1 - aucs
        scores["auc"] = aucs.where(scores.outcome_rate.between(0, 1, inclusive="neither"))
        scores = pd.concat(
            [scores, *(each.scores(scored, is_above) for each in estimates)], ignore_index=True
        )
        squares = scored.score_squares.sum() / (total.weight_sum[0] or np.nan)
        spread = np.sqrt(max(squares - scores.mean_score[0] ** 2, 0))
        scores = _beside_references(scores, overall, spread, self._is_low_good)
        scores["mean_score"] += self._middle["high"]
        total = sums_by_group(sums, scored, attributes, scored.decile)
        calibration = total.assign(
            people=total.with_outcome,
            mean_score=total.known_scores / total.known + self._middle["high"],
            outcome_rate=total.came_true / total.known,
        )[total.known > 0].reset_index(drop=True)
        scores["predicted_outcome"] = calibration["predicted_outcome"] = predicted
        return scores[SCORES], calibration[CALIBRATION]


def _beside_references(
    scores: pd.DataFrame, overall: pd.DataFrame, spread: float, is_low_good: bool
) -> pd.DataFrame:
    """Add each mean's distance from its reference group's, in standard deviations of all scores."""
    # The rates name no reference if nobody is selected, so the best mean stands in for one.
    measured = scores.merge(overall.loc[overall.verdict.notna() & overall.rate.notna(), GROUP])
    in_order = measured.sort_values("mean_score", ascending=is_low_good, kind="stable")
    best = in_order[in_order.people >= MIN_PEOPLE].groupby("attribute").group_name.first()
    named = overall.groupby("attribute").reference_group.first().dropna()
    references = scores.attribute.map({**best, **named})
    means = scores.mean_score.where(scores.group_name == references)
    difference = scores.mean_score - means.groupby(scores.attribute).transform("first")
    return scores.assign(
        reference_group=references, standardized_difference=difference / (spread or np.nan)
    )
