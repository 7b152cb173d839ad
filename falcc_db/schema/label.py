"""The label's two values, which decisions come back in."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from falcc_db.errors import DataError, OptionError
from falcc_db.schema.columns import fold

_NUMPY_TYPES = {
    "BOOLEAN": "bool",
    "TINYINT": "int8",
    "SMALLINT": "int16",
    "INTEGER": "int32",
    "BIGINT": "int64",
    "UTINYINT": "uint8",
    "USMALLINT": "uint16",
    "UINTEGER": "uint32",
    "UBIGINT": "uint64",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "TIMESTAMP": "datetime64[us]",
}
_OBJECT_TYPES: dict[str, Callable[[str], object]] = {
    "VARCHAR": str,
    "ENUM": str,
    "HUGEINT": int,
    "DECIMAL": Decimal,
    "DATE": datetime.date.fromisoformat,
    "UUID": UUID,
}
_BOOLEANS = {"false": False, "true": True, "0": False, "1": True}
_TYPE = re.compile("|".join([*_NUMPY_TYPES, *_OBJECT_TYPES, r"DECIMAL\(\d\d?,\d\d?\)"]))


@dataclass(frozen=True)
class Label:
    name: str
    type: str
    """An SQL type from a closed list, since it is written into SQL."""
    values: tuple[str, str]
    """As text, in the order of scikit-learn's `classes_`. A decision is an index into it."""
    levels: tuple[str, ...] = ()
    """All the values of an ENUM type."""

    def __post_init__(self) -> None:
        if not _TYPE.fullmatch(self.type):
            raise DataError(
                f"The label {self.name!r} has the type {self.type}, which decisions cannot have. "
                "Cast it to text, a number, a boolean or a date."
            )

    @property
    def classes(self) -> NDArray[Any]:
        return self._parse(self.values)

    def _parse(self, texts: Sequence[str]) -> NDArray[Any]:
        if self.type == "BOOLEAN":
            return np.array([_BOOLEANS[text.lower()] for text in texts])
        if self.type in _NUMPY_TYPES:
            return np.array(texts).astype(_NUMPY_TYPES[self.type])
        parse = _OBJECT_TYPES[self.type.partition("(")[0]]
        return np.array([parse(text) for text in texts], dtype=object)

    def index_of(self, value: object) -> int:
        """Which class `value` is. It may be typed as text, as on a command line."""
        forms = [value]
        if isinstance(value, str):
            with suppress(ValueError, ArithmeticError, KeyError):
                forms.append(self._parse([value])[0])
        matches = [[bool(known == form) for known in self.classes] for form in forms]
        matches.append([fold(str(value)) == fold(text) for text in self.values])
        for found in matches:
            if sum(found) == 1:
                return found.index(True)
        raise OptionError(
            f"{value!r} is not a value of the label {self.name!r}. "
            f"Give {self.values[0]!r} or {self.values[1]!r}."
        )


def describe_label(labels: pd.Series) -> tuple[Label, NDArray[np.intp]]:
    """The label, and each row's index into its values; -1 where the label is missing."""
    name = "label" if labels.name is None else str(labels.name)
    codes, uniques = pd.factorize(labels)
    values = pd.Series(np.asarray(uniques)).infer_objects()
    require_two_values(name, [str(value) for value in values[:6]])
    kind = _sql_type(values)
    if kind in _NUMPY_TYPES or kind.partition("(")[0] in _OBJECT_TYPES:
        order = np.argsort(values.to_numpy())
        values, codes = values.iloc[order], np.where(codes < 0, -1, order[codes])
    first, second = ("false", "true") if kind == "BOOLEAN" else map(str, values.to_numpy())
    return Label(name, kind, (first, second)), codes


def require_two_values(name: str, first_values: Sequence[str]) -> tuple[str, str]:
    if len(first_values) == 2:
        return first_values[0], first_values[1]
    count = len(first_values) if len(first_values) < 6 else "over 5"
    raise DataError(
        f"The label {name!r} must have exactly two values, but has {count} "
        f"({', '.join(map(repr, first_values[:5])) or 'only gaps'}). "
        "Name another column, or filter or recode its rows to two outcomes."
    )


def _sql_type(values: pd.Series) -> str:
    for sql_type, dtype in _NUMPY_TYPES.items():
        if values.dtype == dtype:
            return sql_type
    kind = pd.api.types.infer_dtype(values)
    if kind == "decimal":
        return f"DECIMAL(38,{max(0, *(-value.as_tuple().exponent for value in values))})"
    if kind == "datetime64" and values.dt.tz is None:
        return "TIMESTAMP"
    if all(isinstance(value, UUID) for value in values):
        return "UUID"
    return {"string": "VARCHAR", "date": "DATE"}.get(kind, kind)
