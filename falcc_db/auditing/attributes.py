"""The columns by which an audit groups people."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.auditing.counting import Source
from falcc_db.engines.duckdb.statistics import (
    EVERYONE,
    UNKNOWN,
    attribute_splits,
    split_name,
)
from falcc_db.errors import DataError, OptionError
from falcc_db.schema.columns import LARGEST, Column, ascii_lower, fold, spellings_of
from falcc_db.training.data.columns import RowFacts, TableFacts, describe_sensitive, is_quantity


def attributes_of(
    source: Source,
    names: Sequence[str] | None,
    trained: Sequence[Column],
    bands: Mapping[str, Sequence[float]],
) -> tuple[Column, ...]:
    """Describe the named columns, or else a model's sensitive ones, which are the `trained`."""
    known = {ascii_lower(column.name): column for column in trained}
    names = [column.name for column in trained] if names is None else names
    found = list(dict.fromkeys(source.column(name).name for name in names))
    edges = {source.column(name).name: list(each) for name, each in bands.items()}
    for name, each in edges.items():
        if name not in found:
            raise OptionError(f"bands names {name!r}, which is not among the sensitive columns.")
        if not each or not all(isinstance(e, int | float) and abs(e) <= LARGEST for e in each):
            raise OptionError(f"The bands of {name!r} must be numbers, such as [40, 62].")
    return tuple(
        known[ascii_lower(name)]
        if ascii_lower(name) in known and name not in edges
        else _described(source, name, edges.get(name, ()))
        for name in found
    )


def _described(source: Source, name: str, edges: Sequence[float]) -> Column:
    kind = source.column(name).kind
    if kind is None:
        raise DataError(f"People cannot be grouped by {name!r}. Cast it to text.")
    column = Column(name, kind, has_missing=True, sensitive=True)
    values = source.commonest(name, source.inputs.raw(column))
    if edges or (kind != "text" and is_quantity(name, len(values))):
        series = source.sample([column])[name]
        rows = RowFacts(
            np.zeros(len(series), np.intp), np.arange(len(series)), np.ones(len(series))
        )
        if series.notna().any():
            return describe_sensitive(series, rows, TableFacts(kinds={name: kind}), edges)[0]
    limits.require_at_most(
        len(values), limits.MAX_SENSITIVE_VALUES, f"values of {name!r}", "Combine them into fewer."
    )
    categories = _spelled_once(values) if kind == "text" else filter(np.isfinite, values)
    return Column(name, kind, has_missing=True, categories=tuple(categories), sensitive=True)


def _spelled_once(texts: Sequence[str]) -> Iterator[str]:
    """Keep the first of the texts that differ only in case or spaces."""
    seen: set[str] = set()
    for text in texts:
        if fold(text) not in seen:
            seen |= spellings_of(text)
            yield text


def by_group(
    counts: pd.DataFrame, attributes: Sequence[Column]
) -> Iterator[tuple[str, str, pd.Index]]:
    """Yield each group's attribute, its name and its rows of the counts, starting with everyone."""
    for split in attribute_splits(attributes):
        attribute, columns = split_name(attributes, split), [f"value_{n}" for n in split]
        if not split:
            yield attribute, EVERYONE, counts.index
            continue
        known = counts.dropna(subset=columns)
        for key, rows in known.groupby(columns):
            yield attribute, ", ".join(key), rows.index
        if len(known) < len(counts):
            yield attribute, UNKNOWN, counts.index.difference(known.index)
