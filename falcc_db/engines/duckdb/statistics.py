"""From an audit's counts to its figures, in DuckDB's SQL.

`falcc_audit` runs this where the rows are. Python runs the same text in memory, on the counts that
any engine gives, so that there is one definition of every figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from falcc_db.compiler.counts import shown_value
from falcc_db.engines.duckdb.dialect import DuckDBDialect
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.model.reasons import other_favorable
from falcc_db.schema.columns import SPACES, Column
from falcc_db.schema.label import Label
from falcc_sql import fill

DIALECT = DuckDBDialect()
FOUR_FIFTHS = 0.8
CONFIDENCE = 0.95
OVERALL, EVERYONE, UNKNOWN = "overall", "(everyone)", "(unknown)"
BLANKS = ("", "nan")
"""These folded texts stand for a missing decision or outcome."""
OUT_OF_RANGE = "The threshold and the confidence must lie between 0 and 1, such as 0.8 and 0.95."


@dataclass(frozen=True)
class Settings:
    """Each is SQL for a constant."""

    favorable: str
    threshold: str
    confidence: str
    has_outcomes: str


def statistics_sql(
    model: Model, attributes: Sequence[Column], counts: str, settings: Settings, version: int
) -> str:
    """`counts` is a query like `counts_sql`, with the columns `decided_as` and `turned_out`.

    These hold the decision and the outcome, each as an index into the label's values.
    """
    label = model.label
    regions = list(enumerate(describe_regions(model))) if len(model.regions) > 1 else []
    splits = list(enumerate(attribute_splits(attributes)))
    return fill(
        "statistics.sql",
        counts=counts,
        favorable=settings.favorable,
        threshold=DIALECT.as_double(settings.threshold),
        confidence=(
            f"CASE WHEN {settings.threshold} > 0 AND {settings.threshold} <= 1"
            f" AND {settings.confidence} > 0 AND {settings.confidence} < 1"
            f" THEN {DIALECT.as_double(settings.confidence)}"
            f" ELSE error({DIALECT.text(OUT_OF_RANGE)}) END"
        ),
        regions=", ".join(f"({DIALECT.literals(row)})" for row in [(-1, OVERALL), *regions]),
        cells="\n        UNION ALL\n        ".join(
            f"SELECT {place} AS place, {_group_sql(attributes, split)}, region, people,"
            " decided_as, turned_out FROM falcc__counts"
            for place, split in splits
        ),
        expected_groups=", ".join(
            f"({place}, {DIALECT.literals(group)})"
            for place, split in splits
            for group in _expected_groups(model, attributes, split)
        ),
        fewest=str(MIN_PEOPLE),
        good_value=DIALECT.pick("good", label.values),
        has_outcomes=settings.has_outcomes,
        version=str(version),
    )


def attribute_splits(attributes: Sequence[Column]) -> list[tuple[int, ...]]:
    """The ways in which people are grouped: not at all, by each attribute, and by all together."""
    every = tuple(range(len(attributes)))
    return list(dict.fromkeys([(), *((number,) for number in every), every]))


def split_name(attributes: Sequence[Column], split: Sequence[int]) -> str:
    return ", ".join(attributes[number].name for number in split) or EVERYONE


def _group_sql(attributes: Sequence[Column], split: Sequence[int]) -> str:
    values = [f"value_{number}" for number in split] or [DIALECT.text(EVERYONE)]
    # Lengths keep the key of ('a, b', 'c') apart from that of ('a', 'b, c').
    key = " || ".join(f"length({value}) || ':' || {value}" for value in values)
    name = " || ', ' || ".join(values)
    return (
        f"{DIALECT.text(split_name(attributes, split))} AS attribute,"
        f" COALESCE({key}, '') AS group_key, COALESCE({name}, '{UNKNOWN}') AS group_name"
    )


def _expected_groups(
    model: Model, attributes: Sequence[Column], split: Sequence[int]
) -> list[tuple[str, str, str]]:
    """The unknown group and those of training, which are listed even if the table lacks them."""
    columns = [attributes[number] for number in split]
    groups = {("", UNKNOWN)} if split else set()
    if set(columns) <= set(model.groups.columns):
        for key in model.groups.keys:
            shown = [shown_value(c, key[model.groups.columns.index(c)]) for c in columns]
            if all(shown):
                values = [str(value) for value in shown] or [EVERYONE]
                groups.add(("".join(f"{len(v)}:{v}" for v in values), ", ".join(values)))
    return [(split_name(attributes, split), *group) for group in sorted(groups)]


def class_sql(label: Label, text: str, what: str) -> str:
    """Which of the label's values `text` is. A missing value gives NULL, and any other an error."""
    folded, spellings = DIALECT.fold(text, SPACES), label.spellings
    exact = DIALECT.match(text, label.values, [0, 1])
    spelled = DIALECT.match_once(folded, list(spellings), list(spellings.values()))
    complaint = f"error('''' || {text} || {DIALECT.text(misfit(label, what))})"
    refused = f"CASE WHEN NOT {DIALECT.among(folded, BLANKS)} THEN {complaint} END"
    return f"COALESCE({exact}, {spelled}, {refused})"


def misfit(label: Label, what: str) -> str:
    """The end of the message about a text that is none of the label's values."""
    first, second = label.values
    return f"' cannot be {what}. The values of {label.name!r} are {first!r} and {second!r}."


def favorable_sql(model: Model, given: str) -> str:
    """The twin of `favorable_index`."""
    index = class_sql(model.label, f"CAST({given} AS VARCHAR)", "the favourable value")
    if model.favorable is None:
        return index
    refusal = f"error({DIALECT.text(other_favorable(model))})"
    return f"CASE WHEN {index} <> {model.favorable} THEN {refusal} ELSE {model.favorable} END"
