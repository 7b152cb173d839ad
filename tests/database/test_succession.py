"""Retraining remembers a version's options, and a deploy guards what the serving one promised."""

from dataclasses import replace

import duckdb
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import falcc_db
from falcc_db import DatabaseError, FalccClassifier, OptionError
from falcc_db.cli import main
from falcc_db.database.succession import objections
from falcc_db.datasets import make_loans
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from tests.audit.building import DEBT_ALONE, built, serve_all, store
from tests.formats.pinned import FORMATS, path_of, unpacked
from tests.support import serving, snapshot

ROWS = make_loans(300, seed=1).drop(columns="id")
QUICK = {"label": "approved", "sensitive": "sex", "n_regions": 1, "min_impact_ratio": None}
BLIND = {"blind": True, "model_map": ((0,),)}


def promising(monotone=None, **parts):
    record = built(DEBT_ALONE, **parts).record
    return FalccClassifier.from_record(
        replace(record, options=record.options | {"monotone": monotone})
    )


def test_like_takes_the_label_and_every_option_under_those_given(conn):
    rows = ROWS.assign(w=[1, 2, 3] * 100)
    own = {"blind": True, "favorable": True, "monotone": {"income": 1}, "weight": "w"}
    first = falcc_db.train(conn, rows, **QUICK, **own, max_rows=1000)
    assert falcc_db.train(conn, rows, like=1).record == first.record
    changed = falcc_db.train(conn, rows, like=2, monotone=None, weight=None, exclude="w")
    assert not changed.summary_.weighted
    assert (changed.blind, changed.monotone, changed.record.options["max_rows"]) == (
        True,
        None,
        1000,
    )


def test_like_remembers_what_a_files_values_mean(conn, tmp_path):
    rows, path = ROWS.assign(branch=ROWS.approved * (ROWS.index % 3) + 10), tmp_path / "t.csv"
    rows.to_csv(path, index=False)
    falcc_db.train(conn, path, **QUICK, text="branch")
    assert falcc_db.dry_run(conn, path, like=1).entries["branch"].column.kind == "text"
    assert falcc_db.dry_run(conn, rows, like=1).entries["branch"].column.kind == "number"


@pytest.mark.parametrize("number", FORMATS)
def test_like_takes_a_version_of_an_earlier_format(tmp_path, number):
    (tmp_path / "old.duckdb").write_bytes(unpacked(number, "loans.duckdb.gz"))
    with duckdb.connect(tmp_path / "old.duckdb") as conn:
        old = falcc_db.load_version(conn, 1).record.options
        new = falcc_db.train(conn, ROWS.assign(months_late=ROWS.index % 7), like=1)
    assert new.record.options.items() >= old.items()


def test_what_a_version_cannot_supply_is_asked_for_by_name(conn):
    store(conn, falcc_db.load(path_of(2, "trees.json")))
    with pytest.raises(OptionError, match=r"also give pool.*HistGradientBoostingClassifier"):
        falcc_db.train(conn, ROWS, like=1)
    falcc_db.train(conn, ROWS, like=1, pool=[LogisticRegression()], n_regions=1)
    with pytest.raises(OptionError, match="also give favorable"):
        falcc_db.train(conn, ROWS.assign(bad=~ROWS.approved), like=2, label="bad")
    record = built(DEBT_ALONE).record
    weighted = replace(record.summary, weighted=True)
    options = record.options | {"exclude": [3]}
    store(conn, FalccClassifier.from_record(replace(record, summary=weighted, options=options)))
    with pytest.raises(OptionError, match=r"also give exclude, .*positions.*; and weight, "):
        falcc_db.train(conn, ROWS, like=3)
    with pytest.raises(OptionError, match=r"Give label.*or like"):
        falcc_db.train(conn, ROWS, sensitive="sex")
    with pytest.raises(DatabaseError, match="no version 9"):
        falcc_db.train(conn, ROWS, like=9)


def test_a_pool_of_score_columns_is_remembered_and_later_rows_are_asked_for(conn, caplog):
    rows = ROWS.assign(score=-ROWS.debt_ratio.fillna(0.3))
    falcc_db.train(conn, rows, **QUICK, pool=["score"], validation=rows[:200].copy())
    assert falcc_db.train(conn, rows, like=1).pool == ["score"]
    assert "give validation" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, BLIND, []),
        (BLIND, {}, ["protected column sex"]),
        ({"monotone": {"DEBT": -1}}, {"monotone": {"debt": -1, "pay": 1}}, []),
        ({"monotone": {"debt": -1}}, {"monotone": {"debt": 1}}, ["a lower debt never"]),
        ({"monotone": {"unread": 1}}, {}, []),
        ({}, {"favorable": 0}, ["favourable value from 1 to 0"]),
        ({}, {"favorable": None}, ["favourable value from 1 to an unstated"]),
        ({"favorable": None}, {}, []),
        ({}, {"label": Label("APPROVED", "BOOLEAN", ("false", "true"))}, []),
        ({}, {"label": Label("bad", "INTEGER", ("0", "1"))}, ["label from approved"]),
        ({}, {"label": Label("approved", "INTEGER", ("1", "2"))}, ["to approved (1 or 2)"]),
        ({"features": (Column("debt", "number"),)}, {}, ["protected column age"]),
    ],
)
def test_what_the_guard_objects_to(old, new, expected):
    found = list(objections(promising(**old).record, promising(**new).record))
    assert len(found) == len(expected)
    assert all(words in sentence for words, sentence in zip(expected, found, strict=True))


def test_every_route_is_guarded_and_a_version_that_has_served_never_is(conn):
    careless = promising(favorable=0)
    serve_all(conn, promising({"debt": -1}, **BLIND))
    every = r"column sex\. .*lower debt.*from 1 to 0.*like=1.*force=True"
    before = snapshot(conn)
    with pytest.raises(DatabaseError, match=every):
        falcc_db.deploy(conn, careless)
    assert snapshot(conn) == before
    store(conn, careless)
    for route, given in [(falcc_db.deploy, None), (falcc_db.deploy, 2), (falcc_db.rollback, 2)]:
        with pytest.raises(DatabaseError, match=every):
            route(conn, version=given)
    falcc_db.uninstall(conn)
    with pytest.raises(DatabaseError, match=every):
        falcc_db.deploy(conn)
    falcc_db.deploy(conn, force=True)
    falcc_db.rollback(conn, version=1)
    falcc_db.deploy(conn, version=2)
    assert serving(conn) == 2


def test_the_commands_take_like_and_force(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("t.csv", index=False)
    with duckdb.connect("a.duckdb") as conn:
        serve_all(conn, promising(**BLIND))

    def run(line):
        return CliRunner().invoke(main, [*line.split(), "--db", "a.duckdb"])

    assert run("train t.csv --like 1 --dry-run").exit_code == 0
    assert "Stored as version 2" in run("train t.csv --like 1 --n-regions 1").stdout
    refused = run("deploy")
    assert refused.exit_code == 1
    assert "protected column race" in refused.stderr
    assert "Version 2 of falcc is serving" in run("deploy --force").stdout
