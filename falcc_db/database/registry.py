"""The numbered versions of one named model, stored in the database."""

import datetime
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import pandas as pd

from falcc_db.compiler.dialect import Constant
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.database import history
from falcc_db.engines.connecting import Mode, connection
from falcc_db.engines.deployer import Standing, TableRows
from falcc_db.engines.engine import Engine
from falcc_db.engines.layout import FILLED_BY_TRAINING
from falcc_db.engines.lookup import DEPLOYERS
from falcc_db.engines.migrations import UNRECORDED_FORMAT, unrecorded_deploys
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError, ModelFileError
from falcc_db.model.record import Record, parse_record, retraining_adds

STORING_ATTEMPTS = 3
NOTED = ("purpose", "owner", "data")
LISTED = ("version", "serving", "stored_at", "accuracy", "global_bias", "local_bias", "rolled_back")


@dataclass(frozen=True)
class Entry(Standing):
    checksum: str
    accuracy: float


class Stored(NamedTuple):
    name: str
    version: int
    record: Record


class Registry:
    """Reading never creates or changes a table. Writing belongs in the engine's transaction."""

    def __init__(self, engine: Engine, names: Names) -> None:
        self.engine, self.names = engine, names
        self.deployer = DEPLOYERS[engine.dialect.name](engine, names)
        self._table = self.deployer.own("versions")

    def entries(self) -> list[Entry]:
        """The stored versions, oldest first."""
        return [Entry(*row) for row in self._rows("versions", [f.name for f in fields(Entry)])]

    def require_entries(self) -> list[Entry]:
        if entries := self.entries():
            return entries
        raise DatabaseError(
            f"This database holds no model named {self.names.model!r}. "
            "Train one into it first, or check the name and the schema."
        )

    def serving(self) -> Entry:
        for entry in self.require_entries():
            if entry.serving:
                return entry
        raise DatabaseError(f"No version of {self.names.model!r} is deployed. Deploy one first.")

    def due(self) -> Entry:
        """The newest version that no rollback has passed over, which a plain deploy installs."""
        entries = self.require_entries()
        return max(entries, key=lambda entry: (not entry.rolled_back, entry.version))

    def current(self) -> Entry:
        """The serving version or, before any deploy, the newest."""
        return max(self.require_entries(), key=lambda entry: (entry.serving, entry.version))

    def listing(self) -> pd.DataFrame:
        listed = self.read("versions", [*LISTED, "trained_in_format"])
        listed = listed.astype(
            dict.fromkeys(["global_bias", "local_bias", "trained_in_format"], float)
        )
        trained = listed.pop("trained_in_format").fillna(UNRECORDED_FORMAT)
        return listed.assign(retraining_adds=trained.map(retraining_adds))

    def read(self, part: str, columns: Sequence[str] = ()) -> pd.DataFrame:
        columns = list(columns or COLUMNS[part])
        return pd.DataFrame(self._rows(part, columns), columns=columns)

    def _rows(self, part: str, columns: Sequence[str]) -> list[tuple[Any, ...]]:
        """Read one of the model's tables in order, even if it lacks a column or is not there."""
        engine, table, quote = self.engine, self.names.of(part), self.engine.dialect.identifier
        if not self.deployer.is_ours(part):
            return []
        found = engine.columns_of(table) or ()
        values = ", ".join(quote(name) if name in found else "NULL" for name in columns)
        first = quote(next(iter(COLUMNS[part])))
        return engine.rows(f"SELECT {values} FROM {engine.own(table)} ORDER BY {first} ASC")

    def entry(self, version: int) -> Entry:
        entries = {entry.version: entry for entry in self.require_entries()}
        if version not in entries:
            raise DatabaseError(
                f"There is no version {version!r} of {self.names.model!r}. "
                f"Choose from {', '.join(map(str, entries))}."
            )
        return entries[version]

    def load(self, version: int) -> Record:
        entry = self.entry(version)
        text = self._text(entry.version)
        origin = f"Version {version} of {self.names.model!r}"
        if _checksum(text) != entry.checksum:
            raise ModelFileError(
                f"{origin} was edited after it was stored. Deploy another version, or train again."
            )
        return parse_record(text, origin)

    def stored(self, version: int | None) -> Stored:
        """Load that version, or else the serving one, or else the newest."""
        version = self.current().version if version is None else version
        return Stored(self.names.model, version, self.load(version))

    def release(self) -> Release:
        """The serving version, as it is installed."""
        version = self.serving().version
        return Release(self.load(version).model, self.names, version, self.engine.schema)

    def find(self, record: Record) -> int | None:
        """The newest intact version that holds this record, in whichever format it was stored."""
        text = record.to_json()
        for entry in reversed(self.entries()):
            # An earlier format's text differs, so the figures say which versions to read.
            if entry.accuracy == record.summary.model.accuracy:
                with suppress(ModelFileError):
                    if self.load(entry.version).to_json() == text:
                        return entry.version
        return None

    def _text(self, version: int) -> str:
        ((text,),) = self.engine.rows(f"SELECT model FROM {self._table} WHERE version = {version}")
        return text or ""

    def store(self, record: Record) -> None:
        """Add a version in a transaction of its own, even if another takes its number first."""
        for attempts_left in reversed(range(STORING_ATTEMPTS)):
            try:
                with self.deployer.transaction():
                    self.add(record)
                return
            except DatabaseError:
                if not attempts_left:
                    raise

    def add(self, record: Record) -> int:
        """Store the record as a version, and return its number."""
        summary, text = record.summary, record.to_json()
        version = 1 + self._last_number()
        row: dict[str, Constant] = {
            "version": version,
            "serving": False,
            "stored_at": now(),
            "accuracy": summary.model.accuracy,
            "global_bias": summary.model.global_bias,
            "local_bias": summary.model.local_bias,
            "rolled_back": False,
            "options": json.dumps(record.options),
            "summary": str(summary),
            "libraries": json.dumps(record.libraries),
            "checksum": _checksum(text),
            "model": text,
            "trained_in_format": record.trained_in_format,
        }
        self.deployer.append("versions", [row])
        figures: TableRows = [
            {**asdict(f), "version": version, "alternative": f.name, "chosen": f is summary.model}
            for f in summary.tried
        ]
        self.deployer.append("alternatives", figures)
        return version

    def searches(self, version: int) -> list[pd.DataFrame]:
        """The rows of each search that was stored with a version, oldest first."""
        stored = self.read("alternatives").sort_values("position")
        return [rows for _, rows in stored[stored.version == version].groupby("search")]

    def notes(self, version: int) -> dict[str, str | None]:
        """The purpose, owner and data that were last given for a version."""
        rows = self._rows("version_notes", ["version", *NOTED])
        own = [texts for number, *texts in rows if number == version] or [[None] * len(NOTED)]
        return dict(zip(NOTED, own[-1], strict=True))

    def note(self, version: int, given: Mapping[str, str]) -> None:
        """Add a row of notes, since Spark cannot change one. The earlier ones stay as a record."""
        with self.deployer.transaction():
            self.deployer.require_free()
            number = 1 + max((n for (n,) in self._rows("version_notes", ["note"])), default=0)
            row: dict[str, Constant] = {"note": number, "version": version, "noted_at": now()}
            self.deployer.append("version_notes", [{**row, **self.notes(version), **given}])

    def delete(self, versions: Sequence[int]) -> None:
        for part in FILLED_BY_TRAINING:
            if self.deployer.is_ours(part):
                self.deployer.delete(part, versions)

    def _last_number(self) -> int:
        """The history and the log outlive versions, and their numbers must keep their meaning."""
        numbers = [entry.version for entry in self.entries()]
        numbers += [event.version for event in self._events()[0]]
        return max(numbers) if numbers else self.logged("max(falcc_version)")

    def logged(self, aggregate: str) -> int:
        """A figure about the entries of the log, which is 0 if there are none."""
        log = self.names.of("decisions")
        if "falcc_version" not in (self.engine.columns_of(log) or ()):
            return 0
        return self.engine.rows(f"SELECT {aggregate} FROM {self.engine.own(log)}")[0][0] or 0

    def served(self) -> list[int]:
        """The stored versions that have ever served. The one that did so last comes last."""
        entries = {entry.version: entry.served_after for entry in self.entries()}
        # Format 1 kept no history, but noted which version each one replaced.
        noted = [each for pair in entries.items() if pair[1] is not None for each in pair]
        numbers = [*noted, *(event.version for event in self._events()[0])]
        return [number for number in numbers if number in entries]

    def replaced(self) -> int | None:
        """The version that a rollback returns to, if there is one. Deleted ones are passed over."""
        entries, (events, _) = self.entries(), self._events()
        served = history.succession(events)
        others = {entry.version for entry in entries if not entry.serving}
        return next((version for version in reversed(served) if version in others), None)

    def activate(self, release: Release, action: history.Action) -> None:
        """Make the staged version serve, and record who did so and when."""
        self.deployer.activate(release, *self._after(history.Event(action, release.version)))

    def deactivate(self) -> None:
        """Record that no version serves any more, if one did."""
        if (current := self.current()).serving:
            event = history.Event("uninstall", current.version)
            self.deployer.activate(None, *self._after(event))

    def _after(self, event: history.Event) -> tuple[list[Standing], TableRows]:
        """The standings after the event, and the rows that it adds to the history."""
        events, recorded = self._events()
        events.append(event)
        rows: list[dict[str, Constant]] = [
            {"deployment": number, **each._asdict(), "deployed_at": None, "deployed_by": None}
            for number, each in enumerate(events[recorded:], start=recorded + 1)
        ]
        rows[-1] |= {"deployed_at": now(), "deployed_by": self.engine.user()}
        return history.standings_after(self.entries(), events), rows

    def _events(self) -> tuple[list[history.Event], int]:
        """All that happened, and how many of the first events the history has recorded."""
        recorded = [history.Event(*row) for row in self._rows("deployments", history.Event._fields)]
        unrecorded = unrecorded_deploys(self.entries(), recorded[-1].version if recorded else None)
        return [*recorded, *(history.Event("deploy", each) for each in unrecorded)], len(recorded)


@contextmanager
def registry_of(conn: Any, mode: Mode, name: str, schema: str | None) -> Iterator[Registry]:
    """Open what a public function was given as `conn`. A command gives the registry itself."""
    if isinstance(conn, Registry):
        yield conn
        return
    with connection(conn, mode, schema) as engine:
        yield Registry(engine, Names(name))


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
