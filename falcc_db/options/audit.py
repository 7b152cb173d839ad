"""The options of an audit, for Python, the command and the macro."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from falcc_db.options.declaring import Option, Section
from falcc_db.options.kinds import BANDS, PROBABILITIES, Columns, Edges, Probabilities, Version

Sensitive = Annotated[
    Columns | None,
    Option(
        "The columns to group people by.",
        "COL",
        Section.FIRST,
        otherwise="the model's sensitive columns",
    ),
]
FOUR_FIFTHS, CONFIDENCE = 0.8, 0.95
_FRACTION = "a number between 0 and 1"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AuditOptions:
    decision: Annotated[
        str | None,
        Option(
            "The column of decisions. It may have more than two values.",
            "COL",
            Section.FIRST,
            otherwise="the model's decisions",
            in_sql=2,
        ),
    ] = None
    sensitive: Sensitive = None
    favorable: Annotated[
        object,
        Option(
            "The decision that is good for the person, or several such decisions.",
            "VALUE",
            Section.FIRST,
            otherwise="the model's",
            repeats=True,
            in_sql=3,
        ),
    ] = None
    similar: Annotated[
        Columns | None,
        Option(
            "The controls: columns in which people must be alike to be compared.",
            "COL",
            Section.FIRST,
            otherwise="all columns that were known before the decision and have no other role",
        ),
    ] = None
    outcome: Annotated[
        str | None,
        Option("A column of true outcomes, which adds accuracy and error rates.", "COL", in_sql=1),
    ] = None
    favorable_outcome: Annotated[
        object, Option("The outcome that deserved the favourable decision.", "VALUE")
    ] = None
    score: Annotated[
        str | None, Option("A column of scores, to audit beside the decisions or alone.", "COL")
    ] = None
    by: Annotated[
        str | None,
        Option(
            "A column of segments, each of which is audited too. Dates are grouped by month.",
            "COL",
            in_sql=6,
        ),
    ] = None
    reference: Annotated[
        object,
        Option(
            "The group that the others are compared with.",
            "[COL=]VALUE",
            otherwise="the one with the highest rate, of those with 2% of the people",
            repeats=True,
            in_sql=7,
        ),
    ] = None
    weight: Annotated[
        str | None, Option("The column of row weights.", "COL", Section.COLUMNS, in_sql=8)
    ] = None
    bands: Annotated[Edges, BANDS] = field(default_factory=dict)
    group_probabilities: Annotated[Probabilities, PROBABILITIES] = field(default_factory=dict)
    threshold: Annotated[
        float,
        Field(gt=0, le=1),
        Option("The lowest acceptable impact ratio.", wanted=_FRACTION, in_sql=4),
    ] = FOUR_FIFTHS
    confidence: Annotated[
        float,
        Field(gt=0, lt=1),
        Option(
            "The confidence of the intervals, and of each of the two verdicts.",
            wanted=_FRACTION,
            in_sql=5,
        ),
    ] = CONFIDENCE
    key: Annotated[
        str | None,
        Option("The column that names each file, which adds matched files to review.", "COL"),
    ] = None
    version: Version = None
