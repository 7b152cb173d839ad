"""How SQL reads a row. This is the twin of `schema.reading`."""

from collections.abc import Callable, Sequence
from functools import partial

from falcc_db.compiler.dialect import Constant, Dialect
from falcc_db.schema.columns import LARGEST, SPACES, Column, Value
from falcc_db.schema.label import Label
from falcc_db.schema.reading import EXPECTED, Fault
from falcc_exporters.scorer import pairwise

ROW = "falcc_row"
"""The name by which a program reads its row."""
SHORT_LIST, LONG_LIST = 6, 32
"""So few categories are fastest tried in turn, and so many in a look-up."""


class Inputs:
    """SQL for the columns of one row. `reference` gives the SQL that names a column, if it
    is not a column of the table ROW."""

    def __init__(self, dialect: Dialect, reference: Callable[[str], str] | None = None) -> None:
        self.dialect, self.reference = dialect, reference or partial(dialect.field, ROW)

    def raw(self, column: Column) -> str:
        """The value as a double or as text, whatever is wrong with it."""
        value = self.as_it_is(column)
        return value if column.kind in ("text", "date") else self.dialect.opaque(value)

    def as_it_is(self, column: Column) -> str:
        """As `raw`, for a use in which the planner may overlook NaN."""
        dialect, value = self.dialect, self.reference(column.name)
        if column.kind == "text":
            return dialect.as_text(value)
        if column.kind == "date":
            return dialect.as_days(value)
        number = dialect.as_number(value, column)
        for mark in () if column.kind == "boolean" else column.marks:
            number = f"NULLIF({number}, {dialect.double(float(mark))})"
        return number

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
        double = self.dialect.beside_double
        return f"{self.raw(column)} BETWEEN {double(low)} AND {double(high)}"

    def is_plain(self, column: Column) -> str:
        """Whether the value can be used just as it is. This may be NULL for no."""
        dialect, value = self.dialect, self.raw(column)
        known = column.categories
        if not column.is_categorical:
            plain = self.is_between(column, *column.bounds)
        elif len(known) > LONG_LIST:
            plain = f"{dialect.look_up(value, known, [1] * len(known))} IS NOT NULL"
        else:
            plain = dialect.among(value, known)
        return f"({plain} OR {self._is_null(column)})" if column.has_missing else plain

    def _is_null(self, column: Column) -> str:
        """Whether the value is missing, and needs no folding to show it."""
        if column.kind == "text":
            return f"{self.reference(column.name)} IS NULL"
        return self.dialect.is_nan_or_null(self.raw(column))

    def _is_mark(self, column: Column) -> str:
        # DuckDB turns a long IN into a join, for which it would fold the text of every row.
        folded, marks = self.dialect.fold(self.raw(column), SPACES), column.marks
        return f"{self.dialect.look_up(folded, marks, [1] * len(marks))} IS NOT NULL"

    def is_missing(self, column: Column) -> str:
        if column.kind == "text" and column.marks:
            return f"({self._is_null(column)} OR {self._is_mark(column)})"
        return self._is_null(column)

    def is_given(self, column: Column) -> str:
        """Whether the value is not NULL."""
        return f"{self.reference(column.name)} IS NOT NULL"

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, missing: Constant
    ) -> str:
        """The result for the value's category, `other` if it has none, and `missing` if it is NULL.

        An exact match is tried first, so that clean rows never pay for folding.
        """
        dialect, value = self.dialect, self.category(column)
        by_category: dict[Value, Constant] = dict(zip(column.categories, results, strict=True))
        fallbacks = [] if other is None else [dialect.literal(other)]
        if_missing = f"WHEN {self._is_null(column)} THEN {dialect.literal(missing)}"
        if column.kind == "text":
            by_spelling = {text: by_category[each] for text, each in column.spellings.items()}
            if missing is not None:
                by_spelling |= dict.fromkeys(map(str, column.marks), missing)
            elif column.marks and other is not None:
                if_missing += f" WHEN {self._is_mark(column)} THEN NULL"
            if by_spelling := {text: each for text, each in by_spelling.items() if each != other}:
                folded = dialect.fold(value, SPACES)
                fallbacks.insert(
                    0, dialect.look_up(folded, *zip(*by_spelling.items(), strict=True))
                )
        if column.kind == "text" and len(results) <= SHORT_LIST and None not in results:
            exact = " ".join(
                f"WHEN {value} = {dialect.literal(category)} THEN {dialect.literal(result)}"
                for category, result in by_category.items()
            )
            return f"CASE {exact} {if_missing} ELSE {first_known(fallbacks)} END"
        # Only inside a CASE is folding safe from being computed for every row, as a shared part.
        if missing != other or column.kind == "text":
            fallbacks = [f"CASE {if_missing} ELSE {first_known(fallbacks)} END"]
        found = [dialect.match(value, column.categories, results)] if results else []
        return first_known(found + fallbacks)

    def by_fault(self, column: Column, results: Sequence[Constant]) -> str:
        """The result at the number of the value's Fault."""
        missing = results[Fault.of_missing(column)]
        if column.is_categorical:
            other = results[Fault.UNSEEN if column.sensitive else Fault.RARE]
            return self.lookup(column, [results[0]] * len(column.categories), other, missing)
        literal, double = self.dialect.literal, self.dialect.beside_double
        value, (low, high) = self.as_it_is(column), map(double, column.bounds)
        return (
            f"CASE WHEN {self.is_missing(column)} THEN {literal(missing)}"
            f" WHEN {value} BETWEEN {low} AND {high} THEN {literal(results[0])}"
            f" WHEN ABS({value}) <= {double(LARGEST)} THEN {literal(results[Fault.OUT_OF_RANGE])}"
            f" ELSE {literal(results[Fault.INFINITE])} END"
        )

    def are_plain(self, columns: Sequence[Column]) -> str:
        """Whether `is_plain` holds for all these ordinary numbers. This may be NULL for no."""
        required = {self.as_it_is(c): c.bounds for c in columns if not c.has_missing}
        checks = [self.dialect.all_between(required)] if required else []
        return all_of(checks + [self.is_plain(column) for column in columns if column.has_missing])

    def type_refusals(self, columns: Sequence[Column]) -> dict[str, str]:
        """SQL for an error message, by the condition that a column has the wrong type."""
        dialect, refusals = self.dialect, {}
        for column in columns:
            value = self.reference(column.name)
            is_wrong = f"NOT {dialect.has_kind(value, column.kind)} AND {value} IS NOT NULL"
            refusals[is_wrong] = dialect.concat(
                [dialect.text(mistyped(column, dialect.casts_any_text)), dialect.type_name(value)]
            )
        return refusals


class ExactInputs(Inputs):
    """Its look-ups are far shorter, and give NULL for a text that is not spelled as in training."""

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, missing: Constant
    ) -> str:
        found = self.dialect.look_up(self.category(column), column.categories, results)
        absent = f"CASE WHEN {self._is_null(column)} THEN {self.dialect.literal(missing)} END"
        return first_known([found, absent]) if column.has_missing else found


class CodedInputs(Inputs):
    """Columns that an earlier step has read with `code`, so that no text is compared twice."""

    @staticmethod
    def code_of(column: Column, value: Value) -> Constant:
        """What `code` gives for a known or a missing value."""
        if column.kind != "text":
            return value
        return [*column.categories, column.other, None].index(value)

    @staticmethod
    def code(column: Column, inputs: Inputs) -> str:
        """A number stays as it is. A text becomes its position among the categories, which are
        followed by one position for any other text and one for a missing text."""
        if column.kind != "text":
            if column.has_missing:
                return inputs.dialect.nan_as_null(inputs.raw(column))
            # Every row tests a sensitive number, so its code is made safe from NaN once for all.
            return inputs.raw(column) if column.sensitive else inputs.as_it_is(column)
        known = len(column.categories)
        return inputs.lookup(column, range(known), other=known, missing=known + 1)

    def raw(self, column: Column) -> str:
        is_safe = column.has_missing or column.sensitive
        return self.as_it_is(column) if is_safe else super().raw(column)

    def as_it_is(self, column: Column) -> str:
        return self.reference(column.name)

    def cleaned(self, column: Column) -> str:
        """The number of any row, with the neutral rule applied."""
        given, typical = self.as_it_is(column), self.dialect.double(column.typical)
        return f"CASE WHEN {self.is_plain(column)} THEN {given} ELSE {typical} END"

    def _is_null(self, column: Column) -> str:
        if column.kind != "text":
            return super()._is_null(column)
        return f"{self.raw(column)} > {len(column.categories)}"

    is_missing = _is_null

    def lookup(
        self, column: Column, results: Sequence[Constant], other: Constant, missing: Constant
    ) -> str:
        if column.kind != "text":
            return super().lookup(column, results, other, missing)
        return self.dialect.pick(self.raw(column), [*results, other, missing])

    def is_given(self, column: Column) -> str:
        return f"{self.raw(column)} <= {len(column.categories)}"


def values_by_code(column: Column) -> list[Value]:
    """The text that a scorer reads for each of the column's codes."""
    return [*column.categories, column.other, None if column.has_missing else column.other]


def mistyped(column: Column, casts_any_text: bool = False) -> str:
    """The error message for a column of the wrong type, up to the name of that type."""
    held, advice = EXPECTED[column.kind], "Cast it to that, from"
    if casts_any_text and column.kind != "text":
        advice = f"Do not cast it, which misreads blanks and words. Store {held} or NULL, not"
    return f"The column {column.name!r} held {held} in training. {advice} "


def label_index_sql(label: Label, text: str, dialect: Dialect) -> str:
    """Which of the label's values the text is, as 0 or 1. It is NULL for any other text."""
    spellings = label.spellings
    folded = dialect.look_up(dialect.fold(text, SPACES), [*spellings], [*spellings.values()])
    return first_known([dialect.match(text, label.values, [0, 1]), folded])


def first_known(expressions: Sequence[str]) -> str:
    if len(expressions) < 2:
        return expressions[0] if expressions else "NULL"
    return f"COALESCE({', '.join(expressions)})"


def all_of(conditions: Sequence[str]) -> str:
    return pairwise(conditions or ["TRUE"], lambda left, right: f"({left} AND {right})")
