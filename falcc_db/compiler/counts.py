"""All that an audit asks of the engine that holds the rows: GROUP BY queries, in any dialect."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import Inputs, first_known, label_index_sql
from falcc_db.compiler.population import HAS_INPUTS, Population
from falcc_db.compiler.program import Step, listed, nest, written
from falcc_db.compiler.values import Read, Value, in_steps
from falcc_db.model.baseline import Distribution
from falcc_db.model.model import Model
from falcc_db.profile.missing import MISSING
from falcc_db.schema.columns import LARGEST, SPACES, Column
from falcc_db.schema.label import Label
from falcc_sql import fill

COLUMNS_PER_SCAN = 20
"""Each column of a scan is compared with each other's number, so a wide table takes several."""
WEIGHT = "falcc__row_weight"
"""This is the name by which sums read a row's weight."""
BAD_WEIGHTS = "Every weight must be a finite number, and at least 0. Correct or remove those rows."


@dataclass(frozen=True)
class Measures:
    """What a query of counts groups by and adds up, beyond regions, groups and decisions."""

    keys: Step = field(default_factory=dict)
    """SQL about the source's row, by the name of the column that it gives."""
    values: Step = field(default_factory=dict)
    """SQL about the source's row, by the name under which the sums read it."""
    sums: Step = field(default_factory=dict)
    """SQL for what is added up, by the name of the column that it gives."""
    bands: int = 0
    """To count by the `band` of a probability in place of the region, how many bands make a unit of
    log-odds. The probabilities are then added up in `predicted`."""
    probability: str | None = None
    """SQL about the source's row for that probability, unless it is the first model's."""

    def __or__(self, other: "Measures") -> "Measures":
        return replace(
            self,
            keys={**self.keys, **other.keys},
            values={**self.values, **other.values},
            sums={**self.sums, **other.sums},
        )


def counts_sql(
    population: Population,
    models: Sequence[Model],
    measures: Measures,
    label: Label | None = None,
    where: str = "TRUE",
) -> str:
    """Count the `people` of each `segment`, `value_N` of an attribute, decision and key.

    `given` and `truth` are the texts of the population's decision and outcome. Each model has its
    `decision_N`, and the first gives the `region`. With that model's `label`, the audited decision
    and the outcome are also given as its indices, in `decided_as` and `turned_out`.

    Only the counts that are `in_whole` add up to the whole table. Each count has the sums of its
    weights and their squares, and a `complaint` if its rows cannot be audited.
    """
    dialect, weight = population.dialect, population.weight
    no_number, added = dialect.cast("NULL", "INTEGER"), dict(measures.sums)
    decisions = [Decision.of(model, dialect, f"{n}_") for n, model in enumerate(models)]
    values = {f"decision_{n}": each.decision for n, each in enumerate(decisions)}
    if measures.bands:
        chance = Value.of(
            "chance",
            "DOUBLE",
            lambda read: dialect.as_double(measures.probability or read(decisions[0].probability)),
        )
        values["band"] = _band(chance, measures.bands, dialect)
        added["predicted"] = f"{WEIGHT} * {chance.name}"
    elif decisions:
        values["region"] = _region(decisions[0], population)
    decided = {key: value.name for key, value in values.items()}
    texts = {"given": population.decision, "truth": population.outcome}
    keys = {name: sql for name, sql in texts.items() if sql} | dict(measures.keys)
    read = {f"falcc__{name}": sql for name, sql in keys.items()}
    read |= population.segment_keys | population.group_keys
    first_step, *later = written(in_steps(values.values())) or [{}]
    first_step = {**first_step, **read, **measures.values, WEIGHT: weight or dialect.double(1)}
    usable = f"CASE WHEN {WEIGHT} BETWEEN 0 AND {dialect.double(LARGEST)} THEN {WEIGHT} END"
    sums = {
        "people": "COUNT(*)",
        "weight_sum": f"SUM({usable})" if weight else dialect.as_double("COUNT(*)"),
        "weight_squares": f"SUM({usable} * {WEIGHT})" if weight else dialect.as_double("COUNT(*)"),
        **{name: f"SUM({sql})" for name, sql in added.items()},
    }
    results = {"region": no_number, **dict.fromkeys(texts, dialect.as_text("NULL")), **decided}
    results |= {name: f"falcc__{name}" for name in keys} | {name: name for name in sums}
    results |= population.segment_columns | population.group_columns
    complaints = [f"CASE WHEN weighed < people THEN {dialect.text(BAD_WEIGHTS)} END"]
    if label:
        given, wrong_decision = class_sql(label, results["given"], "a decision", dialect)
        results["turned_out"], wrong = class_sql(label, results["truth"], "an outcome", dialect)
        results["decided_as"] = (
            f"CASE WHEN {population.is_decided} THEN {given} ELSE {results['decision_0']} END"
        )
        complaints += [wrong_decision, wrong]
    return fill(
        "counts.sql",
        results=listed(results | {"complaint": first_known(complaints)}),
        keys=", ".join([*decided.values(), *read]),
        sums=listed(sums | {"weighed": f"COUNT({usable if weight else '*'})"}),
        rows=nest([first_step, *later], population.rows, dialect, where=where),
    )


def _band(chance: Value, bands: int, dialect: Dialect) -> Value:
    def write(read: Read) -> str:
        inner = dialect.clip(read(chance), 1e-6, 1 - 1e-6)
        band = f"FLOOR({bands} * LN({inner} / (1 - {inner})))"
        return f"CASE WHEN {read(chance)} >= 0 THEN {band} END"

    return Value.of("band", "DOUBLE", write)


def _region(decision: Decision, population: Population) -> Value:
    """The region, or NULL for a row whose inputs give no basis for one or were not logged."""
    is_logged = Value.of("is_logged", "BOOLEAN", lambda _: population.flag(HAS_INPUTS))

    def write(read: Read) -> str:
        is_known = f"{decision.reading.is_placed(read)} AND {read(is_logged)}"
        return f"CASE WHEN {is_known} THEN {read(decision.region)} END"

    return Value.of("region", "INTEGER", write)


def class_sql(label: Label, text: str, what: str, dialect: Dialect) -> tuple[str, str]:
    """Which of the label's values `text` is, and a complaint unless it is one of them or blank."""
    index, (first, second) = label_index_sql(label, text, dialect), label.values
    is_blank = dialect.among(dialect.fold(text, SPACES), MISSING)
    why = f"' cannot be {what}. The values of {label.name!r} are {first!r} and {second!r}."
    complaint = dialect.concat([dialect.text("'"), text, dialect.text(why)])
    return index, f"CASE WHEN {index} IS NULL AND NOT {is_blank} THEN {complaint} END"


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


def histograms_sql(population: Population, bins: Sequence[str]) -> str:
    """Count the `people` of each `segment`, `item` in `bins`, and `number` that its SQL gives."""
    dialect, keys, bins = population.dialect, population.segment_keys, bins or ["0"]
    scans = []
    for start in range(0, len(bins), COLUMNS_PER_SCAN):
        items = range(len(bins))[start : start + COLUMNS_PER_SCAN]
        numbers = " ".join(f"WHEN {item} THEN falcc__bin_{item}" for item in items)
        step = keys | {f"falcc__bin_{n}": bins[n] for n in items}
        scans.append(
            fill(
                "histograms.sql",
                segment=listed(population.segment_columns),
                keys=", ".join([*keys, "item"]),
                rows=nest([step], population.rows, dialect, where=population.flag(HAS_INPUTS)),
                fence=dialect.fence,
                items=" UNION ALL ".join(f"SELECT {item} AS item" for item in items),
                number=f"CASE item {numbers} END",
            )
        )
    return "\nUNION ALL\n".join(scans)
