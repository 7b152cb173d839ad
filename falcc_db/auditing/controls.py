"""Draw a sample of the people, and choose the columns by which they are alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.auditing.measurements import Doubt
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.compiler.population import VERSION
from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.profile import Roles, TableFacts, profile_of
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

    `classes` tells from a decision's text whether it is the favourable one, as 1 or 0. `makers`
    are the versions that the rows name, by their text. The frame holds those of their columns that
    the table has.
    """

    def __init__(
        self,
        people: People,
        question: Question,
        model: Model | None,
        classes: Callable[[pd.Series], pd.Series],
        score: str | None,
        makers: Mapping[str, Model | None],
    ) -> None:
        self.people, self.question, self.model, self.classes = people, question, model, classes
        source, self.attributes = people.source, people.population.attributes
        self._are_named = bool(question.similar or (model and question.decision is None))
        candidates = self._find_candidates()
        self.makers = makers
        made_from = (c for each in filter(None, makers.values()) for c in each.columns)
        read = [
            c for c in made_from if source.has(c.name) and c.accepts(source.column(c.name).kind)
        ]
        read += [*candidates, *self.attributes, *(model.columns if model else ())]
        self._facts = TableFacts(kinds={c.name: c.kind for c in read}, is_sorted=True)
        values = source.values(*read)
        values |= {SCORE: score} if score else {}
        values |= {VERSION: source.text_sql(VERSION)} if makers else {}
        values |= {KEY: source.text_sql(question.key)} if question.key else {}
        self.frame = people.sample(values, SAMPLED_ROWS)
        self.got: Floats = classes(self.frame.falcc_given).to_numpy(float, na_value=np.nan)
        self.weights: Floats = (self.frame.falcc_weight / self.frame.falcc_chance).to_numpy(float)
        names, sensitive = ([c.name for c in each] for each in (candidates, self.attributes))
        roles = Roles(included=names if self._are_named else (), excluded=sensitive)
        self.profile = profile_of(self.frame[[*names, *sensitive]], roles, self._facts)
        self.left_out: dict[str, str] = {}
        """Why each column that is no control is not."""
        self.values = pd.DataFrame(dict(self._choose()), index=self.frame.index)
        """The controls, ready to model."""

    def _find_candidates(self) -> list[Column]:
        source, question, model = self.people.source, self.question, self.model
        if model and question.decision is None:
            return [Column(column.name, column.kind) for column in model.features]
        # A segment is known before the decision, and so is a score that the user names.
        free = [question.by, question.score if question.similar and question.decision else None]
        roles = [*question.columns, *(c.name for c in self.attributes), question.key]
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

    def _choose(self) -> Iterator[tuple[str, pd.Series]]:
        """A column that all but reveals the group stays. It may well be what decides, and without
        it a proxy would pass for different treatment."""
        traits, is_decided = set(filter(None, map(trait_of, self.attributes))), ~np.isnan(self.got)
        decisions = self.frame.falcc_given[is_decided], self.got[is_decided]
        fewest = 1 if self._are_named else limits.MIN_PEOPLE
        for name, entry in self.profile.entries.items():
            if entry.column is None or entry.role not in ("feature", "copy"):
                self.left_out[name] = entry.reason or "unusable"
                continue
            values, trait = self.profile.values(name).rename(name), trait_of(entry.column)
            if not self._are_named and trait and (trait != "age" or trait in traits):
                self.left_out[name] = f"a measure of {trait}"
            elif not self._are_named and is_written_after(values[is_decided], *decisions):
                self.left_out[name] = AFTERWARDS
            elif len(values) - values.value_counts(dropna=False).max() < fewest:
                self.left_out[name] = "the same for all, or all but a few"
            else:
                yield name, values

    @property
    def columns(self) -> list[Column]:
        return list(filter(None, (self.profile.entries[name].column for name in self.values)))

    def doubts(self) -> Iterator[Doubt]:
        """A number that decides is a criterion. But a text may be a grade or the code of the letter
        that was sent, and a number that copies an audited score may be the same price again.
        """
        is_decided, is_score = ~np.isnan(self.got), self.question.decision is None
        got = self.got[is_decided]
        for name in () if self._are_named else self.values:
            values = self.values[name][is_decided]
            # Nothing is written after the cut at the median that stands for a score's decision.
            is_flag = not is_score and marks_some_approved(values, got)
            if tells_the_decision(values, got):
                may_restate = is_flag or is_score or values.dtype.kind != "f"
                yield Doubt(name, "alone tells many decisions", may_restate)
            elif is_flag:
                yield Doubt(name, "has a value that hardly any declined person has", True)
