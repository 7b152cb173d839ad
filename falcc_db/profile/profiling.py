"""Work out a table's profile. A column is judged by its values first, and by its name second."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db.errors import DataError, FalccError
from falcc_db.profile import leaks
from falcc_db.profile.columns import EMPTY, Unusable, describe_feature, describe_sensitive
from falcc_db.profile.dates import DATE, holds_dates
from falcc_db.profile.given import NO_BASIS, Roles, RowFacts, TableFacts
from falcc_db.profile.identifiers import IDENTIFIER, is_identifier
from falcc_db.profile.missing import without_marks
from falcc_db.profile.names import names_date, names_identifier, names_protected
from falcc_db.profile.numbers import BANDS
from falcc_db.profile.people import infer_people, is_sure, numbered_people
from falcc_db.profile.protected import PROTECTED, is_copy, levels_of, trait_of, why_protected
from falcc_db.profile.result import Entry, Profile, Role
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Floats, Indices

LOOKED_AT = 50_000
MOST_GROUPS = 30
"""A protected number with more values than this is a quantity, as an age is."""
_YES_OR_NO = Label("the outcome", "BOOLEAN", ("false", "true"))


def profile_of(
    frame: pd.DataFrame,
    roles: Roles,
    facts: TableFacts | None = None,
    *,
    outcomes: Indices | None = None,
    label: Label = _YES_OR_NO,
    headcounts: Floats | None = None,
) -> Profile:
    """Say what each column of `frame` is. Nothing is raised: the profile lists the problems.

    `outcomes` holds each row's label or decision as 0 or 1, or else NO_BASIS or NO_OUTCOME.
    `label` names them in sentences. Each row stands for its `headcounts` rows.
    """
    return _Profiler(frame, roles, facts, outcomes, headcounts).profile(label)


def people_of(
    frame: pd.DataFrame,
    roles: Roles,
    facts: TableFacts | None = None,
    outcomes: Indices | None = None,
) -> tuple[str | None, Indices]:
    """Give just a profile's `person` and `person_of`, which is quicker."""
    profiler = _Profiler(frame, roles, facts, outcomes, None)
    return profiler.find_people()[1], profiler.rows.person_of


class _Profiler:
    def __init__(
        self,
        frame: pd.DataFrame,
        roles: Roles,
        facts: TableFacts | None,
        outcomes: Indices | None,
        headcounts: Floats | None,
    ) -> None:
        self.roles, self.facts = roles, facts or TableFacts()
        self.rows = RowFacts(
            np.zeros(len(frame), np.intp) if outcomes is None else outcomes,
            np.arange(len(frame)),
            np.ones(len(frame)) if headcounts is None else headcounts,
        )
        self.frame = frame.reset_index(drop=True)
        for position, (name, series) in enumerate(self.frame.items()):
            if name not in roles.required and (cleaned := without_marks(series)) is not series:
                self.frame.isetitem(position, cleaned)
        self.notes: list[str] = []
        self.problems: list[FalccError] = []

    def profile(self, label: Label) -> Profile:
        roles = self.roles
        identifier, person = self.find_people()
        entries = {name: self._sensitive(name) for name in roles.sensitive}
        for name in self.frame:
            if name not in (*roles.sensitive, *roles.excluded):
                entries[name] = self._ordinary(name, tells_people_apart=name == identifier)
        rows = self.facts.read(self.frame, [e.column for e in entries.values() if e.column])
        seen = np.flatnonzero(self.rows.outcomes != NO_BASIS)
        if len(seen) > LOOKED_AT:
            seen = np.random.default_rng(0).choice(seen, LOOKED_AT, replace=False)
        warnings: list[str] = []
        originals = dict(self._originals(entries, rows, seen))
        for name, entry in entries.items():
            if entry.role == "feature" and entry.column and len(seen):
                values = rows.values[name].iloc[seen]
                entry = self._unless_copy(entry, levels_of(values), originals, entries)
                entries[name], warning = leaks.checked(
                    entry, values, self.rows.outcomes[seen], label, name in roles.included
                )
                warnings += filter(None, [warning])
        self.problems += leaks.problems(entries.values(), label)
        entries = {name: entries[name] for name in self.frame if name in entries}
        sentences = tuple(self.notes), tuple(warnings), tuple(self.problems)
        return Profile(entries, self.frame, rows, self.rows.person_of, person, *sentences)

    def find_people(self) -> tuple[str | None, str | None]:
        """Number the people. Give the column that did it, and the same again if it is sure."""
        roles, frame = self.roles, self.frame
        name = person = roles.person
        if name is not None:
            person_of = numbered_people(frame[name])
        else:
            groups = np.zeros(len(frame), np.intp)
            for column in filter(None, (self._sensitive(n).column for n in roles.sensitive)):
                levels = self._groups(column, self.facts.read(frame, [column]))
                groups = pd.factorize(groups * (levels.max(initial=0) + 1) + levels)[0]
            # The sensitive columns are described again once the people are known.
            self.notes, self.problems = [], []
            candidates = {
                each: series
                for each, series in frame.items()
                if each not in (*roles.sensitive, *roles.included)
                and (each not in roles.excluded or names_identifier(each))
            }
            name, person_of = infer_people(candidates, groups, self.rows.outcomes)
            person = name if name and is_sure(frame[name], person_of, groups) else None
        self.rows = replace(self.rows, person_of=person_of)
        if (people := len(np.unique(person_of))) < len(person_of):
            self.notes.append(
                f"Rows with the same {name} count as one person: {people:,} people in all."
                + " If that is wrong, name a column with the option person." * (not roles.person)
            )
        return name, person

    def _sensitive(self, name: str) -> Entry:
        try:
            column, note = describe_sensitive(self.frame[name], self.rows, self.facts, self.roles)
        except (Unusable, FalccError) as error:
            return self._unusable(name, error, is_needed=True)
        self.notes += filter(None, [note])
        return Entry(name, "sensitive", column)

    def _ordinary(self, name: str, *, tells_people_apart: bool) -> Entry:
        roles, series = self.roles, self.frame[name]
        role: Role = "feature"
        reason, kind = None, self.facts.kinds.get(name)
        if name in roles.included:
            pass
        elif name == roles.person and name not in roles.required:
            return Entry(name, "person")
        elif name == roles.person:
            role, reason = "person", IDENTIFIER
        elif names_protected(name):
            role, reason = "protected", PROTECTED
        elif (
            kind != "date"
            and not (names_date(name) and holds_dates(series))
            and is_identifier(
                series,
                self.rows,
                tells_people_apart=tells_people_apart,
                is_sorted=self.facts.is_sorted,
            )
        ):
            role, reason = "person" if tells_people_apart else "identifier", IDENTIFIER
        elif holds_dates(series, kind):
            role, reason = "date", DATE
        is_needed = name in roles.included or name in roles.required
        if role not in ("feature", "protected") and not is_needed:
            return Entry(name, role, reason=reason)
        try:
            column, note = describe_feature(series, self.rows, self.facts, roles)
        except (Unusable, FalccError) as error:
            if reason and not is_needed:
                return Entry(name, role, reason=reason)
            return self._unusable(name, error, is_needed=is_needed)
        entry = Entry(name, "feature", column)
        if reason := reason or why_protected(column):
            is_protected = role in ("feature", "protected")
            entry = self._barred(entry, "protected" if is_protected else role, reason, is_protected)
        elif trait := trait_of(column):
            entry = self._barred(entry, "protected", trait, True, applies=roles.blind)
        self.notes += [note] if note and entry.role == "feature" else []
        return entry

    def _barred(
        self, entry: Entry, role: Role, reason: str, not_blind: bool, *, applies: bool = True
    ) -> Entry:
        """Leave a feature out, unless the user or a fitted model needs it."""
        if entry.name in self.roles.included:
            return entry
        entry = replace(entry, not_blind=not_blind)
        if not applies:
            return entry
        is_required = entry.name in self.roles.required
        return replace(entry, role="feature" if is_required else role, reason=reason)

    def _unusable(self, name: str, error: Exception, *, is_needed: bool) -> Entry:
        if isinstance(error, FalccError):
            self.problems.append(error)
            return Entry(name, "unusable")
        if is_needed:
            self.problems.append(DataError(f"The column {name!r} is needed, but is {error}."))
        return Entry(name, "empty" if str(error) == EMPTY else "unusable", reason=str(error))

    def _originals(
        self, entries: dict[str, Entry], rows: Rows, seen: Indices
    ) -> Iterator[tuple[str, Indices]]:
        """Yield the groups of each column that another may copy, even of an excluded one."""
        for name, entry in entries.items():
            if entry.column and (entry.role == "sensitive" or entry.not_blind):
                yield name, self._groups(entry.column, rows)[seen]
        for name in filter(names_protected, self.roles.excluded):
            with suppress(Unusable, FalccError, KeyError):
                column, _ = describe_feature(self.frame[name], self.rows, self.facts, self.roles)
                yield name, self._groups(column, self.facts.read(self.frame, [column]))[seen]

    @staticmethod
    def _groups(column: Column, rows: Rows) -> Indices:
        """Number each row's group from 1, and give 0 where it is not known."""
        values = column.banded(rows.values[column.name]).mask(rows.faults[column.name] > 0)
        is_quantity = not column.sensitive and values.nunique() > MOST_GROUPS
        return levels_of(values, BANDS if is_quantity else len(values))

    def _unless_copy(
        self, entry: Entry, levels: Indices, originals: dict[str, Indices], all_: dict[str, Entry]
    ) -> Entry:
        """A copy of a column that the model may read anyway is kept."""
        for name, groups in originals.items():
            if name == entry.name or entry.reason or not entry.column:
                continue
            if is_copy(entry.column, levels, groups):
                applies = self.roles.blind or name not in all_ or all_[name].role == "protected"
                entry = replace(entry, copies=entry.copies or name)
                entry = self._barred(
                    entry, "copy", f"all but a copy of {name}", True, applies=applies
                )
        return entry
