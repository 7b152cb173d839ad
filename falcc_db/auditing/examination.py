"""The steps of one audit: place and count the people, then work out the figures."""

from dataclasses import replace

import pandas as pd

from falcc_db.auditing import privacy
from falcc_db.auditing.answers import Answers
from falcc_db.auditing.attributes import attributes_of, by_group
from falcc_db.auditing.coding import Coding, code_decisions, code_outcomes
from falcc_db.auditing.controls import Controls
from falcc_db.auditing.counting import Source
from falcc_db.auditing.disclosure import Disclosure
from falcc_db.auditing.estimates import ASSUMPTION, Estimate
from falcc_db.auditing.measurements import impact_verdict
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.auditing.result import Audit
from falcc_db.auditing.scores import BANDS, CALIBRATION, HIGH_IS_GOOD, NOBODY_BEYOND, SCORES, Scores
from falcc_db.auditing.whole import whole_table_model
from falcc_db.compiler.counts import Measures
from falcc_db.database.registry import Stored
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.errors import OptionError
from falcc_db.impact import in_memory
from falcc_db.model.model import Model
from falcc_db.model.reasons import favorable_index
from falcc_db.options.kinds import listed
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.statistics.drift import DRIFT, SHARES, column_histograms, drift_sql
from falcc_db.statistics.rates import (
    attribute_splits,
    listed_regions,
    statistics_sql,
    tallies_sql,
    texts_sql,
)

DECISIONS = ["attribute", "group_name", "decision", "people", "share"]


class Examination:
    """Making one counts the table, and draws a sample of it."""

    def __init__(self, source: Source, stored: Stored | None, question: Question) -> None:
        self.source, self.question, self.stored = source, question, stored
        self.coding: Coding | None = None
        self.attributes = self._attributes()
        self.people = People.of(source, self.attributes, question, stored)
        self.source, self.notes = self.people.rows, list(self.people.notes)
        self.estimates = [
            Estimate(self.source, number, *each)
            for number, each in enumerate(question.group_probabilities.items())
        ]
        if not self.attributes and not self.estimates:
            raise OptionError("Name the columns to group people by, with the option sensitive.")
        self.scores = Scores(self.people, question.score) if question.score else None
        self.notes += self.scores.notes if self.scores else []
        self.model = stored.record.model if stored else None
        self.label = self._take_model(self.model) if self.model else self._code_decisions()
        self.counts = self._count()
        score = self.scores.sql if self.scores else None
        self.controls = Controls(self.people, question, self.model, self._favoured, score)
        if self.scores and not (stored or question.decision or self.counts.decided_as.any()):
            self.notes.append(NOBODY_BEYOND)
        self._count_bins()
        if self.scores and question.outcome:
            self.scores.rank(self.attributes, question.outcome, self.counts, self.outcomes.values)
        self.notes += [ASSUMPTION.format(attribute=each.attribute) for each in self.estimates]

    def _attributes(self) -> tuple[Column, ...]:
        source, question = self.source, self.question
        trained = self.stored.record.model.groups.columns if self.stored else ()
        names = question.sensitive or [
            c.name for c in trained if source.has(c.name) or not question.group_probabilities
        ]
        return attributes_of(source, question.observed(names), trained, question.bands)

    def _take_model(self, model: Model) -> Label:
        question = self.question
        if question.similar is not None:
            raise OptionError("A model's controls are the columns that it reads. Omit similar.")
        if question.favorable_outcome is not None:
            raise OptionError("A model's outcomes are its label's values. Omit favorable_outcome.")
        wanted = {favorable_index(model, v) for v in listed(question.favorable) or [None]}
        if len(wanted) > 1:
            raise OptionError("Only one of a model's two decisions can be the favourable one.")
        (self.good,) = wanted
        return model.label

    def _code_decisions(self) -> Label:
        source, question = self.source, self.question
        if self.scores and question.decision is None:
            given, self.coding = self.scores.as_decisions(question.favorable)
            population = replace(self.people.population, decision=given)
            self.people = replace(self.people, population=population)
            self.good = 1
            if question.favorable is None:
                self.notes.append(HIGH_IS_GOOD)
        else:
            self.coding = code_decisions(source, str(question.decision), question.favorable)
            self.good = None if question.favorable is None else 1
        return self.coding.label

    def _favoured(self, texts: pd.Series) -> pd.Series:
        """Give 1 for a text that is the favourable decision, and 0 for another decision."""
        decided = self.counts.dropna(subset=["given", "decided_as"]).drop_duplicates("given")
        good = 1 if self.good is None else self.good
        return texts.map(dict(zip(decided.given, 1.0 * (decided.decided_as == good), strict=True)))

    def _count(self) -> pd.DataFrame:
        question, models = self.question, [self.model] if self.model else []
        measures = self.scores.measures if self.scores else Measures()
        for each in self.estimates:
            measures |= each.measures(with_scores=self.scores is not None)
        self.outcomes = self.label
        if self.coding is None:
            return self.people.count(models, measures, self.label)
        counts = self.people.count(models, measures)
        counts = counts.assign(decided_as=self.coding.classes(counts.given))
        if question.outcome is None:
            return counts.assign(turned_out=pd.Series(dtype="Int32"))
        favorable, good = question.favorable_outcome, self.coding.good
        outcomes = code_outcomes(self.source, question.outcome, favorable, good, counts)
        self.outcomes = outcomes.label
        return counts.assign(turned_out=outcomes.classes(counts.truth))

    def _count_bins(self) -> None:
        """With no training, there is drift only between the segments."""
        source, model, self._drift_sql = self.source, self.model, None
        if model is None and (by := self.question.by):
            by = source.column(by).name
            model = whole_table_model(self.controls, self.attributes, self.label, by)
        if model is None or model.baseline is None:
            return
        at_hand = {*model.columns, *self.attributes}
        histograms = column_histograms(model, model.baseline, at_hand, source.inputs)
        self._binned = self.people.histograms([each.sql for each in histograms])
        queries = ("FROM counts", "FROM binned")
        is_trained = self.stored is not None
        self._drift_sql = drift_sql(
            DIALECT, model, model.baseline, histograms, *queries, is_trained
        )

    def result(self) -> Audit:
        question, stored = self.question, self.stored
        exact, good = self._frames(), 1 if self.good is None else self.good
        rule = Disclosure(self.attributes, {each.key: each.meanings for each in self.estimates})
        attributes = (*(each.name for each in self.attributes), *question.group_probabilities)
        rates, values = exact["rates"], self.label.values
        overall = rates[rates.region.isna() & rates.segment.isna()]
        answers = Answers(
            self.people, self.controls, question, self.model, overall, exact["scores"]
        )
        exact |= answers.frames
        impact = impact_verdict(rates, question)
        asked = replace(question, favorable=None if self.good is None else values[self.good])
        return Audit(
            **vars(asked) | (stored._asdict() if stored else dict.fromkeys(Stored._fields)),
            **exact | {"drift": exact["drift"][DRIFT]},
            public=privacy.shown_frames(exact, self.counts, rule, good),
            impact=impact,
            treatment=answers.verdict(impact, attributes),
            basis=answers.basis,
            table=self.source.table,
            label=self.label,
            attributes=attributes,
            good_outcome=self.outcomes.values[good],
            notes=tuple(self.notes),
            row_notes=tuple(self.people.notes),
        )

    def _frames(self) -> dict[str, pd.DataFrame]:
        bins = pd.DataFrame(columns=list({*DRIFT, *SHARES}), dtype=object)
        bins = bins.assign(stability_index=0.0, is_main=False)
        if self._drift_sql:
            bins = in_memory(self._drift_sql, counts=self.counts, binned=self._binned)
        rates, counts = self._rates(), self.counts[self.counts.in_whole]
        scores = {
            "scores": pd.DataFrame(columns=SCORES),
            "calibration": pd.DataFrame(columns=CALIBRATION),
        }
        if self.scores:
            overall = rates[rates.region.isna() & rates.segment.isna()]
            scores = self.scores.frames(counts, self.attributes, self.estimates, overall)
        return {
            **scores,
            "rates": rates,
            "drift": bins[bins.is_main].reset_index(drop=True),
            "shares": bins[SHARES],
            "decisions": self._decisions(counts),
            "cells": counts.filter(regex="^(people|value_)").assign(
                selection=counts.decided_as == (1 if self.good is None else self.good),
                scoring=counts.decile.astype("Int64") > BANDS // 2 if self.scores else None,
            ),
        }

    def _rates(self) -> pd.DataFrame:
        question, frames = self.question, {"counts": self.counts}
        tallies = tallies_sql(
            DIALECT, self.model, self.attributes, "FROM counts", DIALECT.literal(self.good)
        )
        regions, good = len(listed_regions(self.model)), 1 if self.good is None else self.good
        for slicing, each in enumerate(self.estimates, len(attribute_splits(self.attributes))):
            frames[f"estimated_{slicing}"] = each.tallies(self.counts, slicing, regions, good)
            tallies = f"({tallies}) UNION ALL BY NAME FROM estimated_{slicing}"
        sql = statistics_sql(
            DIALECT,
            self.model,
            self.label,
            tallies,
            favorable=DIALECT.literal(self.good),
            threshold=DIALECT.double(question.threshold),
            confidence=DIALECT.double(question.confidence),
            has_outcomes=DIALECT.literal(question.outcome is not None),
            references=texts_sql(DIALECT, question.references),
            version=DIALECT.literal(self.stored.version if self.stored else None),
        )
        return in_memory(sql, **frames)

    def _decisions(self, counts: pd.DataFrame) -> pd.DataFrame:
        """Each group's share of each decision, where there are more than two."""
        rows = []
        if self.coding and len(self.coding.values) > 2:
            decisions = counts.given.map(self.coding.value_of)
            for attribute, name, index in by_group(counts, self.attributes):
                sums = counts.loc[index, ["people", "weight_sum"]].groupby(decisions).sum()
                sums = sums.reindex(self.coding.values, fill_value=0)
                sums["weight_sum"] /= sums.weight_sum.sum() or float("nan")
                rows += [(attribute, name, *row) for row in sums.itertuples()]
        return pd.DataFrame(rows, columns=DECISIONS)
