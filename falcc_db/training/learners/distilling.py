"""Learn the default scorecard from the user's own models, so that they need not be deployed."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import ascii_lower
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import Fit
from falcc_db.training.learners.own import Members, OwnPoolLearner
from falcc_db.training.learners.scorecard import ScorecardLearner
from falcc_db.training.operating_point import Forecast, make_goal
from falcc_db.training.options import Options
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.pools.teacher import fit_logistic
from falcc_db.training.selection.goal import Goal
from falcc_exporters.arrays import Floats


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
