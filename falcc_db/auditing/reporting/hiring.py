"""The figures that New York City's Local Law 144 asks of a bias audit of a hiring tool."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.text_tables import Table, formatted, percent, ratio
from falcc_db.auditing.scores import SIDES
from falcc_db.compiler.population import UNKNOWN
from falcc_db.errors import OptionError
from falcc_db.impact import SMALL_SHARE
from falcc_db.limits import MIN_PEOPLE

NOTICE = (
    "The law requires an independent auditor to make the bias audit. These tables are material for "
    "that auditor, and are neither such an audit nor legal advice."
)
LEFT_OUT = f"under {SMALL_SHARE:.0%} of the data"
COLUMNS = [
    *("measure", "attribute", "category", "applicants", "counted", "selected"),
    *("rate", "impact_ratio", "left_out_because"),
]


def hiring_figures(found: Measurements, cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each category, with a selection rate for decisions and a scoring rate for scores.

    Every two attributes are crossed, so that sex by race is there whatever else was audited. The
    law's ratio is always to the highest rate, whichever reference the audit was given.
    """
    counts_people = not (found.group_probabilities or found.weight)
    if len(found.attributes) < 2 or not counts_people or found.favorable is None:
        raise OptionError(
            "Local Law 144 counts people by their stated sex and race or ethnicity. Give both in "
            "sensitive, say which decision is favorable, and give no weight or group_probabilities."
        )
    if found.favorable == SIDES["low"][1]:
        raise OptionError(
            "Local Law 144 counts scores above the median. Make higher scores better."
        )
    measures = {"selection": found.decision or not found.score, "scoring": found.score}
    every = range(len(found.attributes))
    splits = [split for size in sorted({1, 2, len(every)}) for split in combinations(every, size)]
    tables = [
        _categories(cells, split, measure).assign(
            measure=measure, attribute=", ".join(found.attributes[n] for n in split)
        )
        for measure in filter(measures.get, measures)
        for split in splits
    ]
    return pd.concat(tables, ignore_index=True)[COLUMNS]


def _categories(cells: pd.DataFrame, split: Sequence[int], measure: str) -> pd.DataFrame:
    first, *others = (cells[f"value_{n}"] for n in split)
    names = first.str.cat(others, ", ") if others else first
    is_selected = cells[measure]
    counts = pd.DataFrame(
        {"applicants": 1, "counted": is_selected.notna(), "selected": is_selected}
    )
    counts = counts.astype("Int64").mul(cells.people, axis="index").fillna(0).astype("int64")
    rows = counts.groupby(names.astype(object)).sum()
    rows.loc[UNKNOWN] = counts[names.isna()].sum()
    is_category = rows.index != UNKNOWN
    is_small = is_category & (rows.applicants < SMALL_SHARE * cells.people.sum())
    rate = (rows.selected / rows.counted).where(is_category)
    return rows.reset_index(names="category").assign(
        rate=rate.array,
        impact_ratio=(rate.mask(is_small) / rate.mask(is_small).max()).array,
        left_out_because=pd.Series(LEFT_OUT, rows.index).where(is_small).array,
    )


def hiring_tables(figures: pd.DataFrame) -> Iterator[Table]:
    """The law's tables: one for each measure and attribute."""
    for (measure, attribute), rows in figures.groupby(["measure", "attribute"], sort=False):
        selected = "selected" if measure == "selection" else "above the median"
        columns = {
            "category": rows.category,
            "applicants": formatted(rows.applicants, ","),
            "counted": formatted(rows.counted.where(rows.rate.notna()), ",.0f"),
            selected: formatted(rows.selected.where(rows.rate.notna()), ",.0f"),
            f"{measure} rate": rows.rate.map(percent),
            "impact ratio": rows.impact_ratio.map(ratio),
            "left out of the ratios": rows.left_out_because.fillna(""),
        }
        yield Table(measure, f"{measure.capitalize()} rates by {attribute}", columns)


def printed_figures(figures: pd.DataFrame, shown: Measurements) -> pd.DataFrame:
    """The law's figures for the terminal, which holds no more than the rest of what is `shown`."""
    known = {"selection": shown.overall.rate, "scoring": shown.scores.above_median}
    groups = {"selection": shown.overall, "scoring": shown.scores}
    given = pd.concat({name: groups[name][each.notna()] for name, each in known.items()})
    keys = zip(given.index.get_level_values(0), given.attribute, given.group_name, strict=True)
    is_shown = pd.MultiIndex.from_frame(figures[COLUMNS[:3]]).isin(list(keys))
    is_highest = (figures.impact_ratio == 1) & is_shown
    has_highest = is_highest.groupby([figures.measure, figures.attribute]).transform("any")
    figures = figures.assign(
        rate=figures.rate.where(is_shown),
        impact_ratio=figures.impact_ratio.where(is_shown & has_highest),
    )
    is_named = (figures.applicants >= MIN_PEOPLE) | (figures.category == UNKNOWN)
    return figures[is_named & figures.attribute.isin(shown.overall.attribute)]
