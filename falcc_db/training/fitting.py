"""Training from start to end: a rehearsal that is measured on held-out rows, then the real fit."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.model.model import Model, Verdicts
from falcc_db.model.record import FORMAT, Record
from falcc_db.model.summary import Figures, Summary
from falcc_db.training.baseline import measure_baseline
from falcc_db.training.holdout import MIN_ROWS_FOR_RATIO, Holdout
from falcc_db.training.intake import Table, take_in
from falcc_db.training.learners import make_learner
from falcc_db.training.objective import Goal
from falcc_db.training.options import Options
from falcc_db.training.own_pools import OwnPool
from falcc_db.training.parallel import in_parallel
from falcc_db.training.sample import Sample

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 20_000
WORTH_A_REFIT = 0.1
"""With less than this share held out, the rehearsal's model is the final one."""
OTHER_WEIGHTS = (1.0, 0.75, 0.25)
FLOOR_MARGINS = (0.1, 0.3, 0.6, 0.9)
"""How far from the asked impact ratio towards 1 to aim, until held-out rows meet it."""
SUSPICIOUS_LEAD = 0.05
LIBRARIES = ("falcc-db", "duckdb", "m2cgen", "numpy", "pandas", "scikit-learn", "scipy", "sqlglot")

progress = logging.getLogger("falcc_db")


class Rehearsal:
    """Training on most of the rows, measured on the rest."""

    def __init__(self, sample: Sample, options: Options, own: OwnPool) -> None:
        fitting, held_out = sample.split(_held_out_share(sample), options.random_state)
        self.options = options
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
        best = max(self.rejected, key=lambda figures: figures.impact_ratio or 0)
        raise OptionError(
            f"min_impact_ratio={floor} cannot be met. The best ratio on held-out rows is "
            f"{np.floor(100 * (best.impact_ratio or 0)) / 100:.2f}, at an accuracy of "
            f"{best.accuracy:.1%}. Ask for that, raise max_rate_shift, or train on more rows."
        )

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
            alternatives=(*others, *self.rejected),
            groups=holdout.group_rates(decisions),
            notes=tuple(notes),
        )


def fit(table: Table, options: Options) -> Record:
    sample, own, notes = _prepare(table, options)
    progress.info(f"Training on {len(sample):,} rows and {len(sample.features):,} columns")

    def rehearse() -> tuple[Model, Goal, Summary]:
        rehearsal = Rehearsal(sample, options, own)
        model, goal = rehearsal.learn(rehearsal.learner.goal)
        progress.info("Measuring the model and its alternatives on held-out rows")
        return model, goal, rehearsal.summarise(model, goal, len(sample), notes)

    def learn_from_all() -> Model:
        learner = make_learner(sample, options, own)
        return learner.learn(learner.goal)

    # A promised impact ratio must hold for the very model that is deployed: it is not refitted.
    refits = _held_out_share(sample) >= WORTH_A_REFIT and not options.min_impact_ratio
    jobs: list[Callable[[], Any]] = [rehearse, learn_from_all] if refits else [rehearse]
    (model, goal, summary), *refitted = in_parallel(lambda job: job(), jobs)
    model = refitted[0] if refitted else model
    verdicts = model.judge(sample.rows)
    model = replace(model, baseline=measure_baseline(model, sample, verdicts))
    notes += _warnings(model, verdicts, goal, summary, sample, options, own)
    summary = replace(summary, regions=len(model.regions), notes=tuple(notes))
    libraries = {name: version(name) for name in LIBRARIES}
    return Record(FORMAT, options.as_json(), libraries, summary, model)


def trace_tradeoff(table: Table, options: Options, weights: Sequence[float]) -> pd.DataFrame:
    sample, own, _ = _prepare(table, options)

    def trace(weights: Sequence[float]) -> list[Figures]:
        rehearsal = Rehearsal(sample, options, own)
        goals = (replace(rehearsal.learner.goal, accuracy_weight=weight) for weight in weights)
        return [rehearsal.measure("", rehearsal.learn(goal)[0]) for goal in goals]

    (figures,) = in_parallel(trace, [weights])
    curve = pd.DataFrame(map(asdict, figures)).drop(columns="name").astype(float)
    return curve.set_axis(pd.Index(weights, name="accuracy_weight"))


def _held_out_share(sample: Sample) -> float:
    return min(HELD_OUT_SHARE, MOST_HELD_OUT / len(sample))


def _prepare(table: Table, options: Options) -> tuple[Sample, OwnPool, list[str]]:
    own = OwnPool.of(options, table.names(options.exclude), table.label)
    sample, notes = take_in(table, options, own.required_columns(table.frame))
    return sample, own, notes


def _warnings(
    model: Model,
    verdicts: Verdicts,
    goal: Goal,
    summary: Summary,
    sample: Sample,
    options: Options,
    own: OwnPool,
) -> list[str]:
    rate = sample.mean(verdicts.decisions.astype(float))
    low, high = goal.rate_bounds
    slack = 0.01 + 2 / np.sqrt(len(sample))
    lead = summary.model.accuracy - summary.unconstrained.accuracy
    warnings = {
        f"Regions: {len(model.regions)} instead of {options.n_regions}, since each must hold "
        "ten people.": isinstance(options.n_regions, int)
        and len(model.regions) < options.n_regions,
        "No choice from this pool keeps the rates of the decisions within max_rate_shift.": not (
            low - slack <= rate <= high + slack
        ),
        "This model gives everyone the same decision.": rate in (0, 1),
        "The fitted model in the pool does so well that it may have been trained on these rows. "
        "If so, these figures flatter it: give other rows, or the model unfitted.": bool(own.fitted)
        and lead > SUSPICIOUS_LEAD,
    }
    return [text for text, applies in warnings.items() if applies]
