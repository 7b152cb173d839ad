"""The columns by which an audit groups people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from falcc_db import limits
from falcc_db.errors import DataError, OptionError
from falcc_db.profile import Roles, TableFacts, profile_of
from falcc_db.profile.spellings import with_groups
from falcc_db.schema.columns import LARGEST, Column, ascii_lower
from falcc_db.sources.table import Source
from falcc_db.statistics.rates import EVERYONE, UNKNOWN, attribute_splits, split_name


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
    if kind == "text" and not edges:
        most = limits.MAX_SENSITIVE_VALUES
        limits.require_at_most(len(values), most, f"values of {name!r}", "Combine them into fewer.")
        return with_groups(column, values)[0]
    # The sample may lack the rarest values.
    sample = source.sample(source.values(column))[name].dropna()
    series = pd.Series([*sample, *set(values).difference(sample)], name=name).dropna()
    if series.empty:
        return column
    roles, facts = Roles([name], bands={name: edges}), TableFacts(kinds={name: kind})
    profile = profile_of(series.to_frame(), roles, facts)
    profile.require_usable()
    return replace(profile.columns("sensitive")[0], has_missing=True)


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


def sums_by_group(
    values: pd.DataFrame, counts: pd.DataFrame, attributes: Sequence[Column], *within: pd.Series
) -> pd.DataFrame:
    """Add up `values`, which has a row for each count, by group and then by any further keys."""
    parts = []
    for attribute, name, rows in by_group(counts, attributes):
        own = values.loc[rows]
        sums = own.groupby([*within]).sum() if within else own.agg(["sum"])
        parts.append(sums.assign(attribute=attribute, group_name=name))
    return pd.concat(parts).reset_index()
