"""Bring a stored model from an earlier format up to the current one, with the same decisions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import just_below

Stored: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Migration:
    """The step from one format to the next."""

    change: Callable[[Stored], None]
    """It edits the JSON in place. A new field whose default keeps the decisions needs no edit."""
    lacking: str
    """What the newer format holds that only training on the rows again can supply."""


def _from_format_1(stored: Stored) -> None:
    model = stored["model"]
    for column in (*model["features"], *model["groups"]["columns"]):
        column["has_missing"] = column.pop("has_gaps")
    stored["trained_in_format"] = 1


def _from_format_2(stored: Stored) -> None:
    """Until then, every blind model was free to use proxies."""
    stored["options"]["allow_proxies"] = stored["model"].get("blind", False)
    if baseline := stored["model"].get("baseline"):
        baseline["for_reasons"] = baseline.pop("benchmarks")
    summary = stored["summary"]
    summary["weighted"] = any(group.get("weighted_rates") for group in summary["groups"])
    # Format 2 stored a model that was trained in format 1 without what that one lacked.
    if stored.get("trained_in_format") == 1:
        _split_first_bins(stored["model"])
        _provide_blocks(summary)


def _provide_blocks(summary: Stored) -> None:
    """Format 1 stored only each group's rates, which are fit to publish if no group is small."""
    groups = summary["groups"]
    if not summary.get("blocks") and all(each["people"] >= MIN_PEOPLE for each in groups):
        summary["blocks"] = [
            {"group": each["group"], "region": None, "people": each["people"], "rate": rates[1]}
            | {"accuracy": None}
            for each in groups
            if (rates := each["rates"])
        ]


def _split_first_bins(model: Stored) -> None:
    typical = {column["name"]: column.get("typical", 0.0) for column in model["features"]}
    for each in (model.get("baseline") or {}).get("columns", ()):
        edges, shares = each["edges"], each["shares"]
        # A value that most people hold shared its bin with all below it, who were at most a tenth.
        if edges[:1] == [typical.get(each["column"])] and shares[0] > 0.5:
            each |= {
                "edges": [just_below(edges[0]), *edges],
                "shares": [0.0, *shares],
                "slack": 0.1,
            }


MIGRATIONS = {
    1: Migration(
        _from_format_1,
        "probabilities, refusal of numbers far outside the training range, "
        "reasons that say high or low, and safer choices of columns",
    ),
    2: Migration(
        _from_format_2,
        "blank text read as missing, codes told from amounts, and one group for all its spellings",
    ),
}
"""By the format that each one starts from."""
FORMAT = max(MIGRATIONS) + 1


def migrate(stored: Stored) -> None:
    for number in range(stored["format"], FORMAT):
        MIGRATIONS[number].change(stored)
    stored["format"] = FORMAT
