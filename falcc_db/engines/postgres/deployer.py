"""Deploying to PostgreSQL: which objects are a model's, and which role may replace them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from falcc_db.compiler.tables import COLUMNS
from falcc_db.engines.deployer import Deployer, Standing, TableRows
from falcc_db.engines.layout import OF_RELEASE, Installed
from falcc_db.engines.postgres import script as postgres_script
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.engines.postgres.logbook import PostgresLogbook
from falcc_db.engines.postgres.objects import PUBLIC_FUNCTIONS, taking_turns
from falcc_db.engines.postgres.probing import probing
from falcc_db.engines.postgres.scoring import by_calls
from falcc_db.engines.postgres.views import create_view, renew_views
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_sql import fill

_SHARED = "|".join([*postgres_script.HELPERS, "catch_up", "serving", "now_if_serving"])
_INNER = re.compile(rf"{OF_RELEASE}|_({_SHARED}|(switch|scored|explained|logged)_[a-z0-9]+)")
_INSUFFICIENT_PRIVILEGE = "42501"


class PostgresDeployer(Deployer[PostgresEngine]):
    script = staticmethod(postgres_script.script)
    public_functions = PUBLIC_FUNCTIONS
    logbook = PostgresLogbook
    probing = probing
    create_view = create_view
    _activated: Release | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        engine = self.engine
        engine.require_writable()
        with engine.changing({"search_path": postgres_script.SAFE_PATH}):
            engine.execute(f"SELECT {taking_turns(engine.schema, self.names.of('versions'))}")
            yield

    @contextmanager
    def deploying(self) -> Iterator[None]:
        self._activated = None
        with super().deploying(), self._as_owner():
            yield
        if self._activated:
            renew_views(self, self._activated)

    def activate(
        self, release: Release | None, standings: Sequence[Standing], rows: TableRows
    ) -> None:
        super().activate(release, standings, rows)
        self._activated = release

    def statements(self, release: Release) -> list[str]:
        return postgres_script.statements(release)

    def append(self, part: str, rows: TableRows) -> None:
        super().append(part, rows)
        self.engine.execute(postgres_script.guarding([self.own(part)]))

    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> str:
        return by_calls(self.engine, release, source, columns, favorable)

    def installed(self) -> list[Installed]:
        return list(self._owners())

    def _first_parameters(self, functions: Sequence[str]) -> list[tuple[str, str | None]]:
        return self.engine.rows(
            "SELECT proname, proargnames[1] FROM pg_catalog.pg_proc "
            f"WHERE pronamespace = to_regnamespace({DIALECT.text(self.engine.schema)}) "
            f"AND {DIALECT.among('proname', functions)}"
        )

    def _owners(self) -> dict[Installed, str]:
        """Each of the model's objects, with SQL that names its owner."""
        prefix, schema = map(DIALECT.text, (self.names.of(""), self.engine.schema))
        found = self.engine.rows(fill("postgres/installed.sql", prefix=prefix, schema=schema))
        return {
            Installed(part, sql, definition): owner
            for part, sql, definition, owner in found
            if part in (PUBLIC_FUNCTIONS if sql.startswith("FUNCTION") else COLUMNS)
            or _INNER.fullmatch(part)
        }

    @contextmanager
    def _as_owner(self) -> Iterator[None]:
        """Only its owner may replace a function, so all who deploy act as the one who began.

        This belongs in a transaction, whose rollback would undo the change of role.
        """
        engine, owned = self.engine, self._owners()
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
            f"The model {self.names.model!r} belongs to {others}, and PostgreSQL lets only the "
            f"owner change it. Ask for this, and try again: GRANT {others} TO {user}{option}"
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


DEPLOYER = PostgresDeployer
