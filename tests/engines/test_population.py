"""Audits, drift, comparisons, samples and the macros all count the same people."""

import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.engines.lookup import engine_for
from falcc_db.sources.table import Source
from tests.audit.building import BY_AGE, DEBT_ALONE, SEX, audited, built, people, serve_all, store
from tests.support import as_list


def visits():
    """A tenth of the people are well paid and come every month, and the others come once."""
    rows = people(1000).reset_index(names="who")
    regulars = rows[rows.pay == 9]
    later = [regulars.assign(month=month) for month in range(1, 12)]
    return pd.concat([rows.assign(month=rows.who % 12 * (rows.pay < 9)), *later])


@pytest.mark.parametrize("by", [None, "month"])
def test_drift_and_rates_count_each_person_once_in_sql_and_in_python(conn, by):
    serve_all(conn, built(DEBT_ALONE, history=people(1000), person="who"))
    conn.from_df(visits()).create("t")
    found = audited(conn, by=by)
    assert found.people == 1000
    assert found.drift.stability_index[found.drift.segment.isna()].max() < 1e-6
    in_sql = conn.execute("FROM falcc_drift('t', by := ?)", [by]).df()
    pd.testing.assert_frame_equal(in_sql, found.drift)
    months = found.segments.query("group_name == '(everyone)'").people.tolist()
    assert months == (visits().groupby("month").size().tolist() if by else [])


def test_a_comparison_counts_each_person_once(conn):
    for _ in range(2):
        store(conn, built(DEBT_ALONE, person="who"))
    conn.from_df(visits()).create("t")
    assert falcc_db.compare(conn, "t", old=1).people[0] == 1000


def test_a_sample_keeps_small_groups_whole_and_weighs_back_to_the_people(database):
    rows = people(3000).reset_index(names="who").assign(ok=lambda rows: rows.debt < 5)
    rows["sex"] = np.where(rows.who < 60, np.where(rows.who < 30, "F", " f"), "M")
    rows = pd.concat([rows, rows]).rename(columns={"who": "person_id"})
    types = {"person_id": "INTEGER", "sex": "VARCHAR", "pay": "DOUBLE", "ok": "BOOLEAN"}
    database.create("drawn", types, {name: as_list(rows[name]) for name in types})
    source = Source(engine_for(database.conn), "drawn")
    counted = People.of(source, SEX.columns, Question(decision="ok", weight="pay"), None)
    sample = counted.sample({"who": source.text_sql("person_id")}, most=600)
    assert sample.who.is_unique
    assert sample.falcc_chance[sample.falcc_value_0 == "F"].tolist() == [1] * 60
    assert len(sample) < 750
    assert (1 / sample.falcc_chance).sum() == pytest.approx(3000, rel=0.15)
    given = rows[:3000].iloc[sample.who.astype(int)]
    assert sample.falcc_weight.tolist() == given.pay.tolist()
    assert (sample.falcc_given == "true").tolist() == given.ok.tolist()


@pytest.mark.thorough
def test_a_logs_entries_without_inputs_count_under_their_logged_group(database):
    store(database.conn, built(DEBT_ALONE, **BY_AGE))
    rows = people(60).assign(falcc_key=list(map(str, range(60))), falcc_batch=1, falcc_version=1)
    rows = rows.assign(
        falcc_group=rows.sex.map(dict(zip("FM", SEX.names, strict=False))), falcc_prediction=1
    )
    women = (rows.sex == "F").sum()
    rows.loc[:19, ["sex", "debt", "pay", "age"]] = None
    rows = pd.concat([rows, rows.assign(falcc_batch=2)])
    types = dict.fromkeys(rows, "VARCHAR") | dict.fromkeys(["debt", "pay", "age"], "DOUBLE")
    types |= dict.fromkeys(["falcc_batch", "falcc_version", "falcc_prediction"], "INTEGER")
    database.create("entries", types, {name: as_list(rows[name]) for name in types})
    found = falcc_db.audit(database.conn, "entries", decision="falcc_prediction")
    assert found.overall.people.tolist() == [60, women, 60 - women, 0]
    assert found.regions.query("group_name == '(everyone)'").people.sum() == 40
