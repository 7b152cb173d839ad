"""Store a trained model as versioned JSON, with its options, summary and library versions."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, JsonValue, TypeAdapter, with_config
from pydantic_core import from_json, to_json

from falcc_db import limits
from falcc_db.errors import ModelFileError
from falcc_db.model.migrations import FORMAT, MIGRATIONS, migrate
from falcc_db.model.model import Model
from falcc_db.model.summary import Summary
from falcc_db.model.validation import check_model


@with_config(ConfigDict(allow_inf_nan=False, extra="forbid"))
@dataclass(frozen=True)
class Record:
    options: dict[str, JsonValue]
    libraries: dict[str, str]
    summary: Summary
    model: Model
    format: int = FORMAT
    trained_in_format: int = FORMAT

    @property
    def retraining_adds(self) -> str | None:
        return retraining_adds(self.trained_in_format)

    def to_json(self) -> str:
        text = to_json(with_checksum(_RECORD.dump_python(self, mode="json")))
        require_storable(len(text))
        return text.decode()


_RECORD = TypeAdapter(Record)


def retraining_adds(trained_in_format: int) -> str | None:
    """Tell what a model from an earlier release would gain by being trained again, if anything."""
    steps = (step for number, step in MIGRATIONS.items() if number >= trained_in_format)
    return "; ".join(step.lacking for step in steps) or None


def with_checksum(stored: dict[str, Any]) -> dict[str, Any]:
    """Add a checksum of the content, since a model with one changed digit could still be valid."""
    content = {key: value for key, value in stored.items() if key != "checksum"}
    canonical = json.dumps(content, sort_keys=True).encode()
    return content | {"checksum": hashlib.sha256(canonical).hexdigest()}


def require_storable(size: int) -> None:
    limits.require_at_most(
        size, limits.MAX_MODEL_BYTES, "bytes in a stored model", "Use fewer or smaller trees."
    )


def parse_record(text: str | bytes, origin: str) -> Record:
    """Read a stored model. `origin` names it in errors."""
    try:
        stored = from_json(text)
        found = stored.get("format") if isinstance(stored, dict) else None
        if isinstance(found, int) and 1 <= found <= FORMAT:
            if with_checksum(stored)["checksum"] != stored.pop("checksum", None):
                raise ValueError("it was changed after it was saved")
            migrate(stored)
            record = _RECORD.validate_python(stored)
            check_model(record.model)
            return record
    except (ValueError, ArithmeticError, AttributeError, LookupError, TypeError) as error:
        detail = " ".join(line.strip() for line in str(error).splitlines()[:3])
        raise ModelFileError(
            f"{origin} is damaged ({detail[:200]}). Restore it from a copy, or train again."
        ) from error
    if isinstance(found, int) and found > FORMAT:
        raise ModelFileError(
            f"{origin} is in format {found}, and this release reads up to {FORMAT}. "
            "Upgrade falcc_db."
        )
    raise ModelFileError(f"{origin} is not a falcc_db model. Give a file that save() wrote.")
