"""The queries that try a deployment's macros on the probe rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pandas as pd

from falcc_db.engines.deployer import Deployer
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.probes import POSITION, PROBE_TYPES, TOO_LARGE, Call, Probe, Trial
from falcc_db.errors import DatabaseError
from falcc_db.statistics.rates import EVERYONE


@contextmanager
def probing(deployer: Deployer[DuckDBEngine], probe: Probe) -> Iterator[Trial]:
    """A macro that only refuses is left out: its error would abort the deploy's transaction."""
    engine, names, model = deployer.engine, deployer.names, probe.release.model
    too_large = f"contains(macro_definition, {DIALECT.text(TOO_LARGE)})"
    refuses = dict(engine.macros(list(map(names.of, probe.functions)), too_large))
    # An audit reads the sensitive columns, even those of a blind model.
    types = probe.types | {c.name: PROBE_TYPES[c.kind] for c in model.groups.columns}
    texts = pd.DataFrame(dict(zip(types, probe.texts, strict=False)), columns=types, dtype=object)
    table = engine.hold(texts.where(texts.notna(), None), types)
    macros = {p: deployer.own(p) for p in probe.functions if not refuses.get(names.of(p))}
    favorable = f", favorable := {DIALECT.text(probe.favorable)}"
    calls = []
    for form in probe.forms:
        title, macro = names.of(form.name), macros.get(form.name)
        if form.is_scalar:
            for shown, row in (("*", "*"), ("row", "falcc__row")):
                called = f"{POSITION}, {macro}({row}) AS {form.outputs[0]}"
                sql = f"SELECT {called} FROM {table} AS falcc__row"
                calls.append(Call(f"{title}({shown})", form.name, sql))
        elif macro:
            arguments = f"'{table}'" + favorable * form.takes_favorable
            calls.append(Call(title, form.name, f"FROM {macro}({arguments})"))

    people, decided, favored = len(texts), probe.decided, probe.favored
    claims = {}
    if "audit" in macros:
        claims[names.of("audit")] = (
            f"SELECT people = {people} AND no_decision = {people - decided} "
            f"AND selected = {favored} FROM {macros['audit']}('{table}'{favorable}) "
            f"WHERE region IS NULL AND group_name = {DIALECT.text(EVERYONE)}"
        )
    if "drift" in macros and model.baseline is not None and decided:
        claims[names.of("drift")] = (
            f"SELECT round(now * {decided}) IN ({favored}, {decided - favored}) "
            f"FROM {macros['drift']}('{table}') WHERE kind = 'decisions'"
        )

    try:
        yield Trial(calls, claims, timed=calls[0].sql)
    finally:
        # In a transaction that has failed, the rollback drops it.
        with suppress(DatabaseError):
            engine.execute(f"DROP TABLE {table}")
