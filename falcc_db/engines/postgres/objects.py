"""What a deployment to PostgreSQL calls its functions and types, and how it defines them."""

import hashlib
import re
from dataclasses import asdict, dataclass

from falcc_db.compiler.outputs import FORMS
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.plpgsql import quoted
from falcc_db.engines.release import Release
from falcc_sql import fill

PUBLIC_FUNCTIONS = (*FORMS, "log")
ROW = "falcc_row anyelement"
INLINED = "LANGUAGE sql STABLE"
"""The planner puts such a function's body in place of the call."""
PROCEDURAL = "LANGUAGE plpgsql STABLE"
"""PL/pgSQL plans each expression once per connection. A large SQL function would be compiled by the
JIT in every query if it were inlined, and run many times slower if it were not."""
IN_PLANNING = "LANGUAGE plpgsql IMMUTABLE"
"""With constant arguments it runs once, and the plan holds its result."""
_ROW_TYPES = {"score": "scored", "explain": "explained", "log": "logged"}


@dataclass(frozen=True)
class Function:
    purpose: str
    returned: str
    traits: str
    body: str
    parameters: str = ROW
    parallel: str = "SAFE"

    def sql(self, name: str) -> str:
        parts = asdict(self) | {"body": quoted(self.body)}
        return fill("postgres/function.sql", name=name, **parts)


@dataclass(frozen=True)
class Objects:
    release: Release

    def own(self, part: str) -> str:
        return f"{self.release.schema}.{DIALECT.identifier(self.release.names.of(part))}"

    def inner(self, part: str) -> str:
        """Name an object that users do not call, and that all releases share."""
        return self.own(f"_{part}")

    def versioned(self, part: str) -> str:
        return self.inner(f"{part}_{self.release.tag}")

    @property
    def prediction_type(self) -> str:
        return DIALECT.type(self.release.model.label.type)

    @property
    def unsized_type(self) -> str:
        """The decision's type without precision or scale, which a function's type cannot have."""
        return re.sub(r"\(.*\)", "", self.prediction_type)

    def returned(self, form: str) -> str:
        """The form's type. All releases whose decisions have the same type share a row type."""
        if form not in _ROW_TYPES:
            return DIALECT.type(*FORMS[form].types(self.release.model).values())
        stem = re.findall(r"(?:pg_catalog\.)?(\w+)", self.prediction_type)[0].lower()
        return self.inner(f"{_ROW_TYPES[form]}_{stem}")


def block(path: str, **parts: str) -> str:
    return f"DO {quoted(fill(path, **parts))}"


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def taking_turns(schema: str, table: str) -> str:
    """A call that waits for the other transactions which have made it for that table."""
    return f"pg_catalog.pg_advisory_xact_lock({lock_number(f'{schema}.{table}')})"


def revoking_defaults(names: list[str], kept: str = "") -> str:
    """A block of PL/pgSQL for the tables or sequences that these expressions name."""
    return fill("postgres/revoke_defaults.sql", names=", ".join(names), kept=DIALECT.text(kept))


def granting(functions: list[str]) -> str:
    return fill("postgres/grant.sql", functions=",\n    ".join(functions))
