"""One plain SELECT that scores a table and creates nothing, and one that proves it right."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from falcc_db.compiler.dialect import Constant
from falcc_db.compiler.forms import TOO_LARGE, compile_form
from falcc_db.compiler.outputs import FORMS, OUTPUTS, PREDICTION, Form
from falcc_db.compiler.passes import require_compilable
from falcc_db.engines.boundaries import check_rows
from falcc_db.engines.lookup import WRITERS
from falcc_db.engines.probes import PROBE_TYPES
from falcc_db.engines.query import ConstantRows, QueryWriter
from falcc_db.errors import LimitError, OptionError
from falcc_db.model import reasons as python
from falcc_db.model.model import Model

if TYPE_CHECKING:
    from falcc_db.training.estimator import FalccClassifier

FEWEST_ROWS = 50
"""A check with fewer rows would prove too little."""
ROOM_FOR_COMMENTS = 1_000
"""dbt and other clients wrap a query in some bytes of their own."""
_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'


def query(
    model: "FalccClassifier",
    table: str,
    *,
    dialect: str = "duckdb",
    reasons: bool = False,
    favorable: object = None,
    check: bool = False,
) -> str:
    """Write one SELECT that gives the table's columns and those of `falcc_score`.

    With `reasons` it also gives the four reasons. With `check` it scores made-up rows in place of
    the table, and returns those on which the engine and Python differ, which should be none.
    """
    # It loads scikit-learn, which the commands that use the rest of this module do not need.
    from falcc_db.training.estimator import FalccClassifier

    if not isinstance(model, FalccClassifier):
        raise OptionError(
            f"query takes a fitted FalccClassifier first, but got {type(model).__name__}. "
            "Get one from falcc_db.load for a file, or falcc_db.load_version for a database."
        )
    plain = PlainQuery.of(model.model_, dialect, reasons=reasons, favorable=favorable)
    return plain.check() if check else plain.over(plain.named(table))


@dataclass(frozen=True)
class PlainQuery:
    model: Model
    writer: QueryWriter
    form: Form
    version: int | None

    @classmethod
    def of(
        cls,
        model: Model,
        dialect: str,
        *,
        reasons: bool,
        favorable: object,
        version: int | None = None,
    ) -> "PlainQuery":
        if dialect not in WRITERS:
            raise OptionError(f"There is no dialect {dialect!r}. Choose from {', '.join(WRITERS)}.")
        require_compilable(model)
        form, good = FORMS["score"], python.favorable_index(model, favorable)
        if reasons:
            if model.baseline is None:
                raise OptionError(python.NO_BASELINE)
            good = python.require_favorable(model, favorable)
            form = Form("query", form.outputs + python.REASON_COLUMNS, takes_favorable=True)
        return cls(replace(model, favorable=good), WRITERS[dialect], form, version)

    def named(self, table: str) -> str:
        """SQL that names the table. Each part of the name may be quoted, as in a query."""
        if not (isinstance(table, str) and re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", table)):
            raise OptionError(f"{table!r} is not a table's name, such as risk.applicants.")
        dialect = self.writer.dialect
        return ".".join(
            dialect.identifier(
                part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else dialect.bare(part)
            )
            for part in re.findall(_PART, table)
        )

    def over(self, source: str) -> str:
        """The query that scores `source`, which is SQL for a table or a subquery."""
        program = compile_form(self.form, self.model, self.writer.dialect, version=self.version)
        if not program.values:
            raise LimitError(TOO_LARGE)
        # The favourable value is settled already, so the query has no argument to refuse.
        sql = self.writer.select(replace(program, refusals={}), self.model, source)
        self.writer.require_at_most(len(sql.encode()), self.writer.most_bytes, "bytes in one query")
        return sql

    def check(self) -> str:
        return self.differences(self.over(self.made_up_rows()))

    def made_up_rows(self) -> str:
        """A subquery of rows on and beside the splits, with Python's answers in further columns.

        It has fewer rows where the engine would not take the check with all of them.
        """
        types, rows = self._answered_rows()
        taken, writer = len(self.differences(self.over("")).encode()), self.writer
        count, room = len(rows), writer.most_bytes - taken - ROOM_FOR_COMMENTS
        while (size := len((sql := self._subquery(types, rows[:count])).encode())) > room:
            if count == FEWEST_ROWS:
                needed = taken + size + ROOM_FOR_COMMENTS
                writer.require_at_most(needed, writer.most_bytes, "bytes in the shortest check")
            count = max(count * room // size, FEWEST_ROWS)
        return sql

    def _answered_rows(self) -> tuple[dict[str, str], ConstantRows]:
        """The type of each column, and the rows."""
        model, rows = self.model, check_rows(self.model)
        answers = model.decide(rows)
        if self.form.takes_favorable:
            answers = answers.assign(**python.explain(model, rows))
        answers[PREDICTION] = pd.Series(
            model.judge(model.read(rows)).decisions, dtype="Int64"
        ).where(answers[PREDICTION].notna())
        types = {c.name: PROBE_TYPES[c.kind] for c in model.columns}
        types |= {_expected(name): OUTPUTS[name] for name in answers}
        types[_expected(PREDICTION)] = "INTEGER"
        cells = pd.concat([rows, answers], axis=1).astype(object).itertuples(index=False)
        return types, [[_constant(cell) for cell in row] for row in cells]

    def _subquery(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        written, columns = {}, {}
        for number, (name, sql_type) in enumerate(types.items()):
            cell = f"falcc__cell_{number}"
            written[cell] = "VARCHAR" if sql_type == "TIMESTAMP" else sql_type
            columns[name] = self.writer.dialect.cast(cell, sql_type)
        return f"(SELECT {self.writer.naming(columns)}\nFROM {self.writer.rows(written, rows)})"

    def differences(self, scored: str) -> str:
        """The rows on which `scored`, a query over the made-up rows, differs from Python."""
        dialect, label = self.writer.dialect, self.model.label
        expected = {name: _expected(name) for name in self.form.outputs if name != "falcc_version"}
        values = [dialect.typed(value, label.type, label.levels) for value in label.values]
        expected[PREDICTION] = f"({dialect.case(expected[PREDICTION], values)})"
        differing = "\n    OR ".join(f"({dialect.differs(*pair)})" for pair in expected.items())
        return f"SELECT * FROM (\n{scored}\n) AS falcc__checked\nWHERE {differing}"


def _expected(output: str) -> str:
    return output.replace("falcc_", "falcc_python_", 1)


def _constant(value: Constant | pd.Timestamp) -> Constant:
    if pd.isna(value):
        return None
    return str(value) if isinstance(value, pd.Timestamp) else value
