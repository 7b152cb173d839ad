"""Training from start to end: a validation that is measured on held-out rows, then the real fit."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import pandas as pd

from falcc_db.model.model import Model
from falcc_db.model.record import Record
from falcc_db.model.summary import Figures, Summary
from falcc_db.training.data.intake import Remarks, Table, take_in
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation import cautions
from falcc_db.training.evaluation.baseline import measure_baseline
from falcc_db.training.evaluation.validation import Validation, held_out_share
from falcc_db.training.learners import make_learner
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.selection.objective import Goal

WORTH_A_REFIT = 0.1
"""With less than this share held out, the validation's model is the final one."""
LIBRARIES = ("falcc-db", "duckdb", "m2cgen", "numpy", "pandas", "scikit-learn", "scipy", "sqlglot")

progress = logging.getLogger("falcc_db")


def fit(table: Table, options: Options) -> Record:
    sample, own, remarks = _prepare(table, options)
    notes = remarks.notes
    progress.info(f"Training on {len(sample):,} rows and {len(sample.features):,} columns")

    def validate() -> tuple[Model, Goal, Summary]:
        validation = Validation(sample, options, own)
        model, goal = validation.learn(validation.learner.goal)
        progress.info("Measuring the model and its alternatives on held-out rows")
        return model, goal, validation.summarise(model, goal, len(sample), notes)

    def learn_from_all() -> Model:
        learner = make_learner(sample, options, own)
        return learner.learn(learner.goal)

    # A promised impact ratio must hold for the very model that is deployed: it is not refitted.
    refits = held_out_share(sample) >= WORTH_A_REFIT and not options.min_impact_ratio
    jobs: list[Callable[[], Any]] = [validate, learn_from_all] if refits else [validate]
    (model, goal, summary), *refitted = in_parallel(lambda job: job(), jobs)
    model = refitted[0] if refitted else model
    verdicts = model.judge(sample.rows)
    model = replace(model, baseline=measure_baseline(model, sample, verdicts))
    notes += cautions.about_decisions(sample.mean(verdicts.margins > 0), goal, len(sample))
    notes += cautions.about_options(model, summary, options)
    if own.fitted:
        notes += cautions.about_fitted_models(summary)
    if options.blind:
        notes += cautions.about_stand_ins(model, sample)
    summary = replace(
        summary, regions=len(model.regions), notes=tuple(notes), warnings=tuple(remarks.warnings)
    )
    libraries = {name: version(name) for name in LIBRARIES}
    return Record(options.as_json(), libraries, summary, model)


def trace_tradeoff(table: Table, options: Options, weights: Sequence[float]) -> pd.DataFrame:
    sample, own, _ = _prepare(table, options)

    def trace(weights: Sequence[float]) -> list[Figures]:
        validation = Validation(sample, options, own)
        goals = (replace(validation.learner.goal, accuracy_weight=weight) for weight in weights)
        return [validation.measure("", validation.learn(goal)[0]) for goal in goals]

    (figures,) = in_parallel(trace, [weights])
    curve = pd.DataFrame(map(asdict, figures)).drop(columns="name").astype(float)
    return curve.set_axis(pd.Index(weights, name="accuracy_weight"))


def _prepare(table: Table, options: Options) -> tuple[Sample, OwnPool, Remarks]:
    own = OwnPool.of(options, table)
    sample, remarks = take_in(table, options, own.required_columns(table.frame))
    return sample, own, remarks
