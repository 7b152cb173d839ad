"""Locally fair classifiers, trained in Python and scored in plain SQL.

Each name is imported when it is first used. Training and reports need scikit-learn and matplotlib,
which take seconds to load, and a command that only scores should not wait for them.
The names are listed in __init__.pyi, where type checkers and editors read them too.
"""

import ast
from importlib import import_module
from pathlib import Path

_HOMES = {
    alias.name: line.module
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    for alias in line.names
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
