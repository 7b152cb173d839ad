"""The reasons for one row's decision, as a program."""

from falcc_db import limits
from falcc_db.compiler.inputs import first_known
from falcc_db.compiler.outputs import FORMS, PREDICTION
from falcc_db.compiler.programs import Program, label_sql
from falcc_db.compiler.reasons import DECLINED, Reasons, UnionOver
from falcc_db.model.model import Model
from falcc_db.model.reasons import NO_BASELINE, ask_favorable, other_favorable
from falcc_db.schema.columns import SPACES, fold
from falcc_db.schema.label import Label
from falcc_exporters.dialect import Dialect

MOST_BYTES = limits.MAX_SQL_BYTES // 2
TOO_LARGE = "This model is too large for reasons in SQL. Call falcc_db.explain in Python."


def explaining(model: Model, dialect: Dialect, union_over: UnionOver, given: str) -> Program:
    """`given` is SQL for the text of the favourable value, or for NULL."""
    if model.baseline is None:
        return _refusing(NO_BASELINE, dialect)
    stated = _index_sql(model.label, given, dialect)
    reasons = Reasons(model, dialect, union_over)
    steps = reasons.steps(stated if model.favorable is None else str(model.favorable))
    if sum(len(sql) for step in steps for sql in step.values()) > MOST_BYTES:
        return _refusing(TOO_LARGE, dialect)
    judging = reasons.judging
    types = {name: "BIGINT" for step in steps for name in step}
    types |= dict.fromkeys([*judging.point, *reasons.scores], "DOUBLE")
    types |= dict.fromkeys([judging.decides, judging.is_placed, DECLINED], "BOOLEAN")
    for column in model.columns:
        types[judging.operands[column.name].sql] = "VARCHAR" if column.kind == "text" else "DOUBLE"
    *steps, named = steps
    return Program(
        steps=[step for step in steps if step],
        types={name: sql_type for name, sql_type in types.items() if name not in named},
        results={PREDICTION: label_sql(model.label, judging.decision, dialect), **named},
        refusals=_refusals(model, given, stated, dialect),
    )


def _refusing(why: str, dialect: Dialect) -> Program:
    """So that a model without reasons can still score, and no older version's reasons linger."""
    nothing = dict.fromkeys(FORMS["explain"].outputs, "NULL")
    return Program(results=nothing, refusals={"TRUE": dialect.text(why)})


def _refusals(model: Model, given: str, stated: str, dialect: Dialect) -> dict[str, str]:
    first, second = model.label.values
    unknown = f"The favourable value of {model.label.name!r} must be {first!r} or {second!r}."
    messages = {f"{given} IS NOT NULL AND {stated} IS NULL": unknown}
    if model.favorable is None:
        messages[f"{given} IS NULL"] = ask_favorable(model, "a second argument")
    else:
        messages[f"{stated} <> {model.favorable}"] = other_favorable(model)
    return {condition: dialect.text(message) for condition, message in messages.items()}


def _index_sql(label: Label, text: str, dialect: Dialect) -> str:
    """Which of the label's values the text is. The same number may be written 1, 1.0 or true."""
    spellings = [{fold(value)} for value in label.values]
    if label.classes.dtype.kind in "biuf" or label.type.startswith(("DECIMAL", "HUGEINT")):
        for forms, number in zip(spellings, map(float, label.classes), strict=True):
            forms |= {repr(number), repr(number).removesuffix(".0")}
            forms |= {str(bool(number)).lower()} if number in (0, 1) else set()
    first, second = sorted(spellings[0] - spellings[1]), sorted(spellings[1] - spellings[0])
    indices = [0] * len(first) + [1] * len(second)
    folded = dialect.match(dialect.fold(text, SPACES), first + second, indices)
    return first_known([dialect.match(text, label.values, [0, 1]), folded])
