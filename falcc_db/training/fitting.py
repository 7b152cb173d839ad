"""Train from start to end: first a model to measure on held-out rows, then the final one."""

import logging
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from falcc_db.model.factors import Factor
from falcc_db.model.model import Model
from falcc_db.model.record import Record
from falcc_db.model.summary import Summary
from falcc_db.training.data.intake import Remarks, about_columns_read, take_in
from falcc_db.training.data.later import read_later
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.evaluation import cautions
from falcc_db.training.evaluation.baseline import measure_baseline
from falcc_db.training.evaluation.breakdown import break_down
from falcc_db.training.evaluation.evidence import gather_evidence
from falcc_db.training.evaluation.floor import Settlement, settle_floor
from falcc_db.training.evaluation.risks import with_risks
from falcc_db.training.evaluation.validation import MOST_HELD_OUT, Validation
from falcc_db.training.factors import read_factors
from falcc_db.training.learners import make_learner
from falcc_db.training.learners.learner import Fit, Learner
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.own import OwnPool
from falcc_exporters.arrays import Floats

MOST_REFITTED = 10 * MOST_HELD_OUT
"""With more rows than this so few are held out that the measured model is the final one."""
LIBRARIES = ("falcc-db", "duckdb", "m2cgen", "numpy", "pandas", "scikit-learn", "scipy", "sqlglot")

progress = logging.getLogger("falcc_db")


def prepare(table: Table, options: Options) -> tuple[Sample, OwnPool, Remarks]:
    own = OwnPool.of(options, table)
    sample, remarks = take_in(table, options, own.required_columns(table.frame))
    return sample, own, remarks


def learn(table: Table, options: Options) -> Model:
    """Give a model that decides as `fit`'s does, but hold out rows only if they would shape it."""
    may_have_floor = options.min_impact_ratio and options.favorable is not None
    if may_have_floor or table.later is not None or len(table.frame) > MOST_REFITTED:
        return fit(table, options).model
    sample, own, _ = prepare(table, options)
    factors, learner = read_factors(options, table, sample), make_learner(sample, options, own)
    return _complete(learner.finish(learner.learn(learner.goal)), sample, options, factors)[0]


def fit(table: Table, options: Options) -> Record:
    sample, own, remarks = prepare(table, options)
    factors = read_factors(options, table, sample)
    later = None if table.later is None else read_later(table.later, sample, options, remarks)
    progress.info(f"Training on {len(sample):,} rows and {len(sample.features):,} columns")

    def validate() -> tuple[Validation, Settlement]:
        validation = Validation(sample, options, own, later)
        return validation, settle_floor(validation)

    def start_final() -> Learner | None:
        refits = later is None and len(sample) <= MOST_REFITTED
        return make_learner(sample, options, own) if refits else None

    (validation, settled), final = _side_by_side(sample, validate, start_final)
    progress.info("Measuring the model and its alternatives on held-out rows")

    def summarise() -> tuple[list[Model], Summary]:
        pairs = zip(validation.learners, settled.fits, strict=True)
        models = in_parallel(lambda pair: pair[0].finish(pair[1]), pairs, sample.size)
        return models, validation.summarise(settled.fits, models)

    def learn_from_all() -> tuple[Fit, Model | None]:
        found = final.learn(settled.floor.goal_of(final)) if final else settled.fits[0]
        return found, final and final.finish(found)

    (measured, summary), (found, refitted) = _side_by_side(sample, summarise, learn_from_all)
    model, decisions = _complete(refitted or measured[0], sample, options, factors)
    unseen, chances = validation.answers(measured)
    model = with_risks(model, sample, validation.holdout.sample, chances, refitted is not None)
    cautions.remark_on_extrapolation(model, decisions, sample, validation.learners[0], remarks)
    warnings = [
        *cautions.about_rate(decisions, sample, options),
        *cautions.about_skill(validation, settled),
        *remarks.warnings,
        *cautions.about_impact(decisions, sample, validation, settled),
    ]
    notes = [*remarks.notes, about_columns_read(model.columns)]
    notes += cautions.about_decisions(decisions, sample, final or validation.learners[0])
    notes += cautions.about_regions(model, options)
    notes += cautions.about_distilling(summary, is_fitted=bool(own.given))
    if own.given:
        notes += cautions.about_fitted_models(summary)
    summary = replace(
        summary,
        rows=len(sample),
        regions=len(model.regions),
        alternatives=(*summary.alternatives, *settled.rejected),
        notes=tuple(notes),
        warnings=tuple(warnings),
        blocks=break_down(unseen, validation.holdout.sample, model.regions),
        evidence=gather_evidence(model, sample, validation.holdout.sample, chances, options),
        kept=tuple(found.kept.items()),
    )
    libraries = {name: version(name) for name in LIBRARIES}
    return Record(options.as_json(), libraries, summary, model)


def _complete(
    model: Model, sample: Sample, options: Options, factors: tuple[Factor, ...]
) -> tuple[Model, Floats]:
    """Add what reasons, audits and drift need. Give the decisions on the sample too."""
    model = replace(model, factors=factors, person=sample.person)
    judgments = model.judge(sample.rows)
    baseline = measure_baseline(model, sample, judgments, options.reason_baseline)
    return replace(model, baseline=baseline), judgments.decisions.astype(float)


def _side_by_side(sample: Sample, *jobs: Callable[[], Any]) -> list[Any]:
    return in_parallel(lambda job: job(), jobs, sample.size)
