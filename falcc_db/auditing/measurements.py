"""What an audit measured, as data frames, and the verdict that follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from falcc_db.auditing.question import Question
from falcc_db.compiler.population import UNKNOWN
from falcc_db.impact import SMALL_SHARE, failing
from falcc_db.limits import MIN_PEOPLE
from falcc_db.metrics import Metric
from falcc_db.model.record import Record
from falcc_db.schema.label import Label
from falcc_db.statistics.rates import EVERYONE

Verdict: TypeAlias = Literal[
    "pass", "fail", "inconclusive", "too little data", "favorable value needed"
]


def impact_verdict(rates: pd.DataFrame, question: Question) -> Verdict:
    """To pass, every group must be shown to pass overall, and none may fail anywhere."""
    if pd.isna(rates.favorable_value.iloc[0]):
        return "favorable value needed"
    if (rates.verdict == "fail").any():
        return "fail"
    whole = rates[rates.region.isna() & rates.segment.isna() & (rates.attribute != EVERYONE)]
    if whole.empty or whole.impact_ratio.isna().groupby(whole.attribute).all().any():
        return "too little data"
    groups = whole[whole.verdict.notna()]
    is_small = groups.people < SMALL_SHARE * rates.people.iloc[0]
    is_excused = is_small & (groups.verdict == "too little data")
    is_cleared = (is_excused | (groups.verdict == "pass")).all()
    return "pass" if is_cleared and not worse_off_unknown(whole, question) else "inconclusive"


def worse_off_unknown(overall: pd.DataFrame, question: Question) -> list[str]:
    """The attributes whose people of unknown group would fail beside all the others together.

    They may well be one group, whose value is left blank more often.
    """
    found, measured = [], overall[overall.effective_people >= MIN_PEOPLE].dropna(subset="rate")
    for attribute, rows in measured.groupby("attribute", sort=False):
        unknown, known = rows[rows.group_name == UNKNOWN], rows[rows.verdict.notna()]
        if len(unknown) and len(known) and pd.notna(rows.favorable_value.iloc[0]):
            rate = np.average(known.rate, weights=known.people - known.no_decision)
            rates = np.array([unknown.rate.iloc[0], rate])
            people = np.array([unknown.effective_people.iloc[0], known.effective_people.sum()])
            if failing(rates, people, question.threshold, question.confidence, reference=1).any():
                found.append(str(attribute))
    return found


class Turning(NamedTuple):
    """Of the `people` whom a model decides, `turned` would be decided otherwise in some group."""

    turned: float
    people: float
    uncounted: float
    """The people whose group was read, and whose inputs were not logged."""
    columns: tuple[str, ...]
    """The sensitive columns that were read. There are none if every maker was blind."""
    versions: tuple[str, ...]
    """The versions that read them, where the rows name their versions."""


class Doubt(NamedTuple):
    """A control that the user did not name, and that may have been written after the decision."""

    column: str
    why: str
    may_restate: bool
    """Whether it is as likely to restate the decision as to be its criterion."""


class Basis(NamedTuple):
    """What the comparison of like with like rests on."""

    controls: tuple[str, ...]
    left_out: Mapping[str, str]
    """Why each other column is no control."""
    doubts: tuple[Doubt, ...]
    sampled: int | None
    """How many people were drawn, unless all were taken."""
    turning: Turning | None
    """This stands in for the test if the decisions are a stored model's own."""

    @property
    def restating(self) -> list[str]:
        """The controls that may only restate the decision, so that treatment cannot pass."""
        return [doubt.column for doubt in self.doubts if doubt.may_restate]


@dataclass(frozen=True, repr=False, eq=False)
class Measurements(Question):
    """The options of an audit, and what it measured."""

    rates: pd.DataFrame
    """The rows of `falcc_audit`: one for each group, overall and in each region and segment."""
    drift: pd.DataFrame
    """The rows of `falcc_drift`: how far the decisions, regions, groups and columns have moved."""
    shares: pd.DataFrame
    """The bins behind `drift`."""
    decisions: pd.DataFrame
    """Each group's share of each decision. It has rows only if there are more than two."""
    scores: pd.DataFrame
    """With `score`, each group's mean score, its share above the median, and its AUC."""
    calibration: pd.DataFrame
    """With `score` and `outcome`, each group's mean score and outcome rate in each decile."""
    gaps: pd.DataFrame
    """Each group's gap to its reference, as it stands and between like people."""
    beside_largest: pd.DataFrame
    """Where the reference is small, each group's gap between like people to the largest group."""
    drivers: pd.DataFrame
    """Each control's part of each group's gap, and how strongly it reveals the group."""
    pockets: pd.DataFrame
    """The conditions under which like people are treated differently, starting with the surest."""
    review: pd.DataFrame
    """With `key`, declined people beside matched approved ones. Only this holds anyone's row."""
    performance: pd.DataFrame
    """With a model and `outcome`, what happened beside what training expects of the same people:
    in the whole table, in each segment, and then in each group."""
    impact: Verdict
    """Whether the groups fare differently, whatever the cause."""
    treatment: Verdict
    """Whether people who are alike in the controls fare differently."""
    basis: Basis
    table: str
    name: str | None
    """The name, version and record are those of the model, and None if the audit used none."""
    record: Record | None
    label: Label
    attributes: tuple[str, ...]
    """The names of the sensitive columns, and then those of the attributes that are estimated."""
    good_outcome: str
    notes: tuple[str, ...]
    """Sentences on how the audit was made, such as which rows were counted."""

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.treatment == "fail" else self.impact

    @property
    def is_degraded(self) -> bool:
        """Whether the model has decayed, in the whole table or in some segment or group."""
        return bool((self.performance.verdict == "degraded").any())

    @property
    def headline(self) -> str:
        """The verdict is about fairness, and must not stand alone above a model that is dead."""
        if self.is_degraded:
            return f"performance degraded (fairness: {self.verdict})"
        is_unsure = (self.performance.verdict[:1] != "holds").any()
        return self.verdict + " (performance: too little data)" * bool(is_unsure)

    @property
    def overall(self) -> pd.DataFrame:
        return self.rates[self.rates.region.isna() & self.rates.segment.isna()]

    @property
    def regions(self) -> pd.DataFrame:
        return self.rates[self.rates.region.notna() & self.rates.segment.isna()]

    @property
    def segments(self) -> pd.DataFrame:
        return self.rates[self.rates.region.isna() & self.rates.segment.notna()]

    @property
    def failures(self) -> pd.DataFrame:
        """The rows whose impact fails, starting with the lowest ratio."""
        return self.rates[self.rates.verdict == "fail"].sort_values("impact_ratio", kind="stable")

    @property
    def bias(self) -> pd.DataFrame:
        """The paper's metrics for each attribute: overall, and within regions by their size."""
        groups = self.rates[(self.rates.attribute != EVERYONE) & self.rates.segment.isna()]
        rows = []
        for attribute, of_attribute in groups.groupby("attribute", sort=False):
            overall = of_attribute[of_attribute.region.isna()]
            local = of_attribute.drop(overall.index) if len(self.regions) else overall
            sizes = (local.people - local.no_decision) * local.verdict.notna()
            for metric in self._metrics:
                weights = sizes * local[metric].notna()
                within = (local[metric] * weights).sum() / (weights.sum() or float("nan"))
                rows.append((attribute, metric, overall[metric].iloc[0], within))
        return pd.DataFrame(rows, columns=["attribute", "metric", "global_bias", "local_bias"])

    @property
    def _metrics(self) -> list[Metric]:
        """The metrics that can be worked out from what the audit was told."""
        if self.outcome is None:
            return ["demographic_parity", "consistency"]
        unasked = "equal_opportunity" if self.favorable is None else None
        return [metric for metric in get_args(Metric) if metric != unasked]

    @property
    def people(self) -> int:
        return int(self.overall.people.iloc[0])

    @property
    def no_decision(self) -> int:
        return int(self.overall.no_decision.iloc[0])

    @property
    def subject(self) -> str:
        column = self.decision or self.score
        audited = f"the column {column}" if column else f"version {self.version} of {self.name}"
        rows = "1 row" if self.people == 1 else f"{self.people:,} rows"
        kind = "Scores" if self.score and not self.decision else "Decisions"
        return f"{kind} of {audited} on {rows} of {self.table}"
