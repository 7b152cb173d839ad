"""Draw a sample of the people, and choose the columns by which they are alike."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.profile import Profile, Roles, TableFacts, profile_of
from falcc_db.profile.leaks import is_written_after, marks_some_approved, tells_the_decision
from falcc_db.profile.protected import trait_of
from falcc_db.schema.columns import RESERVED_PREFIX, Column, ascii_lower
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Floats

SAMPLED_ROWS = 50_000
SCORE, KEY = "falcc_score", "falcc_review_key"
AFTERWARDS = "may have been written after the decision"


class Controls:
    """`frame` is the sample, with the columns of `People.sample` and those of the table.

    `classes` tells from a decision's text whether it is the favourable one, as 1 or 0.
    """

    def __init__(
        self,
        people: People,
        question: Question,
        model: Model | None,
        classes: Callable[[pd.Series], pd.Series],
        score: str | None,
    ) -> None:
        source = self._source = people.source
        self._question = question
        self._are_named = bool(question.similar or (model and question.decision is None))
        self._attributes = people.population.attributes
        self._candidates = self._find_candidates(model)
        read = [*self._candidates, *self._attributes, *(model.columns if model else ())]
        self._facts = TableFacts(
            kinds={column.name: column.kind for column in read}, is_sorted=True
        )
        values = source.values(*read)
        values |= {SCORE: score} if score else {}
        values |= {KEY: source.text_sql(question.key)} if question.key else {}
        self.frame = people.sample(values, SAMPLED_ROWS)
        self.classes = classes
        self.got: Floats = classes(self.frame.falcc_given).to_numpy(float, na_value=np.nan)
        self.weights: Floats = (self.frame.falcc_weight / self.frame.falcc_chance).to_numpy(float)

    def _find_candidates(self, model: Model | None) -> list[Column]:
        source, question = self._source, self._question
        if model and question.decision is None:
            return [Column(column.name, column.kind) for column in model.features]
        # A segment is known before the decision, and so is a score that the user names.
        free = [question.by, question.score if question.similar and question.decision else None]
        roles = [*question.columns, *(c.name for c in self._attributes), question.key]
        taken = {source.column(name).name for name in roles if name and name not in free}
        for found in map(source.column, question.similar or ()):
            if found.name in taken:
                raise OptionError(
                    f"{found.name!r} has another role here, so it cannot be in similar."
                )
            if found.kind is None:
                raise DataError(f"{found.name!r} cannot be a control. Cast it to a number or text.")
        named = None if question.similar is None else map(source.column, question.similar)
        columns = [
            Column(found.name, found.kind)
            for found in (source.columns if named is None else named)
            if found.kind
            and found.name not in taken
            and not ascii_lower(found.name).startswith(RESERVED_PREFIX)
        ]
        limits.require_at_most(len(columns), limits.MAX_COLUMNS, "columns", "Name some in similar.")
        return list(dict.fromkeys(columns))

    def read(self, columns: Sequence[Column]) -> Rows:
        return self._facts.read(self.frame, columns)

    @cached_property
    def profile(self) -> Profile:
        names, sensitive = ([c.name for c in each] for each in (self._candidates, self._attributes))
        roles = Roles(included=names if self._are_named else (), excluded=sensitive)
        return profile_of(self.frame[[*names, *sensitive]], roles, self._facts)

    @cached_property
    def _readable(self) -> dict[str, pd.Series]:
        """The values of each column that could be a control."""
        entries = self.profile.entries.values()
        names = [e.name for e in entries if e.column and e.role in ("feature", "copy")]
        return {name: self.profile.values(name) for name in names}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """Why each column that is no control is not.

        A column that all but reveals the group stays. It may well be what decides, and without it
        a proxy would pass for different treatment.
        """
        traits, reasons = set(filter(None, map(trait_of, self._attributes))), {}
        is_decided = ~np.isnan(self.got)
        decisions = self.frame.falcc_given[is_decided]
        for name, entry in self.profile.entries.items():
            if entry.column is None or name not in self._readable:
                reasons[name] = entry.reason or "unusable"
            elif self._are_named:
                continue
            elif (trait := trait_of(entry.column)) and (trait != "age" or trait in traits):
                reasons[name] = f"a measure of {trait}"
            elif is_written_after(self._of_decided(name), decisions, self.got[is_decided]):
                reasons[name] = AFTERWARDS
        return reasons

    def _of_decided(self, name: str) -> pd.Series:
        return self._readable[name].rename(name)[~np.isnan(self.got)]

    @cached_property
    def values(self) -> pd.DataFrame:
        """The controls, ready to model."""
        found = {name: each for name, each in self._readable.items() if name not in self.left_out}
        varied = {name: each for name, each in found.items() if each.nunique(dropna=False) > 1}
        return pd.DataFrame(varied, index=self.frame.index)

    @property
    def columns(self) -> list[Column]:
        return list(filter(None, (self.profile.entries[name].column for name in self.values)))

    @cached_property
    def doubtful(self) -> list[str]:
        """The controls that the user did not name, and that alone tell some people's decisions."""
        names, got = () if self._are_named else self.values, self.got[~np.isnan(self.got)]
        copies = [name for name in names if tells_the_decision(self._of_decided(name), got)]
        return [*dict.fromkeys([*self._flags, *copies])]

    @cached_property
    def _flags(self) -> list[str]:
        """Nothing is written after the cut at the median that stands for a score's decision."""
        names = () if self._are_named or self._question.decision is None else self.values
        got = self.got[~np.isnan(self.got)]
        return [name for name in names if marks_some_approved(self._of_decided(name), got)]

    @property
    def may_hide_bias(self) -> bool:
        """Whether a doubtful control is as likely to restate the decision as to be its criterion.

        A number that decides is a criterion. But a text may be a grade or the code of the letter
        that was sent, and a number that copies an audited score may be the same price again.
        """
        is_score = self._question.decision is None
        is_unsure = (is_score or self.values[name].dtype.kind != "f" for name in self.doubtful)
        return bool(self._flags) or any(is_unsure)
