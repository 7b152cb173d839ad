"""The reasons for an unfavourable decision as values of a program: the twin of `model.reasons`."""

from collections.abc import Sequence

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import CodedInputs, label_index_sql
from falcc_db.compiler.scores import score_sql
from falcc_db.compiler.shortfalls import ScorerParts
from falcc_db.model import reasons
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

    def ranked(self) -> tuple[str, ...]:
        """The SQL of each reason, strongest first."""
        dialect, keys = self._dialect, self._keys()
        ranks = [self._let("rank_0", "BIGINT", dialect.greatest(keys))]
        for number in range(1, len(reasons.REASON_COLUMNS)):
            lower = [f"CASE WHEN {key} < {ranks[-1]} THEN {key} END" for key in keys]
            ranks.append(self._let(f"rank_{number}", "BIGINT", dialect.greatest(lower)))
        names = [column.name for column in reversed(self._model.columns)]
        first, *others = (dialect.pick(dialect.remainder(r, len(keys) or 1), names) for r in ranks)
        last_resort = dialect.pick(self._decision.region, reasons.last_resorts(self._model))
        return f"CASE WHEN {self._declined} THEN COALESCE({first}, {last_resort}) END", *others

    def _keys(self) -> list[str]:
        """Each main reason's points and position are packed into one key, so that no keys tie."""
        points, features = self._points(), len(self._model.features)
        costliest = self._let("costliest", "BIGINT", self._dialect.greatest(["1", *points]))
        decisive, keys = self._decisive(), []
        for position, lost in enumerate(points):
            branches = f"WHEN {lost} > 0 AND {lost} * {reasons.MINOR} >= {costliest} THEN {lost}"
            if position >= features:
                branches = (
                    f"WHEN {decisive[position - features]} THEN {reasons.DECISIVE} {branches}"
                )
            key = f"CASE {branches} END * {len(points)} + {len(points) - 1 - position}"
            keys.append(self._let(f"key_{position}", "BIGINT", key))
        return keys

    def _points(self) -> list[str]:
        """What each column cost a row that was declined."""
        model, nothing = self._model, self._dialect.cast("0", "BIGINT")
        by_good = {
            good: list(map(ScorerParts.points, self._parts, reasons.shortfalls_of(model, good)))
            for good in ((0, 1) if model.favorable is None else (model.favorable,))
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
