"""Locally fair classifiers, trained in Python and scored in plain SQL.

Each name is imported when it is first used. Training and reports need scikit-learn and matplotlib,
which take seconds to load, and a command that only scores should not wait for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "AdaFairClassifier": "training.pools.adafair",
    "Audit": "auditing.result",
    "DataError": "errors",
    "DatabaseError": "errors",
    "Deployment": "database.deployment",
    "FalccClassifier": "training.estimator",
    "FalccError": "errors",
    "LimitError": "errors",
    "ModelFileError": "errors",
    "OptionError": "errors",
    "alternatives": "database.searching",
    "audit": "auditing.audit",
    "check": "database.checking",
    "compare": "auditing.comparison",
    "create_view": "database.scoring",
    "deploy": "database.deployment",
    "document": "auditing.document",
    "explain": "training.estimator",
    "load": "training.estimator",
    "load_version": "database.deployment",
    "prune": "database.housekeeping",
    "query": "database.queries",
    "log_decisions": "database.decisions",
    "rollback": "database.deployment",
    "score": "database.scoring",
    "script": "database.deployment",
    "train": "database.training",
    "uninstall": "database.housekeeping",
    "versions": "database.deployment",
}

if TYPE_CHECKING:
    from falcc_db.auditing.audit import audit as audit
    from falcc_db.auditing.comparison import compare as compare
    from falcc_db.auditing.document import document as document
    from falcc_db.auditing.result import Audit as Audit
    from falcc_db.database.checking import check as check
    from falcc_db.database.decisions import log_decisions as log_decisions
    from falcc_db.database.deployment import Deployment as Deployment
    from falcc_db.database.deployment import deploy as deploy
    from falcc_db.database.deployment import load_version as load_version
    from falcc_db.database.deployment import rollback as rollback
    from falcc_db.database.deployment import script as script
    from falcc_db.database.deployment import versions as versions
    from falcc_db.database.housekeeping import prune as prune
    from falcc_db.database.housekeeping import uninstall as uninstall
    from falcc_db.database.queries import query as query
    from falcc_db.database.scoring import create_view as create_view
    from falcc_db.database.scoring import score as score
    from falcc_db.database.searching import alternatives as alternatives
    from falcc_db.database.training import train as train
    from falcc_db.errors import DatabaseError as DatabaseError
    from falcc_db.errors import DataError as DataError
    from falcc_db.errors import FalccError as FalccError
    from falcc_db.errors import LimitError as LimitError
    from falcc_db.errors import ModelFileError as ModelFileError
    from falcc_db.errors import OptionError as OptionError
    from falcc_db.training.estimator import FalccClassifier as FalccClassifier
    from falcc_db.training.estimator import explain as explain
    from falcc_db.training.estimator import load as load
    from falcc_db.training.pools.adafair import AdaFairClassifier as AdaFairClassifier
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
