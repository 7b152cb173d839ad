"""From a model to the program of one of the public forms."""

from collections.abc import Sequence
from functools import partial

from falcc_db import limits
from falcc_db.compiler.decision import Decision
from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.outputs import PREDICTION, Form
from falcc_db.compiler.passes import DECISION_PASSES, SCORE_PASSES, run_passes
from falcc_db.compiler.program import Program
from falcc_db.compiler.reading import Reading
from falcc_db.compiler.reason_codes import ReasonCodes, favorable_sql
from falcc_db.compiler.values import Read, Value, Write
from falcc_db.model.model import Model
from falcc_db.model.reasons import NO_BASELINE, REASON_COLUMNS

TOO_LARGE = "This model is too large for reasons in SQL. Call falcc_db.explain in Python."


def compile_form(
    form: Form,
    model: Model,
    dialect: Dialect,
    *,
    version: int | None = None,
    favorable: str = "NULL",
    how_to_name_it: str = "a second argument",
    row: Inputs | None = None,
    only_ordinary: bool = False,
) -> Program:
    """The program for the form's outputs.

    `favorable` is SQL for the text by which the caller names the favourable value, or for NULL.
    `row` says how the columns are named, if not as those of the table ROW. With `only_ordinary`,
    the guard turns away every row whose status is not ok, which the caller must score otherwise.
    """
    if form.takes_favorable:
        if model.baseline is None:
            return _refusing(form, model, dialect, NO_BASELINE)
        good, refusals = favorable_sql(model, dialect, favorable, how_to_name_it)
        # The baseline's means belong to the trees as they were trained, so no pass may run.
        codes = ReasonCodes(Reading(model, dialect, row=row), good)
        program = Program(dialect, outputs(form, codes.decision, version, codes.ranked()), refusals)
        if sum(len(value.sql) for value in program.values.values()) > limits.MAX_SQL_BYTES // 2:
            return _refusing(form, model, dialect, TOO_LARGE)
        return program

    only_decides = form.outputs == (PREDICTION,)
    model = run_passes(model, DECISION_PASSES if only_decides else SCORE_PASSES)
    guarded = only_ordinary or (form.is_scalar and model.on_unknown == "abstain")
    decision = Decision(reading := Reading(model, dialect, guarded=guarded, row=row))
    return Program(
        dialect,
        outputs(form, decision, version),
        guard=reading.is_ordinary if only_ordinary else reading.decides if guarded else None,
        shortcut=decision.shortcut
        if only_decides and len(model.scorers) == 1 < len(model.regions)
        else None,
        given=reading.codes,
    )


def outputs(
    form: Form, decision: Decision, version: int | None, reasons: Sequence[Write] = ()
) -> list[Value]:
    """Each of the form's outputs, in its stated type."""
    dialect, reading = decision.dialect, decision.reading
    sources: dict[str, Write] = {
        "falcc_region": lambda read: reading.if_decided(read(decision.region), read),
        "falcc_group": lambda read: reading.if_decided(read(decision.group_name), read),
        "falcc_model": lambda read: reading.if_decided(read(decision.member), read),
        "falcc_status": lambda read: "'ok'" if reading.guarded else read(reading.status),
        "falcc_version": lambda _: dialect.literal(version),
        "falcc_probability": lambda read: read(decision.probability),
        **dict(zip(REASON_COLUMNS, reasons, strict=False)),
    }

    def write(name: str, sql_type: str, read: Read) -> str:
        if name == PREDICTION:
            return decision.prediction(read)
        return dialect.cast(sources[name](read), sql_type)

    types = form.types(decision.model).items()
    return [Value(name, sql_type, partial(write, name, sql_type)) for name, sql_type in types]


def _refusing(form: Form, model: Model, dialect: Dialect, why: str) -> Program:
    """A model without reasons must still score, and no older version's reasons may linger."""

    def nothing(name: str, sql_type: str) -> Value:
        return Value(name, sql_type, lambda _: dialect.typed(None, sql_type, model.label.levels))

    types = form.types(model).items()
    return Program(dialect, [nothing(*each) for each in types], {"TRUE": dialect.text(why)})
