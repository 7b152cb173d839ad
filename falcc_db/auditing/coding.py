"""Read a column of decisions or outcomes as favourable or not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from falcc_db.auditing.question import written
from falcc_db.errors import DataError, OptionError
from falcc_db.limits import MIN_PEOPLE
from falcc_db.options.kinds import listed
from falcc_db.profile.missing import MISSING
from falcc_db.profile.spellings import YES_OR_NO, meaning
from falcc_db.schema.columns import fold
from falcc_db.schema.label import Label
from falcc_db.sources.table import Source

MOST_VALUES = 20


@dataclass(frozen=True)
class Coding:
    """The values of a column that no model describes. There may be more than two."""

    column: str
    value_of: Mapping[str, str]
    """For each text in the column, the commonest way in which its value is written."""
    good: Collection[str] = ()

    @classmethod
    def of(cls, source: Source, name: str, what: str) -> Self:
        found = source.column(name)
        texts = [text for text in source.commonest(name) if fold(text) not in MISSING]
        names: dict[object, str] = {}
        for text in texts:
            shown = text.strip() if found.kind == "text" else str(meaning(text, ()))
            names.setdefault(meaning(text, texts), shown)
        if not 0 < len(names) <= MOST_VALUES:
            fix = "Name a column with fewer, or give a score as the option score."
            raise DataError(
                f"The column {found.name!r} cannot hold {what}, because it "
                + (f"has over {MOST_VALUES} different values. {fix}" if names else "is empty.")
            )
        return cls(found.name, {text: names[meaning(text, texts)] for text in texts})

    @property
    def values(self) -> list[str]:
        return sorted(set(self.value_of.values()))

    def find(self, value: object) -> str | None:
        """The column's own way to write the value, or None if it has no such value."""
        texts = list(self.value_of)
        meanings = {meaning(text, texts): name for text, name in self.value_of.items()}
        return meanings.get(meaning(written(value), texts))

    def favoring(self, favorable: object, option: str) -> Self:
        """The same coding, in which these one or more values are the good ones."""
        good = []
        for value in listed(favorable) or ():
            found = self.find(value)
            # In a column of yes and no, it may well be that nobody got a yes.
            if found is None and {*map(fold, self.values), fold(written(value))} <= {*YES_OR_NO}:
                found = written(value)
            if found is None:
                raise OptionError(
                    f"{value!r} is not a value of {self.column!r}. {self.ask(option)}"
                )
            good.append(found)
        return replace(self, good=sorted(set(good)))

    def ask(self, option: str) -> str:
        return f"Give {option} one of: {', '.join(map(repr, self.values))}."

    @property
    def label(self) -> Label:
        """A label whose second value stands for the good values, and its first for the others."""
        others = [value for value in self.values if value not in self.good]
        rest = others[0] if len(others) == 1 else "anything else"
        return Label(self.column, "VARCHAR", (rest, " or ".join(self.good)))

    def classes(self, texts: pd.Series) -> pd.Series:
        is_good = {text: int(value in self.good) for text, value in self.value_of.items()}
        return texts.map(is_good).astype("Int32")

    def about_the_rest(self, counts: pd.DataFrame) -> list[str]:
        """Say which decisions count as unfavourable, if several do. A rare one is not named."""
        whole = counts[counts.in_whole]
        people = whole.people.groupby(whole.given.map(self.value_of)).sum()
        people = people[~people.index.isin(self.good)]
        names = list(people.index[people >= MIN_PEOPLE])
        names += ["rare ones"] * (len(names) < len(people))
        note = (
            f"These values of {self.column} all count as unfavourable: {', '.join(names)}. If some "
            "are no decision, as a withdrawn application is, leave those rows out."
        )
        return [note] if len(people) > 1 else []


def code_decisions(source: Source, name: str, favorable: object) -> Coding:
    coding = Coding.of(source, name, "decisions")
    if favorable is None and len(coding.values) > 2:
        raise OptionError(f"Which decision is good for the person? {coding.ask('favorable')}")
    return coding.favoring(coding.values[-1] if favorable is None else favorable, "favorable")


def code_outcomes(
    source: Source, name: str, favorable: object, good: Collection[str], counts: pd.DataFrame
) -> Coding:
    """The good outcome is the one that is given, or else the one written as the good decision is.

    Failing that, it is the one of two outcomes whose people more often got the good decision.
    """
    coding = Coding.of(source, name, "outcomes")
    if favorable is None:
        alike = list(filter(None, map(coding.find, good)))
        decided = counts[counts.decided_as.notna()]
        outcomes = decided.truth.map(coding.value_of)
        people = decided.people.groupby(outcomes).sum()
        rates = (decided.people * decided.decided_as).groupby(outcomes).sum() / people
        favored = [rates.idxmax()] if len(coding.values) == rates.nunique() == 2 else []
        # A yes may mean repaid or defaulted, so its spelling counts only if the decisions agree.
        is_unclear = any(fold(value) in YES_OR_NO for value in alike) and alike != favored
        favorable = None if is_unclear else alike or favored or None
    if favorable is None:
        raise OptionError(f"Which outcome is the good one? {coding.ask('favorable_outcome')}")
    return coding.favoring(favorable, "favorable_outcome")
