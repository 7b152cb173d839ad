"""Write what the summary should tell about a model that trained without an error."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from falcc_db.display import rounded_down
from falcc_db.errors import OptionError
from falcc_db.impact import failing, may_be_reference
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.model.summary import Summary
from falcc_db.options.audit import CONFIDENCE, FOUR_FIFTHS
from falcc_db.training.data.intake import Remarks
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.floor import Settlement
from falcc_db.training.evaluation.holdout import impact_ratio
from falcc_db.training.evaluation.validation import Validation
from falcc_db.training.learners.learner import Learner
from falcc_db.training.operating_point import NEAR_ENOUGH, USUAL_RATE_SHIFT, is_large_enough, turned
from falcc_db.training.options import Options
from falcc_db.training.pools.teacher import Teacher
from falcc_exporters.arrays import Floats, Mask

SUSPICIOUS_LEAD = 0.05
"""A fitted model seldom beats the unconstrained one by this much accuracy or AUC on new rows."""
FEW_OUTCOMES = 0.1
"""A decision is a guess if under this share of similar people have an outcome."""
ALARMING_SHARE = 0.02


def about_skill(validation: Validation, settled: Settlement) -> Iterator[str]:
    """A model that is held to a rate need only beat a lottery at that rate."""
    holdout, decisions = validation.holdout, validation.decisions(settled.fits)
    constant, called = validation.constant_answer(), "giving everyone the same answer"
    if validation.options.approval_rate is not None or not isinstance(validation.options.pool, str):
        rate = holdout.sample.labelled.mean(decisions[holdout.sample.has_outcome])
        lottery = np.full(len(decisions), rate)
        constant, called = lottery, "a constant answer, or a lottery at the same rate"
    if not holdout.is_better(decisions, than=constant):
        yield (
            f"This model's decisions are no better than {called}, as far as "
            f"{holdout.sample.has_outcome.sum():,} held-out rows can tell."
        )


def about_impact(
    decisions: Floats, sample: Sample, validation: Validation, settled: Settlement
) -> Iterator[str]:
    """`decisions` are the final model's, on all the training rows."""
    favorable, holdout, asked = validation.favorable, validation.holdout, settled.floor.ratio
    if favorable is None:
        return
    ratio = impact_ratio(decisions, sample, favorable, sample.weights)
    if validation.options.min_impact_ratio != "auto" and ratio < asked:
        raise OptionError(
            f"min_impact_ratio={asked} cannot be met. The model that is fitted on all rows reaches "
            f"{rounded_down(ratio)}. Ask for that, or train on more rows."
        )
    unseen = validation.decisions(settled.fits)
    views = {
        "on the training rows": (decisions, sample, sample.weights),
        "on the held-out rows": (unseen, holdout.sample, holdout.sample.weights),
        "when people are counted without their weights": (decisions, sample, sample.headcounts),
    }
    for where, (given, rows, weights) in views.items():
        if failure := _impact_failure(given == favorable, rows, weights, where):
            yield f"{failure} {settled.price}" if settled.price else failure
            return


def _impact_failure(favoured: Mask, sample: Sample, weights: Floats, where: str) -> str | None:
    """Apply the audit's rule to the groups that training compares."""
    is_compared = is_large_enough(sample)
    rates = sample.rates_by_group(favoured, weights)[is_compared]
    people = sample.group_sizes[:-1][is_compared].astype(float)
    if not (fails := failing(rates, people, FOUR_FIFTHS, CONFIDENCE)).any():
        return None
    worst, best = rates[fails].min(), rates[may_be_reference(people)].max()
    if worst < FOUR_FIFTHS * best:
        found = rounded_down(worst / best)
        return f"This model fails the four-fifths rule. Its impact ratio is {found} {where}."
    return (
        f"This model would fail an audit of its impact. One group gets the bad decision at least "
        f"twice as often as another: {1 - worst:.1%} beside {1 - best:.1%} {where}."
    )


def about_rate(decisions: Floats, sample: Sample, options: Options) -> Iterator[str]:
    if (asked := options.approval_rate) is None:
        return
    rate = sample.mean(decisions == sample.label.index_of(options.favorable))
    # However fine the score is, a person is approved whole.
    miss = abs(rate - asked) - sample.weights.max() / len(sample)
    nearest = f"The nearest rate within reach of this model's scores is {rate:.1%}."
    if miss > USUAL_RATE_SHIFT * min(asked, 1 - asked):
        raise OptionError(
            f"approval_rate={asked} cannot be met. {nearest} Ask for another rate, or give "
            "columns or a pool that tell more people apart."
        )
    if miss > 2 * NEAR_ENOUGH:
        yield f"This model misses approval_rate={asked}. {nearest}"


def about_decisions(decisions: Floats, sample: Sample, learner: Learner) -> Iterator[str]:
    low, high = learner.goal.rate_bounds
    rate, slack = sample.mean(decisions), 0.01 + 2 / np.sqrt(len(sample))
    if not (learner.options.approval_rate or low - slack <= rate <= high + slack):
        yield (
            f"This model gives {sample.label.values[1]} to {rate:.1%} of the people, although the "
            f"options ask for {low:.1%} to {high:.1%}. No choice from this pool came closer."
        )
    if np.ptp(decisions) == 0:
        yield "This model gives everyone the same decision."


def about_regions(model: Model, options: Options) -> Iterator[str]:
    if isinstance(options.n_regions, int) and len(model.regions) < options.n_regions:
        yield (
            f"Regions: {len(model.regions)} instead of {options.n_regions}, "
            "since each must hold ten people."
        )


def about_distilling(summary: Summary, *, is_fitted: bool) -> Iterator[str]:
    """`is_fitted` tells whether a teacher came fitted, and so may have seen the held-out rows."""
    if summary.agreement is None:
        return
    ours, theirs = summary.model, summary.originals[-1]
    changes = [f"accuracy from {theirs.accuracy:.1%} to {ours.accuracy:.1%}"]
    if ours.auc is not None and theirs.auc is not None:
        changes.append(f"AUC from {theirs.auc:.3f} to {ours.auc:.3f}")
    yield (
        f"This model is distilled. On the held-out rows it makes {summary.agreement:.1%} of the "
        f"decisions of the pool made fair. Distilling takes {' and '.join(changes)}."
        + " If the pool's model was fitted on these rows, less is lost on new ones."
        * is_fitted
    )


def about_fitted_models(summary: Summary) -> Iterator[str]:
    plain, contenders = summary.unconstrained, (summary.model, *summary.originals)
    leads = [each.accuracy - plain.accuracy for each in contenders]
    leads += [each.auc - plain.auc for each in contenders if each.auc and plain.auc]
    if max(leads) > SUSPICIOUS_LEAD:
        yield (
            "The fitted model in the pool does so well that it may have been trained on these "
            "rows. If so, these figures flatter it: give other rows, or the model unfitted."
        )


def remark_on_extrapolation(
    model: Model, decisions: Floats, sample: Sample, learner: Learner, remarks: Remarks
) -> None:
    """Say how far the `decisions` go beyond the outcomes, which the teacher extrapolates."""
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
