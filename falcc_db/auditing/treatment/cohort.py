"""The sampled people of one attribute, among whom like is compared with like."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from falcc_exporters.arrays import Floats, Mask


@dataclass(frozen=True)
class Cohort:
    controls: pd.DataFrame
    """A control holds floats, with NaN for a missing one, or else categories."""
    groups: pd.Series
    """The name of each person's group by one attribute."""
    got: Floats
    """This is 1 for the favourable decision and 0 for another, or else the score."""
    weights: Floats

    def take(self, rows: Mask) -> Self:
        return replace(
            self,
            controls=self.controls[rows],
            groups=self.groups[rows],
            got=self.got[rows],
            weights=self.weights[rows],
        )

    def of(self, group: str) -> Mask:
        return self.groups.isin([group]).to_numpy()

    @property
    def is_decision(self) -> bool:
        return bool(np.isin(self.got, (0, 1)).all())

    @property
    def spread(self) -> float:
        """The standard deviation of what they got."""
        mean = np.average(self.got, weights=self.weights)
        return float(np.sqrt(np.average((self.got - mean) ** 2, weights=self.weights)))

    @property
    def weights_within(self) -> Floats:
        """The weights with a mean of 1 in each group, however fully the group was sampled."""
        weights = pd.Series(self.weights, self.groups.index)
        return (weights / weights.groupby(self.groups).transform("mean")).to_numpy()

    def memberships(self, reference: str) -> Floats:
        """A column of 0 and 1 for each group but the reference."""
        return pd.get_dummies(self.groups, dtype=float).drop(columns=reference).to_numpy()
