"""A reason's direction and wording in SQL: the twins of `model.directions` and `Factor.worded`."""

from collections.abc import Mapping, Sequence
from typing import Any

from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import first_known
from falcc_db.compiler.reading import Reading
from falcc_db.compiler.values import Read
from falcc_db.model.factors import MISSING, SIDES, Factor
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Fault


def direction_sql(
    reading: Reading, column: Column, named: Mapping[Any, str], low: str, high: str, read: Read
) -> str:
    """`low` and `high` bound the column's ordinary values."""
    dialect, inputs = reading.dialect, reading.inputs(read)
    if column.kind == "text":
        missing = None if Fault.of_missing(column) == Fault.RARE else MISSING
        return inputs.lookup(column, list(named.values()), other=None, missing=missing)
    value = inputs.reference(column.name)
    found = [dialect.match(value, list(named), list(named.values()))] if named else []
    if column.kind in SIDES:
        below, above = map(dialect.text, SIDES[column.kind])
        found.append(
            f"CASE WHEN {value} < {low} THEN {below} WHEN {value} > {high} THEN {above} END"
        )
    checks = [f"WHEN {value} IS NULL THEN {dialect.text(MISSING)}"] * column.has_missing
    if reading.model.on_unknown == "decide":
        fault = reading.given(read).by_fault(column, range(len(Fault)))
        checks.append(f"WHEN {fault} = {int(Fault.MISSING)} THEN {dialect.text(MISSING)}")
        checks.append(f"WHEN {fault} > 0 THEN NULL")
    return (
        f"CASE {' '.join(checks)} ELSE {first_known(found)} END" if checks else first_known(found)
    )


def wording_sql(factors: Sequence[Factor], number: str, direction: str, dialect: Dialect) -> str:
    """The text for the factor of that number, or NULL if the number is."""
    sentences = " ".join(
        f"WHEN {position} THEN {dialect.match(direction, *zip(*factor.sentences, strict=True))}"
        for position, factor in enumerate(factors)
        if factor.sentences
    )
    # Joined to a NULL direction, the opening is NULL too.
    opening = dialect.pick(number, [f"{factor.wording}: " for factor in factors])
    alone = dialect.pick(number, [factor.wording for factor in factors])
    own = [f"CASE {number} {sentences} END"] if sentences else []
    return first_known([*own, dialect.concat([opening, direction]), alone])
