"""The reasons for an unfavourable decision as values of a program: the twin of `model.reasons`."""

from collections.abc import Sequence

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.directions import direction_sql, wording_sql
from falcc_db.compiler.inputs import CodedInputs, label_index_sql
from falcc_db.compiler.scores import score_sql
from falcc_db.compiler.shortfalls import ScorerParts
from falcc_db.model import reasons
from falcc_db.model.directions import named_values, ordinary_range
from falcc_db.model.shortfalls import MOST_POINTS
from falcc_exporters.dialect import add_up


def favorable_sql(decision: Decision, given: str, how_to_name_it: str) -> str:
    """The favourable decision as 0 or 1. The program refuses a `given` text that does not fit."""
    model, dialect = decision.model, decision.dialect
    stated = label_index_sql(model.label, given, dialect)
    first, second = model.label.values
    unknown = f"The favourable value of {model.label.name!r} must be {first!r} or {second!r}."
    messages = {f"{given} IS NOT NULL AND {stated} IS NULL": unknown}
    if model.favorable is None:
        messages[f"{given} IS NULL"] = reasons.ask_favorable(model, how_to_name_it)
    else:
        messages[f"{stated} <> {model.favorable}"] = reasons.other_favorable(model)
    decision.program.refusals |= {when: dialect.text(text) for when, text in messages.items()}
    return stated if model.favorable is None else str(model.favorable)


class ReasonCodes:
    def __init__(self, decision: Decision, favorable: str) -> None:
        """Nothing may have read the decision's score yet, since it will share the trees' leaves."""
        self._decision, self._model, self._dialect = decision, decision.model, decision.dialect
        let = self._let = decision.let
        self._parts = [ScorerParts(decision, n) for n in range(len(self._model.scorers))]
        decision.scores = [
            let(f"score_{n}", "DOUBLE", p.score()) for n, p in enumerate(self._parts)
        ]
        self._favorable = let("favorable", "INTEGER", favorable)
        self._declined = let("declined", "BOOLEAN", f"{decision.decision} <> {self._favorable}")
        goods = (0, 1) if self._model.favorable is None else (self._model.favorable,)
        self._baselines = [reasons.baseline_of(self._model, good) for good in goods]
        self._members = reasons.members_of(self._model)

    def ranked(self) -> tuple[str, ...]:
        """The SQL of each of the REASON_COLUMNS."""
        dialect, factors = self._dialect, reasons.factors_of(self._model)
        if not factors:
            return ("NULL",) * len(reasons.REASON_COLUMNS)
        by_column = self._points()
        of_factors = self._directions(by_column)
        codes, directions, wordings = [], [], []
        for rank, factor in enumerate(self._ranking(by_column)):
            direction = self._let(f"direction_{rank}", "VARCHAR", dialect.case(factor, of_factors))
            codes.append(dialect.pick(factor, [each.code for each in factors]))
            directions.append(direction)
            wordings.append(wording_sql(factors, factor, direction, dialect))
        return *codes, *directions, *wordings

    def _ranking(self, by_column: Sequence[str]) -> list[str]:
        """The number of the factor at each rank, or NULL."""
        dialect, count = self._dialect, len(self._members)
        points = [self._total(number, by_column) for number in range(count)]
        keys = self._keys(points)
        ranks = [self._let("rank_0", "BIGINT", dialect.greatest(keys))]
        for number in range(1, reasons.RANKS):
            lower = [f"CASE WHEN {key} < {ranks[-1]} THEN {key} END" for key in keys]
            ranks.append(self._let(f"rank_{number}", "BIGINT", dialect.greatest(lower)))

        def unpacked(key: str) -> str:
            return f"{count - 1} - {dialect.remainder(key, count)}"

        if defining := reasons.defining_factors(self._model):
            last_resort = dialect.pick(self._decision.region, defining)
        else:
            helped = [
                self._packed(f"CASE WHEN {lost} < 0 THEN {lost} + {reasons.DECISIVE} ELSE 0 END", n)
                for n, lost in enumerate(points[: reasons.ordinary_factors(self._model)])
            ]
            last_resort = unpacked(dialect.greatest(helped))
        numbers = list(map(unpacked, ranks))
        numbers[0] = f"CASE WHEN {self._declined} THEN COALESCE({numbers[0]}, {last_resort}) END"
        return [
            self._let(f"factor_{rank}", "INTEGER", dialect.cast(sql, "INTEGER"))
            for rank, sql in enumerate(numbers)
        ]

    def _total(self, number: int, by_column: Sequence[str]) -> str:
        addends = [by_column[n] for n in self._members[number]]
        if len(addends) == 1:
            return addends[0]
        total = self._dialect.clip(add_up(addends), -MOST_POINTS, MOST_POINTS)
        # Some engines would clip the NULL of a row that was not declined to a number.
        return self._let(
            f"total_{number}", "BIGINT", f"CASE WHEN {self._declined} THEN {total} END"
        )

    def _packed(self, points: str, position: int) -> str:
        """A factor's points and position are packed into one key, so that no keys tie."""
        return f"{points} * {len(self._members)} + {len(self._members) - 1 - position}"

    def _keys(self, points: Sequence[str]) -> list[str]:
        """The key of each factor, which is NULL unless it is a main reason."""
        costliest = self._let("costliest", "BIGINT", self._dialect.greatest(["1", *points]))
        decisive, features, keys = self._decisive(), len(self._model.features), []
        ratios = [reasons.minor_ratios(self._model, each) for each in self._baselines]
        for position, (lost, columns) in enumerate(zip(points, self._members, strict=True)):
            ratio = self._by_baseline([each[position] for each in ratios])
            branches = f"WHEN {lost} * {ratio} >= {costliest} THEN {lost}"
            if turned := [decisive[n - features] for n in columns if n >= features]:
                branches = f"WHEN {' OR '.join(turned)} THEN {reasons.DECISIVE} {branches}"
            key = self._packed(f"CASE {branches} END", position)
            keys.append(self._let(f"key_{position}", "BIGINT", key))
        return keys

    def _by_baseline(self, values: Sequence[float]) -> str:
        """The constant that goes with the favourable decision."""
        literals = list(map(self._dialect.literal, values))
        return self._dialect.case(self._favorable, literals) if len({*values}) > 1 else literals[0]

    def _directions(self, by_column: Sequence[str]) -> list[str]:
        """For each factor, the direction of the value in its costliest column."""
        model, dialect, named = self._model, self._dialect, named_values(self._model)

        def of_column(number: int) -> str:
            column = model.features[number]
            ranges = [ordinary_range(each, column) for each in self._baselines]
            low, high = map(self._by_baseline, zip(*ranges, strict=True))
            return direction_sql(self._decision, number, named[column.name], low, high)

        found = [dialect.cast("NULL", "VARCHAR")] * len(self._members)
        for position, columns in enumerate(self._members[: reasons.ordinary_factors(model)]):
            sql = of_column(columns[0])
            if len(columns) > 1:
                raised = {n: f"{by_column[n]} + {reasons.DECISIVE}" for n in columns}
                most = self._let(f"most_{position}", "BIGINT", dialect.greatest([*raised.values()]))
                branches = (f"WHEN {raised[n]} = {most} THEN {of_column(n)}" for n in columns)
                sql = f"CASE {' '.join(branches)} END"
            found[position] = self._let(f"side_{position}", "VARCHAR", sql)
        return found

    def _points(self) -> list[str]:
        """What each column cost a row that was declined."""
        model, nothing = self._model, self._dialect.cast("0", "BIGINT")
        by_good = {
            each.decision: [
                *map(ScorerParts.points, self._parts, reasons.shortfalls_of(model, each))
            ]
            for each in self._baselines
        }

        def points(name: str) -> str:
            branches = (
                f"WHEN {self._declined} AND {self._favorable} = {good} "
                f"THEN {self._decision.by_scorer([each.get(name, nothing) for each in scorers])}"
                for good, scorers in by_good.items()
            )
            return f"CASE {' '.join(branches)} END"

        columns = enumerate(model.columns)
        return [self._let(f"points_{n}", "BIGINT", points(column.name)) for n, column in columns]

    def _decisive(self) -> list[str]:
        """For each sensitive column, whether another value in it would have turned the decision."""
        groups, dialect = self._model.scoring_groups, self._dialect
        if not groups.columns:
            return []
        *singles, several = (1 << bit for bit in range(len(groups.columns) + 1))
        union = dialect.union_over(len(groups.keys), lambda g: self._turning(g, singles, several))
        turning = self._let("turning", "BIGINT", f"CASE WHEN {self._declined} THEN {union} END")
        return [
            f"{dialect.remainder(turning, 2 * bit)} >= {bit} OR {turning} = {several}"
            for bit in singles
        ]

    def _turning(self, group: str, singles: Sequence[int], several: int) -> str:
        """This is 0 unless the person would be decided favourably in that group. Then it is the bit
        of the only column in which the group differs from theirs, or else the bit `several`."""
        decision, model, dialect = self._decision, self._model, self._dialect
        own, columns = decision.inputs, model.groups.columns
        theirs = {
            column.name: dialect.pick(group, [CodedInputs.code_of(column, v) for v in values])
            for column, values in zip(columns, zip(*model.groups.keys, strict=True), strict=True)
        }
        moved = CodedInputs(dialect, lambda name: theirs.get(name) or own.reference(name))
        operands = {column.name: moved.trusted(column) for column in model.columns}
        scores = [
            score_sql(scorer, model.columns, moved, operands)
            if scorer.columns & {*theirs}
            else same
            for scorer, same in zip(model.scorers, decision.scores, strict=True)
        ]
        score = decision.by_scorer(
            scores, decision.by_member([m.scorer for m in model.pool], group)
        )
        cutoff = decision.by_member([member.cutoff for member in model.pool], group)
        differing = [
            f"CASE WHEN {dialect.differs(own.category(column), theirs[column.name])}"
            f" THEN {dialect.cast(str(bit), 'BIGINT')} ELSE 0 END"
            for column, bit in zip(columns, singles, strict=True)
        ]
        alone = dialect.match_once(add_up(differing), singles, singles)
        return (
            f"CASE WHEN {dialect.cast(f'{score} > {cutoff}', 'INTEGER')} = {self._favorable}"
            f" THEN COALESCE({alone}, {several}) ELSE 0 END"
        )
