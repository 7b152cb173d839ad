"""Made-up rows on which a deployment must answer exactly as Python does."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from falcc_db.compiler.outputs import FORMS, Form
from falcc_db.engines.release import Release
from falcc_db.model.model import Model
from falcc_db.model.regions import STEPS_PER_DEVIATION
from falcc_db.schema.columns import LARGEST, MICROSECONDS_PER_DAY, Column
from falcc_exporters.arrays import Mask
from falcc_exporters.scorer import AtMost, splits

PROBE_ROWS = 1_000
DATE_RANGE = 100_000
POSITION = "falcc_probe"
"""The column that numbers the probe rows, from 0."""
PROBE_TYPES = {"number": "DOUBLE", "boolean": "DOUBLE", "date": "TIMESTAMP", "text": "VARCHAR"}
TOO_LARGE = "This model is too large for"
"""How the error begins of a function that was deployed only to refuse a very large model."""


@dataclass(frozen=True)
class Probe:
    """Made-up rows, and the forms of a deployed version that are to be tried on them."""

    release: Release
    rows: pd.DataFrame
    functions: Sequence[str]
    """The public functions to try, by the part of the name that follows the model's name."""
    favorable: str
    """The label's value to give to a form that asks which one is favourable."""
    decided: int
    """How many of the rows get a decision in Python."""
    favored: int
    """How many of them get the favourable one."""
    staged: bool
    """Whether the version is about to be activated. Otherwise it serves, and is only read."""

    @property
    def forms(self) -> list[Form]:
        return [FORMS[part] for part in self.functions if part in FORMS]

    @property
    def types(self) -> dict[str, str]:
        columns = self.release.model.columns
        return {column.name: PROBE_TYPES[column.kind] for column in columns} | {POSITION: "INTEGER"}

    @property
    def texts(self) -> list[list[str | None]]:
        """Each column of `types`, as texts that an engine reads back exactly.

        A missing number is NaN in every second row, and NULL in the others.
        """

        def text(position: int, value: object) -> str | None:
            if not pd.isna(value):
                return str(value)
            return "NaN" if isinstance(value, float) and position % 2 else None

        rows = self.rows.assign(**{POSITION: self.rows.index})
        return [[text(n, value) for n, value in enumerate(rows[name].tolist())] for name in rows]


@dataclass(frozen=True)
class Call:
    """One way to call a form on the probe rows."""

    title: str
    form: str
    sql: str
    """A query whose columns include POSITION and the form's outputs."""


@dataclass(frozen=True)
class Trial:
    """The queries that try a deployed version on the probe rows."""

    calls: Sequence[Call]
    claims: Mapping[str, str] = field(default_factory=dict)
    """For each function that sums up a table, a query that gives TRUE if it agrees with Python."""
    timed: str | None = None
    """A query for each row's decision. It ends with its FROM clause, so that more can be joined."""


def probe_rows(model: Model, count: int = PROBE_ROWS, seed: int = 0) -> pd.DataFrame:
    """Make rows with values on and beside the splits, and around the centroids.

    Some rows have one odd value, such as a missing one, an infinity or an unusual spelling.
    """
    random = np.random.default_rng(seed)
    landmarks = _landmarks(model)
    odd_column = random.integers(0, 3 * len(model.columns) + 1, count)
    columns = {}
    for number, column in enumerate(model.columns):
        is_odd = odd_column == number
        if column.has_missing:
            is_odd |= random.random(count) < 0.1
        if column.kind == "text":
            columns[column.name] = _texts(column, is_odd, random)
        else:
            columns[column.name] = _numbers(column, landmarks[column.name], is_odd, random)
    return pd.DataFrame(columns, index=range(count))


def _landmarks(model: Model) -> dict[str, list[float]]:
    marks = defaultdict(list)
    for scorer in model.scorers:
        for term in scorer.terms:
            marks[term.column].append(term.fill)
        for condition in (split.condition for tree in scorer.trees for split in splits(tree)):
            values = [condition.limit] if isinstance(condition, AtMost) else condition.values
            marks[condition.column] += [v for v in values if not isinstance(v, str)]
    for axis, steps in zip(
        model.regions.axes, zip(*model.regions.centroids, strict=True), strict=True
    ):
        around = (*steps, -STEPS_PER_DEVIATION, STEPS_PER_DEVIATION)
        marks[axis.column] += [axis.origin + step / axis.scale for step in around]
    return marks


def _texts(column: Column, is_odd: Mask, random: np.random.Generator) -> pd.Series:
    known = np.array(column.categories or ["?"], object)
    # Commonest first, as in real rows.
    texts = known[(random.random(len(is_odd)) ** 2 * len(known)).astype(int)]
    for row in np.flatnonzero(is_odd):
        text = texts[row]
        forms: tuple[str | None, ...] = (
            None,
            None,
            text.upper(),
            f" {text.lower()}\t",
            f"{text}?",
            column.other,
            "",
        )
        forms += tuple(f" {odd}".upper() for odd in (*column.marks[-2:], *dict(column.aliases)))[:4]
        texts[row] = forms[random.integers(len(forms))]
    return pd.Series(texts, dtype=object)


def _numbers(
    column: Column, marks: list[float], is_odd: Mask, random: np.random.Generator
) -> pd.Series:
    count = len(is_odd)
    if column.is_categorical:
        numbers = random.choice(np.array(column.categories, float), count)
    else:
        low, high = column.bounds
        usable = [column.typical, *column.edges, *(mark for mark in marks if low <= mark <= high)]
        first, second = random.choice(usable, (2, count))
        beside = np.nextafter(first, random.choice([-np.inf, np.inf], count))
        between = first + (second - first) * random.uniform(-0.5, 1.5, count)
        numbers = np.choose(random.integers(0, 4, count), [first, beside, between, between])
    oddities = [np.nan, np.nan, np.nan, np.inf, -np.inf, 1e300, LARGEST, -0.0, column.typical + 0.5]
    oddities += [*column.bounds, *np.nextafter(column.bounds, [-np.inf, np.inf])]
    oddities += [*column.codes, *map(float, column.marks)]
    numbers[is_odd] = random.choice(oddities, is_odd.sum())
    if column.kind != "date":
        return pd.Series(numbers)
    microseconds = np.round(np.clip(numbers, -DATE_RANGE, DATE_RANGE) * MICROSECONDS_PER_DAY)
    return pd.Series(microseconds.astype("datetime64[us]"))
