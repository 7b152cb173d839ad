"""Reading a row in SQL: the twin of `schema.reading`."""

from collections.abc import Callable, Sequence

from falcc_db.schema.columns import LARGEST, SPACES, Column
from falcc_db.schema.reading import Fault
from falcc_exporters.dialect import Constant, Dialect
from falcc_exporters.expression import Operand
from falcc_exporters.scorer import pairwise

LONG_LIST = 32


class Inputs:
    """SQL for the columns of one row. `reference` gives the SQL that names a column."""

    def __init__(self, dialect: Dialect, reference: Callable[[str], str]) -> None:
        self.dialect, self.reference = dialect, reference

    def raw(self, column: Column) -> str:
        """The value as a double or as text, faults and all."""
        dialect, value = self.dialect, self.reference(column.name)
        if column.kind == "text":
            return dialect.as_text(value)
        if column.kind == "date":
            return dialect.as_days(value)
        if column.kind == "boolean":
            return dialect.as_flag(value)
        return dialect.as_long_number(value) if column.long_digits else dialect.as_number(value)

    def category(self, column: Column) -> str:
        """The value to look for among the categories. In a banded column it stands for a band."""
        dialect, value = self.dialect, self.raw(column)
        if not column.edges:
            return value
        below = " ".join(
            f"WHEN {value} < {dialect.double(edge)} THEN {dialect.double(stand_in)}"
            for edge, stand_in in zip(column.edges, map(float, column.categories), strict=False)
        )
        band = f"CASE {below} ELSE {dialect.literal(column.categories[-1])} END"
        return f"(CASE WHEN {self.is_between(column, *column.bounds)} THEN {band} END)"

    def is_between(self, column: Column, low: float, high: float) -> str:
        double = self.dialect.double
        return f"{self.raw(column)} BETWEEN {double(low)} AND {double(high)}"

    def as_it_is(self, column: Column) -> Operand:
        """The value, for a row where `is_plain` holds and no gap is a NaN."""
        return Operand(self.raw(column), column.has_missing)

    def trusted(self, column: Column) -> Operand:
        """The value, for a row where `is_plain` holds."""
        if column.kind == "text" or not column.has_missing:
            return self.as_it_is(column)
        return Operand(f"NULLIF({self.raw(column)}, {self._nan})", has_missing=True)

    def cleaned(self, column: Column) -> Operand:
        """The value of any row, with spellings resolved and the neutral rule applied."""
        if column.kind == "text":
            gap = None if column.has_missing else column.other
            sql = self.lookup(column, column.categories, other=column.other, gap=gap)
        else:
            typical = self.dialect.double(column.typical)
            trusted = self.trusted(column).sql
            sql = f"CASE WHEN {self.is_plain(column)} THEN {trusted} ELSE {typical} END"
        return Operand(sql, column.has_missing)

    def is_plain(self, column: Column) -> str:
        """Whether the value can be used just as it is. This may be NULL for no."""
        dialect, value = self.dialect, self.raw(column)
        known = column.categories
        if not column.is_categorical:
            plain = self.is_between(column, *column.bounds)
        elif len(known) > LONG_LIST:
            plain = f"{dialect.match_once(value, known, [1] * len(known))} IS NOT NULL"
        else:
            plain = dialect.among(value, known)
        return f"({plain} OR {self.is_missing(column)})" if column.has_missing else plain

    def is_missing(self, column: Column) -> str:
        if column.kind == "text":
            return f"{self.reference(column.name)} IS NULL"
        return f"COALESCE({self.raw(column)} = {self._nan}, TRUE)"

    def is_given(self, column: Column) -> str:
        """Whether the value is not NULL."""
        return f"{self.reference(column.name)} IS NOT NULL"

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, gap: Constant
    ) -> str:
        """The result for the value's category, `other` if it has none, and `gap` for a gap.

        An exact match is tried first, so that clean rows never pay for folding.
        """
        dialect, value = self.dialect, self.category(column)
        by_category = dict(zip(column.categories, results, strict=True))
        fallbacks = [] if other is None else [dialect.literal(other)]
        if column.kind == "text":
            by_spelling = {
                spelling: by_category[category]
                for spelling, category in column.spellings.items()
                if by_category[category] != other
            }
            if by_spelling:
                folded = dialect.fold(value, SPACES)
                fallbacks.insert(
                    0, dialect.match_once(folded, *zip(*by_spelling.items(), strict=True))
                )
        # Only inside a CASE is folding safe from being computed for every row, as a shared part.
        if gap != other or column.kind == "text":
            otherwise = first_known(fallbacks)
            if_missing = f"WHEN {self.is_missing(column)} THEN {dialect.literal(gap)}"
            fallbacks = [f"CASE {if_missing} ELSE {otherwise} END"]
        exact = [dialect.match(value, column.categories, results)] if results else []
        return first_known(exact + fallbacks)

    def fault(self, column: Column) -> str:
        """The value's Fault, as its number."""
        gap = int(Fault.of_missing(column))
        if not column.is_categorical:
            return (
                f"CASE WHEN {self.is_plain(column)} THEN 0"
                f" WHEN {self.is_missing(column)} THEN {gap}"
                f" WHEN {self.is_between(column, -LARGEST, LARGEST)} THEN {int(Fault.OUT_OF_RANGE)}"
                f" ELSE {int(Fault.INFINITE)} END"
            )
        other = int(Fault.UNSEEN if column.sensitive else Fault.RARE)
        return self.lookup(column, [0] * len(column.categories), other, gap)

    def has_basis(self, columns: Sequence[Column]) -> str:
        """Whether no ordinary column of these makes the model abstain. NULL stands for no."""
        checks = [
            self.is_given(column) if column.kind == "text" else self.is_plain(column)
            for column in columns
            if column.kind != "text" or Fault.of_missing(column) == Fault.MISSING
        ]
        return all_of(checks)

    @property
    def _nan(self) -> str:
        """In DuckDB, PostgreSQL and Spark alike, NaN equals itself and is above every number."""
        return self.dialect.as_double("'NaN'")


class CleanedInputs(Inputs):
    """Columns that an earlier step of the query has already cleaned."""

    def raw(self, column: Column) -> str:
        return self.reference(column.name)

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, gap: Constant
    ) -> str:
        dialect, value = self.dialect, self.category(column)
        kept = [n for n, result in enumerate(results) if result != other]
        found = dialect.match(
            value, [column.categories[n] for n in kept], [results[n] for n in kept]
        )
        found = first_known([found, dialect.literal(other)])
        if gap == other:
            return found
        return f"CASE WHEN {value} IS NULL THEN {dialect.literal(gap)} ELSE {found} END"


class CodedInputs(Inputs):
    """Columns that an earlier step has read with `code`, so that no text is compared twice."""

    @staticmethod
    def code(column: Column, inputs: Inputs) -> str:
        """A number as it is, or the position of a text among the categories, other and gap."""
        if column.kind != "text":
            return inputs.trusted(column).sql
        known = len(column.categories)
        return inputs.lookup(column, range(known), other=known, gap=known + 1)

    def raw(self, column: Column) -> str:
        return self.reference(column.name)

    def trusted(self, column: Column) -> Operand:
        if column.kind != "text":
            return Operand(self.raw(column), column.has_missing)
        gap = None if column.has_missing else column.other
        return Operand(self.raw(column), False, (*column.categories, column.other, gap))

    def is_missing(self, column: Column) -> str:
        if column.kind != "text":
            return super().is_missing(column)
        return f"{self.raw(column)} > {len(column.categories)}"

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, gap: Constant
    ) -> str:
        if column.kind != "text":
            return super().lookup(column, results, other, gap)
        return self.dialect.pick(self.raw(column), [*results, other, gap])

    def is_given(self, column: Column) -> str:
        return f"{self.raw(column)} <= {len(column.categories)}"


def first_known(expressions: Sequence[str]) -> str:
    if len(expressions) < 2:
        return expressions[0] if expressions else "NULL"
    return f"COALESCE({', '.join(expressions)})"


def all_of(conditions: Sequence[str]) -> str:
    return pairwise(conditions or ["TRUE"], lambda left, right: f"({left} AND {right})")
