"""What training records for a validator is right, and tells on nobody."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from falcc_db import FalccClassifier
from falcc_db.database.training import _read
from falcc_db.datasets import make_loans
from falcc_db.engines.lookup import engine_for
from falcc_db.model.scorecard import lines_of
from falcc_db.training.data.frames import as_table
from falcc_db.training.evaluation.evidence import auc_interval, by_band, fingerprint
from falcc_db.training.evaluation.tallies import Tallies
from falcc_db.training.fitting import prepare
from tests.support import loan_model, loans

OPTIONS = FalccClassifier("sex").checked_options()


def sample_of(rows, labels, weights=None):
    return prepare(as_table(rows, labels, weights), OPTIONS)[0]


def test_the_lines_that_apply_to_a_person_add_up_to_their_score_and_are_counted():
    model, evidence, (rows, labels) = loan_model().model_, loan_model().summary_.evidence, loans()
    values, columns = model.read(rows).values, {c.name: c for c in model.columns}
    total = np.zeros(len(rows))
    for line in lines_of(model.scorers[0], model.columns):
        met = line.applies(values)
        own = line.term.values(values[line.term.column].to_numpy()) if line.term else 0
        total += met * (line.points + own)
        if tally := evidence.lines[line.wording(columns)]:
            # A group of under thirty people is not counted.
            assert tally.people == pytest.approx(met.sum(), abs=30)
            assert tally.rate == pytest.approx(labels[met].mean(), abs=0.02)
    assert total == pytest.approx(model.scorers[0].score(values))
    assert np.mean([tally is not None for tally in evidence.lines.values()]) > 0.7


def test_importance_bands_and_the_interval_fit_the_summary():
    summary = loan_model().summary_
    evidence = summary.evidence
    assert {each.column for each in evidence.importances[:2]} == {"income", "debt_ratio"}
    assert len(evidence.importances) == len(loan_model().model_.columns)
    assert evidence.auc_interval[0] < summary.model.auc < evidence.auc_interval[1]
    assert len(evidence.bands) == 10
    assert sum(band.share for band in evidence.bands) == pytest.approx(1)
    assert evidence.bands[0].rate < 0.3 < 0.7 < evidence.bands[-1].rate


def test_the_interval_covers_the_true_auc_even_if_people_repeat():
    sample, random = sample_of(*loans(300)), np.random.default_rng(0)
    twice = sample.take(np.tile(np.arange(300), 2))
    intervals = [
        auc_interval(twice, np.tile(random.normal(sample.outcomes), 2)) for _ in range(1000)
    ]
    true = norm.cdf(1 / np.sqrt(2))
    assert np.mean([low < true < high for low, high in intervals]) == pytest.approx(0.95, abs=0.02)


def test_no_combination_of_published_sums_rests_on_a_few_people():
    sample, random = sample_of(*loans(300)), np.random.default_rng(0)
    place, is_woman = random.permutation(300), sample.group_of == 0
    sets = [place >= 0, place < 100, place >= 104, place < 95, place < 200, place < 9]
    sets += [is_woman & (place != place[is_woman][0]), (place < 100) ^ (place >= 297)]
    tallies = Tallies(sample, len(sets))
    shown = [each for each in sets if tallies.of(each)]
    assert len(shown) == 3
    for some in combinations([*shown, is_woman], 3):
        for signs in np.ndindex(3, 3, 3):
            assert not 0 < np.count_nonzero((np.array(signs) - 1) @ np.array(some)) < 10


def test_many_rows_of_one_person_are_one_person():
    sample = sample_of(*loans(300))
    sample = replace(sample, person_of=np.maximum(np.arange(300), 40))
    tallies, place = Tallies(sample, 3), np.arange(300)
    assert tallies.of(place < 45) is None
    assert tallies.of(place >= 150).people == 150


def test_the_bands_do_not_give_away_the_outcomes_of_a_small_group():
    rows, labels = loans(400)
    rows.loc[:3, "sex"] = "X"
    sample, chances = sample_of(rows, labels), np.random.default_rng(0).random(400)
    other = replace(sample, outcomes=np.r_[1 - sample.outcomes[:4], sample.outcomes[4:]])
    assert by_band(sample, chances) == by_band(other, chances) != ()
    assert by_band(sample.take(np.arange(4, 20)), chances[:16]) == ()


def test_the_fingerprint_depends_on_the_rows_and_not_on_their_order_or_route(conn, tmp_path):
    rows = make_loans(300).assign(owner=np.arange(300) % 3 == 0, w=np.arange(300) % 7 / 3 + 1)
    rows.loc[::2, "job"] = rows.job.str.upper()

    def read(source):
        classifier, table = _read(
            engine_for(conn), source, label="approved", sensitive="sex", weight="w"
        )
        return fingerprint(prepare(table, classifier.checked_options())[0], OPTIONS)

    shuffled = rows.sample(frac=1, random_state=0)[rows.columns[::-1]]
    shuffled.to_csv(tmp_path / "t.csv", index=False)
    conn.from_df(rows[::-1]).create("t")
    in_python = sample_of(rows.drop(columns=["approved", "w"]), rows.approved, rows.w)
    expected = fingerprint(in_python, OPTIONS)
    assert {read(each) for each in (shuffled, tmp_path / "t.csv", "t")} == {expected}
    is_first = rows.index == 0
    changed = [
        rows.assign(approved=rows.approved ^ is_first),
        rows.assign(income=rows.income + is_first),
        rows.assign(w=rows.w + is_first),
        pd.concat([rows, rows[:2]]),
    ]
    assert len({expected, *map(read, changed)}) == 5
