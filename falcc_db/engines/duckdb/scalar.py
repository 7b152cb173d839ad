"""A program as the one expression of a scalar macro, which has no place for named steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.one_expression import with_names, written_out
from falcc_db.compiler.outputs import Form
from falcc_db.compiler.passes import SMALL_SCORER, count_splits
from falcc_db.engines.duckdb.dialect import DuckDBDialect
from falcc_db.model.model import Model


def invoking(form: Form, model: Model, row: Inputs) -> str:
    """From version 2 on, DuckDB names values at no cost. Its planning doubles with each level."""

    def bind(values: Mapping[str, str], body: str) -> str:
        return f"invoke(lambda {', '.join(values)}:\n{body},\n{', '.join(values.values())})"

    return with_names(compile_form(form, model, row.dialect, row=row), bind)


def portable(form: Form, model: Model, row: Inputs) -> str:
    """DuckDB 1 can only name a value in a list's lambda, which it sets up for every 2,048 rows.

    So values are written out. In a SELECT list, it computes once whatever an expression has twice
    outside any CASE. A large model has its texts' codes named, which would be most of its length.
    """
    program = compile_form(form, model, _WrittenOut(), row=row)
    if count_splits(model) <= SMALL_SCORER:
        return written_out(program, {})
    program = replace(program, shortcut=None)
    codes = [v for v in program.values.values() if v.type == "INTEGER" and not v.reads]
    return program.dialect.let(
        [code.sql for code in codes],
        lambda names: written_out(program, dict(zip(codes, names, strict=True))),
    )


class _WrittenOut(DuckDBDialect):
    """Each operand is a long expression here, so none is read twice."""

    most_products = 0

    def case(self, index: str, expressions: Sequence[str]) -> str:
        return f"[{', '.join(expressions)}][{index} + 1]"

    def let(self, values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        if not values:
            return body([])
        fields = ", ".join(f"'v{number}': {value}" for number, value in enumerate(values))
        names = [f"falcc_let['v{number}']" for number in range(len(values))]
        return f"list_transform([{{{fields}}}], lambda falcc_let: {body(names)})[1]"
