"""Which objects in a PostgreSQL schema are a model's, and which role may replace them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.engine import Engine
from falcc_db.engines.layout import OF_RELEASE, Installed
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.objects import PUBLIC_FUNCTIONS
from falcc_db.engines.postgres.script import HELPERS
from falcc_db.errors import DatabaseError
from falcc_sql import fill

_SHARED = "|".join([*HELPERS, "catch_up", "serving", "now_if_serving"])
_INNER = re.compile(rf"{OF_RELEASE}|_({_SHARED}|(switch|scored|explained|logged)_[a-z0-9]+)")
_INSUFFICIENT_PRIVILEGE = "42501"


def owners(engine: Engine, names: Names) -> dict[Installed, str]:
    """Each of the model's objects, with SQL that names its owner."""
    where = {"prefix": DIALECT.text(names.of("")), "schema": DIALECT.text(engine.schema)}
    return {
        Installed(part, sql, definition): owner
        for part, sql, definition, owner in engine.rows(fill("postgres/installed.sql", **where))
        if part in (PUBLIC_FUNCTIONS if sql.startswith("FUNCTION") else COLUMNS)
        or _INNER.fullmatch(part)
    }


@contextmanager
def as_owner(engine: Engine, names: Names) -> Iterator[None]:
    """Only its owner may replace a function, so all who deploy a model act as the one who began.

    This belongs in a transaction, whose rollback would undo the change of role.
    """
    owned = owners(engine, names)
    owner = next((role for each, role in owned.items() if each.part == "predict"), None)
    ((number,),) = engine.rows("SELECT current_setting('server_version_num')::INTEGER")
    # From PostgreSQL 16 on, a member may lack the right to SET ROLE.
    right, option = ("SET", " WITH SET TRUE") if number >= 160_000 else ("MEMBER", "")
    ((role, user, may_act),) = engine.rows(
        "SELECT current_setting('role'), quote_ident(session_user), "
        f"pg_has_role(session_user, to_regrole({DIALECT.literal(owner)}), '{right}')"
    )
    others = ", ".join(sorted(set(owned.values()) - {user}))
    refusal = DatabaseError(
        f"The model {names.model!r} belongs to {others}, and PostgreSQL lets only the owner "
        f"change it. Ask for this, and try again: GRANT {others} TO {user}{option}"
    )
    if may_act:
        engine.execute(f"SET LOCAL ROLE {owner}")
    elif owner:
        # A member who only inherits would make functions that the owner cannot replace.
        raise refusal
    try:
        yield
    except DatabaseError as error:
        state = getattr(error.__cause__, "sqlstate", None)
        if may_act or not others or state != _INSUFFICIENT_PRIVILEGE:
            raise
        raise refusal from error
    engine.execute(f"SELECT set_config('role', {DIALECT.text(role)}, TRUE)")
