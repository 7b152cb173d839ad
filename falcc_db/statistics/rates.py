"""From an audit's counts to its figures, in DuckDB's SQL.

`falcc_audit` runs this where the rows are. Python runs the same text in memory, on the counts that
any engine gives, so that there is one definition of every figure.
"""

from collections.abc import Iterable, Sequence

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.population import UNKNOWN as UNKNOWN
from falcc_db.compiler.population import shown_value
from falcc_db.impact import SMALL_SHARE, impact_sql
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_sql import fill

OVERALL, EVERYONE = "overall", "(everyone)"
ONE_SIDED = "outcomes for one decision only"
OUT_OF_RANGE = "The threshold and the confidence must lie between 0 and 1, such as 0.8 and 0.95."
SEGMENT_ORDER = (
    f"i.segment <> '' ASC, i.segment = '{UNKNOWN}' ASC,"
    " TRY_CAST(i.segment AS DOUBLE) ASC NULLS LAST,"
    " try_strptime(i.segment, ['%b %Y', '%B %Y', '%b-%y', '%m/%Y', '%b', '%B']) ASC NULLS LAST,"
    " i.segment ASC"
)
"""The whole table comes first, the month 2 before the month 10, and January before April."""


def statistics_sql(
    dialect: Dialect,
    model: Model | None,
    label: Label,
    attributes: Sequence[Column],
    counts: str,
    estimated: Iterable[str] = (),
    **values: str,
) -> str:
    """`counts` is a query like `counts_sql`, with the columns `decided_as` and `turned_out`.

    These hold the decision and the outcome, each as an index into the label's values. So does
    `favorable`, unless it is NULL, and rates are then those of the second value. The other `values`
    are `threshold`, `confidence`, `has_outcomes`, `references` and `version`, and each is SQL.
    `estimated` names tables with further rows like those of tallies.sql.
    """
    threshold, confidence = values.pop("threshold"), values.pop("confidence")
    tallies = _tallies_sql(dialect, model, attributes, counts, values["favorable"])
    regions = [(-1, OVERALL), *listed_regions(model)]
    return fill(
        "statistics.sql",
        tallies=" UNION ALL BY NAME FROM ".join([f"({tallies})", *estimated]),
        threshold=dialect.as_double(threshold),
        confidence=(
            f"CASE WHEN {threshold} > 0 AND {threshold} <= 1"
            f" AND {confidence} > 0 AND {confidence} < 1 THEN {dialect.as_double(confidence)}"
            f" ELSE error({dialect.text(OUT_OF_RANGE)}) END"
        ),
        regions=", ".join(f"({dialect.literals(row)})" for row in regions),
        everyone=dialect.text(EVERYONE),
        unknown=dialect.text(UNKNOWN),
        one_sided=dialect.text(ONE_SIDED),
        fewest=str(MIN_PEOPLE),
        small_share=dialect.double(SMALL_SHARE),
        impacts=impact_sql("falcc__overall", dialect.as_double(threshold)),
        good_value=dialect.pick("COALESCE(stated, 1)", label.values),
        segment_order=SEGMENT_ORDER,
        **values,
    )


def _tallies_sql(
    dialect: Dialect, model: Model | None, attributes: Sequence[Column], counts: str, favorable: str
) -> str:
    splits = list(enumerate(attribute_splits(attributes)))
    return fill(
        "tallies.sql",
        counts=counts,
        good=f"COALESCE({favorable}, 1)",
        regions=str(len(listed_regions(model))),
        slicings=", ".join(
            f"({slicing}, {dialect.text(split_name(attributes, split))},"
            f" {texts_sql(dialect, [attributes[number].name for number in split])})"
            for slicing, split in splits
        ),
        cells="\n        UNION ALL\n        ".join(
            f"SELECT {slicing} AS slicing, [{', '.join(f'value_{n}' for n in split)}]::VARCHAR[]"
            " AS group_key, segment, in_whole, region, decided_as, turned_out, people, weight_sum,"
            " weight_squares FROM falcc__counts"
            for slicing, split in splits
        ),
        expected_groups=", ".join(
            f"({slicing}, {texts_sql(dialect, key)})"
            for slicing, split in splits
            for key in _expected_groups(model, [attributes[number] for number in split])
        ),
    )


def listed_regions(model: Model | None) -> list[tuple[int, str]]:
    """Each region's number and description. A single region would only repeat the whole table."""
    return list(enumerate(describe_regions(model))) if model and len(model.regions) > 1 else []


def attribute_splits(attributes: Sequence[Column]) -> list[tuple[int, ...]]:
    """The ways in which people are grouped: not at all, by each attribute, and by all together."""
    every = tuple(range(len(attributes)))
    return list(dict.fromkeys([(), *((number,) for number in every), every]))


def split_name(attributes: Sequence[Column], split: Sequence[int]) -> str:
    return ", ".join(attributes[number].name for number in split) or EVERYONE


def texts_sql(dialect: Dialect, texts: Sequence[str]) -> str:
    return f"[{dialect.literals(texts)}]::VARCHAR[]"


def _expected_groups(model: Model | None, columns: Sequence[Column]) -> list[tuple[str, ...]]:
    """The unknown group and those of training, which are listed even if the table lacks them."""
    groups: set[tuple[str, ...]] = {()}
    if model and set(columns) <= set(model.groups.columns):
        for key in model.groups.keys:
            shown = [shown_value(c, key[model.groups.columns.index(c)]) for c in columns]
            if all(shown):
                groups.add(tuple(map(str, shown)))
    return sorted(groups)
