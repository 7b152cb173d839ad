"""The numbered versions of one named model, stored in the database."""

import datetime
import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields

import pandas as pd

from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.database import history
from falcc_db.engines.engine import Engine, Standing, TableRows
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError, ModelFileError
from falcc_db.model.model import Model
from falcc_db.model.record import Record, parse_record, retraining_adds
from falcc_exporters.dialect import Constant

STORING_ATTEMPTS = 3
LISTED = ("version", "serving", "stored_at", "accuracy", "global_bias", "local_bias", "rolled_back")


@dataclass(frozen=True)
class Entry(Standing):
    checksum: str
    accuracy: float


class Registry:
    """Reading never creates or changes a table. Writing belongs in the engine's transaction."""

    def __init__(self, engine: Engine, names: Names) -> None:
        self.engine, self.names = engine, names
        self._table = engine.own(names.of("versions"))

    def entries(self) -> list[Entry]:
        """The stored versions, oldest first."""
        if not self.engine.is_ours(self.names, "versions"):
            return []
        columns = ", ".join(field.name for field in fields(Entry))
        found = self.engine.rows(f"SELECT {columns} FROM {self._table} ORDER BY version ASC")
        return [Entry(*row) for row in found]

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
        if not self.entries():
            return pd.DataFrame(columns=[*LISTED, "retraining_adds"])
        # Format 1 did not record the format in which a version was trained.
        stored = self.engine.columns_of(self.names.of("versions")) or []
        trained = "COALESCE(trained_in_format, 1)" if "trained_in_format" in stored else "1"
        listed = self.engine.frame(
            f"SELECT {', '.join(LISTED)}, {trained} AS trained FROM {self._table} "
            "ORDER BY version ASC"
        )
        listed["retraining_adds"] = listed.pop("trained").map(retraining_adds)
        return listed

    def read(self, part: str) -> pd.DataFrame:
        """One of the model's tables in today's columns, even if it lacks some or is not there."""
        table, found = self.engine.own(self.names.of(part)), pd.DataFrame()
        if self.engine.is_ours(self.names, part):
            found = self.engine.frame(f"SELECT * FROM {table}")
        return found.reindex(columns=list(COLUMNS[part]))

    def load(self, version: int) -> Record:
        entries = {entry.version: entry for entry in self.require_entries()}
        if version not in entries:
            raise DatabaseError(
                f"There is no version {version!r} of {self.names.model!r}. "
                f"Choose from {', '.join(map(str, entries))}."
            )
        text = self._text(entries[version].version)
        origin = f"Version {version} of {self.names.model!r}"
        if _checksum(text) != entries[version].checksum:
            raise ModelFileError(
                f"{origin} was edited after it was stored. Deploy another version, or train again."
            )
        return parse_record(text, origin)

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
                with self.engine.transaction():
                    self.add(record)
                return
            except DatabaseError:
                if not attempts_left:
                    raise

    def add(self, record: Record, version: int | None = None) -> int:
        """Store the record as a version, by default under the next number."""
        engine, summary, text = self.engine, record.summary, record.to_json()
        version = version or 1 + self._last_number()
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
        engine.append(self.names, "versions", [row])
        tried = (
            summary.model,
            *summary.alternatives,
            *summary.originals,
            summary.unconstrained,
            summary.constant,
        )
        figures: TableRows = [
            {**asdict(f), "version": version, "alternative": f.name, "chosen": f is summary.model}
            for f in tried
        ]
        engine.append(self.names, "alternatives", figures)
        return version

    def _last_number(self) -> int:
        """The log can outlive the versions, and no number in it may come to mean another model."""
        if entries := self.entries():
            return entries[-1].version
        log = self.names.of("decisions")
        if "falcc_version" not in (self.engine.columns_of(log) or ()):
            return 0
        return self.engine.rows(f"SELECT MAX(falcc_version) FROM {self.engine.own(log)}")[0][0] or 0

    def replaced(self) -> int | None:
        """The version that a rollback returns to, if there is one."""
        recorded = self._events()
        served = history.succession([*recorded, *history.unrecorded(self.entries(), recorded)])
        return served[-2] if len(served) > 1 else None

    def activate(self, model: Model, event: history.Event) -> None:
        """Make the staged version serve, and record who did so and when."""
        release = Release(model, self.names, event.version, self.engine.schema)
        self.engine.activate(release, *self._after(event))

    def deactivate(self) -> None:
        """Record that no version serves any more, if one did."""
        if (current := self.current()).serving:
            event = history.Event("uninstall", current.version)
            self.engine.record(self.names, *self._after(event))

    def _after(self, event: history.Event) -> tuple[list[Standing], TableRows]:
        """The standings after the event, and the rows that it adds to the history."""
        entries, recorded = self.entries(), self._events()
        added = [*history.unrecorded(entries, recorded), event]
        rows: list[dict[str, Constant]] = [
            {"deployment": number, **each._asdict(), "deployed_at": None, "deployed_by": None}
            for number, each in enumerate(added, start=len(recorded) + 1)
        ]
        rows[-1] |= {"deployed_at": now(), "deployed_by": self.engine.user()}
        return history.standings_after(entries, [*recorded, *added]), rows

    def _events(self) -> list[history.Event]:
        if not self.engine.is_ours(self.names, "deployments"):
            return []
        table = self.engine.own(self.names.of("deployments"))
        found = self.engine.rows(f"SELECT action, version FROM {table} ORDER BY deployment ASC")
        return [history.Event(*row) for row in found]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
