"""The online phase as steps of a query, which the audit and the reasons build on.

A step names some expressions, which later steps may read. Unlike `falcc_score` the steps read no
table, so they run in any engine and for any version, deployed or not.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self, TypeAlias

from falcc_db.compiler.inputs import CleanedInputs, Inputs
from falcc_db.compiler.passes import SCORE_PASSES, run_passes
from falcc_db.compiler.placement import by_group, point_sql, region_sql
from falcc_db.compiler.scores import score_sql
from falcc_db.compiler.status import decides_sql
from falcc_db.model.model import Model
from falcc_exporters.dialect import Constant, Dialect
from falcc_exporters.expression import Operand
from falcc_exporters.scorer import Scorer

Step: TypeAlias = Mapping[str, str]
ROW = "falcc_row"
"""What the first step calls the source."""


def source_inputs(dialect: Dialect) -> Inputs:
    return Inputs(dialect, lambda name: dialect.field(ROW, name))


def selected(step: Step, dialect: Dialect) -> list[str]:
    """The items that the step adds to a SELECT."""
    return [
        f"{sql if position else dialect.apart(sql)} AS {name}"
        for position, (name, sql) in enumerate(step.items())
    ]


def nest(
    steps: Sequence[Step], source: str, dialect: Dialect, *, kept: str = "", where: str = "TRUE"
) -> str:
    """A query for all that the steps name, and for `kept` of the source's own columns."""

    def listed(before: str, step: Step) -> str:
        return ",\n    ".join(filter(None, [before, *selected(step, dialect)]))

    query = f"SELECT {listed(kept, steps[0])}\nFROM {source} AS {ROW} WHERE {where}"
    for step in filter(None, steps[1:]):
        query = f"SELECT {listed('*', step)}\nFROM ({query}{dialect.fence}) AS falcc__step"
    return query


class Judging:
    """Each text in an attribute is the name of a column that one of the steps makes."""

    def __init__(self, model: Model, dialect: Dialect, prefix: str = "falcc__") -> None:
        self.model, self.dialect = model, dialect
        self.group, self.region = f"{prefix}group", f"{prefix}region"
        self.decides, self.decision = f"{prefix}decides", f"{prefix}decision"
        self.is_placed = f"{prefix}is_placed"
        self.point = [f"{prefix}point_{number}" for number in range(len(model.regions.axes))]
        self.faults = [f"{prefix}fault_{number}" for number in range(len(model.columns))]
        values = {column.name: f"{prefix}value_{n}" for n, column in enumerate(model.columns)}
        self.operands = {c.name: Operand(values[c.name], c.has_missing) for c in model.columns}

    def steps(self) -> list[Step]:
        scores = [self.score(each) for each in run_passes(self.model, SCORE_PASSES).scorers]
        return [self.reading(), self.locating(), self.placing(), self.deciding(scores)]

    def reading(self) -> Step:
        inputs, groups = source_inputs(self.dialect), self.model.scoring_groups
        step = {self.group: by_group(groups, range(groups.neutral + 1), inputs, strict=False)}
        for column, fault in zip(self.model.columns, self.faults, strict=True):
            step[fault] = inputs.fault(column)
            step[self.operands[column.name].sql] = inputs.cleaned(column).sql
        return step

    def locating(self) -> Step:
        point = point_sql(self.model, self.cleaned, self.operands)
        return dict(zip(self.point, point, strict=True))

    def placing(self) -> Step:
        nearest = region_sql(self.model.regions, self.point, self.dialect)
        return {
            self.region: f"CAST({nearest} AS INTEGER)",
            self.decides: decides_sql(self.model, self.faults),
            self.is_placed: decides_sql(self.model, self.faults[: len(self.model.features)]),
        }

    def deciding(self, scores: Sequence[str]) -> Step:
        """1 for the label's second value, 0 for its first, and NULL for an abstention."""
        return {self.decision: f"CASE WHEN {self.decides} THEN {self.verdict(scores)} END"}

    def verdict(self, scores: Sequence[str]) -> str:
        cutoff = self.by_member([member.cutoff for member in self.model.pool])
        return f"CAST({self.by_scorer(scores)} > {cutoff} AS INTEGER)"

    def score(self, scorer: Scorer) -> str:
        return score_sql(scorer, self.model.columns, self.cleaned, self.operands)

    @property
    def cleaned(self) -> Inputs:
        return CleanedInputs(self.dialect, lambda name: self.operands[name].sql)

    def as_group(self, group: str) -> Self:
        """The same row, had it the sensitive values of the group with that number."""
        moved, groups = copy(self), self.model.groups
        moved.group = group
        moved.operands = self.operands | {
            column.name: Operand(self.dialect.pick(group, values), column.has_missing)
            for column, values in zip(groups.columns, zip(*groups.keys, strict=True), strict=True)
        }
        return moved

    def by_member(self, results: Sequence[Constant]) -> str:
        """The result for the pool member that serves the row's region and group."""
        model_map = self.model.model_map
        block = f"({self.region} * {len(model_map[0])} + {self.group})"
        return self.dialect.pick(block, [results[member] for row in model_map for member in row])

    def by_scorer(self, expressions: Sequence[str]) -> str:
        """The expression that belongs to the scorer which decides the row."""
        if len(set(expressions)) == 1:
            return expressions[0]
        scorer = self.by_member([member.scorer for member in self.model.pool])
        branches = (f"WHEN {number} THEN {sql}" for number, sql in enumerate(expressions))
        return f"CASE {scorer} {' '.join(branches)} END"
