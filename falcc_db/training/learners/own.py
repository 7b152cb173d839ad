"""Make the user's own models fair as they are, or learn the default scorecard from them."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import ascii_lower
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import CutoffLearner, Fit
from falcc_db.training.learners.scorecard import ScorecardLearner
from falcc_db.training.operating_point import Forecast, make_goal
from falcc_db.training.options import Options
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.pools.teacher import fit_logistic, log_odds_line
from falcc_db.training.selection.cutoffs import Ladder
from falcc_db.training.selection.goal import TEMPERATURE, Goal
from falcc_db.training.selection.search import ScoredPool
from falcc_exporters.arrays import Floats


class Members:
    """This fits the members of the user's pool if need be, and holds their scores on a sample."""

    def __init__(self, sample: Sample, options: Options, own: OwnPool) -> None:
        self.own, numbers = own, range(len(own.estimators))
        self.scorers, scores = zip(*(own.score(n, sample, options) for n in numbers), strict=True)
        self.scores = np.array(scores)
        self.lines = [_rising_line(self.scores[n], sample, own.names[n]) for n in numbers]
        self.forecasts = [self._as_forecast(number, self.scores[number]) for number in numbers]

    def _as_forecast(self, number: int, scores: Floats) -> Forecast:
        slope, shift = self.lines[number]
        # A model decides at a score of zero, but a column has no decision of its own.
        decides = not isinstance(self.own.estimators[number], str)
        return Forecast(expit(slope * scores + shift), scores > 0 if decides else None)

    def as_given(self, rows: Sample) -> dict[str, Forecast]:
        """Give each member's own answers on other rows, by its name in the summary."""
        given = {}
        for number, scorer in enumerate(self.scorers):
            name = f"{self.own.names[number]} as given"
            name += f" ({number + 1})" if name in given else ""
            given[name] = self._as_forecast(number, scorer.score(rows.values))
        return given


class OwnPoolLearner(CutoffLearner):
    """The user's models may know more than the teacher does, so the labels judge them."""

    doubt = 1.5

    def __init__(self, sample: Sample, options: Options, members: Members) -> None:
        super().__init__(sample, options)
        self._members = members
        is_ours = options.pool == "adafair"
        forecast = Forecast(self.teacher.out_of_fold) if is_ours else members.forecasts[0]
        self.goal = make_goal(forecast, sample, options)
        # Near a cut-off, the gain from a decision is this many times its log-odds.
        scale = 0.5 / TEMPERATURE
        at = logit(np.clip(self.goal.threshold, 1e-4, 1 - 1e-4))
        self.ladders = [
            Ladder(number, members.own.names[number], scale * slope, scale * (shift - at))
            for number, (slope, shift) in enumerate(members.lines)
        ]
        chances = np.mean([each.chances for each in members.forecasts], axis=0)
        self._lay_out(chances, sample.outcomes_or(chances))
        self.pool = ScoredPool(members.scorers, members.scores[:, self.rows])

    def forecasts(self, rows: Sample) -> dict[str, Forecast]:
        return self._members.as_given(rows) | super().forecasts(rows)


def _rising_line(scores: Floats, sample: Sample, name: str) -> tuple[float, float]:
    """Give the slope and shift that turn scores into log-odds. A higher score never lowers them."""
    scores, sample = scores[sample.has_outcome], sample.labelled
    slope, shift = log_odds_line(scores, sample.outcomes, sample.weights)
    spread = scores.std() or 1.0
    # Four standard errors below zero. A model with no skill at all is weak, but not a mistake.
    if slope * spread < -4 / np.sqrt(len(sample) * np.var(sample.outcomes)):
        raise OptionError(
            f"{name} says {sample.label.values[1]!r} for the people whose label is "
            f"{sample.label.values[0]!r}, and the reverse. Give the label with the meaning that "
            "it had when that model was fitted."
        )
    rising = max(slope, 0.05 / spread)
    return float(rising), float(shift + (slope - rising) * scores.mean())


class DistillingLearner(ScorecardLearner):
    """Only the scorecard decides, so its teachers need not be blind or monotone."""

    def __init__(self, sample: Sample, options: Options, own: OwnPool) -> None:
        scores = {member for member in own.estimators if isinstance(member, str)}
        hidden = scores.union(sample.pool_only)
        features = tuple(column for column in sample.features if column.name not in hidden)
        if not features:
            raise OptionError(
                "distill needs ordinary columns to learn from, besides the scores in pool. "
                "Add the columns that the scores were made from, or drop distill."
            )
        codes, folded = options.special_codes or {}, set(map(ascii_lower, scores))
        of_scores = {name: each for name, each in codes.items() if ascii_lower(name) in folded}
        of_others = {name: each for name, each in codes.items() if name not in of_scores}
        self._whole = sample
        self._of_teachers = options.model_copy(
            update={"monotone": None, "special_codes": of_scores, "allow_proxies": True}
        )
        self._members = Members(sample, self._of_teachers, own)
        super().__init__(
            replace(sample, features=features),
            options.model_copy(update={"special_codes": of_others}),
        )

    def _consult_teacher(self) -> tuple[Goal, Floats, Floats]:
        sample, (first, *others) = self.sample, self._members.forecasts
        chances, known = first.chances, sample.labelled
        if others:
            # Of several teachers, each counts by what it adds to the others.
            log_odds = logit(np.clip([f.chances for f in (first, *others)], 1e-9, 1 - 1e-9)).T
            blend = fit_logistic(log_odds[sample.has_outcome], known.outcomes, known.weights)
            chances = blend.predict_proba(log_odds)[:, 1]
        return make_goal(replace(first, chances=chances), sample, self.options), chances, chances

    def forecasts(self, rows: Sample) -> dict[str, Forecast]:
        return self._members.as_given(rows) | super().forecasts(rows)

    def undistilled(self, fit: Fit) -> Model:
        """Make the teachers themselves fair, within the same limits as the scorecard."""
        learner = OwnPoolLearner(self._whole, self._of_teachers, self._members)
        return learner.finish(learner.learn(replace(fit.goal, threshold=learner.goal.threshold)))
