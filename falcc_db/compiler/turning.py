"""Whether another sensitive value would have turned a decision, in SQL."""

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.dialect import add_up
from falcc_db.compiler.inputs import CodedInputs
from falcc_db.compiler.scores import ScorerWriter
from falcc_db.compiler.values import Read


def turning_sql(decision: Decision, favorable: str, read: Read) -> str:
    """One bit for each sensitive column in which another value alone gives the favourable decision.

    The bit after those is set if a change in several columns does so.
    """
    model, dialect, own = decision.model, decision.dialect, decision.reading.inputs(read)
    columns, keys = model.groups.columns, model.groups.keys
    *singles, several = (1 << bit for bit in range(len(columns) + 1))

    def in_group(group: str) -> str:
        theirs = {
            column.name: dialect.pick(group, [CodedInputs.code_of(column, v) for v in values])
            for column, values in zip(columns, zip(*keys, strict=True), strict=True)
        }
        moved = CodedInputs(dialect, lambda name: theirs.get(name) or own.reference(name))
        scores = [
            ScorerWriter(each, model.columns, moved).sql()
            if each.columns & {*theirs}
            else same(read)
            for each, same in zip(model.scorers, decision.scores, strict=True)
        ]
        scorers = [member.scorer for member in model.pool]
        score = decision.by_scorer(scores, lambda: decision.by_member(scorers, read, group))
        cutoff = decision.by_member([member.cutoff for member in model.pool], read, group)
        differing = [
            f"CASE WHEN {dialect.differs(own.category(column), theirs[column.name])}"
            f" THEN {dialect.cast(str(bit), 'BIGINT')} ELSE 0 END"
            for column, bit in zip(columns, singles, strict=True)
        ]
        alone = dialect.look_up(add_up(differing), singles, singles)
        return (
            f"CASE WHEN {dialect.cast(f'{score} > {cutoff}', 'INTEGER')} = {favorable}"
            f" THEN COALESCE({alone}, {several}) ELSE 0 END"
        )

    return dialect.union_over(len(keys), in_group)
