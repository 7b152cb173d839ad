"""The label's two values, which decisions come back in."""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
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
_NO = frozenset({"false", "f", "no", "n", "0", "0.0"})
_YES = frozenset({"true", "t", "yes", "y", "1", "1.0"})
_MOST_PLACES = 6
_TYPE = re.compile("|".join([*_NUMPY_TYPES, *_OBJECT_TYPES, r"DECIMAL\(\d\d?,\d\d?\)"]))


@dataclass(frozen=True)
class Label:
    name: str
    type: str
    """The SQL type. It must come from a closed list, because it is written into SQL."""
    values: tuple[str, str]
    """The values as text, ordered as scikit-learn's `classes_`. A decision is an index here."""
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
        texts = self.values
        if self.type == "BOOLEAN":
            return np.array([_BOOLEANS[text.lower()] for text in texts])
        if self.type in _NUMPY_TYPES:
            return np.array(texts).astype(_NUMPY_TYPES[self.type])
        parse = _OBJECT_TYPES[self.type.partition("(")[0]]
        return np.array([parse(text) for text in texts], dtype=object)

    @property
    def spellings(self) -> dict[str, int]:
        """Every other way to write one of the two values, with that value's index.

        Python and SQL read a text alike: they compare it with `values` as it is, and failing that
        they fold it and look it up here. A spelling that would fit both values is not listed.
        """
        forms = [_spellings(*pair) for pair in zip(self.values, self.classes, strict=True)]
        for no, yes in (forms, forms[::-1]):
            if no & _NO and yes & _YES:
                no |= _NO
                yes |= _YES
        first, second = forms
        return dict.fromkeys(sorted(first - second), 0) | dict.fromkeys(sorted(second - first), 1)

    def index_of(self, value: object) -> int:
        """Which class `value` is. It may be typed as text, as on a command line."""
        text = str(value)
        if text in self.values:
            return self.values.index(text)
        if fold(text) in self.spellings:
            return self.spellings[fold(text)]
        equal = [value is not pd.NA and bool(known == value) for known in self.classes]
        if sum(equal) == 1:
            return equal.index(True)
        raise OptionError(
            f"{value!r} is not a value of the label {self.name!r}. "
            f"Give {self.values[0]!r} or {self.values[1]!r}."
        )


def _spellings(text: str, value: object) -> set[str]:
    """The folded ways to write one value. The same number may be written as 1, 1.00 or true."""
    forms = {fold(text)}
    if isinstance(value, np.datetime64):
        instant = pd.Timestamp(value)
        forms |= {fold(instant.isoformat()), str(instant), str(instant).removesuffix(" 00:00:00")}
    elif isinstance(value, np.number | np.bool_ | int | Decimal):
        exact = Decimal(int(value) if isinstance(value, np.bool_) else str(value))
        written = {f"{exact:.{places}f}" for places in range(_MOST_PLACES + 1)}
        written |= {repr(float(exact)), repr(float(exact)).replace("e+", "e")}
        if exact and not 1e-3 <= abs(float(exact)) < 1e6:
            # Spark prints such a number as 1.0E15, and PostgreSQL as 1e+15.
            scientific = partial(np.format_float_scientific, float(exact))
            written |= {scientific(trim="0", exp_digits=1).replace("+", ""), scientific(trim="-")}
        # DuckDB prints a decimal that has no whole digits as .5.
        written |= {form.replace("0.", ".", 1) for form in written if abs(exact) < 1}
        forms |= {form for form in written if Decimal(form) == exact}
        forms |= {str(bool(exact)).lower()} if exact in (0, 1) else set()
    return forms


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
        f"({', '.join(map(repr, first_values[:5])) or 'only missing values'}). "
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
