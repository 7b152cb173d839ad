"""What a version is and how it did, as tables of text for its document."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from falcc_db.auditing.reporting.text_tables import BLANK, percent, ratio
from falcc_db.display import Grid
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.evidence import Evidence
from falcc_db.model.model import Member, Model
from falcc_db.model.reasons import factors_of
from falcc_db.model.summary import BlockFigures, Summary
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.schema.reading import Fault
from falcc_db.training.operating_point import MIN_ROWS_FOR_RATIO

GROUPS_ACROSS = 4
"""A table with a column for each group is split after this many, so that it fits on paper."""
_IF_MISSING = {Fault.NONE: "learned", Fault.RARE: "a rare value", Fault.MISSING: "no basis"}


def number(value: float, sign: str = "") -> str:
    """Six significant digits, with no exponent for the amounts that people deal in."""
    return f"{value:{sign},.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:{sign},.6g}"


def watched(model: Model) -> tuple[str, Callable[[float], float]]:
    """Name the outcome whose rates are shown, which is the unfavourable one if that is known.

    The function turns a rate of the label's second value into a rate of that outcome.
    """
    value = 0 if model.favorable == 1 else 1
    name = f"{model.label.name} is {model.label.values[value]}"
    return name, lambda rate: rate if value else 1 - rate


def importance_table(evidence: Evidence) -> pd.DataFrame:
    total = sum(each.shift for each in evidence.importances) or np.nan
    return pd.DataFrame(
        {
            "column": each.column,
            "importance": percent(each.shift / total),
            "mean move of the probability": percent(each.shift),
            "decisions that change": percent(each.flipped),
        }
        for each in evidence.importances
    )


def bands_of(model: Model, evidence: Evidence) -> pd.DataFrame:
    """The bands as numbers, starting with the one in which the watched outcome is likeliest."""
    bands, rate_of = pd.DataFrame(evidence.bands), watched(model)[1]
    bands[["rate", "predicted"]] = bands[["rate", "predicted"]].map(rate_of)
    return bands.sort_values("predicted", ascending=False, ignore_index=True)


def gains_table(bands: pd.DataFrame) -> pd.DataFrame:
    had, others = bands.share * bands.rate, bands.share * (1 - bands.rate)
    return pd.DataFrame(
        {
            "band": bands.index + 1,
            "people": bands.people.map("{:,}".format),
            "predicted": bands.predicted.map(percent),
            "actual": bands.rate.map(percent),
            "lift": (bands.rate / had.sum()).map(lambda x: BLANK if pd.isna(x) else f"{x:.2f}"),
            "share of these outcomes so far": (had.cumsum() / had.sum()).map(percent),
            "share of the others so far": (others.cumsum() / others.sum()).map(percent),
        }
    )


def columns_table(model: Model) -> pd.DataFrame:
    uses = {
        "score": {name for scorer in model.scorers for name in scorer.columns},
        "region": {axis.column for axis in model.regions.axes},
        "group": {column.name for column in model.scoring_groups.columns},
    }
    return pd.DataFrame(
        {
            "column": column.name,
            "kind": column.kind,
            "used for": ", ".join(use for use, names in uses.items() if column.name in names),
            "accepted values": _accepted(column),
            "if missing": _IF_MISSING[Fault.of_missing(column)],
        }
        for column in model.columns
    )


def _accepted(column: Column) -> str:
    """A sensitive column's values are not named, since only a few people may have one of them."""
    if column.is_categorical:
        return "those seen in training" if column.sensitive else "any"
    if column.bounds == (-LARGEST, LARGEST):
        return "any"
    return " to ".join(map(number if column.kind == "number" else column.written, column.bounds))


def reasons_table(model: Model) -> pd.DataFrame:
    reasons = pd.DataFrame(
        {
            "reason": factor.code,
            "columns": ", ".join(factor.columns),
            "wording": factor.wording,
            "wording by direction": "; ".join(map(": ".join, factor.sentences)) or BLANK,
        }
        for factor in factors_of(model)
    )
    return reasons.loc[:, reasons.ne(BLANK).any()]


def cutoff_tables(model: Model) -> list[pd.DataFrame]:
    names = ["cut-off"] if model.blind else model.groups.names

    def shown(member: Member) -> str:
        return number(member.cutoff) + f" on score {member.scorer}" * (len(model.scorers) > 1)

    cutoffs = {
        name: [shown(model.pool[members[group]]) for members in model.model_map]
        for group, name in enumerate(names)
    }
    people = [f"{each:,}" for each in model.regions.people]
    return _by_region(model, {"training rows": people}, cutoffs)


def framed(grid: Grid) -> pd.DataFrame:
    return pd.DataFrame(grid.rows, columns=grid.header)


def alternatives_table(summary: Summary) -> pd.DataFrame:
    """The rows are numbered as the points of their chart are."""
    header, rows = summary.figure_tables(summary.tried)[0]
    numbered = [[f"{number}. {name}", *cells] for number, (name, *cells) in enumerate(rows, 1)]
    return pd.DataFrame(numbered, columns=["alternative", *header[1:]])


def groups_table(summary: Summary, model: Model) -> pd.DataFrame:
    given, groups = model.counted, model.groups
    unknown = [name for name, key in zip(groups.names, groups.keys, strict=False) if None in key]
    blocks = [block for block in summary.blocks if block.region is None]
    compared = {
        block.group: block.rate_of(given)
        for block in blocks
        if block.people >= MIN_ROWS_FOR_RATIO and block.group not in unknown
    }
    highest = max(compared.values(), default=0) or np.nan
    return pd.DataFrame(
        {
            "group": block.group,
            "people": f"{block.people:,}",
            f"given {summary.label_values[given]}": percent(block.rate_of(given)),
            "ratio to the highest": ratio(compared.get(block.group, np.nan) / highest),
            "accuracy": percent(block.accuracy),
        }
        for block in blocks
    )


def region_tables(model: Model, blocks: Sequence[BlockFigures]) -> list[pd.DataFrame]:
    regions, placed = range(len(model.regions)), [b for b in blocks if b.region is not None]
    rates = {block.group: [BLANK for _ in regions] for block in placed}
    right, people = np.zeros(len(regions)), np.zeros(len(regions))
    for block in placed:
        region = block.region or 0
        rates[block.group][region] = f"{percent(block.rate_of(model.counted))} of {block.people:,}"
        if block.accuracy is not None:
            right[region] += block.accuracy * block.people
            people[region] += block.people
    accuracies = [percent(r / n if n else None) for r, n in zip(right, people, strict=True)]
    return _by_region(model, {"accuracy": accuracies}, rates)


def _by_region(
    model: Model, shared: Mapping[str, list[str]], by_group: Mapping[str, list[str]]
) -> list[pd.DataFrame]:
    regions = [f"{n}: {text}" for n, text in enumerate(describe_regions(model))]
    groups = list(by_group.items())
    return [
        pd.DataFrame({"region": regions, **shared, **dict(groups[first : first + GROUPS_ACROSS])})
        for first in range(0, len(groups), GROUPS_ACROSS)
    ]


def history_table(deployments: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "time (UTC)": "not recorded" if pd.isna(row.deployed_at) else str(row.deployed_at),
            "action": row.action,
            "version": str(row.version),
            "database user": BLANK if pd.isna(row.deployed_by) else row.deployed_by,
        }
        for row in deployments.itertuples()
    )
