"""The summary holds what training measured on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from falcc_db.display import Grid, Passage, as_html, as_text, rounded_down
from falcc_db.metrics import NEED_NO_OUTCOME
from falcc_db.model.evidence import Evidence


@dataclass(frozen=True)
class Figures:
    """These measure one way of deciding.

    Shares lie between 0 and 1, and None means too little data.
    """

    name: str
    accuracy: float
    recall: float | None
    global_bias: float | None
    local_bias: float | None
    impact_ratio: float | None
    approval_rate: float | None = None
    cost: float | None = None
    """This is the mean cost for each person, where a wrongly unfavourable decision costs 1."""
    auc: float | None = None
    ks: float | None = None
    calibration_error: float | None = None
    """This is the mean distance between probability and outcome, over ten bins of equal size."""


@dataclass(frozen=True)
class GroupRates:
    group: str
    people: int
    rates: tuple[float, float] | None
    """This is the share given each of the label's values, with every person counting the same."""
    compared_rates: tuple[float, float] | None = None
    """These are the shares under the model that this one is compared with."""
    weighted_rates: tuple[float, float] | None = None
    """These are the shares with the user's weights, if there are any."""
    predicted: float | None = None
    actual: float | None = None
    """The group's mean probability of the label's second value, and the share that has it."""


@dataclass(frozen=True)
class BlockFigures:
    """These are of ten or more people of one group, in a region or (None) in all."""

    group: str
    region: int | None
    people: int
    rate: float
    """This is the share given the label's second value, with every person counting the same."""
    accuracy: float | None
    """This is None if under ten of the people have an outcome."""

    def rate_of(self, value: int) -> float:
        return self.rate if value else 1 - self.rate


@dataclass(frozen=True)
class Summary:
    rows: int
    held_out: int
    regions: int
    metric: str
    label_values: tuple[str, str]
    recalled: str
    """This is the rarer label value, which recall is measured on."""
    model: Figures
    unconstrained: Figures
    constant: Figures
    originals: tuple[Figures, ...]
    """These are the user's own models as they were given, and as made fair if distilled."""
    alternatives: tuple[Figures, ...]
    groups: tuple[GroupRates, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    """A reader must know these before trusting any figure, so they are printed first."""
    favorable: int | None = None
    compared_with: str | None = None
    """This is the name of the model behind each group's `compared_rates`."""
    blocks: tuple[BlockFigures, ...] = ()
    """The version's document shows these results by group and region."""
    weighted: bool = False
    without_outcome: int = 0
    """This many of the held-out rows have no label."""
    agreement: float | None = None
    """If the model is distilled, it makes this share of the decisions of the last of `originals`,
    which is its pool made fair."""
    kept: tuple[tuple[str, float], ...] = ()
    """In a blind model without proxies, each column kept this share of its plain points."""
    evidence: Evidence | None = None
    """Formats 1 and 2 did not record this."""

    def __str__(self) -> str:
        return as_text(self._passages())

    def _repr_html_(self) -> str:
        return as_html(self._passages())

    def _passages(self) -> list[Passage]:
        regions = "1 region" if self.regions == 1 else f"{self.regions} regions"
        return [
            *([f"Warning: {warning}"] for warning in self.warnings),
            [
                f"Trained on {self.rows:,} rows, with {regions}. On {self.held_out:,} held-out "
                f"rows, with bias as {self.metric.replace('_', ' ')}"
                + (", and every figure weighted:" if self.weighted else ":")
            ],
            *self.figure_tables(),
            self.about_outcomes,
            self._groups_table(),
            *(each for each in (self.outcomes_table(), self.kept_table()) if each.rows),
            self.notes,
        ]

    @property
    def about_outcomes(self) -> list[str]:
        """Say which figures count whom, if some of the held-out rows have no label."""
        bias = "" if self.metric in NEED_NO_OUTCOME else "bias, "
        sentence = (
            f"Accuracy, recall, {bias}cost and the figures of the probability are measured on the "
            f"{self.held_out - self.without_outcome:,} held-out rows that have an outcome. The "
            f"other figures count all {self.held_out:,}."
        )
        return [sentence] if self.without_outcome else []

    @property
    def tried(self) -> tuple[Figures, ...]:
        """Give every way of deciding that training measured, starting with the chosen one."""
        return self.model, *self.alternatives, *self.originals, self.unconstrained, self.constant

    def figure_tables(self, of: Sequence[Figures] = ()) -> list[Grid]:
        """Give each table that compares this model with the others."""
        of, tables = of or (self.model, *self.originals, self.unconstrained, self.constant), []
        for columns in (_OF_DECISIONS, _OF_BUSINESS):
            # A figure that was not measured for this model has no column.
            if shown := [each for each in columns if getattr(self.model, each.field) is not None]:
                rows = [[each.name, *(column.show(each) for column in shown)] for each in of]
                header = ["", *(each.title.format(self.recalled) for each in shown)]
                tables.append(Grid(header, rows))
        return tables

    def outcomes_table(self) -> Grid:
        """Give the predicted and the actual share of one label value, for each large group."""
        value = 1 if self.favorable is None else self.favorable
        rows = [
            [each.group, *(f"{x if value else 1 - x:.1%}" for x in (each.predicted, each.actual))]
            for each in self.groups
            if each.predicted is not None and each.actual is not None
        ]
        name = self.label_values[value]
        return Grid(["group", f"predicted to be {name}", f"actually {name}"], rows)

    def kept_table(self) -> Grid:
        """Give what fairness left of each column, starting with the one that it changed most."""
        rows = [[name, f"{share:.0%}"] for name, share in sorted(self.kept, key=lambda x: x[1])]
        return Grid(["column", "share of its points that fairness kept"], rows)

    def _groups_table(self) -> Grid:
        value, is_weighted = 1 if self.favorable is None else self.favorable, self.weighted
        given = f"given {self.label_values[value]}"
        columns = {f"{given}, unweighted" if is_weighted else given: "rates"}
        if self.compared_with:
            columns[f"under {self.compared_with}"] = "compared_rates"
        if is_weighted:
            columns[f"{given}, weighted"] = "weighted_rates"

        def cell(rates: tuple[float, float] | None) -> str:
            return "too little data" if rates is None else f"{rates[value]:.1%}"

        rows = [
            [each.group, f"{each.people:,}", *(cell(getattr(each, f)) for f in columns.values())]
            for each in self.groups
        ]
        return Grid(["group", "people", *columns], rows)


class _Column(NamedTuple):
    title: str
    field: str
    written: Callable[[float], str] = "{:.1%}".format

    def show(self, figures: Figures) -> str:
        value = getattr(figures, self.field)
        return "-" if value is None else self.written(value)


_OF_DECISIONS = (
    _Column("accuracy", "accuracy"),
    _Column("recall of {}", "recall"),
    _Column("global bias", "global_bias"),
    _Column("local bias", "local_bias"),
    _Column("four-fifths ratio", "impact_ratio", rounded_down),
)
_OF_BUSINESS = (
    _Column("approval rate", "approval_rate"),
    _Column("cost", "cost", "{:.3f}".format),
    _Column("AUC", "auc", "{:.3f}".format),
    _Column("KS", "ks", "{:.3f}".format),
    _Column("calibration error", "calibration_error"),
)
