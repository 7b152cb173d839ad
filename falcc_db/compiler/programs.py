"""The online phase as a sequence of named values, for engines that can hold a value in a variable.

A program reads one row, which it calls `falcc_row`, and computes nothing twice. PostgreSQL runs it
as assignments, and Spark as projections or nested lambdas.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from falcc_db.compiler.inputs import CodedInputs
from falcc_db.compiler.judging import Step, source_inputs
from falcc_db.compiler.outputs import PREDICTION
from falcc_db.compiler.passes import DECISION_PASSES, SCORE_PASSES, run_passes
from falcc_db.compiler.placement import by_group, point_sql, region_sql
from falcc_db.compiler.scores import score_sql
from falcc_db.compiler.status import decides_sql, status_sql
from falcc_db.model.model import Model
from falcc_db.schema.label import Label
from falcc_exporters.dialect import Constant, Dialect
from falcc_exporters.expression import Operand


@dataclass(frozen=True)
class Exit:
    """Where `condition` holds the prediction is known, and no later step is needed."""

    condition: str
    prediction: str


@dataclass
class Program:
    steps: list[Step | Exit] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    """Of each value that the steps name, by DuckDB's name for it."""
    results: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    """SQL for an error message, by the condition under which it is raised before the first step."""

    def let(self, name: str, sql_type: str, value: str) -> str:
        return self.let_all(name, [sql_type], [value])[0]

    def let_all(self, stem: str, types: Sequence[str], values: Sequence[str]) -> list[str]:
        """One step, whose values do not read each other."""
        names = [f"falcc__{stem}{f'_{n}' * (len(values) > 1)}" for n in range(len(values))]
        self.types |= zip(names, types, strict=True)
        if values:
            self.steps.append(dict(zip(names, values, strict=True)))
        return names


def label_values(label: Label, dialect: Dialect) -> list[str]:
    return [f"CAST({dialect.text(v)} AS {dialect.type(label.type)})" for v in label.values]


def label_sql(label: Label, decision: str, dialect: Dialect) -> str:
    """A decision of 0, 1 or NULL as the label's value."""
    return dialect.choose(decision, label_values(label, dialect))


def predicting(model: Model, dialect: Dialect) -> Program:
    """The decision alone, with an exit wherever the rest cannot change it."""
    model = run_passes(model, SCORE_PASSES | DECISION_PASSES)
    writer = _Writer(model, dialect, strict=model.on_unknown == "abstain")
    program = writer.program

    def prediction(score: str, cutoff: str) -> str:
        return label_sql(model.label, f"CAST({score} > {cutoff} AS INTEGER)", dialect)

    if len(model.scorers) == 1 < len(model.regions):
        score = program.let("score", "DOUBLE", writer.scores()[0])
        cutoffs = model.cutoffs
        low, high = (
            dialect.pick(writer.group, f(cutoffs, axis=0).tolist()) for f in (np.min, np.max)
        )
        # Beyond all the cut-offs of the row's group, the region does not matter.
        program.steps.append(Exit(f"{score} > {high} OR {score} <= {low}", prediction(score, high)))
        writer.place()
    else:
        writer.place()
        score = writer.chosen_score()
    program.results[PREDICTION] = prediction(score, writer.cutoff())
    return program


def scoring(model: Model, dialect: Dialect, version: int) -> Program:
    """The columns that `falcc_score` adds."""
    writer = _Writer(run_passes(model, SCORE_PASSES), dialect, strict=False)
    program, group = writer.program, writer.group
    faults = [writer.inputs.fault(column) for column in model.columns]
    faults = program.let_all("fault", ["INTEGER"] * len(faults), faults)
    decides = program.let("decides", "BOOLEAN", decides_sql(model, faults))
    region = writer.place()
    decision = f"CAST({writer.chosen_score()} > {writer.cutoff()} AS INTEGER)"
    if_decided = {
        PREDICTION: label_sql(model.label, program.let("decision", "INTEGER", decision), dialect),
        "falcc_region": region,
        "falcc_group": dialect.pick(group, model.scoring_groups.names),
        "falcc_model": writer.by_member(range(len(model.pool))),
    }
    program.results = {
        **{name: f"CASE WHEN {decides} THEN {sql} END" for name, sql in if_decided.items()},
        "falcc_status": status_sql(model, faults, group, dialect),
        "falcc_version": str(version),
    }
    return program


class _Writer:
    """Starts a program that reads the row. If `strict`, a row with no basis leaves it at once."""

    def __init__(self, model: Model, dialect: Dialect, *, strict: bool) -> None:
        self._model, self._dialect, self.program = model, dialect, Program()
        columns, groups, row = model.columns, model.scoring_groups, source_inputs(dialect)
        if strict:
            # Where only the group reads a sensitive column, its code would be one more step.
            scored = {name for scorer in model.scorers for name in scorer.columns}
            placed = {axis.column for axis in model.regions.axes}
            if (scored | placed).isdisjoint(column.name for column in groups.columns):
                columns = model.features
        codes = self.program.let_all(
            "given",
            ["INTEGER" if column.kind == "text" else "DOUBLE" for column in columns],
            [CodedInputs.code(column, row) for column in columns],
        )
        by_name = {column.name: code for column, code in zip(columns, codes, strict=True)}
        self.inputs = CodedInputs(dialect, by_name.__getitem__)
        self._operands = {column.name: self.inputs.trusted(column) for column in columns}
        of_group = self.inputs if columns == model.columns else row
        group = by_group(groups, range(groups.neutral + 1), of_group, strict=strict)
        self.group = self._block = self.program.let("group", "INTEGER", group)
        if strict:
            has_basis = f"{self.inputs.has_basis(model.features)} AND {self.group} IS NOT NULL"
            self.program.steps.append(Exit(f"({has_basis}) IS NOT TRUE", "NULL"))
        else:
            self._apply_neutral_rule()

    def _apply_neutral_rule(self) -> None:
        numbers = [column for column in self._model.columns if column.kind != "text"]
        cleaned = [self.inputs.cleaned(column).sql for column in numbers]
        names = self.program.let_all("value", ["DOUBLE"] * len(numbers), cleaned)
        for column, name in zip(numbers, names, strict=True):
            self._operands[column.name] = Operand(name, column.has_missing)

    def place(self) -> str:
        """Find the region, which `by_member` needs."""
        model, program = self._model, self.program
        if len(model.regions) == 1:
            return "0"
        point = point_sql(model, self.inputs, self._operands)
        point = program.let_all("point", ["DOUBLE"] * len(point), point)
        nearest = region_sql(model.regions, point, self._dialect)
        region = program.let("region", "INTEGER", f"CAST({nearest} AS INTEGER)")
        self._block = f"({region} * {len(model.model_map[0])} + {self.group})"
        return region

    def by_member(self, results: Sequence[Constant]) -> str:
        """The result for the pool member that serves the row's region and group."""
        members = [member for row in self._model.model_map for member in row]
        return self._dialect.pick(self._block, [results[member] for member in members])

    def cutoff(self) -> str:
        return self.by_member([member.cutoff for member in self._model.pool])

    def scores(self) -> list[str]:
        model = self._model
        return [score_sql(s, model.columns, self.inputs, self._operands) for s in model.scorers]

    def chosen_score(self) -> str:
        scores = self.scores()
        if len(scores) == 1:
            return scores[0]
        scorer = self.by_member([member.scorer for member in self._model.pool])
        return self._dialect.choose(self.program.let("scorer", "INTEGER", scorer), scores)
