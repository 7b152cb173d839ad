"""Sentences on why the groups fare differently, and on where: in pockets, segments or regions."""

from typing import Any

import numpy as np
import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.impact_findings import in_order
from falcc_db.auditing.reporting.phrases import HIDDEN, favour, first_few, interval
from falcc_db.auditing.reporting.text_tables import names_of, points, ratio
from falcc_db.auditing.reporting.treatment_findings import drivers_of, obstacle

PROXY = 0.4
"""A control that reveals the group this strongly, as an AUC of 0.7 does, is called a proxy."""
NOTABLE = 0.1
"""A control is named as a driver if it has this share of the gap."""


def leading_gap(found: Measurements) -> tuple[Any, pd.DataFrame] | None:
    """The gap that most needs explaining, with its drivers."""
    gaps = in_order(found.gaps[found.gaps.gap.notna()], found)
    fails = gaps.impact == "fail"
    is_real = gaps.beyond_chance.isin([True]) | (gaps.treatment == "fail")
    for row in pd.concat([gaps[fails], gaps[is_real & ~fails]]).itertuples():
        if len(drivers := drivers_of(row, found)):
            return row, drivers
    return None


def about_drivers(found: Measurements) -> list[str]:
    if (leading := leading_gap(found)) is None:
        gaps = found.gaps
        if gaps.empty or ((gaps.impact == "fail") | gaps.beyond_chance.isin([True])).any():
            return [obstacle(found) or "No gap that is beyond chance can be split by the controls."]
        return ["The whole table has no gap beyond chance to explain."]
    row, drivers = leading
    explained, (name, reference) = drivers.gap.sum(), names_of(row)
    rest = "" if pd.isna(row.adjusted_gap) else f" unexplained ({interval(row, found, points)})"
    sentences = [
        f"The gap from {reference} to {name} is {points(row.gap)} points. The controls account "
        f"for {points(explained)}, which leaves {points(row.gap - explained)}{rest}."
    ]
    notable = drivers[drivers.gap / (row.gap or 1) >= NOTABLE][:3]
    if len(notable):
        parts = [f"{each.column} ({points(each.gap)})" for each in notable.itertuples()]
        sentences[0] += f" The largest part is that of {', then '.join(parts)}."
    proxies = [f"{r.column} ({r.reveals:.2f})" for r in notable.itertuples() if r.reveals >= PROXY]
    if proxies:
        sentences.append(
            f"The group is strongly revealed, on a scale from 0 to 1, by {', '.join(proxies)}. "
            "Such a column may be a proxy, which explains a gap without excusing it."
        )
    return sentences


def about_pockets(found: Measurements) -> list[str]:
    if len(found.pockets):
        return first_few([_pocket(row, found) for row in found.pockets.itertuples()])
    if found.basis.turning:
        is_even = found.regions.impact_ratio.count() and not (found.regions.verdict == "fail").any()
        return ["No group is shown to fail in any of the model's regions."] * bool(is_even)
    gaps = found.gaps[found.gaps.attribute.isin(found.attributes)]
    if not (gaps.adjusted_gap.count() or gaps.treatment.isin(["pass", "fail"]).any()):
        return ["No search for pockets was possible, since like could not be compared with like."]
    return ["No pocket of different treatment stands out in the groups that could be compared."]


def _pocket(row: Any, found: Measurements) -> str:
    name, reference = names_of(row)
    if pd.isna(row.rate):
        return f"Where {row.condition}, {name} is treated differently. {HIDDEN}"
    times = f", a ratio of {ratio(row.rate / row.expected_rate)}" if row.expected_rate else ""
    return (
        f"Where {row.condition}, {row.rate:.0%} of the {row.people:,} people of {name} get "
        f"{favour(found)}, against {row.expected_rate:.0%} of like people of {reference}{times}."
    )


def about_parts(found: Measurements) -> list[str]:
    """The failures in a model's regions and in segments."""
    rows = found.failures
    # A failure of a whole segment says more than a sharper one in a part of it.
    parts = rows.region.notna().astype(int) + rows.segment.notna()
    rows = rows.iloc[np.lexsort([~rows.attribute.isin(found.attributes), parts])]
    rows = rows[rows.region.notna() | rows.segment.notna()]
    return first_few([_in_part(row, found.by) for row in rows.itertuples()])


def _in_part(row: Any, by: str | None) -> str:
    name, reference = names_of(row)
    place = "" if pd.isna(row.segment) else f"{by} {row.segment}, "
    place += "" if pd.isna(row.region) else f"the model's region {row.region} ({row.description}), "
    if pd.isna(row.impact_ratio):
        return f"In {place}{name} fails. {HIDDEN}"
    limits = f" (between {ratio(row.ratio_low)} and {ratio(row.ratio_high)})"
    return (
        f"In {place}{name} has {ratio(row.impact_ratio)} times the favourable rate of "
        f"{reference}{limits * pd.notna(row.ratio_low)}."
    )
