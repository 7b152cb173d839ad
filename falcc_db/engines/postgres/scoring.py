"""The queries that score a table in PostgreSQL with whichever version serves."""

from collections.abc import Sequence

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW, ExactInputs
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.passes import SCORE_PASSES, is_small, run_passes
from falcc_db.compiler.program import listed, written
from falcc_db.compiler.values import Value, in_steps
from falcc_db.engines.postgres.dialect import DIALECT, PostgresDialect
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.engines.postgres.objects import Objects
from falcc_db.engines.postgres.query import SOURCE, layered
from falcc_db.engines.postgres.switch import SERVING
from falcc_db.engines.release import Release
from falcc_db.model.model import Model
from falcc_db.model.probability import slopes_of
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_exporters.scorer import leaves

MOST_COLUMNS = 60
"""The JIT would take longer to compile a wider model than most tables take to score."""


class _Unguarded(PostgresDialect):
    product = Dialect.product


def _may_underflow(model: Model) -> bool:
    """Whether a score's distance from a knot, times the slope there, could round to zero."""
    numbers = [leaf for scorer in model.scorers for tree in scorer.trees for leaf in leaves(tree)]
    for member in model.pool:
        numbers += [*member.knots, *slopes_of(member.knots, model.levels)]
    has_terms = any(scorer.terms for scorer in model.scorers)
    return has_terms or any(0 < abs(n) < 1e-100 for n in numbers)


def by_calls(
    engine: PostgresEngine,
    release: Release,
    source: str,
    columns: Sequence[str],
    favorable: str | None,
) -> str:
    """The query that `Deployer.scoring` describes, with a call for each row."""
    objects, readable = Objects(release), engine.readable(source)
    # A role may be barred from some columns, such as the sensitive ones, and so from whole rows.
    if readable != engine.describe(source):
        source = f"(SELECT {', '.join(DIALECT.identifier(c.name) for c in readable)} FROM {source})"
    selected = [*(DIALECT.field(ROW, name) for name in columns), "scored.*"]
    rows = f"{source} AS {ROW}, {objects.own('score')}({ROW}) AS scored"
    if favorable is not None:
        selected += [f"why.{name}" for name in REASON_COLUMNS]
        named = DIALECT.as_text(DIALECT.text(favorable))
        rows += f", {objects.own('explain')}({ROW}, {named}) AS why"
    return f"SELECT {', '.join(selected)} FROM {rows}"


def in_the_plan(
    engine: PostgresEngine, release: Release, source: str, columns: Sequence[str]
) -> str | None:
    """The same scores in half the time, or None if the model or the source does not allow it.

    The query itself scores the rows on which there is nothing to remark, as long as this release
    serves. It calls the function for all others. It checks no types, so it is for a view, which
    keeps the source's columns from changing.
    """
    model, objects = run_passes(release.model, SCORE_PASSES), Objects(release)
    described = engine.describe(source)
    kinds = {column.name: column.kind for column in described}
    fits = all(
        kinds.get(c.name) in (c.kind, "number" if c.kind == "boolean" else c.kind)
        for c in model.columns
    )
    if not (
        is_small(model)
        and len(model.columns) <= MOST_COLUMNS
        and fits
        and engine.readable(source) == described
    ):
        return None
    # The JIT compiles all of the query, so it leaves out what no ordinary row needs.
    dialect = DIALECT if _may_underflow(model) else _Unguarded()
    program = compile_form(
        FORMS["score"],
        model,
        dialect,
        version=release.version,
        row=ExactInputs(dialect),
        only_ordinary=True,
    )
    needed, is_ordinary = program.needed, program.guard
    assert is_ordinary
    # A scalar subquery would make the plan serial.
    serves = f"{DIALECT.text(release.tag)} IN (SELECT tag FROM {objects.inner(SERVING)})"
    is_own = Value.of(
        "is_own", "BOOLEAN", lambda read: f"({read(is_ordinary)} AND {serves}) IS TRUE"
    )
    first = in_steps([is_own, *(v for step in in_steps(needed) for v in step if not v.reads)])
    # Arithmetic on any other row could overflow.
    later = [
        {name: f"CASE WHEN {is_own.name} THEN {sql} END" for name, sql in step.items()}
        for step in written(in_steps(needed, [value for step in first for value in step]))
    ]
    called = f"CASE WHEN NOT {is_own.name} THEN {objects.own('score')}({SOURCE}) END"
    steps = [*written(first), *later[:-1], {**(later or [{}])[-1], "falcc__called": called}]
    results = {
        each.name: f"CASE WHEN {is_own.name} THEN {each.sql} ELSE (falcc__called).{each.name} END"
        for each in program.outputs
    }
    kept = list(map(DIALECT.identifier, columns))
    rows = layered(steps, source, kept)
    return f"SELECT {', '.join([*kept, listed(results)])} FROM ({rows}) AS falcc__scored"
