import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from benchmarks.paper import datasets
from benchmarks.paper.splits import split
from benchmarks.paper.synthetic import generate
from benchmarks.paper.tasks import from_table
from falcc_db.errors import DataError


@pytest.mark.parametrize("kind", ["social", "implicit"])
@pytest.mark.parametrize("bias", [0, 0.1, 0.37, 0.9])
def test_generated_groups_differ_by_the_asked_bias(kind, bias):
    task = generate(kind, bias, rows=40_000)
    rates = pd.Series(task.outcomes).groupby(task.groups).mean()
    assert rates.tolist() == pytest.approx([0.5 - bias / 2, 0.5 + bias / 2], abs=0.012)


@pytest.mark.parametrize(("kind", "direct"), [("social", True), ("implicit", False)])
def test_social_bias_is_direct_and_implicit_bias_runs_through_proxies(kind, direct):
    task = generate(kind, 0.3)
    own_effect = LogisticRegression().fit(task.frame, task.outcomes).coef_[0, -1]
    strongest_proxy = task.frame.corr()["sensitive"].drop("sensitive").abs().max()
    assert (abs(own_effect) > 0.3) == direct
    assert (strongest_proxy < 0.1) == direct


def test_split_is_the_papers_and_shares_no_row():
    history, test = split(generate("social", 0.3, rows=1_000), seed=0)
    parts = [part.people.frame.index for part in (history.training, history.validation, test)]
    assert [len(part) for part in parts] == [500, 350, 150]
    assert len(np.unique(np.concatenate(parts))) == 1_000


def test_absent_sets_are_missing_or_generated(tmp_path):
    (tmp_path / "compas.csv").write_text("race,two_year_recid\n1,0\n")
    assert datasets.load("compas", tmp_path) is None
    assert datasets.load("acs2017", tmp_path) is None
    assert datasets.load("social30", tmp_path).name == "generated_social30"


def test_acs_is_prepared_as_the_paper_says(tmp_path):
    counts = dict.fromkeys(["Men", "Women", "VotingAgeCitizen", "Employed"], 50)
    tracts = {"State": "Ohio", "TotalPop": [100, 200, 100], **counts, "Black": [2, 40, None]}
    tracts |= {"Income": 1, "IncomePerCap": [45_000, 20_000, 1]}
    pd.DataFrame(tracts).to_csv(tmp_path / "acs2017_census_tract_data.csv", index=False)
    task = datasets.load("acs2017", tmp_path)
    assert list(task.frame) == ["TotalPop", *counts, "race"]
    assert task.frame[["Men", "race"]].to_numpy().tolist() == [[0.5, 0], [0.25, 1]]
    assert task.outcomes.tolist() == [1, 0]


def test_rows_without_a_label_or_a_sizeable_group_are_left_out_with_a_note(caplog):
    table = pd.DataFrame({"x": 1, "sex": ["f", "m"] * 150 + ["x"], "y": [0, 0, 1] * 100 + [1]})
    table.loc[0, "y"] = None
    task = from_table("people", table, "y", ["sex"], "0").comparable()
    assert (len(task), task.outcomes.sum()) == (299, 199)
    assert "without a label" in caplog.text
    assert "groups under 40" in caplog.text


@pytest.mark.parametrize(
    ("label", "sensitive", "favorable", "message"),
    [
        ("y", "gender", "1", "no column 'gender'"),
        ("y", "y", "1", "only one of"),
        ("y", "sex", "yes", "favourable 'yes'"),
        ("x", "sex", "1", "It has 3"),
        ("y", "sex", "1", "too small"),
    ],
)
def test_unusable_tables_are_refused(label, sensitive, favorable, message):
    table = pd.DataFrame({"x": [1, 2, 3], "sex": list("ffm"), "y": [0, 1, 1]})
    with pytest.raises(DataError, match=message):
        from_table("people", table, label, [sensitive], favorable).comparable()
