"""What training measured on held-out rows."""

from dataclasses import dataclass

from falcc_db.display import printable, table


@dataclass(frozen=True)
class Figures:
    """One way of deciding. Shares lie between 0 and 1, and None means too little data."""

    name: str
    accuracy: float
    recall: float | None
    global_bias: float | None
    local_bias: float | None
    impact_ratio: float | None


@dataclass(frozen=True)
class GroupRates:
    group: str
    people: int
    rates: tuple[float, float] | None
    """The share given each of the label's values."""


@dataclass(frozen=True)
class Summary:
    rows: int
    held_out: int
    regions: int
    metric: str
    label_values: tuple[str, str]
    recalled: str
    """The rarer label value, which recall is measured on."""
    model: Figures
    unconstrained: Figures
    constant: Figures
    originals: tuple[Figures, ...]
    """The user's own models, before FALCC."""
    alternatives: tuple[Figures, ...]
    groups: tuple[GroupRates, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    """What a reader must know before trusting any figure. These are printed first."""

    def __str__(self) -> str:
        compared = [
            [f.name, *map(_percent, (f.accuracy, f.recall, f.global_bias, f.local_bias))]
            for f in (self.model, *self.originals, self.unconstrained, self.constant)
        ]
        rates = [
            [g.group, f"{g.people:,}", *map(_percent, g.rates or (None, None))] for g in self.groups
        ]
        given = [f"given {value}" for value in self.label_values]
        recall = f"recall of {self.recalled}"
        regions = "1 region" if self.regions == 1 else f"{self.regions} regions"
        lines = [
            *(line for warning in self.warnings for line in (f"Warning: {warning}", "")),
            f"Trained on {self.rows:,} rows, with {regions}. On {self.held_out:,} held-out rows, "
            f"with bias as {self.metric.replace('_', ' ')}:",
            "",
            *table(["", "accuracy", recall, "global bias", "local bias"], compared).splitlines(),
            "",
            *table(["group", "people", *given], rates).splitlines(),
        ]
        if self.model.impact_ratio is not None:
            lines += ["", f"Four-fifths ratio: {self.model.impact_ratio:.2f}"]
        if self.notes:
            lines += ["", *self.notes]
        return "\n".join(map(printable, lines))


def _percent(share: float | None) -> str:
    return "too little data" if share is None else f"{share:.1%}"
