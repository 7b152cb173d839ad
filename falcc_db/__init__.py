"""Locally fair classifiers, trained in Python and scored in plain SQL."""

from falcc_db.auditing.audit import audit
from falcc_db.auditing.comparison import compare
from falcc_db.auditing.result import Audit
from falcc_db.database.checking import check
from falcc_db.database.deployment import (
    Deployment,
    deploy,
    load_version,
    rollback,
    script,
    versions,
)
from falcc_db.database.spark_frames import score
from falcc_db.database.training import train
from falcc_db.database.views import create_view
from falcc_db.errors import (
    DatabaseError,
    DataError,
    FalccError,
    LimitError,
    ModelFileError,
    OptionError,
)
from falcc_db.training.estimator import FalccClassifier, explain, load
from falcc_db.training.pools.adafair import AdaFairClassifier

__all__ = [
    "AdaFairClassifier",
    "Audit",
    "DataError",
    "DatabaseError",
    "Deployment",
    "FalccClassifier",
    "FalccError",
    "LimitError",
    "ModelFileError",
    "OptionError",
    "audit",
    "check",
    "compare",
    "create_view",
    "deploy",
    "explain",
    "load",
    "load_version",
    "rollback",
    "score",
    "script",
    "train",
    "versions",
]
