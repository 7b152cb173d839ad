"""A table's population, in the database that holds it. Only counts and a sample come out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from falcc_db.auditing.question import Question
from falcc_db.compiler.counts import Measures, counts_sql, histograms_sql
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.passes import require_compilable
from falcc_db.compiler.population import (
    BATCH,
    HAS_INPUTS,
    KEY,
    LOG_COLUMNS,
    VERSION,
    Log,
    Population,
    RandomOrder,
    person_sql,
)
from falcc_db.compiler.program import nest
from falcc_db.database.registry import Stored
from falcc_db.errors import DataError
from falcc_db.model.model import Model
from falcc_db.profile import Roles, TableFacts, people_of
from falcc_db.profile.names import names_identifier
from falcc_db.profile.people import is_plain_identifier
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.sources.table import Source


@dataclass(frozen=True)
class People:
    source: Source
    population: Population
    notes: Sequence[str] = ()
    """Sentences on the rows that do not count, or count only in part."""

    @classmethod
    def of(
        cls, source: Source, attributes: Sequence[Column], question: Question, stored: Stored | None
    ) -> Self:
        engine, model = source.engine, stored.record.model if stored else None
        source.require([*(model.columns if model else ()), *attributes])
        texts = {name: source.text_sql(name if source.has(name) else None) for name in LOG_COLUMNS}
        is_log, key = source.has(BATCH) and source.has(VERSION), KEY if source.has(KEY) else None
        person = model.person if model and model.person and source.has(model.person) else None
        if not (person or key):
            person = _find_person(source, attributes, question)
        population = Population(
            engine.dialect,
            RandomOrder(engine.row_number, engine.seeded_fraction),
            source.sql,
            attributes,
            decision=question.decision and source.text_sql(question.decision),
            is_decided=engine.dialect.literal(not stored or question.decision is not None),
            outcome=question.outcome and source.text_sql(question.outcome),
            weight=question.weight and source.number_sql(question.weight, "weight"),
            segments=source.segments(question.by) if question.by else None,
            person=person_sql(
                person and source.text_sql(person), key and texts[key], engine.dialect
            ),
            log=Log(model, stored.version, texts) if model and stored and is_log else None,
        )
        notes = _lacking_inputs(source, population)
        if person or key:
            notes.append(
                f"Rows with the same {person or key} are one person. Where there are several, one "
                f"was drawn at random{', and one in each segment' * bool(question.by)}. Without "
                "that column, every row would count."
            )
        return cls(source, population, notes)

    @property
    def rows(self) -> Source:
        """The whole table, with one row for each person."""
        return replace(self.source, narrowed=self.population.whole.table)

    def count(
        self, models: Sequence[Model], measures: Measures, label: Label | None = None
    ) -> pd.DataFrame:
        """The rows of `counts_sql`. Each key of the `measures` must give a text."""
        for model in models:
            require_compilable(model)
            self.source.require(model.columns)
        counts = self.source.engine.frame(counts_sql(self.population, models, measures, label))
        for complaint in sorted(counts.pop("complaint").dropna()):
            raise DataError(complaint)
        # Engines give any type to a column that holds only missing values.
        texts = ["segment", "given", "truth", *measures.keys, *self.population.group_columns]
        numbered = counts.filter(regex=r"^(region|decision_\d+|decided_as|turned_out)$")
        types = dict.fromkeys(counts, "float64") | dict.fromkeys(texts, "string")
        types |= dict.fromkeys(numbered, "Int32") | {"people": "int64", "in_whole": "bool"}
        return counts.astype(types)

    def histograms(self, bins: Sequence[str]) -> pd.DataFrame:
        found = self.source.engine.frame(histograms_sql(self.population, bins))
        return found.astype({"segment": "string", "in_whole": "bool"})

    def sample(self, values: Mapping[str, str], most: int) -> pd.DataFrame:
        """About `most` people of the whole table, or all, with small groups kept whole.

        `values` is SQL about a row, such as its score, by any name. The sample also has `value_N`,
        `given` and `truth` as the counts do, each row's `weight`, and its `chance` of being drawn.
        Those five names begin with `falcc_`.
        """
        whole, dialect = self.population.whole, self.population.dialect
        groups = {f"falcc_{name}": sql for name, sql in whole.group_columns.items()}
        texts = {
            "falcc_given": whole.decision or dialect.as_text("NULL"),
            "falcc_truth": whole.outcome or dialect.as_text("NULL"),
        }
        named = {**values, **texts, "falcc_weight": whole.weight or dialect.double(1), **groups}
        keyed = nest([whole.group_keys], whole.rows, dialect, kept="*")
        frame = replace(self.source, narrowed=f"({keyed})").sample(named, most, [*groups.values()])
        return frame.astype(dict.fromkeys([*texts, *groups], "string"))


def _lacking_inputs(source: Source, population: Population) -> list[str]:
    if population.log is None:
        return []
    entries = replace(population, person=None, is_decided="TRUE").rows
    ((lacking,),) = source.engine.rows(
        f"SELECT COUNT(*) FROM {entries} AS {ROW} WHERE NOT {HAS_INPUTS}"
    )
    note = (
        f"Entries that were logged without this version's inputs: {lacking:,}. They are in no "
        "region, and in no column's drift."
    )
    return [note] if lacking else []


def _find_person(source: Source, attributes: Sequence[Column], question: Question) -> str | None:
    """Ask the profile, as training does. It is sure only of addresses or a name like `user_id`."""
    taken = {source.column(name).name for name in question.columns} | {c.name for c in attributes}
    candidates = [
        Column(found.name, "text")
        for found in source.columns
        if found.name not in taken
        and (found.kind == "text" or (found.kind == "number" and names_identifier(found.name)))
    ]
    if not candidates or not attributes:
        return None
    frame = source.sample(source.values(*candidates, *attributes))
    frame = frame[
        [
            *(c.name for c in attributes),
            *(c.name for c in candidates if is_plain_identifier(frame[c.name])),
        ]
    ]
    roles = Roles([column.name for column in attributes])
    return people_of(frame, roles, TableFacts(kinds={c.name: c.kind for c in attributes}))[0]
