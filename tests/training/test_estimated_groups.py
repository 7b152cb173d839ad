"""Blind training on groups that are known only as probabilities."""

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

import falcc_db
from benchmarks.audit_errors import lending
from falcc_db.cli import main
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.intake import take_in

ESTIMATED = {"blind": True, "group_probabilities": {"race": {"Black": "p_black"}}}


def sample_of(rows, **options):
    options = falcc_db.FalccClassifier(**ESTIMATED | options).checked_options()
    return take_in(as_table(rows.drop(columns="approved"), rows.approved, None), options, ())[0]


def test_drawn_groups_differ_in_their_columns_as_the_true_ones_do():
    rows = lending(0, 8000, by_district=0)
    sample = sample_of(rows, sensitive="race", exclude="p_black")
    assert [column.name for column in sample.features] == ["income", "debt", "savings"]
    is_drawn, is_black = (sample.values.race == "Black").to_numpy(), rows.race == "Black"
    assert is_drawn.mean() == pytest.approx(is_black.mean(), abs=0.02)
    for name in ("savings", "approved"):
        drawn, true = (
            rows[name][each].mean() - rows[name][~each].mean() for each in (is_drawn, is_black)
        )
        assert drawn == pytest.approx(true, rel=0.2)


def test_a_person_has_one_group_and_none_without_probabilities():
    rows = lending(0, 300, by_district=0).assign(p_black=lambda t: t.p_black.mask(t.index < 30))
    rows = rows.loc[rows.index.repeat(2)].reset_index(names="customer")
    sample = sample_of(rows, person="customer")
    assert np.array_equal(sample.group_of[::2], sample.group_of[1::2])
    assert np.array_equal(sample.group_of == sample.groups.neutral, rows.p_black.isna())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blind": False}, "Add the option blind"),
        ({"group_probabilities": None}, "at least one column"),
        ({"group_probabilities": {"race": {}}}, "a different column for each group"),
        ({"group_probabilities": {"race": {"Black": "p_blak"}}}, "Did you mean 'p_black'"),
        ({"group_probabilities": {"race": {"Black": "debt"}}}, "must be at least 0"),
        ({"include": "p_black"}, "p_black"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(falcc_db.FalccError, match=message):
        sample_of(lending(0, 100, by_district=0), **options)


def test_from_a_file_to_a_deployed_model_that_is_fairer_to_the_true_groups(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = lending(1, 5000, by_district=0)
    lending(0, 2000, by_district=0).drop(columns="race").to_csv("past.csv", index=False)
    new.drop(columns="race").to_csv("later.csv", index=False)
    train = "train past.csv --label approved --favorable true --blind --validation later.csv"
    lines = [f"{train} --group-probabilities race:Black=p_black", "deploy", "audit later.csv"]
    results = [CliRunner().invoke(main, [*line.split(), "--db", "m.duckdb"]) for line in lines]
    assert [result.exit_code for result in results] == [0, 0, 0], results[-1].output
    assert "The groups of race are estimated" in results[-1].stdout
    with duckdb.connect("m.duckdb") as conn:
        conn.register("t", new.drop(columns=["p_black", "race"]))
        decisions = conn.sql("SELECT falcc_predict(*) AS d FROM t").df().d.astype(float)
        summary = falcc_db.load_version(conn, 1).summary_
    rates = decisions.groupby(new.race).mean()
    assert summary.model.impact_ratio == pytest.approx(rates.Black / rates.White, abs=0.05)
    assert summary.model.impact_ratio > summary.unconstrained.impact_ratio
