"""Every export is compared with its library, so a reader that has gone wrong is caught."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from falcc_exporters import checking
from falcc_exporters.checking import checked_export
from falcc_exporters.errors import ExportError
from falcc_exporters.export import export
from falcc_exporters.scorer import Scorer, Split, map_leaves
from tests.exporters.catalogue import ESTIMATORS, NUMBERS, example_frame, fitted, inputs

pytestmark = pytest.mark.filterwarnings(
    "ignore:Found unknown categories", "ignore:X does not have valid feature names"
)


def missing_goes_astray(tree):
    if not isinstance(tree, Split):
        return tree
    condition = replace(tree.condition, missing=not tree.condition.missing)
    return Split(condition, missing_goes_astray(tree.yes), missing_goes_astray(tree.no))


FAULTS = {
    "a tree's weight": lambda trees: [*trees[:-1], map_leaves(trees[-1], lambda leaf: leaf * 0.9)],
    "a lost tree": lambda trees: trees[:-1],
    "the intercept": lambda trees: [0.2, *trees],
    "missing values": lambda trees: list(map(missing_goes_astray, trees)),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_right_export_passes_on_plain_columns(name):
    rows = example_frame(200, seed=1)[0][list(inputs(name, example_frame(1)[0]))]
    assert checked_export(fitted(name), rows).columns <= set(rows)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["xgboost_dart", "lightgbm", "histogram"])
def test_a_wrong_export_is_refused(name, fault, monkeypatch):
    wrong = Scorer.of(FAULTS[fault](export(fitted(name), NUMBERS).trees))
    monkeypatch.setattr(checking, "export", lambda *_: wrong)
    with pytest.raises(ExportError, match=r"differs from the model on \d+ of 600 rows"):
        checked_export(fitted(name), example_frame()[0][NUMBERS])


def test_the_only_missing_value_of_a_long_table_is_compared(monkeypatch):
    rows = pd.DataFrame({"x": np.arange(9000.0)})
    rows.loc[4001, "x"] = np.nan
    tree = DecisionTreeClassifier(max_depth=1).fit(rows, rows.x > 6000)
    wrong = Scorer.of([missing_goes_astray(export(tree).trees[0])])
    monkeypatch.setattr(checking, "export", lambda *_: wrong)
    with pytest.raises(ExportError, match="on 1 of"):
        checked_export(tree, rows)


def test_only_the_missing_values_that_the_library_refuses_are_left_out():
    rows = pd.DataFrame({"filled": [1, np.nan, 3, 4, 5], "raw": [1, 2, np.nan, 4, np.inf]})
    branches = make_column_transformer((SimpleImputer(), ["filled"]), remainder="passthrough")
    model = make_pipeline(branches, LogisticRegression()).fit(rows.loc[[0, 1, 3]], [0, 1, 1])
    assert checking.answerable(model, rows).index.tolist() == [0, 1, 3]


@pytest.mark.parametrize("given", [None, np.nan, pd.NA])
@pytest.mark.parametrize("fitted_on", [None, np.nan])
def test_a_missing_text_may_be_spelled_otherwise_than_in_fitting(fitted_on, given):
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(C=100))
    model.fit(pd.DataFrame({"x": ["a", fitted_on, "b"]}, dtype=object), [0, 1, 0])
    rows = pd.DataFrame({"x": ["a", given, "b"]}, dtype=object)
    assert (checked_export(model, rows).score(rows) > 0).tolist() == [False, True, False]
