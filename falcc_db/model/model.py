"""The online phase in NumPy: region, group, pool member, decision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_db.model.baseline import Baseline
from falcc_db.model.factors import Factor
from falcc_db.model.groups import Groups
from falcc_db.model.probability import probabilities_of
from falcc_db.model.regions import Regions
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Fault, Rows, find_name, read_rows
from falcc_exporters.arrays import Floats, Indices, Mask
from falcc_exporters.scorer import Scorer

OnUnknown: TypeAlias = Literal["abstain", "decide"]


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

    def read(self, frame: pd.DataFrame) -> Rows:
        return read_rows(frame, self.columns)

    def judge(self, rows: Rows) -> Judgments:
        regions, groups = self.regions.assign(rows.values), self.scoring_groups.assign(rows)
        members = np.array(self.model_map, np.intp)[regions, groups]
        scorers = np.array([member.scorer for member in self.pool])[members]
        scores = np.empty(len(members))
        for number, scorer in enumerate(self.scorers):
            served = scorers == number
            scores[served] = scorer.score(rows.values if served.all() else rows.values[served])
        margins = scores - np.array([member.cutoff for member in self.pool])[members]
        return Judgments(regions, groups, members, scores, margins)

    def probabilities(self, judgments: Judgments) -> Floats:
        """Each row's probability of the label's second value, or NaN if the model has no levels."""
        found = np.full(len(judgments.scores), np.nan)
        for number in np.unique(judgments.members) if self.levels else ():
            served, knots = judgments.members == number, self.pool[number].knots
            found[served] = probabilities_of(judgments.scores[served], knots, self.levels)
        return found

    def abstains(self, rows: Rows) -> Mask:
        abstaining = np.zeros(len(rows.values), bool)
        if self.on_unknown == "abstain":
            for faults in rows.faults.values():
                abstaining |= faults >= Fault.MISSING
        return abstaining

    def judge_all(self, frame: pd.DataFrame) -> Judgments:
        """Judge every row, or raise for the first one that the model has no basis for."""
        rows = self.read(frame)
        abstaining = np.flatnonzero(self.abstains(rows))
        if not len(abstaining):
            return self.judge(rows)
        first = abstaining[0]
        column = next(c for c in self.columns if rows.faults[c.name][first] >= Fault.MISSING)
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

    def decide(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that `falcc_score` adds, but for the version. An abstention is missing."""
        rows = self.read(frame)
        judgments = self.judge(rows)
        decided = pd.DataFrame(
            {
                "falcc_prediction": pd.array(self.label.classes).take(judgments.decisions),
                "falcc_region": pd.array(judgments.regions),
                "falcc_group": pd.array(self.scoring_groups.names).take(judgments.groups),
                "falcc_model": pd.array(judgments.members),
                "falcc_probability": pd.Series(self.probabilities(judgments)),
            }
        )
        decided[self.abstains(rows)] = None
        decided.insert(4, "falcc_status", self._statuses(rows, judgments.groups))
        return decided.set_axis(frame.index)

    def _statuses(self, rows: Rows, groups: Indices) -> pd.Series:
        statuses = np.full(len(groups), "", object)
        for column in self.columns:
            faults = rows.faults[column.name]
            texts = np.array([f"; {fault.status(column)}" for fault in Fault], object)
            statuses[faults > 0] += texts[faults[faults > 0]]
        if not self.blind:
            all_known = ~np.any([rows.faults[c.name] for c in self.groups.columns], axis=0)
            statuses[all_known & (groups == self.groups.neutral)] += (
                f"; {self.groups.too_small_status}"
            )
        return pd.Series([status[2:] or "ok" for status in statuses], dtype="string")
