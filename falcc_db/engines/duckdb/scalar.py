"""A program as the one expression of a scalar macro, which has no place for named steps."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from falcc_db.compiler.dialect import Constant
from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import CodedInputs, ExactInputs, Inputs
from falcc_db.compiler.one_expression import as_expression, shared_values
from falcc_db.compiler.outputs import Form
from falcc_db.compiler.passes import is_small
from falcc_db.compiler.program import Program
from falcc_db.engines.duckdb.dialect import DIALECT, DuckDBDialect
from falcc_db.model.model import Model
from falcc_exporters.arrays import Floats


def invoking(form: Form, model: Model, row: Inputs, refusals: Mapping[str, str]) -> str:
    program = compile_form(form, model, _Invoking(), row=row)
    sql = as_expression(program, shared_values(program), "CASE WHEN {} THEN {} END".format)
    return _indexed("TRUE", sql, refusals) if refusals else sql


def portable(form: Form, model: Model, row: Inputs, refusals: Mapping[str, str]) -> str:
    """DuckDB 1 can only name a value in a list's lambda, which it sets up for every 2,048 rows.

    So values are written out. In a SELECT list, it computes once whatever an expression has twice
    outside any CASE. That is worth arranging for numbers that are costly or often read.
    """
    program = compile_form(form, model, _Portable(), row=row)
    is_large = not is_small(model)
    scored = {n for s in model.scorers for n in s.columns}
    given = {c: program.given[c.name] for c in model.columns if c.name in scored}
    numbers = [v.sql for c, v in given.items() if c.kind != "text" and (is_large or c.has_missing)]
    texts = {c: v for c, v in given.items() if c.kind == "text" and is_large}
    # The shortcut writes the score again, and planning a text's code costs more than it saves.
    has_text = any(column.kind == "text" and not column.sensitive for column in given)
    program = replace(program, shortcut=None) if is_large or has_text else program
    outermost = partial(_indexed, refusals=refusals, shared=numbers)
    if not texts:
        return as_expression(program, [], outermost)
    # A text's whole code is too long to stand at each split, so exact spellings are tried first.
    exactly = ExactInputs(row.dialect, row.reference)
    exact = {code: f"({CodedInputs.code(column, exactly)})" for column, code in texts.items()}
    is_exact = " + ".join(f"{code} - {code}" for code in exact.values())
    quick = as_expression(program, [], _indexed, exact)
    general = as_expression(program, [[*exact]], _indexed)
    return outermost("TRUE", f"COALESCE([[{quick}]][{is_exact} + 1], [{general}])[1]")


def _indexed(
    guard: str, value: str, refusals: Mapping[str, str] = {}, shared: Sequence[str] = ()
) -> str:
    """The value where the guard holds. A CASE around it would end the sharing of its parts.

    Planning reads the whole value again for each call around it, so one index also raises the
    `refusals` and holds each of the `shared` numbers twice.
    """
    index = Program(DIALECT).accepting(refusals, f"CASE WHEN {guard} THEN 1 END")
    index = f"[{', '.join([index, *shared, *shared])}][1]::BIGINT" if shared else index
    return f"[{value}][{index}]"


class _Scalar(DuckDBDialect):
    """An operand may be a long expression here, so it is read once or named by `let`."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    def interpolate(
        self, score: str, member: str, knots: Floats, slopes: Floats, levels: Sequence[float]
    ) -> str:
        """The search needs no branch: each step appends one bit of the piece to the member."""
        bits, pieces = math.ceil(math.log2(len(levels) - 1)), len(levels) - 1
        padding = ((0, 0), (0, 2**bits - pieces))
        starts = np.pad(knots[:, :-1], padding, constant_values=np.inf)
        lines = [starts.ravel().tolist(), np.pad(slopes, padding).ravel().tolist()]

        def search(given: Sequence[str]) -> str:
            score, found = given
            for step in (2**bit for bit in reversed(range(bits))):
                middles = starts[:, step :: 2 * step].ravel().tolist()
                found = self.let([found], partial(halve, score, middles))
            return self.let([found], partial(on_line, score))

        def halve(score: str, middles: list[float], found: Sequence[str]) -> str:
            return f"({found[0]} * 2) | ({score} > {self.pick(found[0], middles)})::BIGINT"

        def on_line(score: str, found: Sequence[str]) -> str:
            start, slope = (self.pick(found[0], each) for each in lines)
            piece = f"({found[0]} & {2**bits - 1})"
            low, high = (self.pick(piece, [*map(float, levels[n:])]) for n in (0, 1))
            return f"LEAST({low} + GREATEST(({score} - {start}) * {slope}, 0e0), {high})"

        return self.let([score, member], search)


class _Invoking(_Scalar):
    """From version 2 on, DuckDB names values at no cost. But its planning doubles with each `let`
    in the body of another, so a long chain must nest in the values.

    In a lambda it knows no statistics, and so checks each sum of integers for overflow.
    """

    adds_integers = False

    def __init__(self) -> None:
        super().__init__()
        self._names: set[str] = set()

    def let(self, values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        if self._names.issuperset(values):
            return body(values)
        self._names.update(names := [f"falcc__{next(self._numbers)}" for _ in values])
        return f"invoke(lambda {', '.join(names)}:\n{body(names)},\n{', '.join(values)})"

    def double(self, value: float) -> str:
        return f"{value:.16e}" if math.isfinite(value) else super().double(value)

    def case(self, index: str, expressions: Sequence[str]) -> str:
        return self.let([index], lambda named: DuckDBDialect.case(self, named[0], expressions))

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        # An index below 0 counts from the end, and ~ cannot overflow.
        return f"{self.array(list(results)[::-1])}[~({index})]"


class _Portable(_Scalar):
    def let(self, values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        name, names = f"falcc__{next(self._numbers)}", range(1, len(values) + 1)
        if len(values) == 1:
            return f"list_transform([{values[0]}], lambda {name}: {body([name])})[1]"
        fields = ", ".join(f"v{n}: {value}" for n, value in zip(names, values, strict=True))
        sql = body([f"{name}['v{n}']" for n in names])
        return f"list_transform([{{{fields}}}], lambda {name}: {sql})[1]"

    def case(self, index: str, expressions: Sequence[str]) -> str:
        return f"[{', '.join(expressions)}][{index} + 1]"
