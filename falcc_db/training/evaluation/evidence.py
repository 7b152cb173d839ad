"""Measure the evidence that a version's document shows."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.evidence import Evidence, Importance, Tally
from falcc_db.model.model import Model
from falcc_db.model.scorecard import lines_of
from falcc_db.schema.columns import ascii_lower, fold
from falcc_db.schema.reading import Rows
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.tallies import Tallies
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats

SHUFFLED_ROWS, SHUFFLED_CELLS = 4_000, 100_000
BAND_COUNTS = (10, 5, 3, 2)
Z_95 = 1.96


def gather_evidence(
    model: Model, sample: Sample, unseen: Sample, chances: Floats, options: Options
) -> Evidence:
    """`chances` are the probabilities of the `unseen` rows, by a model that never saw them."""
    return Evidence(
        fingerprint(sample, options),
        _by_line(model, sample),
        tuple(sorted(_importances(model, sample), key=lambda each: -each.shift)),
        by_band(unseen, chances),
        auc_interval(unseen.labelled, chances[unseen.has_outcome]),
    )


def fingerprint(sample: Sample, options: Options) -> str:
    """Hash the rows as training read them, which is the same from a frame, a file or a table.

    The rows' own hashes are sorted, so that their order does not matter. Estimated groups are left
    out, since they are drawn at random.
    """
    drawn = set(map(ascii_lower, options.group_probabilities or ()))
    names = sorted((n for n in sample.values if ascii_lower(n) not in drawn), key=ascii_lower)
    weights = sample.weights / sample.headcounts
    shares = pd.Series(weights / weights.max()).astype("float32")
    hashes = np.zeros(len(sample), np.uint64)
    for values in [*(sample.values[name] for name in names), pd.Series(sample.outcomes), shares]:
        # Which spelling names a category may depend on the order, and a zero or NaN has many forms.
        is_text = values.dtype == "category"
        plain = values.map(fold, na_action="ignore") if is_text else values.fillna(np.inf) + 0.0
        own = pd.util.hash_pandas_object(plain, index=False).to_numpy()
        hashes = pd.util.hash_array(hashes) ^ own
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()


def _by_line(model: Model, sample: Sample) -> dict[str, Tally | None]:
    columns = {column.name: column for column in model.columns}
    cards = (lines_of(scorer, model.columns) or () for scorer in model.scorers)
    lines = {line.wording(columns): line for card in cards for line in card}
    tallies = Tallies(sample, len(lines))
    values = sample.values.iloc[tallies.rows]
    met = {wording: line.applies(values) for wording, line in lines.items()}
    # Where not all can be shown, a column's own lines come first, and among them the large ones.
    order = sorted(met, key=lambda wording: (len(lines[wording].criteria), -met[wording].sum()))
    return {wording: tallies.of(met[wording]) for wording in order}


def by_band(unseen: Sample, chances: Floats) -> tuple[Tally, ...]:
    """Give as many bands of equal size as can all be shown. Tied people share a band."""
    for count in BAND_COUNTS:
        tallies = Tallies(unseen, count)
        own = chances[tallies.rows]
        if len(own) < count * MIN_PEOPLE:
            continue
        shares = np.arange(1, count) / count
        edges = np.quantile(own, shares, weights=tallies.weights, method="inverted_cdf")
        band_of = np.searchsorted(edges, own)
        bands = [tallies.of(band_of == band, own) for band in np.unique(band_of)]
        if all(bands):
            return tuple(filter(None, bands))
    return ()


def _importances(model: Model, sample: Sample) -> Iterator[Importance]:
    most = min(SHUFFLED_ROWS, SHUFFLED_CELLS // max(len(model.columns), 1))
    rows = sample.rows.take(sample.draw(most, seed=0)[: 2 * most])
    rows = Rows(rows.values[[column.name for column in model.columns]], rows.faults)
    others = rows.take(np.random.default_rng(0).permutation(len(rows.values)))
    before = model.judge(rows)
    chances = model.probabilities(before)
    for name in rows.values:
        values = rows.values.copy(deep=False)
        values[name] = others.values[name]
        after = model.judge(Rows(values, rows.faults | {name: others.faults[name]}))
        shift = np.abs(model.probabilities(after) - chances).mean()
        yield Importance(name, float(shift), float(np.mean(after.decisions != before.decisions)))


def auc_interval(known: Sample, chances: Floats) -> tuple[float, float] | None:
    """Give DeLong's 95% interval, on the scale of log-odds. A person's rows count together."""
    sides = known.outcomes.astype(np.intp)
    if known.people_in(sides, 2).min() < MIN_PEOPLE:
        return None
    distinct, ranks = np.unique(chances, return_inverse=True)
    shares = known.weights / np.bincount(sides, known.weights)[sides]
    low, high = (np.bincount(ranks, shares * (sides == side), len(distinct)) for side in (0, 1))
    # Each row has the share of the other outcome's rows with which it is in the right order.
    right = np.where(sides, (low.cumsum() - low / 2)[ranks], (1 - high.cumsum() + high / 2)[ranks])
    auc = (shares * right).sum() / 2
    if not 1e-9 < auc < 1 - 1e-9:
        return None
    error = np.sqrt(np.sum(np.bincount(known.person_of, shares * (right - auc)) ** 2))
    margin = Z_95 * error / (auc * (1 - auc))
    return float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin))
