"""One version of a model, as it is installed beside the others in a server's schema."""

import hashlib
import importlib.metadata
from dataclasses import dataclass
from functools import cached_property

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import Names
from falcc_db.model.model import Model


@dataclass(frozen=True)
class Release:
    """Its functions never change their meaning, so a query that began with them can finish."""

    model: Model
    names: Names
    version: int
    schema: str
    """SQL that names the schema."""

    @cached_property
    def tag(self) -> str:
        """Not the version alone, which a script from another database may have used already."""
        origin = (self.version, self.model, FORMS, importlib.metadata.version("falcc-db"))
        return f"{self.version}_{hashlib.sha256(repr(origin).encode()).hexdigest()[:8]}"
