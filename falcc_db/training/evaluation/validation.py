"""Train on most of the rows and measure on the rest, once or fold by fold."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from falcc_db.model.model import Model
from falcc_db.model.summary import Figures, Summary
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.holdout import Holdout
from falcc_db.training.learners import make_learner
from falcc_db.training.learners.learner import Fit, Learner
from falcc_db.training.learners.own import DistillingLearner
from falcc_db.training.operating_point import cost_threshold, decide_by_forecast
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.selection.goal import Goal
from falcc_exporters.arrays import Floats

FOLDS = 5
MOST_HELD_OUT = 20_000
DECISIONS_FOR_A_FLOOR = 1_000
"""With this many of the rarer decision in every group, a ratio is known to about 0.03."""
OTHER_WEIGHTS = (1.0, 0.75, 0.25)


class Validation:
    """Each of these learners has rows that it has not seen, and the figures pool those rows."""

    def __init__(
        self, sample: Sample, options: Options, own: OwnPool, later: Sample | None = None
    ) -> None:
        """`later` holds the rows to measure on, if the user gave a table for that."""
        self.options = options
        share = min(1 / FOLDS, MOST_HELD_OUT / len(sample))
        if later is not None:
            pairs, pooled = [(sample, later)], later
        elif _needs_every_row(sample, options, share):
            folds = sample.folds(FOLDS, options.random_state)
            pairs = [(sample.take(fitting), sample.take(unseen)) for fitting, unseen in folds]
            pooled = sample.take(np.concatenate([unseen for _, unseen in folds]))
        else:
            pairs = [sample.split(share, options.random_state)]
            pooled = pairs[0][1]
        self.learners = in_parallel(
            lambda pair: make_learner(pair[0], options, own), pairs, sample.size
        )
        self._unseen = [unseen for _, unseen in pairs]
        self.favorable = self.learners[0].goal.favorable
        self.holdout = Holdout(pooled, options, self.favorable)

    def learn(self, goal_of: Callable[[Learner], Goal]) -> list[Fit]:
        """Give one fit from each learner, whose rows set the bounds of its goal."""
        size = self.learners[0].sample.size
        return in_parallel(lambda each: each.learn(goal_of(each)), self.learners, size)

    def margins(self, fits: Sequence[Fit]) -> Floats:
        pairs = zip(fits, self._unseen, strict=True)
        return np.concatenate([fit.model.judge(rows.rows).margins for fit, rows in pairs])

    def decisions(self, fits: Sequence[Fit]) -> Floats:
        return (self.margins(fits) > 0).astype(float)

    def measure(self, name: str, fits: Sequence[Fit]) -> Figures:
        return self.holdout.figures(name, self.decisions(fits))

    def _forecasts(self) -> dict[str, tuple[Floats, Floats]]:
        """Give each forecast's decisions and probabilities. Ours is held to the first."""
        by_fold = defaultdict(list)
        for learner, rows in zip(self.learners, self._unseen, strict=True):
            for name, forecast in learner.forecasts(rows).items():
                decisions = decide_by_forecast(forecast, rows, self.options, self.favorable)
                by_fold[name].append((decisions, forecast.chances))
        return {name: tuple(np.hstack(folds)) for name, folds in by_fold.items()}

    def _reweighted(self, fits: Sequence[Fit], weight: float) -> Figures:
        others = [
            learner.select(replace(fit.goal, accuracy_weight=weight), fit.pool)
            for learner, fit in zip(self.learners, fits, strict=True)
        ]
        return self.measure(f"same pool, accuracy_weight={weight:g}", others)

    def answers(self, models: Sequence[Model]) -> tuple[Floats, Floats]:
        """Give the held-out rows' decisions and probabilities."""
        pairs = zip(models, self._unseen, strict=True)
        judged = [(model, model.judge(rows.rows)) for model, rows in pairs]
        decisions = np.concatenate([judgments.decisions for _, judgments in judged]).astype(float)
        return decisions, np.concatenate([model.probabilities(each) for model, each in judged])

    def constant_answer(self) -> Floats:
        """Give the cheaper of the two answers for everyone, as the training rows have it."""
        sample, threshold = self.learners[0].sample, cost_threshold(self.options, self.favorable)
        return np.full(len(self.holdout.sample), float(sample.outcome_rate > threshold))

    def summarise(self, fits: Sequence[Fit], models: Sequence[Model]) -> Summary:
        """`models` are the fits with their probabilities. The caller adds the final notes."""
        holdout, sample, forecasts = self.holdout, self.holdout.sample, self._forecasts()
        (decisions, chances), compared_with = self.answers(models), next(iter(forecasts))
        *originals, unconstrained = (holdout.figures(name, *forecasts[name]) for name in forecasts)
        agreement = None
        distilling = [each for each in self.learners if isinstance(each, DistillingLearner)]
        if undistilled := list(map(DistillingLearner.undistilled, distilling, fits)):
            theirs = self.answers(undistilled)
            originals.append(holdout.figures("pool made fair, not distilled", *theirs))
            agreement = holdout.agreement(decisions, theirs[0])
        others = () if self.options.is_plain else OTHER_WEIGHTS
        weights = [each for each in others if each != self.options.accuracy_weight]
        return Summary(
            rows=len(self.learners[0].sample),
            held_out=len(sample),
            weighted=sample.is_weighted,
            without_outcome=int(np.sum(~sample.has_outcome)),
            regions=len(models[0].regions),
            metric=self.options.metric,
            label_values=sample.label.values,
            recalled=sample.label.values[holdout.rarer],
            model=holdout.figures("this model", decisions, chances),
            unconstrained=unconstrained,
            constant=holdout.figures("constant answer", self.constant_answer()),
            originals=tuple(originals),
            alternatives=tuple(self._reweighted(fits, weight) for weight in weights),
            groups=holdout.group_rates(decisions, forecasts[compared_with][0], chances),
            notes=(),
            favorable=self.favorable,
            compared_with=compared_with,
            agreement=agreement,
        )


def _needs_every_row(sample: Sample, options: Options, share: float) -> bool:
    """Tell whether one held-out part is too small to judge the floor that the user asked for."""
    if not options.asked_floor:
        return False
    rate = options.approval_rate or sample.outcome_rate
    smallest = sample.group_sizes[:-1].min()
    return bool(smallest * share * min(rate, 1 - rate) < DECISIONS_FOR_A_FLOOR)
