"""Search for less discriminatory alternatives: models that are fairer at a comparable cost.

Every alternative is trained on the same rows, and approves the same share of the same held-out
rows as the incumbent does. So none looks fairer by approving more people.
"""

import itertools
import json
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import ascii_lower
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.evaluation.differences import compare
from falcc_db.training.evaluation.floor import settle_floor
from falcc_db.training.evaluation.holdout import Holdout
from falcc_db.training.evaluation.incumbent import take_in_beside
from falcc_db.training.evaluation.validation import Validation
from falcc_db.training.fitting import prepare
from falcc_db.training.operating_point import (
    MIN_ROWS_FOR_RATIO,
    is_large_enough,
    select_share,
    turned,
)
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.own import OwnPool
from falcc_exporters.arrays import Floats

WEIGHTS = (0.75, 0.5, 0.25, 0.1)

progress = logging.getLogger("falcc_db")


class Candidate(NamedTuple):
    name: str
    changes: dict[str, Any]
    """These are the options in which it differs from the version."""
    without: tuple[str, ...] = ()


def search(table: Table, options: Options, model: Model, given: Any = None) -> pd.DataFrame:
    """Give a row for the incumbent and one for each alternative to the version `model`.

    If no incumbent is `given`, it is the version, trained again without the held-out rows.
    """
    if not model.groups.columns:
        raise OptionError("This version has no groups to be fairer to. Train it with sensitive.")
    favorable = table.label.index_of(options.favorable)
    incumbent = None
    if given is None:
        sample = prepare(table, options)[0]
    else:
        sample, incumbent = take_in_beside(given, table, options, model)
    usual = model.baseline.decisions[1] if model.baseline else sample.outcome_rate
    share = turned(options.approval_rate, favorable) if options.approval_rate else usual
    share = sample.mean(incumbent.decisions(sample, share)) if incumbent else share
    rate = round(turned(share, favorable), 4)
    if not 0 < rate < 1:
        raise DataError("The incumbent gives everyone the same decision, so none can be fairer.")
    withheld = incumbent.withheld if incumbent else ()
    candidates = list(_candidates(options, sample, model, rate, withheld))
    holdout, margins = _train(candidates, table, sample, options)
    unseen = holdout.sample
    if is_large_enough(unseen).sum() < 2:
        raise DataError(
            f"The search needs two groups with {MIN_ROWS_FOR_RATIO} held-out people each. "
            "Give more rows."
        )
    current = incumbent.decisions(unseen, share) if incumbent else None
    share = share if current is None else unseen.mean(current)
    decisions = [m if m is None else select_share(m, unseen.weights, share) for m in margins]
    rows = [
        {
            "alternative": each.name,
            "blind": each.changes.get("blind", options.blind),
            "options": json.dumps(each.changes, ensure_ascii=False),
        }
        for each in candidates
    ]
    if incumbent:
        rows, decisions = [{"alternative": incumbent.name}, *rows], [current, *decisions]
    elif decisions[0] is None:
        raise OptionError("The version's options cannot be met on these rows. Name an incumbent.")
    trained = {number: each for number, each in enumerate(decisions) if each is not None}
    compared = compare(np.array(list(trained.values())), holdout, options, favorable)
    found = pd.DataFrame(rows).join(compared.set_axis(list(trained)))
    return found.fillna({"verdict": "cannot meet the options"}).assign(held_out=len(unseen))


def _candidates(
    options: Options, sample: Sample, model: Model, rate: float, withheld: tuple[str, ...]
) -> Iterator[Candidate]:
    def candidate(name: str, without: tuple[str, ...] = (), **changes: Any) -> Candidate:
        barred = sample.not_blind if changes.get("blind", options.blind) else ()
        dropped = tuple(dict.fromkeys((*withheld, *without, *barred)))
        changes |= {"approval_rate": rate} | _leaving_out(options, dropped)
        return Candidate(name, changes, dropped)

    yield candidate("this version's options")
    # Whatever bars a blind version from reading the groups also bars its alternatives.
    for blind, weight in itertools.product([True] if options.blind else [True, False], WEIGHTS):
        changes: dict[str, Any] = {"blind": blind, "accuracy_weight": weight}
        if blind and not options.blind and options.pool != "auto":
            changes |= {"pool": "auto", "per_group": False}
        if (blind, weight) != (options.blind, options.accuracy_weight):
            name = f"{'blind' if blind else 'not blind'}, accuracy_weight={weight:g}"
            yield candidate(name, **changes)
    offered = {column.name for column in sample.features}.difference(withheld)
    for column in model.features:
        if column.name in offered and len(offered) > 1:
            yield candidate(f"without {column.name}", (column.name,))


def _leaving_out(options: Options, columns: Collection[str]) -> dict[str, Any]:
    """Give the changes to the options that leave these columns out of training."""
    changes: dict[str, Any] = {"exclude": [*options.exclude, *columns]} if columns else {}
    dropped = set(map(ascii_lower, columns))
    for option in ("include", "proxy_exempt", "monotone", "special_codes", "bounds"):
        named = getattr(options, option) or ()
        kept = [name for name in named if ascii_lower(str(name)) not in dropped]
        if len(kept) < len(named):
            changes[option] = {n: named[n] for n in kept} if isinstance(named, dict) else kept
    return changes


def _train(
    candidates: Sequence[Candidate], table: Table, sample: Sample, options: Options
) -> tuple[Holdout, list[Floats | None]]:
    """Give the held-out rows, and each candidate's margins there if it can meet its floor."""
    # Teachers and regions are slow to make, and serve every weight but that of a plain model.
    families: dict[str, dict[int, Options]] = {}
    for number, candidate in enumerate(candidates):
        own = options.model_copy(update=candidate.changes)
        shared = dict(own) | {"accuracy_weight": own.is_plain, "without": candidate.without}
        families.setdefault(repr(shared), {})[number] = own
    started = itertools.count(1)
    margins: list[Floats | None] = [None] * len(candidates)

    def train(family: dict[int, Options]) -> Holdout:
        first, own = next(iter(family.items()))
        features = tuple(c for c in sample.features if c.name not in candidates[first].without)
        validation = Validation(replace(sample, features=features), own, OwnPool.of(own, table))
        for number, own in family.items():
            name = candidates[number].name
            progress.info(f"Training {next(started)} of {len(candidates)}: {name}")
            for learner in validation.learners:
                learner.goal = replace(learner.goal, accuracy_weight=own.accuracy_weight)
            with suppress(OptionError):
                margins[number] = validation.margins(settle_floor(validation).fits)
        return validation.holdout

    return in_parallel(train, families.values(), sample.size)[0], margins
