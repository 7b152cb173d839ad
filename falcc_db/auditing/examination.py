"""The steps of one audit: place and count the people, then work out the figures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from falcc_db.auditing import privacy
from falcc_db.auditing.answers import Answers
from falcc_db.auditing.attributes import attributes_of, by_group
from falcc_db.auditing.coding import Coding, code_decisions, code_outcomes
from falcc_db.auditing.controls import Controls
from falcc_db.auditing.disclosure import Disclosure
from falcc_db.auditing.estimates import ASSUMPTION, Estimate
from falcc_db.auditing.expectations import LOGGED, count_probabilities, logged_models
from falcc_db.auditing.measurements import impact_verdict
from falcc_db.auditing.people import People
from falcc_db.auditing.performance import PERFORMANCE, Performance
from falcc_db.auditing.question import Question
from falcc_db.auditing.result import Audit
from falcc_db.auditing.scores import BANDS, CALIBRATION, HIGH_IS_GOOD, NOBODY_BEYOND, SCORES, Scores
from falcc_db.compiler.counts import Measures
from falcc_db.compiler.population import VERSION
from falcc_db.database.registry import Registry, Stored
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.errors import OptionError
from falcc_db.files.notation import name_key
from falcc_db.impact import in_memory
from falcc_db.limits import MIN_ROWS
from falcc_db.model.model import Model
from falcc_db.model.reasons import favorable_index
from falcc_db.options.kinds import listed
from falcc_db.schema.columns import Column, ascii_lower
from falcc_db.schema.label import Label
from falcc_db.sources.table import Source
from falcc_db.statistics.drift import (
    DRIFT,
    SHARES,
    Histogram,
    drift_sql,
    of_column,
    trained_histograms,
)
from falcc_db.statistics.rates import attribute_splits, listed_regions, statistics_sql, texts_sql
from falcc_db.training.evaluation.baseline import distribution

DECISIONS = ["attribute", "group_name", "decision", "people", "share"]
REVERSED_AUC = 0.4
AS_THE_LABEL = (
    "A model's outcomes must be written as its label {!r} is, with its favourable value for the "
    "good one. If the column is the other way round, audit a view that reverses it."
)


class Examination:
    """Making one counts the table, and draws a sample of it."""

    def __init__(
        self, source: Source, stored: Stored | None, question: Question, registry: Registry | None
    ) -> None:
        self.source, self.question, self.stored = source, question, stored
        self.model = stored.record.model if stored else None
        model_of = logged_models(registry, source, question)
        self.logged = model_of if question.outcome and source.has(LOGGED) else None
        self.coding: Coding | None = None
        self.attributes = self._attributes()
        self.people = People.of(source, self.attributes, question, stored)
        self.source, self.notes = self.people.rows, list(self.people.notes)
        self.estimates = [
            Estimate(self.source, number, *each)
            for number, each in enumerate(question.group_probabilities.items())
        ]
        if not (self.attributes or self.estimates or (self.model and question.outcome)):
            raise OptionError("Name the columns to group people by, with the option sensitive.")
        self.scores = Scores(self.people, question.score) if question.score else None
        self.notes += self.scores.notes if self.scores else []
        self.label = self._take_model(self.model) if self.model else self._code_decisions()
        self.counted = 1 if self.good is None else self.good
        """Rates are those of this decision, which is the favourable one if that is known."""
        self.counts = self._count(Measures())
        self.notes += self.coding.about_the_rest(self.counts) if self.coding else []
        score = self.scores.sql if self.scores else None
        makers = {}
        if model_of and self.model and question.decision:
            makers = {text: model_of(text) for text in self.source.commonest(VERSION)}
        self.controls = Controls(self.people, question, self.model, self._favoured, score, makers)
        if self.scores and not (stored or question.decision or self.counts.decided_as.any()):
            self.notes.append(NOBODY_BEYOND)
        self.notes += [ASSUMPTION.format(attribute=each.attribute) for each in self.estimates]

    def _attributes(self) -> tuple[Column, ...]:
        source, question = self.source, self.question
        trained = self.model.groups.columns if self.model else ()
        # Outcomes can be judged without the groups, which a blind model's table need not hold.
        are_optional = question.group_probabilities or question.outcome
        names = question.sensitive or [
            c.name for c in trained if source.has(c.name) or not are_optional
        ]
        return attributes_of(source, question.observed(names), trained, question.bands)

    def _take_model(self, model: Model) -> Label:
        question = self.question
        if question.similar is not None:
            raise OptionError("A model's controls are the columns that it reads. Omit similar.")
        wanted = {favorable_index(model, v) for v in listed(question.favorable) or [None]}
        if len(wanted) > 1:
            raise OptionError("Only one of a model's two decisions can be the favourable one.")
        (self.good,) = wanted
        if set(map(model.label.index_of, listed(question.favorable_outcome) or ())) - wanted:
            raise OptionError(AS_THE_LABEL.format(model.label.name))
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
        return (self._coded(texts, "decided_as") == self.counted).astype(float)

    def _count(self, measures: Measures) -> pd.DataFrame:
        question, models = self.question, [self.model] if self.model else []
        measures |= self.scores.measures if self.scores else Measures()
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
        model = self.logged and self.logged(None)
        if (
            favorable is None
            and model
            and ascii_lower(model.label.name) == ascii_lower(question.outcome)
        ):
            favorable = None if model.favorable is None else model.label.values[model.favorable]
        outcomes = code_outcomes(self.source, question.outcome, favorable, good, counts)
        self.outcomes = outcomes.label
        return counts.assign(turned_out=outcomes.classes(counts.truth))

    def _drift(self) -> pd.DataFrame:
        """With no training, there is drift only between the segments."""
        model, source, controls, by = self.model, self.source, self.controls, self.question.by
        if model and model.baseline:
            at_hand = {*model.columns, *self.attributes}
            every = trained_histograms(model, model.baseline, at_hand, source.inputs)
            size = sum(model.regions.people)
        elif model is None and by and len(controls.frame) >= MIN_ROWS:
            columns = [c for c in controls.columns if c.name != source.column(by).name]
            columns += self.attributes
            rows, size = controls.read(columns).values, len(controls.frame)
            # The sample gives only the bins, since the shares are those of the whole table.
            every = [Histogram("decisions", "decisions", self.label.values, [0.5, 0.5])]
            for column in dict.fromkeys(columns):
                spread = distribution(column, rows, np.arange(size), np.ones(size))
                every.append(of_column(column, spread, source.inputs))
        else:
            bins = pd.DataFrame(columns=list({*DRIFT, *SHARES}), dtype=object)
            return bins.assign(stability_index=0.0, is_main=False)
        binned = self.people.histograms([each.sql for each in every if each.sql])
        sql = drift_sql(DIALECT, every, size, "FROM counts", "FROM binned")
        return in_memory(sql, counts=self.counts, binned=binned)

    def _performance(self, rates: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the frame `performance`, and the counts behind it."""
        model = self.model and replace(self.model, favorable=self.good)
        model = model or (self.logged and self.logged(None))
        if not (model and self.question.outcome) or (self.coding and model.favorable is None):
            return pd.DataFrame(columns=PERFORMANCE), self.counts[:0]
        segments = list(rates.segment.dropna().unique())
        counts = count_probabilities(self.people, model, self.logged, len(segments))
        decided = self._coded(counts.given, "decided_as")
        counts["decided_as"] = decided if self.question.decision else counts.decision_0
        counts["turned_out"] = self._coded(counts.truth, "turned_out")
        if self.coding and model.favorable == 0:
            counts["turned_out"] = 1 - counts.turned_out
        counts = counts[counts.decided_as.notna()]
        found = Performance(counts, self.attributes, model, self.logged or (lambda _: model))
        frame = found.frame(segments, self.question.confidence)
        self._require_right_way_round(frame, model.label)
        return frame, found.counts

    def _require_right_way_round(self, performance: pd.DataFrame, label: Label) -> None:
        """A yes may mean repaid or defaulted. Decay brings the AUC to a half, and not far below."""
        name, whole = str(self.question.outcome), performance[:1]
        is_told = self.question.favorable_outcome is not None or name_key(name) == name_key(
            label.name
        )
        if not is_told and ((whole.verdict == "degraded") & (whole.auc < REVERSED_AUC)).any():
            raise OptionError(
                f"The outcomes in {name!r} run against the model, as if they meant the opposite. "
                f"{AS_THE_LABEL.format(label.name)} If it is right, give favorable_outcome."
            )

    def _coded(self, texts: pd.Series, name: str) -> pd.Series:
        """Read decisions or outcomes as the column of the counts with that name has them."""
        coded = self.counts.groupby("given" if name == "decided_as" else "truth")[name].first()
        return texts.map(coded).astype("Int32")

    def result(self) -> Audit:
        question, stored, good = self.question, self.stored, self.counted
        bins, rates, counts = self._drift(), self._rates(), self.counts[self.counts.in_whole]
        overall, values = rates[rates.region.isna() & rates.segment.isna()], self.label.values
        scores, calibration = pd.DataFrame(columns=SCORES), pd.DataFrame(columns=CALIBRATION)
        if self.scores:
            scores, calibration = self.scores.frames(
                self.counts, self.outcomes, self.estimates, overall
            )
        exact = {
            "calibration": calibration,
            "rates": rates,
            "drift": bins[bins.is_main].reset_index(drop=True),
            "shares": bins[SHARES],
            "decisions": self._decisions(counts),
            "cells": counts.filter(regex="^(people|value_)").assign(
                selection=counts.decided_as == good,
                scoring=counts.decile.astype("Int64") > BANDS // 2 if self.scores else None,
            ),
        }
        rule = Disclosure(self.attributes, {each.key: each.meanings for each in self.estimates})
        attributes = (*(each.name for each in self.attributes), *question.group_probabilities)
        answers = Answers(self.controls, overall, scores, self._count)
        exact |= answers.frames
        exact["performance"], by_band = self._performance(rates)
        counts = self.counts if answers.by_pocket is None else answers.by_pocket
        impact = impact_verdict(rates, question)
        asked = replace(question, favorable=None if self.good is None else values[self.good])
        return Audit(
            **vars(asked) | (stored._asdict() if stored else dict.fromkeys(Stored._fields)),
            **exact | {"drift": exact["drift"][DRIFT]},
            public=privacy.shown_frames(exact, counts, by_band, rule, good),
            impact=impact,
            treatment=answers.verdict(impact, attributes),
            basis=answers.basis,
            # A report is passed on, so it names no folder.
            table=Path(self.source.name).name if self.source.file else self.source.table,
            label=self.label,
            attributes=attributes,
            good_outcome=self.outcomes.values[good],
            notes=tuple(self.notes),
            row_notes=tuple(self.people.notes),
        )

    def _rates(self) -> pd.DataFrame:
        question, regions = self.question, len(listed_regions(self.model))
        estimated = {
            f"estimated_{slicing}": each.tallies(self.counts, slicing, regions, self.counted)
            for slicing, each in enumerate(self.estimates, len(attribute_splits(self.attributes)))
        }
        sql = statistics_sql(
            DIALECT,
            self.model,
            self.label,
            self.attributes,
            "FROM counts",
            estimated,
            favorable=DIALECT.literal(self.good),
            threshold=DIALECT.double(question.threshold),
            confidence=DIALECT.double(question.confidence),
            has_outcomes=DIALECT.literal(question.outcome is not None),
            references=texts_sql(DIALECT, question.references),
            version=DIALECT.literal(self.stored.version if self.stored else None),
        )
        return in_memory(sql, counts=self.counts, **estimated)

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
