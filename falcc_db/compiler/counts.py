"""All that an audit asks of the engine that holds the rows: GROUP BY queries, in any dialect."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import Inputs, first_known, source_inputs
from falcc_db.compiler.program import Program, Step, listed, nest
from falcc_db.model.baseline import Distribution
from falcc_db.model.model import Model
from falcc_db.schema.columns import LARGEST, SPACES, Column
from falcc_exporters.dialect import Dialect
from falcc_sql import fill

COLUMNS_PER_SCAN = 20
"""Each column of a scan is compared with each other's place, so a wide table takes several."""
HEFT = "falcc__heft"
"""This is the name by which sums read a row's weight."""


@dataclass(frozen=True)
class Measures:
    """What a query of counts groups by and adds up, beyond regions, groups and decisions."""

    keys: Step = field(default_factory=dict)
    """SQL about the source's row, by the name of the column that it gives."""
    values: Step = field(default_factory=dict)
    """SQL about the source's row, by the name under which the sums read it."""
    sums: Step = field(default_factory=dict)
    """SQL for what is added up, by the name of the column that it gives."""

    def __or__(self, other: "Measures") -> "Measures":
        return Measures(
            {**self.keys, **other.keys},
            {**self.values, **other.values},
            {**self.sums, **other.sums},
        )


def counts_sql(
    models: Sequence[Model],
    dialect: Dialect,
    attributes: Sequence[Column],
    source: str,
    *,
    measures: Measures,
    weight: str | None = None,
    where: str = "TRUE",
) -> str:
    """Count the `people` of each `region`, `value_N` of an attribute, `decision_N` and key.

    The region is the first model's. A value is text, and NULL if it is unknown. `weight` is
    SQL about the source's row. Each count also has the sums of its weights and their squares.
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
    decided = {f"decision_{n}": each.decision for n, each in enumerate(decisions)}
    for first in decisions[:1]:
        place = f"CASE WHEN {first.is_placed} THEN {first.region} END"
        decided["region"] = program.let("place", "INTEGER", place)
    read = {f"falcc__{name}": sql for name, sql in measures.keys.items()} | given
    first_step, *later = program.steps(decided.values()) or [{}]
    first_step = {**first_step, **read, **measures.values, HEFT: weight or dialect.double(1)}
    is_weighable = f"{HEFT} BETWEEN 0 AND {dialect.double(LARGEST)}"
    heft = f"CASE WHEN {is_weighable} THEN {HEFT} END"
    sums = {
        "people": "COUNT(*)",
        "weight_sum": f"SUM({heft})" if weight else dialect.as_double("COUNT(*)"),
        "weight_squares": f"SUM({heft} * {HEFT})" if weight else dialect.as_double("COUNT(*)"),
        "unweighable": f"COUNT(*) - COUNT({heft})" if weight else "0",
        **{name: f"SUM({sql})" for name, sql in measures.sums.items()},
    }
    results = (
        decided | {name: f"falcc__{name}" for name in measures.keys} | {name: name for name in sums}
    )
    for n, (column, name) in enumerate(zip(attributes, given, strict=True)):
        results[f"value_{n}"] = _value_sql(column, name, dialect)
    return fill(
        "counts.sql",
        results=listed(results),
        keys=", ".join([*decided.values(), *read]),
        sums=listed(sums),
        rows=nest([first_step, *later], source, dialect, where=where),
    )


def shown_value(column: Column, value: str | float | None) -> str | None:
    """A sensitive value as the audit names it. A blank text counts as a missing value."""
    return None if value is None or not column.show(value).strip(SPACES) else column.show(value)


def _value_sql(column: Column, given: str, dialect: Dialect) -> str:
    """A value that training never saw is a group of its own, so that it cannot hide."""
    inputs, text = Inputs(dialect, lambda _: given), dialect.as_text(given)
    shown = [shown_value(column, value) for value in column.categories]
    if column.edges:
        return dialect.match(given, column.categories, shown)
    known = [inputs.lookup(column, shown, None, None)] if any(shown) else []
    is_stated = f"NOT {inputs.is_missing(column)} AND {dialect.fold(text, SPACES)} <> ''"
    return first_known([*known, f"CASE WHEN {is_stated} THEN {text} END"])


def bin_sql(column: Column, distribution: Distribution, inputs: Inputs) -> str:
    """The number of the row's bin in the distribution."""
    last, missing = len(distribution.shares) - 2, len(distribution.shares) - 1
    if column.kind == "text" or column.sensitive:
        return inputs.lookup(
            column, [min(n, last) for n in range(len(column.categories))], last, missing
        )
    value = inputs.raw(column)
    branches = (
        f"WHEN {value} <= {inputs.dialect.double(edge)} THEN {number}"
        for number, edge in enumerate(distribution.edges)
    )
    # Neither NULL nor NaN is at most an edge.
    return (
        f"CASE {' '.join(branches)} WHEN {inputs.is_missing(column)} THEN {missing} ELSE {last} END"
    )


def histograms_sql(bins: Sequence[str], source: str, dialect: Dialect, *, segment: str) -> str:
    """Count the `people` of each `segment`, `place` in `bins`, and `number` that its SQL gives."""
    bins = bins or ["0"]
    scans = []
    for start in range(0, len(bins), COLUMNS_PER_SCAN):
        places = range(len(bins))[start : start + COLUMNS_PER_SCAN]
        numbers = " ".join(f"WHEN {place} THEN falcc__bin_{place}" for place in places)
        step = {"falcc__segment": segment} | {f"falcc__bin_{n}": bins[n] for n in places}
        scans.append(
            fill(
                "histograms.sql",
                rows=nest([step], source, dialect),
                fence=dialect.fence,
                places=" UNION ALL ".join(f"SELECT {place} AS place" for place in places),
                number=f"CASE place {numbers} END",
            )
        )
    return "\nUNION ALL\n".join(scans)
