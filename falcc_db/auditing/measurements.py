"""What an audit measured, as data frames, and the verdict that follows from them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import pandas as pd

from falcc_db.engines.duckdb.statistics import EVERYONE
from falcc_db.metrics import Metric
from falcc_db.model.record import Record

Verdict: TypeAlias = Literal[
    "pass", "fail", "inconclusive", "too little data", "favorable value needed"
]
SMALL_SHARE = 0.02
"""New York City's Local Law 144 lets a smaller group be listed without a ratio."""


def overall_verdict(rates: pd.DataFrame) -> Verdict:
    """To pass, every group must be shown to pass overall, and none may fail in any region."""
    if pd.isna(rates.favorable_value.iloc[0]):
        return "favorable value needed"
    if (rates.verdict == "fail").any():
        return "fail"
    groups = rates[rates.region.isna() & rates.verdict.notna()]
    is_unmeasured = groups.verdict == "too little data"
    if is_unmeasured.groupby(groups.attribute).all().any() or groups.empty:
        return "too little data"
    is_excused = is_unmeasured & (groups.people < SMALL_SHARE * rates.people.iloc[0])
    return "pass" if (is_excused | (groups.verdict == "pass")).all() else "inconclusive"


@dataclass(frozen=True, repr=False, eq=False)
class Measurements:
    rates: pd.DataFrame
    """The rows of `falcc_audit`: one for each group, overall and in each region."""
    drift: pd.DataFrame
    """How far the decisions, regions, groups and each column have moved since training."""
    shares: pd.DataFrame
    """The bins behind `drift`."""
    verdict: Verdict
    table: str
    name: str
    version: int
    record: Record
    outcome: str | None
    decision: str | None
    favorable: str | None
    threshold: float
    confidence: float

    @property
    def overall(self) -> pd.DataFrame:
        return self.rates[self.rates.region.isna()]

    @property
    def regions(self) -> pd.DataFrame:
        return self.rates[self.rates.region.notna()]

    @property
    def failures(self) -> pd.DataFrame:
        """The rows whose impact ratio is surely below the threshold, worst first."""
        return self.rates[self.rates.verdict == "fail"].sort_values("impact_ratio", kind="stable")

    @property
    def bias(self) -> pd.DataFrame:
        """The paper's metrics for each attribute: overall, and within regions by their size."""
        groups = self.rates[self.rates.attribute != EVERYONE]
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
        """Those that can be had with what the audit was told."""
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
        model = f"version {self.version} of {self.name}"
        audited = model if self.decision is None else f"the column {self.decision}"
        rows = "1 row" if self.people == 1 else f"{self.people:,} rows"
        return f"Decisions of {audited} on {rows} of {self.table}"
