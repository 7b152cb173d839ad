"""All that an audit asks of the engine that holds the rows: GROUP BY queries, in any dialect."""

from collections.abc import Sequence

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import Inputs, first_known, source_inputs
from falcc_db.compiler.program import Program, Step, nest
from falcc_db.model.baseline import Distribution
from falcc_db.model.model import Model
from falcc_db.schema.columns import SPACES, Column
from falcc_exporters.dialect import Dialect
from falcc_sql import fill

COLUMNS_PER_SCAN = 20
"""Each column of a scan is compared with each other's place, so a wide table takes several."""


def counts_sql(
    models: Sequence[Model],
    dialect: Dialect,
    attributes: Sequence[Column],
    source: str,
    *,
    extras: Step,
    where: str = "TRUE",
) -> str:
    """The `people` of each `region`, `value_N` of an attribute, `decision_N` and extra.

    The region is the first model's. A value is text, and NULL if it is unknown. `extras` are
    expressions on the source's row.
    """
    program, inputs = Program(dialect), source_inputs(dialect)
    decisions = [Decision(model, program, f"{n}_") for n, model in enumerate(models)]
    # Spellings are resolved after counting, when there are few rows left.
    given = {
        f"falcc__given_{n}": inputs.category(c)
        if c.kind == "text" or c.edges
        else inputs.reference(c.name)
        for n, c in enumerate(attributes)
    }
    place = f"CASE WHEN {decisions[0].is_placed} THEN {decisions[0].region} END"
    keys = {
        "region": program.let("place", "INTEGER", place),
        **{f"decision_{n}": each.decision for n, each in enumerate(decisions)},
        **{name: program.let(name, "VARCHAR", sql) for name, sql in extras.items()},
    }
    steps = program.steps(keys.values())
    steps[0] = {**steps[0], **given}
    values = {
        f"value_{n}": _value_sql(column, name, dialect)
        for n, (column, name) in enumerate(zip(attributes, given, strict=True))
    }
    return fill(
        "counts.sql",
        results=", ".join(f"{sql} AS {name}" for name, sql in (keys | values).items()),
        keys=", ".join([*keys.values(), *given]),
        rows=nest(steps, source, dialect, where=where),
    )


def shown_value(column: Column, value: str | float | None) -> str | None:
    """A sensitive value as the audit names it. A blank says as little as a gap does."""
    return None if value is None or not column.show(value).strip(SPACES) else column.show(value)


def _value_sql(column: Column, given: str, dialect: Dialect) -> str:
    """A value that training never saw is a group of its own, so that it cannot hide."""
    inputs, text = Inputs(dialect, lambda _: given), dialect.as_text(given)
    shown = [shown_value(column, value) for value in column.categories]
    known = [inputs.lookup(column, shown, None, None)] if any(shown) else []
    is_stated = f"NOT {inputs.is_missing(column)} AND {dialect.fold(text, SPACES)} <> ''"
    return first_known([*known, f"CASE WHEN {is_stated} THEN {text} END"])


def bin_sql(column: Column, distribution: Distribution, inputs: Inputs) -> str:
    """The number of the row's bin in the distribution."""
    last, gap = len(distribution.shares) - 2, len(distribution.shares) - 1
    if column.kind == "text" or column.sensitive:
        return inputs.lookup(
            column, [min(n, last) for n in range(len(column.categories))], last, gap
        )
    value = inputs.raw(column)
    branches = (
        f"WHEN {value} <= {inputs.dialect.double(edge)} THEN {number}"
        for number, edge in enumerate(distribution.edges)
    )
    # Neither NULL nor NaN is at most an edge.
    return f"CASE {' '.join(branches)} WHEN {inputs.is_missing(column)} THEN {gap} ELSE {last} END"


def histograms_sql(bins: Sequence[str], source: str, dialect: Dialect) -> str:
    """Count the `people` for each `place` in `bins`, and each `number` that the SQL there gives."""
    scans = []
    for start in range(0, len(bins), COLUMNS_PER_SCAN):
        places = range(len(bins))[start : start + COLUMNS_PER_SCAN]
        numbers = " ".join(f"WHEN {place} THEN falcc__bin_{place}" for place in places)
        scans.append(
            fill(
                "histograms.sql",
                rows=nest([{f"falcc__bin_{n}": bins[n] for n in places}], source, dialect),
                fence=dialect.fence,
                places=" UNION ALL ".join(f"SELECT {place} AS place" for place in places),
                number=f"CASE place {numbers} END",
            )
        )
    return "\nUNION ALL\n".join(scans)
