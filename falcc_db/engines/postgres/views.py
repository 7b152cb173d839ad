"""Scored views in PostgreSQL.

A view holds one release's arithmetic, and calls `falcc_score` once another release serves. So it is
right after any deploy, even by a script, and fast again once a deploy has renewed it.
"""

import logging

from falcc_db.compiler.outputs import FORMS, PREDICTION
from falcc_db.engines.deployer import Deployer
from falcc_db.engines.export import is_of_earlier_scoring
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.engines.postgres.objects import Objects
from falcc_db.engines.postgres.scoring import by_calls, in_the_plan
from falcc_db.engines.postgres.script import SAFE_PATH
from falcc_db.engines.postgres.switch import SERVING
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_sql import fill

PATIENCE = 200
"""How many milliseconds a deploy waits for a view's readers, while later ones wait behind it."""


def create_view(
    deployer: Deployer[PostgresEngine],
    release: Release,
    table: str,
    view: str,
    favorable: str | None,
) -> None:
    engine, source = deployer.engine, deployer.engine.source(table)
    with deployer.transaction():
        query = _query(engine, release, source, source, favorable)
        engine.execute(f"CREATE VIEW {engine.own(view)} AS {query}")
        if favorable is None:
            _sign(deployer, engine.own(view))


def renew_views(deployer: Deployer[PostgresEngine], release: Release) -> None:
    """This follows the deploy's commit. A view that cannot be renewed is only slower."""
    engine, serving = deployer.engine, Objects(release).inner(SERVING)
    found = fill(
        "postgres/views.sql",
        serving=DIALECT.text(serving),
        mark=DIALECT.text(_mark(deployer)),
    )
    with engine.reading():
        engine.execute(f"SET LOCAL search_path = {SAFE_PATH}")
        views = engine.rows(found)
    for view, source, options in views:
        try:
            if engine.awaits_commit():
                raise DatabaseError("its readers would have to wait for your transaction")
            with deployer.transaction():
                query = _query(engine, release, source, view, None)
                engine.execute(f"SET LOCAL lock_timeout = {PATIENCE}")
                engine.execute(f"CREATE OR REPLACE VIEW {view} {options} AS {query}")
                _sign(deployer, view)
        except DatabaseError as error:
            logging.getLogger("falcc_db").warning(
                f"The view {view} was not renewed ({error}). It follows the serving version all "
                "the same, but more slowly until a deploy renews it."
            )


def _query(
    engine: PostgresEngine, release: Release, source: str, like: str, favorable: str | None
) -> str:
    """The view has those of the source's columns that the table `like` has."""
    columns = [c.name for c in engine.readable(like) if not is_of_earlier_scoring(c.name)]
    quick = in_the_plan(engine, release, source, columns) if favorable is None else None
    scored = quick or by_calls(engine, release, source, columns, favorable)
    _, *others = FORMS["score" if favorable is None else "explain"].outputs
    # A renewed view must keep its types.
    decided = f"CAST({PREDICTION} AS {Objects(release).unsized_type}) AS {PREDICTION}"
    items = ", ".join([*map(DIALECT.identifier, columns), decided, *others])
    return f"SELECT {items} FROM ({scored}) AS scored"


def _sign(deployer: Deployer[PostgresEngine], view: str) -> None:
    """The checksum keeps a deploy from undoing what somebody has changed in the view."""
    engine = deployer.engine
    ((checksum,),) = engine.rows(f"SELECT md5(pg_get_viewdef({DIALECT.text(view)}::regclass))")
    engine.execute(f"COMMENT ON VIEW {view} IS {DIALECT.text(_mark(deployer) + checksum)}")


def _mark(deployer: Deployer[PostgresEngine]) -> str:
    return f"Scored as by {deployer.own('score')}. Deploys renew this view while its checksum is "
