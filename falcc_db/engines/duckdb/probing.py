"""The queries that try a deployment's macros on the probe rows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.statistics import EVERYONE
from falcc_db.engines.engine import Engine
from falcc_db.engines.probes import POSITION, Call, Probe, Trial
from falcc_db.errors import DatabaseError

FRAME = "falcc__frame"
"""The name under which the probe rows are registered with the connection."""


@contextmanager
def probing(engine: Engine, probe: Probe, refusing: Collection[str]) -> Iterator[Trial]:
    """The macros in `refusing` are left out: their error would abort the deploy's transaction."""
    rows, names, model = probe.rows, probe.release.names, probe.release.model
    columns = [
        f"coalesce({name}, CASE WHEN {POSITION} % 2 = 1 THEN 'NaN'::DOUBLE END) AS {name}"
        if dtype == "float64"
        else name
        for name, dtype in zip(map(DIALECT.identifier, rows.columns), rows.dtypes, strict=True)
    ]
    if model.blind:
        # An audit reads the sensitive columns, even those of a blind model.
        columns += [f"NULL AS {DIALECT.identifier(c.name)}" for c in model.groups.columns]
    macros = {p: engine.own(names.of(p)) for p in probe.functions if names.of(p) not in refusing}
    favorable = f", favorable := {DIALECT.text(probe.favorable)}"
    calls = []
    for form in probe.forms:
        title, macro = names.of(form.name), macros.get(form.name)
        if form.is_scalar:
            for shown, row in (("*", "*"), ("row", "falcc__row")):
                called = f"{POSITION}, {macro}({row}) AS {form.outputs[0]}"
                sql = f"SELECT {called} FROM falcc__probes AS falcc__row"
                calls.append(Call(f"{title}({shown})", form.name, sql))
        elif macro:
            arguments = "'falcc__probes'" + favorable * form.takes_favorable
            calls.append(Call(title, form.name, f"FROM {macro}({arguments})"))

    people, decided, favored = len(rows), probe.decided, probe.favored
    claims = {}
    if "audit" in macros:
        claims[names.of("audit")] = (
            f"SELECT people = {people} AND no_decision = {people - decided} "
            f"AND selected = {favored} FROM {macros['audit']}('falcc__probes'{favorable}) "
            f"WHERE region IS NULL AND group_name = {DIALECT.text(EVERYONE)}"
        )
    if "drift" in macros and model.baseline is not None and decided:
        claims[names.of("drift")] = (
            f"SELECT round(now * {decided}) IN ({favored}, {decided - favored}) "
            f"FROM {macros['drift']}('falcc__probes') WHERE kind = 'decisions'"
        )

    @contextmanager
    def timed(positions: list[int], copies: int) -> Iterator[str]:
        chosen = f"list_contains({DIALECT.list(positions)}, {POSITION})"
        copied = f"SELECT probe.* FROM (FROM falcc__probes WHERE {chosen}) probe, range({copies})"
        with _scratch(engine, "falcc__timed", copied):
            yield f"SELECT count({macros['predict']}(*)) FROM falcc__timed"

    query = f"SELECT {', '.join([*columns, POSITION])} FROM {FRAME}"
    with _scratch(engine, "falcc__probes", query):
        yield Trial(calls, claims, timed)


@contextmanager
def _scratch(engine: Engine, name: str, query: str) -> Iterator[None]:
    engine.execute(f"CREATE TEMP TABLE {name} AS {query}")
    try:
        yield
    finally:
        # In a transaction that has failed, the rollback drops it.
        with suppress(DatabaseError):
            engine.execute(f"DROP TABLE temp.{name}")
