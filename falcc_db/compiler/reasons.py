"""The reasons for unfavourable decisions in SQL, for any dialect: the twin of `model.reasons`."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

from falcc_db.compiler.judging import Judging, Step
from falcc_db.compiler.shortfalls import ScorerParts
from falcc_db.model.model import Model
from falcc_db.model.reasons import DECISIVE, MINOR, REASON_COLUMNS, last_resorts, shortfalls_of
from falcc_exporters.dialect import Dialect
from falcc_exporters.expression import add_up

FAVORABLE = "falcc__favorable"
DECLINED = "falcc__declined"
TURNING = "falcc__turning"

UnionOver: TypeAlias = Callable[[int, Callable[[str], str]], str]
"""An engine's SQL for the bitwise OR of `body(i)` over `i` from 0 to `count - 1`."""


class Reasons:
    def __init__(self, model: Model, dialect: Dialect, union_over: UnionOver) -> None:
        self._model, self._dialect, self._union_over = model, dialect, union_over
        self.judging = Judging(model, dialect)
        self._parts = [ScorerParts(self.judging, n) for n in range(len(model.scorers))]
        self.scores = [f"falcc__score_{number}" for number in range(len(model.scorers))]
        self._goods = (0, 1) if model.favorable is None else (model.favorable,)

    def steps(self, favorable: str) -> list[Step]:
        """They end in `judging.decision` and the REASON_COLUMNS. `favorable` is SQL for 0 or 1."""
        judging = self.judging
        leaves = {name: sql for part in self._parts for name, sql in part.leaves().items()}
        points = self._points()
        return [
            {**judging.reading(), FAVORABLE: favorable},
            judging.locating(),
            {**judging.placing(), **leaves},
            {name: part.score() for name, part in zip(self.scores, self._parts, strict=True)},
            judging.deciding(self.scores),
            {DECLINED: f"{judging.decision} <> {FAVORABLE}"},
            {**points, **self._turning()},
            {"falcc__costliest": _greatest(["1", *points])},
            *self._ranking(list(points)),
        ]

    def _if_declined(self, for_each_good: Sequence[str]) -> str:
        pairs = zip(self._goods, for_each_good, strict=True)
        branches = (f"WHEN {DECLINED} AND {FAVORABLE} = {good} THEN {sql}" for good, sql in pairs)
        return f"CASE {' '.join(branches)} END"

    def _points(self) -> Step:
        by_good = [
            list(map(ScorerParts.points, self._parts, shortfalls_of(self._model, good)))
            for good in self._goods
        ]
        nothing = "CAST(0 AS BIGINT)"
        return {
            f"falcc__points_{number}": self._if_declined(
                [
                    self.judging.by_scorer([each.get(column.name, nothing) for each in scorers])
                    for scorers in by_good
                ]
            )
            for number, column in enumerate(self._model.columns)
        }

    def _turning(self) -> Step:
        """A bit for each sensitive column that turns the decision alone, and one for several."""
        model = self._model
        names = [column.name for column in model.scoring_groups.columns]
        if not names:
            return {}

        def bits(group: str) -> str:
            own, moved = self.judging, self.judging.as_group(group)
            scores = [
                moved.score(scorer) if scorer.columns.intersection(names) else known
                for scorer, known in zip(model.scorers, self.scores, strict=True)
            ]
            differs = [
                f"CASE WHEN {own.cleaned.category(c)} IS DISTINCT FROM {moved.operands[c.name].sql}"
                f" THEN CAST({1 << bit} AS BIGINT) ELSE 0 END"
                for bit, c in enumerate(model.groups.columns)
            ]
            singles = [1 << bit for bit in range(len(names))]
            alone = self._dialect.match_once(add_up(differs), singles, singles)
            return (
                f"CASE WHEN {moved.verdict(scores)} = {FAVORABLE}"
                f" THEN COALESCE({alone}, {1 << len(names)}) ELSE 0 END"
            )

        turning = self._union_over(len(model.groups.keys), bits)
        return {TURNING: f"CASE WHEN {DECLINED} THEN {turning} END"}

    def _decisive(self, column: int) -> str:
        only_several = 1 << len(self._model.groups.columns)
        return f"({TURNING} & {1 << column}) <> 0 OR {TURNING} = {only_several}"

    def _ranking(self, points: Sequence[str]) -> list[Step]:
        """A column's points and position are packed into one key, so that no two keys tie."""
        count, keys = len(points), {}
        for position, lost in enumerate(points):
            is_main = f"{lost} > 0 AND {lost} * {MINOR} >= falcc__costliest"
            branches = f"WHEN {is_main} THEN {lost}"
            if (sensitive := position - len(self._model.features)) >= 0:
                branches = f"WHEN {self._decisive(sensitive)} THEN {DECISIVE} {branches}"
            keys[f"falcc__key_{position}"] = (
                f"CASE {branches} END * {count} + {count - 1 - position}"
            )
        ranks = [f"falcc__rank_{number}" for number in range(len(REASON_COLUMNS))]
        steps: list[Step] = [keys, {ranks[0]: _greatest(list(keys))}]
        for above, rank in pairwise(ranks):
            steps.append({rank: _greatest([f"CASE WHEN {k} < {above} THEN {k} END" for k in keys])})
        names = [column.name for column in reversed(self._model.columns)]
        first, *others = (self._dialect.pick(f"({rank} % {count or 1})", names) for rank in ranks)
        last_resort = self._dialect.pick(self.judging.region, last_resorts(self._model))
        first = f"CASE WHEN {DECLINED} THEN COALESCE({first}, {last_resort}) END"
        reasons = (f"CAST({reason} AS {self._dialect.text_type})" for reason in (first, *others))
        return [*steps, dict(zip(REASON_COLUMNS, reasons, strict=True))]


def _greatest(numbers: Sequence[str]) -> str:
    """DuckDB, PostgreSQL and Spark all pass over NULLs here. Spark wants two arguments."""
    if len(numbers) < 2:
        return numbers[0] if numbers else "CAST(NULL AS BIGINT)"
    return f"GREATEST({', '.join(numbers)})"
