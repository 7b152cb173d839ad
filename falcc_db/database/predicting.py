"""Score a table or a file with the serving version, and perhaps log it, before it is written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from falcc_db.database.decisions import Log
from falcc_db.database.queries import PlainQuery
from falcc_db.database.registry import Registry
from falcc_db.database.units import require_same_units
from falcc_db.engines.export import SCORED_TABLE, is_of_earlier_scoring
from falcc_db.engines.logbook import KEY, POSITION
from falcc_db.engines.release import Release
from falcc_db.files.columns import Readings, as_view, for_scoring
from falcc_db.files.file import File
from falcc_db.files.notation import name_key
from falcc_db.files.opening import private_engine
from falcc_db.files.scoring import ADDED, Result, scored_file
from falcc_db.model.model import Model
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_db.sources.table import Source


@contextmanager
def predicted(
    registry: Registry,
    release: Release,
    rows: Source,
    log: Log | None,
    *,
    keep_types: bool,
    allow_drift: bool = False,
) -> Iterator[Result]:
    """Give the scored rows in their order. With a log, their entries are committed by then."""
    if rows.file:
        yield _of_file(rows.file, release, log, keep_types, allow_drift)
        return
    engine = registry.engine
    source, entries = engine.source(rows.name), None
    kept = [c.name for c in engine.readable(source) if not is_of_earlier_scoring(c.name)]
    with private_engine() as (local, folder):
        if log:
            # The reasons of an earlier scoring have given way to those that were logged.
            kept = [name for name in kept if name not in (*REASON_COLUMNS, POSITION)]
            listed = ", ".join(map(engine.dialect.identifier, [*kept, *ADDED]))
            with log.of_table(source, kept) as logged:
                query = f"SELECT {listed} FROM {logged.rows} AS logged ORDER BY {POSITION} ASC"
                holder, header = engine.export(query, local, folder)
            entries = logged.entries
        else:
            if not allow_drift:
                require_same_units(engine, source, release.model)
            query = registry.deployer.scoring(release, source, kept, None)
            holder, header = engine.export(query, local, folder)
        # The database scores all of a table's rows at once, so they are one batch that is ready.
        ((count, version),) = holder.rows(
            f"SELECT count(*), max(falcc_version) FROM {SCORED_TABLE}"
        )
        yield Result(holder, header, count, [""], version or release.version, entries)


def _of_file(
    file: File, release: Release, log: Log | None, keep_types: bool, allow_drift: bool
) -> Result:
    """A file is scored on this machine, by the SQL that scores a table, so both agree."""
    model, version = release.model, release.version
    readings = _keyed(file, model, log.key) if log else for_scoring(file, model.columns)
    view = as_view(file, readings)
    if not log:
        if not allow_drift:
            require_same_units(file.engine, view, model)
        query = PlainQuery.of(model, "duckdb", reasons=False, favorable=None, version=version)
        return scored_file(file, readings, query.over, version, keep_types=keep_types)
    logged = log.of_file(file.engine, view, release)
    results = f"(SELECT {POSITION}, {', '.join(ADDED)} FROM {logged.rows})"
    result = scored_file(
        file,
        {},
        lambda batch: f"FROM {batch} JOIN {results} USING ({POSITION})",
        version,
        keep_types=keep_types,
    )
    ((count,),) = file.engine.rows(f"SELECT count(*) FROM {logged.rows}")
    return replace(result, rows=count, entries=logged.entries)


def _keyed(file: File, model: Model, key: str) -> Readings:
    """Read the file's key as it is written, and all that a log may store."""
    names = set(map(name_key, file.names.values()))
    sensitive = [c for c in model.groups.columns if model.blind and name_key(c.name) in names]
    position = file.only(file.named(key))
    added = {
        KEY: (position, file.written(position, keep_types=False)),
        POSITION: (position, f"{file.table}.rowid"),
    }
    return for_scoring(file, [*model.columns, *sensitive]) | added
