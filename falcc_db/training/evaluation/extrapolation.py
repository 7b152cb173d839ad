"""Say how far a model goes beyond the outcomes, when some people have none."""

from dataclasses import replace

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.training.data.intake import Remarks
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import Learner
from falcc_db.training.operating_point import turned
from falcc_db.training.pools.teacher import Teacher
from falcc_exporters.arrays import Floats

FEW_OUTCOMES = 0.1
"""A decision is a guess if under this share of similar people have an outcome."""
ALARMING_SHARE = 0.02


def remark_on_extrapolation(
    model: Model, decisions: Floats, sample: Sample, learner: Learner, remarks: Remarks
) -> None:
    """`decisions` are the model's own. The learner's unconstrained model extrapolates outcomes."""
    known, label = sample.has_outcome, sample.label
    if known.all():
        return
    remarks.notes.append(
        f"Rows with no label: {np.sum(~known):,}. They count in rates, regions, bounds and "
        "baselines, and what their outcomes would have been is extrapolated from the others."
    )
    # If it is not known which decision approves, either may be a guess.
    approved = (decisions == model.favorable) | (model.favorable is None)
    new, usual = approved & ~known, approved & known
    if min(map(sample.people_among, (new, usual))) < MIN_PEOPLE:
        return
    whom = "people" if model.favorable is None else "people whom this model approves"
    actual = np.average(sample.outcomes[usual], weights=sample.weights[usual])
    expected = np.average(learner.teacher.probabilities(sample)[new], weights=sample.weights[new])
    actual, expected = turned(actual, model.counted), turned(expected, model.counted)
    remarks.notes.append(
        f"Of the {whom} in training, {sample.mean(new) / sample.mean(approved):.1%} have no "
        f"outcome. {label.name} is {label.values[model.counted]} for {actual:.1%} of those who "
        f"have one, as measured, and for {expected:.1%} of the others, as extrapolated."
    )
    whether_known = replace(sample, outcomes=known.astype(float))
    chances_of_outcome = Teacher(whether_known, learner.seed, blind=False)
    guessed = sample.mean(new & (chances_of_outcome.out_of_fold < FEW_OUTCOMES))
    if (share := guessed / sample.mean(approved)) > ALARMING_SHARE:
        remarks.warnings.append(
            f"For {share:.0%} of the {whom}, under a tenth of similar people have an outcome. "
            "Their risk is extrapolated, and no measured figure covers it. Watch their outcomes."
        )
