"""What a model makes of a row before it decides: its inputs, its group and its status."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import CodedInputs, Inputs, all_of, first_known
from falcc_db.compiler.passes import is_small
from falcc_db.compiler.placement import by_group
from falcc_db.compiler.scores import ScorerWriter
from falcc_db.compiler.values import Read, Value, Write
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Fault
from falcc_exporters.scorer import Scorer

REMARKS_PER_VALUE = 12
"""Some engines compile each value into one method, which must stay small."""


class Maker:
    """Several models can share a query if the names of each one's values have their own prefix."""

    prefix = ""

    def let(self, stem: str, sql_type: str, write: Write) -> Value:
        return Value.of(self.prefix + stem, sql_type, write)


M = TypeVar("M", bound=Maker)


def value(sql_type: str) -> Callable[[Callable[[M, Read], str]], "cached_property[Value]"]:
    """Turn a method that writes SQL into an attribute that holds its Value."""
    return lambda write: cached_property(
        lambda self: self.let(write.__name__.lstrip("_"), sql_type, partial(write, self))
    )


class Reading(Maker):
    """A `guarded` reading is only asked about rows for which `decides` holds.

    `row` says how the columns are named, if not as those of the table ROW.
    """

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        prefix: str = "",
        *,
        guarded: bool = False,
        row: Inputs | None = None,
    ) -> None:
        self.model, self.dialect, self.prefix, self.guarded = model, dialect, prefix, guarded
        self._row, self._abstains = row or Inputs(dialect), model.on_unknown == "abstain"
        self._is_small = is_small(model)
        self.codes = {c.name: self._coded(n, c) for n, c in enumerate(model.columns)}
        # Where the model abstains, the neutral rule only keeps the arithmetic from failing.
        is_needless = guarded or (self._abstains and dialect.never_overflows)
        self._inputs = self.codes | {
            column.name: self._cleaned(number, column)
            for number, column in enumerate(model.columns)
            if column.kind != "text" and not is_needless
        }

    def _coded(self, number: int, column: Column) -> Value:
        sql_type = "INTEGER" if column.kind == "text" else "DOUBLE"
        return self.let(f"given_{number}", sql_type, lambda _: CodedInputs.code(column, self._row))

    def _cleaned(self, number: int, column: Column) -> Value:
        return self.let(f"value_{number}", "DOUBLE", lambda read: self.given(read).cleaned(column))

    def given(self, read: Read) -> CodedInputs:
        """The row's columns as they came, with each text turned into its code."""
        return CodedInputs(self.dialect, lambda name: read(self.codes[name]))

    def inputs(self, read: Read) -> CodedInputs:
        """The row's columns with the neutral rule applied, as the scorers and regions read them."""
        return CodedInputs(self.dialect, lambda name: read(self._inputs[name]))

    def score(self, scorer: Scorer, read: Read) -> str:
        writer = ScorerWriter(scorer, self.model.columns, self.inputs(read))
        return writer.sql(by_grids=self._is_small)

    @value("BOOLEAN")
    def _in_range(self, read: Read) -> str:
        """A guard reads the row itself, where the planner may know that a column is in range."""
        inputs = self._row if self.guarded else self.given(read)
        return inputs.are_plain([c for c in self.model.features if c.kind != "text"])

    @cached_property
    def _texts(self) -> list[Column]:
        return [column for column in self.model.features if column.kind == "text"]

    def is_placed(self, read: Read) -> str:
        """Whether the row's region has a basis, which needs none of its sensitive values.

        Here and in `decides`, NULL stands for no.
        """
        if not self._abstains:
            return "TRUE"
        required = (c for c in self._texts if Fault.of_missing(c) == Fault.MISSING)
        return all_of([read(self._in_range), *map(self.given(read).is_given, required)])

    @value("BOOLEAN")
    def decides(self, read: Read) -> str:
        """Whether a model that abstains has a basis for the row."""
        return all_of([self.is_placed(read), f"{read(self._known_group)} IS NOT NULL"])

    def if_decided(self, sql: str, read: Read) -> str:
        if self.guarded or not self._abstains:
            return sql
        return f"CASE WHEN {read(self.decides)} THEN {sql} END"

    @value("INTEGER")
    def _known_group(self, read: Read) -> str:
        """The group's number, or NULL for an unknown sensitive value."""
        groups = self.model.scoring_groups
        return by_group(groups, range(groups.neutral + 1), self.given(read), strict=True)

    @cached_property
    def group(self) -> Value:
        if self.guarded:
            return self._known_group
        known, neutral = self._known_group, str(self.model.scoring_groups.neutral)
        return self.let("group", "INTEGER", lambda read: first_known([read(known), neutral]))

    @value("BOOLEAN")
    def is_ordinary(self, read: Read) -> str:
        """Whether there is nothing to remark on, which saves most rows a look at each column."""
        checks = [
            f"{self.given(read).raw(c)} {'<>' if c.has_missing else '<'} {len(c.categories)}"
            for c in self._texts
        ]
        if not self.model.blind:
            checks.append(f"{read(self._known_group)} < {self.model.groups.neutral}")
        return all_of([read(self._in_range), *checks])

    @cached_property
    def _remarks(self) -> list[Value]:
        def write(columns: Sequence[Column], read: Read) -> str:
            remarks = [
                self.given(read).by_fault(c, ["", *(f"; {f.status(c)}" for f in list(Fault)[1:])])
                for c in columns
            ]
            joined = self.dialect.concat(remarks)
            return f"CASE WHEN {read(self.is_ordinary)} THEN NULL ELSE {joined} END"

        columns, step = self.model.columns, REMARKS_PER_VALUE
        return [
            self.let(f"remarks_{start}", "VARCHAR", partial(write, columns[start : start + step]))
            for start in range(0, len(columns), step)
        ]

    @value("VARCHAR")
    def status(self, read: Read) -> str:
        model, dialect, groups = self.model, self.dialect, self.model.groups
        remarks = list(map(read, self._remarks))
        if not model.blind:
            is_small = all_of(
                [f"{self.given(read).by_fault(c, range(len(Fault)))} = 0" for c in groups.columns]
                + [f"{read(self._known_group)} = {groups.neutral}"]
            )
            too_small = dialect.text(f"; {groups.too_small_status}")
            remarks.append(f"CASE WHEN {is_small} THEN {too_small} ELSE {dialect.text('')} END")
        joined = dialect.concat(remarks or [dialect.text("")])
        return f"CASE WHEN {read(self.is_ordinary)} THEN 'ok' ELSE SUBSTR({joined}, 3) END"
