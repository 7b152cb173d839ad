"""Native XGBoost and LightGBM boosters, and their saved files, as scikit-learn classifiers."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from falcc_exporters.errors import ExportError
from falcc_exporters.registry import OPTIONAL_READERS


def as_classifier(model: Any) -> Any:
    """Wrap a native booster as a classifier of 0 and 1. Anything else is returned as it is."""
    library = type(model).__module__.partition(".")[0]
    if library in OPTIONAL_READERS and type(model).__name__ == "Booster":
        return _reader(library).from_booster(model)
    return model


def load_classifier(path: Path) -> Any:
    """Read a file that a booster's `save_model` wrote. Pickles are refused: they can run code."""
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    if not content.startswith((b"tree", b"{")):
        raise ExportError(
            f"{path} is neither an XGBoost model in JSON or UBJSON nor a LightGBM model in text. "
            "Save it with the booster's save_model."
        )
    reader = _reader("lightgbm" if content.startswith(b"tree") else "xgboost")
    try:
        booster = reader.load_booster(content)
    except ValueError as error:
        raise ExportError(
            f"{path} is damaged, or was not written by a booster's save_model. Save it again."
        ) from error
    return reader.from_booster(booster)


def _reader(library: str) -> ModuleType:
    try:
        return import_module(OPTIONAL_READERS[library])
    except ModuleNotFoundError:
        raise ExportError(f"Reading this model needs {library}: pip install {library}") from None
