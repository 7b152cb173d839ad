"""Training on most of the rows, measured on the rest."""

from dataclasses import replace

import numpy as np

from falcc_db import metrics
from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.model.summary import Figures, Summary
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.holdout import MIN_ROWS_FOR_RATIO, Holdout
from falcc_db.training.learners import make_learner
from falcc_db.training.options import Options
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.selection.objective import Goal

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 20_000
OTHER_WEIGHTS = (1.0, 0.75, 0.25)
FLOOR_MARGINS = (0.1, 0.3, 0.6, 0.9)
"""How far from the asked impact ratio towards 1 to aim, until held-out rows meet it."""


def held_out_share(sample: Sample) -> float:
    return min(HELD_OUT_SHARE, MOST_HELD_OUT / len(sample))


class Validation:
    def __init__(self, sample: Sample, options: Options, own: OwnPool) -> None:
        fitting, held_out = sample.split(held_out_share(sample), options.random_state)
        self.sample, self.options = sample, options
        self.learner = make_learner(fitting, options, own)
        self.holdout = Holdout(held_out, self.learner.goal, options.random_state)
        self.rejected: list[Figures] = []

    def measure(self, name: str, model: Model) -> Figures:
        return self.holdout.figures(name, self.holdout.decisions(model))

    def learn(self, goal: Goal) -> tuple[Model, Goal]:
        """A model that meets `min_impact_ratio` on the held-out rows, and the goal that gave it."""
        floor = self.options.min_impact_ratio
        if not floor:
            return self.learner.learn(goal), goal
        for margin in FLOOR_MARGINS:
            goal = replace(goal, impact_floor=floor + margin * (1 - floor))
            model = self.learner.learn(goal)
            figures = self.measure(f"aiming at an impact ratio of {goal.impact_floor:.3f}", model)
            if figures.impact_ratio is None:
                raise OptionError(
                    f"min_impact_ratio cannot be checked: it needs two groups with "
                    f"{MIN_ROWS_FOR_RATIO} held-out rows each, and some favourable decisions. "
                    "Train on more rows, or drop the option."
                )
            if figures.impact_ratio >= floor:
                return model, goal
            self.rejected.append(figures)
        # A small group can fall short in the held-out rows by chance, whatever the model does.
        if self._holds_overall(model, floor) and not self.holdout.refutes(model, floor):
            self.rejected.pop()
            return model, goal
        best = max(self.rejected, key=lambda figures: figures.impact_ratio or 0)
        raise OptionError(
            f"min_impact_ratio={floor} cannot be met. The best ratio on held-out rows is "
            f"{np.floor(100 * (best.impact_ratio or 0)) / 100:.2f}, at an accuracy of "
            f"{best.accuracy:.1%}. Ask for that, allow more with max_rate_shift or blind=False, "
            "or train on more rows."
        )

    def _holds_overall(self, model: Model, floor: float) -> bool:
        sample, decisions = self.sample, model.judge(self.sample.rows).decisions.astype(float)
        counts = metrics.tally(
            decisions, sample.outcomes, sample.group_of, sample.group_count, sample.weights
        )
        return metrics.impact_ratio(counts[:-1], model.favorable or 0) >= floor

    def summarise(self, model: Model, goal: Goal, rows: int, notes: list[str]) -> Summary:
        holdout, learner = self.holdout, self.learner
        sample, decisions = holdout.sample, holdout.decisions(model)
        commoner = round(learner.sample.mean(learner.sample.outcomes))
        unconstrained = (learner.reference.probabilities(sample) > 0.5).astype(float)
        others = [
            self.measure(
                f"same pool, accuracy_weight={weight:g}",
                learner.select(replace(goal, accuracy_weight=weight)),
            )
            for weight in OTHER_WEIGHTS
            if weight != goal.accuracy_weight
        ]
        return Summary(
            rows=rows,
            held_out=len(sample),
            regions=len(model.regions),
            metric=goal.metric,
            label_values=sample.label.values,
            recalled=sample.label.values[holdout.rarer],
            model=holdout.figures("this model", decisions),
            unconstrained=holdout.figures("unconstrained", unconstrained),
            constant=holdout.figures("constant answer", np.full(len(sample), float(commoner))),
            originals=tuple(self.measure(*each) for each in learner.originals().items()),
            alternatives=(*others, *self.rejected),
            groups=holdout.group_rates(decisions),
            notes=tuple(notes),
        )
