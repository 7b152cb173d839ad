"""Named, typed pieces of SQL that know which others they read.

A value is not a text but a way to write one, given a way to `read` other values. So the same value
can read them by name, as fields of a struct, or written out in place.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

Read: TypeAlias = Callable[["Value"], str]
"""This gives the SQL by which a value is read."""
Write: TypeAlias = Callable[[Read], str]


class Size(NamedTuple):
    """Rough measures of how much an engine must plan and compile, for its limits."""

    terms: int
    """Words, numbers and texts."""
    operations: int
    """Calls, alternatives and reads of other values."""


@dataclass(frozen=True, eq=False)
class Value:
    """A value reads either the row or other values, since only a query's first step has the row."""

    name: str
    type: str
    write: Write

    @classmethod
    def of(cls, stem: str, sql_type: str, write: Write) -> "Value":
        """A value on the way to a result, under a name that no user's column has."""
        return cls(f"falcc__{stem}", sql_type, write)

    @property
    def sql(self) -> str:
        """The SQL that reads other values by their names."""
        return self._written[0]

    @property
    def reads(self) -> Sequence["Value"]:
        """The values that it reads directly."""
        return self._written[1]

    @cached_property
    def size(self) -> Size:
        patterns = r"'[^']*'|[\w.]+(?:(?<=\de)[+-]\d+)?", r"falcc__|\w\(| OR "
        return Size(*(len(re.findall(pattern, self.sql)) for pattern in patterns))

    @cached_property
    def _written(self) -> tuple[str, list["Value"]]:
        names: dict[Value, str] = {}
        return self.write(lambda value: names.setdefault(value, value.name)), list(names)


def by_name(value: Value) -> str:
    return value.name


def in_place(named: Mapping[Value, str]) -> Read:
    """Write each value out wherever it is read, but for those that are `named` by other SQL."""

    @cache
    def read(value: Value) -> str:
        return named.get(value) or f"({value.write(read)})"

    return read


def in_steps(wanted: Iterable[Value], known: Collection[Value] = ()) -> list[list[Value]]:
    """The wanted values and all that they need beyond the `known`, in the fewest steps.

    A value reads only those of earlier steps.
    """
    depths = dict.fromkeys(known, 0)

    def depth_of(value: Value) -> int:
        if value not in depths:
            depths[value] = 1 + max(map(depth_of, value.reads), default=0)
        return depths[value]

    deepest = max(map(depth_of, wanted), default=0)
    return [[value for value in depths if depths[value] == n + 1] for n in range(deepest)]
