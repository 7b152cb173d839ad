"""The numbered versions of one named model, stored in the database."""

import datetime
import hashlib
import json
from dataclasses import dataclass, fields

import pandas as pd

from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.engine import Engine, Standing
from falcc_db.errors import DatabaseError, ModelFileError
from falcc_db.model.record import Record, parse_record
from falcc_exporters.dialect import Constant

STORING_ATTEMPTS = 3
LISTED = ("version", "serving", "stored_at", "accuracy", "global_bias", "local_bias", "rolled_back")


@dataclass(frozen=True)
class Entry(Standing):
    checksum: str


class Registry:
    """Reading never creates a table. Writing belongs inside the engine's transaction."""

    def __init__(self, engine: Engine, names: Names) -> None:
        self.engine, self.names = engine, names
        self._table = engine.own(names.of("versions"))

    def entries(self) -> list[Entry]:
        """Oldest first."""
        if not self.engine.is_ours(self.names, "versions"):
            return []
        columns = ", ".join(field.name for field in fields(Entry))
        found = self.engine.rows(f"SELECT {columns} FROM {self._table} ORDER BY version")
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
        """What a bare deploy installs: the newest version that no rollback has passed over."""
        entries = self.require_entries()
        return max(entries, key=lambda entry: (not entry.rolled_back, entry.version))

    def listing(self) -> pd.DataFrame:
        if not self.entries():
            return pd.DataFrame(columns=LISTED)
        return self.engine.frame(f"SELECT {', '.join(LISTED)} FROM {self._table} ORDER BY version")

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
        """The newest intact version that holds this very record."""
        checksum = _checksum(record.to_json())
        for entry in reversed(self.entries()):
            if entry.checksum == checksum == _checksum(self._text(entry.version)):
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
        """By default it gets the next number."""
        engine, summary, text = self.engine, record.summary, record.to_json()
        version = version or 1 + max((entry.version for entry in self.entries()), default=0)
        row: dict[str, Constant] = {
            "version": version,
            "serving": False,
            "stored_at": datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S"),
            "accuracy": summary.model.accuracy,
            "global_bias": summary.model.global_bias,
            "local_bias": summary.model.local_bias,
            "rolled_back": False,
            "options": json.dumps(record.options),
            "summary": str(summary),
            "libraries": json.dumps(record.libraries),
            "checksum": _checksum(text),
            "model": text,
        }
        engine.append(self.names, "versions", [row])
        tried = (
            summary.model,
            *summary.alternatives,
            *summary.originals,
            summary.unconstrained,
            summary.constant,
        )
        measured = list(COLUMNS["alternatives"])[3:]
        figures: list[tuple[Constant, ...]] = [
            (version, f.name, f is summary.model, *(getattr(f, name) for name in measured))
            for f in tried
        ]
        engine.append(
            self.names,
            "alternatives",
            [dict(zip(COLUMNS["alternatives"], each, strict=True)) for each in figures],
        )
        return version

    def mark_serving(self, version: int, *, is_rollback: bool) -> None:
        entries = self.entries()
        replaced = next((entry.version for entry in entries if entry.serving), None)

        def standing(entry: Entry) -> Standing:
            is_chosen = entry.version == version
            if is_rollback:
                return Standing(
                    entry.version, is_chosen, entry.served_after, entry.version > version
                )
            after = (
                replaced if is_chosen and replaced not in (None, version) else entry.served_after
            )
            return Standing(entry.version, is_chosen, after, entry.rolled_back and not is_chosen)

        self.engine.serve(self.names, [standing(entry) for entry in entries])


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
