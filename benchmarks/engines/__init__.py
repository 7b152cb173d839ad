"""Scoring inside PostgreSQL and Spark, beside the usual ways to do it from Python.

Every route starts from the same table and applies the same model, to count the approvals, to
sum up every status and probability too, or to store each decision in a new table. The Python routes
read only the columns that the model needs.
"""

from collections.abc import Callable

CORES = 2
BATCH_ROWS = 65_536
Jobs = dict[str, dict[str, Callable[[], int]]]
"""Each job's routes, of which the first is the baseline. A route gives the number approved."""
