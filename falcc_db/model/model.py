"""The online phase in NumPy: region, group, pool member, decision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from falcc_db.errors import DataError
from falcc_db.model.baseline import Baseline
from falcc_db.model.factors import Factor
from falcc_db.model.groups import Groups
from falcc_db.model.probability import probabilities_of
from falcc_db.model.regions import Regions
from falcc_db.schema.columns import Column
from falcc_db.schema.cores import ROWS_PER_JOB, on_all_cores
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Fault, People, Rows, as_frame, find_name, index_of, read_rows
from falcc_exporters.arrays import Floats, Indices, Mask
from falcc_exporters.scorer import Scorer

OnUnknown: TypeAlias = Literal["abstain", "decide"]

_OK = pd.array(["ok"], dtype="string")


@dataclass(frozen=True)
class Member:
    """A classifier of the pool: it gives the second label value when score > cutoff."""

    scorer: int
    cutoff: float
    description: str
    knots: tuple[float, ...] = ()
    """The rising scores at which it gives the model's `levels` of probability."""


@dataclass(frozen=True)
class Judgments:
    """How each row is decided, with the neutral rule applied even where the model abstains."""

    regions: Indices
    groups: Indices
    members: Indices
    scores: Floats
    margins: Floats

    @property
    def decisions(self) -> Indices:
        return (self.margins > 0).astype(np.intp)


@dataclass(frozen=True)
class Model:
    label: Label
    features: tuple[Column, ...]
    """The ordinary columns that the scorers or the regions read."""
    groups: Groups
    regions: Regions
    scorers: tuple[Scorer, ...]
    pool: tuple[Member, ...]
    model_map: tuple[tuple[int, ...], ...]
    """The pool member for each region and group."""
    blind: bool = False
    on_unknown: OnUnknown = "abstain"
    favorable: int | None = None
    """Which of the label's values is good for the person."""
    baseline: Baseline | None = None
    """What drift and reasons are measured against. No decision depends on it."""
    levels: tuple[float, ...] = ()
    """The probability at each of a member's knots. A model from format 1 has none."""
    factors: tuple[Factor, ...] = ()
    """The user's own reasons. They may name columns that the model does not read."""
    person: str | None = None
    """The column that tells people apart. An audit counts each person once."""

    @cached_property
    def scoring_groups(self) -> Groups:
        """The groups that the map tells apart. A blind model has only the neutral one."""
        return Groups((), ()) if self.blind else self.groups

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every column that scoring reads."""
        return self.features + self.scoring_groups.columns

    @property
    def counted(self) -> int:
        """The label value that rates are given for: the favourable one, or else the second."""
        return 1 if self.favorable is None else self.favorable

    @property
    def cutoffs(self) -> Floats:
        """The cut-off for each region and group."""
        return np.array([member.cutoff for member in self.pool])[np.array(self.model_map)]

    def read(self, people: People) -> Rows:
        return read_rows(people, self.columns)

    def judge(self, rows: Rows) -> Judgments:
        if len(rows) > ROWS_PER_JOB:
            runs = [slice(n, n + ROWS_PER_JOB) for n in range(0, len(rows), ROWS_PER_JOB)]
            parts = on_all_cores(self.judge, map(rows.take, runs), len(rows))
            return Judgments(
                *map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True))
            )
        regions, groups = self.regions.assign(rows.columns), self.scoring_groups.assign(rows)
        members = np.array(self.model_map, np.intp)[regions, groups]
        scorers = np.array([member.scorer for member in self.pool])[members]
        scores = np.empty(len(members))
        for number, scorer in enumerate(self.scorers):
            served = np.flatnonzero(scorers == number)
            if len(served) == len(rows):
                scores = scorer.score(rows.columns)
            elif len(served):
                scores[served] = scorer.score(rows.take(served).columns)
        margins = scores - np.array([member.cutoff for member in self.pool])[members]
        return Judgments(regions, groups, members, scores, margins)

    def probabilities(self, judgments: Judgments) -> Floats:
        """Each row's probability of the label's second value, or NaN if the model has no levels."""
        found = np.full(len(judgments.scores), np.nan)
        for number in np.flatnonzero(np.bincount(judgments.members)) if self.levels else ():
            served, knots = np.flatnonzero(judgments.members == number), self.pool[number].knots
            found[served] = probabilities_of(judgments.scores[served], knots, self.levels)
        return found

    def abstains(self, rows: Rows) -> Mask:
        return (
            rows.worst_faults(rows.faults if self.on_unknown == "abstain" else ())
            >= Fault.MISSING.value
        )

    def judge_all(self, people: People) -> Judgments:
        """Judge every row, or raise for the first one that the model has no basis for."""
        rows = self.read(people)
        abstaining = np.flatnonzero(self.abstains(rows))
        if not len(abstaining):
            return self.judge(rows)
        first = abstaining[0]
        column = next(c for c in self.columns if rows.faults[c.name][first] >= Fault.MISSING)
        frame = as_frame(people if isinstance(people, pd.DataFrame) else pd.DataFrame([people]))
        (value,) = frame[find_name(column.name, frame.columns)].iloc[[first]].tolist()
        why = {
            Fault.MISSING: "training saw too few missing values there",
            Fault.OUT_OF_RANGE: "that is far from all that training saw, so check its unit",
            Fault.INFINITE: "that counts as infinite",
            Fault.UNSEEN: "training never saw that sensitive value",
        }[Fault(rows.faults[column.name][first])]
        raise DataError(
            f"No basis for a decision on {len(abstaining):,} of {len(frame):,} rows. In row "
            f"{frame.index[first]} the column {column.name!r} is {value!r}, and {why}. Correct "
            "the rows, call decide() for a status per row, or train with on_unknown='decide'."
        )

    def decide(self, people: People) -> pd.DataFrame:
        """The columns that `falcc_score` adds, but for the version. An abstention is missing."""
        rows = self.read(people)
        judgments, abstains = self.judge(rows), self.abstains(rows)
        groups = np.where(abstains, -1, judgments.groups)
        decided = {
            "falcc_prediction": self.predictions(judgments, abstains),
            "falcc_region": pd.arrays.IntegerArray(judgments.regions, abstains.copy()),
            "falcc_group": self._group_names.take(groups),
            "falcc_model": pd.arrays.IntegerArray(judgments.members, abstains.copy()),
            "falcc_status": self._statuses(rows, judgments.groups),
            "falcc_probability": np.where(abstains, np.nan, self.probabilities(judgments)),
        }
        return pd.DataFrame(decided, index_of(people), copy=False)

    def predictions(self, judgments: Judgments, abstains: Mask) -> ExtensionArray:
        """The decisions in the label's own values. An abstention is missing."""
        return self._classes.take(np.where(abstains, -1, judgments.decisions))

    @cached_property
    def _classes(self) -> ExtensionArray:
        classes = pd.array(self.label.classes).take([0, 1, 1])
        classes[-1] = None
        return classes

    @cached_property
    def _group_names(self) -> ExtensionArray:
        return pd.array([*self.scoring_groups.names, None], dtype="string")

    def _statuses(self, rows: Rows, groups: Indices) -> ExtensionArray:
        is_small = (groups == self.groups.neutral) & (not self.blind)
        remarked = np.flatnonzero(is_small | (rows.worst_faults(rows.faults) > 0))
        positions = np.zeros(len(rows), np.intp)
        if not len(remarked):
            return _OK.take(positions)
        positions[remarked] = np.arange(1, len(remarked) + 1)
        statuses, is_small = np.full(len(remarked), "", object), is_small[remarked]
        for column in self.columns:
            faults = rows.faults[column.name][remarked]
            texts = np.array([f"; {fault.status(column)}" for fault in Fault], object)
            statuses[faults > 0] += texts[faults[faults > 0]]
            is_small &= (faults == 0) | (not column.sensitive)
        statuses[is_small] += f"; {self.groups.too_small_status}"
        return pd.array([*_OK, *(each[2:] for each in statuses)], _OK.dtype).take(positions)
