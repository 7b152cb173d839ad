"""One version of a model, as it is installed in a schema."""

import hashlib
import importlib.metadata
from dataclasses import dataclass
from functools import cached_property

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import Names
from falcc_db.model.model import Model


@dataclass(frozen=True)
class Release:
    """On a server, the functions of a release never change, so a query can always finish."""

    model: Model
    names: Names
    version: int
    schema: str
    """SQL that names the schema."""

    @cached_property
    def tag(self) -> str:
        """A name for the release. A script from another database may have the same version."""
        origin = (self.version, self.model, FORMS, importlib.metadata.version("falcc-db"))
        return f"{self.version}_{hashlib.sha256(repr(origin).encode()).hexdigest()[:8]}"
