"""The queries that try a deployment's functions on the probe rows, in PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from falcc_db.compiler.outputs import FORMS, Form
from falcc_db.engines.deployer import Deployer
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.engines.probes import POSITION, Call, Probe, Trial
from falcc_db.errors import DatabaseError


@contextmanager
def probing(deployer: Deployer[PostgresEngine], probe: Probe) -> Iterator[Trial]:
    """The rows come from arrays, so that a role which may only read can check a deployment."""
    engine, names = deployer.engine, deployer.names
    header = ", ".join(map(DIALECT.identifier, probe.types))
    arrays = (
        f"{DIALECT.array(texts)}::{DIALECT.type(sql_type)}[]"
        for texts, sql_type in zip(probe.texts, probe.types.values(), strict=True)
    )
    probes = f"unnest({', '.join(arrays)}) AS falcc__row ({header})"

    def call(form: Form, source: str, where: str = "") -> Call:
        favorable = f", {DIALECT.as_text(DIALECT.text(probe.favorable))}" * form.takes_favorable
        called = f"{deployer.own(form.name)}(falcc__row{favorable})"
        sql = (
            f"SELECT {POSITION}, {called} AS {form.outputs[0]} FROM {source}"
            if form.is_scalar
            else f"SELECT {POSITION}, answer.* FROM {source}, {called} AS answer"
        )
        return Call(names.of(form.name) + where, form.name, sql)

    with _forgetting_row_types(engine), _as_table(engine, probes, deployer.own("_probes")) as table:
        calls = [call(form, probes) for form in probe.forms]
        calls += [call(form, table, " on a table") for form in probe.forms if form.is_scalar]
        yield Trial(calls, timed=call(FORMS["predict"], table).sql)


@contextmanager
def _as_table(engine: PostgresEngine, probes: str, table: str) -> Iterator[str]:
    """A table's rows take a route of their own. The table is gone when the block ends."""
    source = probes
    with engine.reading():
        # A reader may not create a table, and no table can have a column named xmin.
        with suppress(DatabaseError), engine.conn.transaction():
            engine.execute(f"CREATE TABLE {table} AS SELECT * FROM {probes}")
            source = f"{table} AS falcc__row"
        yield source


@contextmanager
def _forgetting_row_types(engine: PostgresEngine) -> Iterator[None]:
    """PL/pgSQL expects all rows of no named type to have the types of the first it saw."""
    with engine.reading() as cursor:
        cursor.execute("DISCARD PLANS")
    try:
        yield
    finally:
        with suppress(DatabaseError), engine.reading() as cursor:
            cursor.execute("DISCARD PLANS")
