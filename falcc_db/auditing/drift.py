"""How far a table's people have moved from those of training."""

from collections.abc import Sequence

import pandas as pd

from falcc_db.auditing.counting import Source, in_memory
from falcc_db.compiler.counts import histograms_sql
from falcc_db.compiler.inputs import source_inputs
from falcc_db.engines.duckdb.drift import DRIFT, SHARES, column_histograms, drift_sql
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column


class Drift:
    """It counts the bins of the columns once, and then measures drift for any decisions."""

    def __init__(self, source: Source, model: Model, attributes: Sequence[Column]) -> None:
        self._sql, dialect = None, source.engine.dialect
        if model.baseline is not None:
            at_hand, inputs = {*model.columns, *attributes}, source_inputs(dialect)
            histograms = column_histograms(model, model.baseline, at_hand, inputs)
            bins = [each.sql for each in histograms]
            self._binned = source.engine.frame(histograms_sql(bins, source.sql, dialect))
            self._sql = drift_sql(model, model.baseline, histograms, "FROM counts", "FROM binned")

    def measure(self, counts: pd.DataFrame) -> pd.DataFrame:
        """The rows of `drift_sql`, or none for a model that has no baseline."""
        if self._sql is None:
            empty = pd.DataFrame(columns=list(dict.fromkeys([*DRIFT, *SHARES])))
            return empty.assign(is_main=False)
        return in_memory(self._sql, counts=counts, binned=self._binned)
