"""Give a sample's columns to scikit-learn estimators, and take their scorers back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from falcc_db.errors import OptionError
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import find_name
from falcc_db.training.data.sample import Sample
from falcc_exporters.checking import checked_export
from falcc_exporters.errors import ExportError
from falcc_exporters.scorer import OneOf, Scorer, Split, Tree

ENCODED_CATEGORIES = 64


def plain_frame(sample: Sample, columns: Sequence[Column]) -> pd.DataFrame:
    text = {column.name: object for column in columns if column.kind == "text"}
    return sample.values[[column.name for column in columns]].astype(text)


def make_encoder(columns: Sequence[Column]) -> ColumnTransformer:
    """Fill and mark missing numbers, scale them, and indicate the commonest categories."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    text = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=ENCODED_CATEGORIES, sparse_output=False
    )
    return ColumnTransformer(
        [
            ("numbers", numbers, [column.name for column in columns if column.kind != "text"]),
            ("text", text, [column.name for column in columns if column.kind == "text"]),
        ]
    )


def export_for(pipeline: Any, rows: pd.DataFrame, sample: Sample) -> Scorer:
    """Export a pipeline that training has just fitted on `rows`, in the sample's terms."""
    try:
        return for_sample(checked_export(pipeline, rows), sample)
    except ExportError as error:
        raise OptionError(str(error)) from None


def for_sample(scorer: Scorer, sample: Sample) -> Scorer:
    """Spell the scorer's columns as the sample does, and drop the categories too rare to store."""
    columns = {column.name: column for column in sample.features + sample.groups.columns}
    known = {name: {*column.categories, column.other} for name, column in columns.items()}
    names = {name: find_name(name, columns) for name in scorer.columns}

    def adapt(tree: Tree) -> Tree:
        if not isinstance(tree, Split):
            return tree
        name = names[tree.condition.column]
        condition = replace(tree.condition, column=name)
        if isinstance(condition, OneOf) and columns[name].kind == "text":
            values = tuple(str(value) for value in condition.values if value in known[name])
            condition = replace(condition, values=values)
        return Split(condition, adapt(tree.yes), adapt(tree.no))

    terms = (replace(term, column=names[term.column]) for term in scorer.terms)
    return Scorer(tuple(map(adapt, scorer.trees)), tuple(terms))
