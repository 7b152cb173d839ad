"""Count people by their probability, and work out what outcomes training expects of each count."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.compiler.counts import WEIGHT, Measures, bin_sql
from falcc_db.compiler.placement import by_group
from falcc_db.compiler.population import GROUP, VERSION
from falcc_db.database.registry import Registry
from falcc_db.model.groups import NEUTRAL
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.sources.table import Source
from falcc_exporters.arrays import Floats, Mask

LOGGED = "falcc_probability"
FINE, COARSE, FEW_SEGMENTS = 100, 10, 60
"""People are counted in this many bands for each unit of log-odds. The coarse bands keep the counts
of many segments few."""

ModelOf: TypeAlias = Callable[[str | None], Model | None]
"""The model of a version as a log writes it, if that is still stored. None is the audited one."""


def logged_models(registry: Registry | None, source: Source, question: Question) -> ModelOf | None:
    """Give None unless the rows say which version made what is to be judged, as a log does.

    To name a version and no decisions is to ask for that version's own answers.
    """
    is_wanted = question.decision or (question.version is None and question.score is None)
    if not (registry and is_wanted and source.has(VERSION)):
        return None
    stored = {str(entry.version): entry.version for entry in registry.entries()}

    @cache
    def model_of(text: str | None) -> Model | None:
        if text is None:
            return registry.stored(question.version).record.model
        version = stored.get(text.removesuffix(".0"))
        return None if version is None else registry.load(version).model

    return model_of if stored else None


def count_probabilities(
    people: People, model: Model, logged: ModelOf | None, segments: int
) -> pd.DataFrame:
    """Count the people again, by the `log_odds` of their probability and their `trained_group`.

    They are also counted by the `version` that gave a logged probability. `tilt` is what their
    columns add to the log-odds, if they have those.
    """
    source, dialect, groups = people.source, people.population.dialect, model.groups
    group = neutral = dialect.text(NEUTRAL)
    if _has(source, groups.columns):
        group = by_group(groups, groups.names, source.inputs, strict=False)
    version, factor, probability = dialect.as_text("NULL"), _factor_sql(source, model), None
    if logged:
        named, version = (source.text_sql(n if source.has(n) else None) for n in (GROUP, VERSION))
        group = f"COALESCE(NULLIF({named}, {neutral}), {group})"
        branches = [
            f"WHEN {version} = {dialect.text(text)} THEN {_factor_sql(source, logged(text))}"
            for text in source.commonest(VERSION)
        ]
        factor = f"CASE {' '.join(branches)} END" if branches else factor
        given = source.inputs.reference(source.column(LOGGED).name)
        probability = dialect.nan_as_null(dialect.as_double(given))
    is_tilted = f"CASE WHEN {factor} > 0 THEN 'yes' END"
    measures = Measures(
        keys={"trained_group": group, "version": version, "is_tilted": is_tilted},
        values={"falcc__factor": factor},
        sums={"factors": f"{WEIGHT} * falcc__factor"},
        bands=FINE if segments <= FEW_SEGMENTS else COARSE,
        probability=probability,
    )
    counts = people.count([] if logged and people.population.decision else [model], measures)
    tilt = np.log(counts.factors / counts.weight_sum)
    return counts.assign(log_odds=(counts.band + 0.5) / measures.bands, tilt=tilt)


def _has(source: Source, columns: Sequence[Column]) -> bool:
    kinds = [source.has(each.name) and source.column(each.name).kind for each in columns]
    pairs = zip(kinds, columns, strict=True)
    return all(kind and (kind == "text") == (each.kind == "text") for kind, each in pairs)


def _factor_sql(source: Source, model: Model | None) -> str:
    """The factor on a row's odds that its tilts make. It is NULL in an entry with no inputs."""
    dialect, baseline = source.engine.dialect, model and model.baseline
    if not (model and baseline and baseline.risks):
        return dialect.as_double("NULL")
    tilts, pairs = baseline.risks.tilts, zip(model.features, baseline.columns, strict=False)
    spreads = {column: spread for column, spread in pairs if column.name in tilts}
    if not spreads or not _has(source, list(spreads)):
        return dialect.as_double("NULL")
    parts = [dialect.pick(bin_sql(c, s, source.inputs), tilts[c.name]) for c, s in spreads.items()]
    is_given = " OR ".join(f"{source.inputs.reference(c.name)} IS NOT NULL" for c in spreads)
    return f"CASE WHEN {is_given} THEN EXP({' + '.join(parts)}) END"


def expectations(
    counts: pd.DataFrame, model: Model, model_of: ModelOf
) -> tuple[Floats, Mask, Mask]:
    """Give `Outcomes.expected`, and tell which counts training measured at all and by their group.

    Where it did not, the probability is taken at its word. Versions share the columns of errors,
    as they share most of their training rows.
    """
    odds, tilt, parts = counts.log_odds.to_numpy(float), counts.tilt.to_numpy(float), []
    is_measured, has_group = np.zeros((2, len(counts)), bool)
    for version, rows in counts.groupby(counts.version.fillna("")).indices.items():
        own = model_of(version) if version else model
        if (
            not (own and own.baseline and own.baseline.risks)
            or own.label.values != model.label.values
        ):
            continue
        for curve in own.baseline.risks.curves:
            positions = pd.Index(curve.groups, object).get_indexer(counts.trained_group.iloc[rows])
            start = tilt[rows] if curve.is_tilted else np.zeros(len(rows))
            applies = np.isfinite(odds[rows] + start) & ((positions >= 0) | (not curve.groups))
            moves = curve.terms(odds[rows], positions) @ np.transpose([curve.shifts, *curve.errors])
            moves[:, 0] += start
            parts.append((rows[applies], moves[applies]))
            is_measured[rows[applies]], has_group[rows[applies]] = True, bool(curve.groups)
    shifts = np.zeros((len(counts), max((each.shape[1] for _, each in parts), default=1)))
    for rows, each in parts:
        shifts[rows] = np.pad(each, [(0, 0), (0, shifts.shape[1] - each.shape[1])])
    shifts[:, 1:] += shifts[:, :1]
    return expit(odds[:, None] + shifts), is_measured, has_group
