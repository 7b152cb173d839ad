"""Find the code that reads an estimator. Another package adds its own with `register`."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

from falcc_exporters.errors import ExportError
from falcc_exporters.features import Feature
from falcc_exporters.scorer import Scorer

Read: TypeAlias = Callable[[Any, Sequence[Feature]], Scorer]
Check: TypeAlias = Callable[[Any], None]
Categories: TypeAlias = Callable[[Any], dict[int, list[Any]]]
Confirm: TypeAlias = Callable[[Any, Any], None]

OPTIONAL_READERS = {
    "lightgbm": "falcc_exporters.readers.lightgbm_trees",
    "xgboost": "falcc_exporters.readers.xgboost_trees",
}
SAFE_TO_OVERRIDE = {"fit", "score", "get_params"}


@dataclass(frozen=True)
class Reader:
    kind: type
    read: Read
    check: Check
    categories: Categories
    confirm: Confirm


_READERS: dict[type, Reader] = {}


def register(
    *kinds: type,
    check: Check = lambda _: None,
    categories: Categories = lambda _: {},
    confirm: Confirm = lambda _, inputs: None,
) -> Callable[[Read], Read]:
    """Decorate a function that turns a fitted estimator and the features it reads into a Scorer.

    `check` is given the estimator, fitted or not, and raises ExportError for options that the
    function cannot follow. `categories` is for a library that reads pandas' category dtype as
    codes: it gives the categories of each such input, by position. `confirm` is given the
    estimator and real inputs, and raises ExportError if they contradict what was assumed of it.
    """

    def decorate(read: Read) -> Read:
        for kind in kinds:
            _READERS[kind] = Reader(kind, read, check, categories, confirm)
        return read

    return decorate


def checked_reader(estimator: object) -> Reader:
    """Return the reader of this estimator, once its class and options have been accepted."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    for library in libraries & OPTIONAL_READERS.keys():
        import_module(OPTIONAL_READERS[library])
    reader = next((_READERS[kind] for kind in type(estimator).__mro__ if kind in _READERS), None)
    if reader is None:
        names = {kind.__name__ for kind in _READERS} | {"LGBMClassifier", "XGBClassifier"}
        raise ExportError(
            f"{type(estimator).__name__} cannot be exported. Supported classifiers are "
            f"{', '.join(sorted(names))}, alone or at the end of a Pipeline."
        )
    check_not_overridden(estimator, reader.kind)
    reader.check(estimator)
    return reader


def check_not_overridden(estimator: object, kind: type) -> None:
    """Refuse a subclass whose answers may differ from those that its fitted values describe."""
    for name in dir(kind):
        # scikit-learn gives every subclass its own set_*_request methods.
        if name.startswith(("__", "set_")) or name in SAFE_TO_OVERRIDE:
            continue
        original = inspect.getattr_static(kind, name)
        is_code = hasattr(original, "__get__")
        if is_code and inspect.getattr_static(estimator, name) is not original:
            raise ExportError(
                f"{type(estimator).__name__} overrides {kind.__name__}.{name}, so it cannot be "
                f"exported exactly. Use {kind.__name__} itself."
            )
