"""The log of decisions: who was decided by which version, when and why.

Rows are scored once, into a staged table. The entries come from it, and so does what is delivered.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.entries import Values, entries_sql, given_values, holds, require_keys
from falcc_db.database.queries import PlainQuery
from falcc_db.database.registry import Registry, now, registry_of
from falcc_db.database.units import require_same_units
from falcc_db.engines.engine import Engine
from falcc_db.engines.logbook import (
    BATCH,
    FIRST,
    FOLLOWS,
    KEY,
    POSITION,
    SPELLED,
    Logbook,
    output_types,
)
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.model.reasons import require_favorable
from falcc_db.schema.columns import ascii_lower
from falcc_db.schema.reading import find_name

SCORING_ATTEMPTS = 5
ROWS_SENT = 50_000
"""So many of a file's entries are in Python's memory at once."""


def log_decisions(
    conn: Any,
    table: str,
    *,
    key: str,
    inputs: bool = False,
    only_new: bool = False,
    favorable: object = None,
    allow_drift: bool = False,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
) -> int:
    """Score a table with the serving version, and append the results to `falcc_decisions`.

    Return the number of new entries. Either all of them are added, or none. A row adds no entry if
    the latest one for its key says the same already, so a retry does not log twice.

    Args:
        key: The column that tells the rows apart, such as the number of an application.
        inputs: Also store the values that the model read, and the sensitive ones.
        only_new: Log only the keys that the log lacks, whichever version decided the others.
        favorable: The decision that is good for the person, if training was not told.
        allow_drift: Log the rows even if a column seems to have changed its unit since training.
        schema: In PostgreSQL and Spark, where the model and its log are, if not in the current one.
    """
    with registry_of(conn, "write", name, schema) as registry:
        log = Log(registry, key, inputs, only_new, favorable, allow_drift)
        with log.of_table(registry.engine.source(table)) as logged:
            return logged.entries


@dataclass(frozen=True)
class Logged:
    entries: int
    """How many were added."""
    rows: str
    """A table of scored rows, with their POSITION, of which each says what its entry says."""


@dataclass(frozen=True)
class Log:
    registry: Registry
    key: str
    inputs: bool = False
    only_new: bool = False
    favorable: object = None
    allow_drift: bool = False

    @property
    def _book(self) -> Logbook:
        return self.registry.deployer.log

    @contextmanager
    def of_table(self, source: str, others: Sequence[str] = ()) -> Iterator[Logged]:
        """Log a table of the log's own database. The entries count once the block has ended.

        The scored rows keep the columns in `others`, beside those that the log needs.
        """
        engine = self.registry.engine
        with (
            self._book.writing(),
            self._scored(source, others) as (scored, values, model),
            self._fresh(entries_sql(engine, scored, values), values) as (fresh, append),
        ):
            yield self._logged(engine, scored, model, fresh, append)

    def of_file(self, local: Engine, source: str, release: Release) -> Logged:
        """Score the rows that a private DuckDB holds, and send their entries to the log.

        The source has the columns KEY and POSITION, and its positions count from 0.
        """
        book, model = self._book, release.model
        scored, news = "temp.falcc__decided", "temp.falcc__news"
        plain = PlainQuery.of(
            model, "duckdb", reasons=True, favorable=self.favorable, version=release.version
        )
        local.execute(f"CREATE TEMP TABLE {scored} AS {plain.over(source)}")
        values = self._values(local, model, source, KEY)
        types = {POSITION: "BIGINT"} | {name: sql_type for name, (sql_type, _) in values.items()}
        quote, typed = book.dialect.identifier, book.dialect.typed
        empty = ", ".join(f"{typed(None, kind)} AS {quote(name)}" for name, kind in types.items())
        texts = f"SELECT COLUMNS(*)::VARCHAR FROM {entries_sql(local, scored, values)} AS entries"
        ((rows,),) = local.rows(f"SELECT count(*) FROM {scored}")
        batches = [
            f"WHERE entries.{POSITION} BETWEEN {start} AND {start + ROWS_SENT - 1}"
            for start in range(0, rows, ROWS_SENT)
        ]
        local.execute(f"CREATE TEMP TABLE {news} ({POSITION} BIGINT)")
        with book.writing(), book.staged("falcc__sent", f"SELECT {empty} LIMIT 0") as sent:
            for batch in batches:
                book.load(sent, local.rows(f"{texts} {batch}"))
            with self._fresh(sent, values) as (fresh, append):
                for batch in batches:
                    new = book.engine.rows(f"SELECT {POSITION} FROM {fresh} AS entries {batch}")
                    listed = f"SELECT unnest('{[n for (n,) in new]}'::BIGINT[])"
                    local.execute(f"INSERT INTO {news} {listed}")
                return self._logged(local, scored, model, news, append)

    def _logged(
        self, engine: Engine, scored: str, model: Model, fresh: str, append: Callable[[], int]
    ) -> Logged:
        """Check the scored rows whose positions the table `fresh` holds, and then log them."""
        is_fresh = f"{POSITION} IN (SELECT {POSITION} FROM {fresh})"
        if not self.allow_drift:
            # In a growing table or file, the rows that were logged before would hide the new ones.
            require_same_units(engine, scored, model, is_fresh)
        new = f"(SELECT * FROM {scored} WHERE {is_fresh})"
        return Logged(append(), new if self.only_new else scored)

    @contextmanager
    def _scored(self, source: str, others: Sequence[str]) -> Iterator[tuple[str, Values, Model]]:
        """Stage the scored rows. If a deploy came between, the columns are chosen again."""
        engine = self.registry.engine
        for _ in range(SCORING_ATTEMPTS):
            release = self._serving()
            model, names = release.model, [column.name for column in engine.readable(source)]
            favorable = model.label.values[require_favorable(model, self.favorable)]
            values = self._values(engine, model, source, self.key)
            needed = [self.key, *given_values(engine, model, source)]
            kept = list(dict.fromkeys([*others, *(find_name(name, names) for name in needed)]))
            query = self.registry.deployer.scoring(release, source, kept, favorable)
            numbered = f"SELECT *, {engine.row_number} AS {POSITION} FROM ({query}) AS scored"
            with self._book.staged("falcc__decided", numbered) as scored:
                found = engine.rows(f"SELECT falcc_version FROM {scored} LIMIT 1")
                if found in ([], [(release.version,)]):
                    yield scored, values, model
                    return
        raise DatabaseError(
            f"Version {release.version} is recorded as serving, but another one answers, so "
            "nothing was logged. Deploy again."
        )

    def _serving(self) -> Release:
        release = self.registry.release()
        if not self.registry.deployer.is_ours("deployments"):
            raise DatabaseError(
                "An earlier release deployed this model, and its functions do not give all that "
                f"the log holds. Deploy version {release.version} again, which changes no decision."
            )
        return release

    def _values(self, engine: Engine, model: Model, source: str, key: str) -> Values:
        found = {column.name: column.type for column in engine.readable(source)}
        key = find_name(key, found)
        book = Registry(engine, self.registry.names).deployer.log
        keys = book.keys(engine.dialect.field(ROW, key), found[key])
        return {
            **{name: ("VARCHAR", sql) for name, sql in keys.items()},
            **{name: (kind, f"{ROW}.{name}") for name, kind in output_types(model).items()},
            **(given_values(engine, model, source) if self.inputs else {}),
        }

    @contextmanager
    def _fresh(self, entries: str, values: Values) -> Iterator[tuple[str, Callable[[], int]]]:
        """Give a table of the entries that are news, and a call that appends and counts them."""
        book, quote = self._book, self._book.dialect.identifier
        book.take_turn()
        spelled = self._provide(
            {name: kind for name, (kind, _) in values.items() if name != SPELLED}
        )
        require_keys(book.engine, entries)
        renamed = ", ".join(f"{quote(name)} AS {quote(own)}" for name, own in spelled.items())
        given = f"(SELECT {POSITION}, {SPELLED}, {renamed} FROM {entries} AS entries)"
        is_news = f"logged.{KEY} IS NULL" if self.only_new else book.differing(spelled.values())
        query = (
            f"SELECT fresh.*, logged.{BATCH} AS {FOLLOWS} "
            f"FROM {book.beside_latest(given)}\nWHERE {is_news}"
        )
        with book.staged("falcc__fresh", query) as fresh:
            yield fresh, lambda: book.insert(fresh, spelled.values(), now())

    def _provide(self, types: dict[str, str]) -> dict[str, str]:
        """Make the log have a column for each value, and return the log's spelling of each name."""
        book = self._book
        held = {ascii_lower(column.name): column for column in book.columns()}
        if held and not held.keys() >= FIRST.keys():
            raise DatabaseError(
                f"{book.name} already exists, and is not as falcc_db makes it, so it was left "
                "alone. Rename it, or give the model another name."
            )
        spelled = {}
        for name, sql_type in types.items():
            column = held.get(ascii_lower(name))
            if column and not holds(column, sql_type):
                raise DatabaseError(
                    f"{book.name} holds {column.name!r} as {column.type}, but it is now "
                    f"{sql_type}. Rename that column or the table, which keeps the old entries."
                )
            spelled[name] = column.name if column else name
        book.provide(FIRST | {spelled[name]: sql_type for name, sql_type in types.items()})
        return spelled
