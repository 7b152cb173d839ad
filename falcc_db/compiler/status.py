"""A row's `falcc_status`, and whether the model decides on it, from its columns' faults."""

from collections.abc import Sequence

from falcc_db.compiler.inputs import all_of
from falcc_db.model.model import Model
from falcc_db.schema.reading import Fault
from falcc_exporters.dialect import Dialect
from falcc_exporters.scorer import pairwise


def status_sql(model: Model, faults: Sequence[str], group: str, dialect: Dialect) -> str:
    """`faults` holds SQL for the Fault of each of the model's columns, and `group` its number."""
    checks = [f"{fault} = 0" for fault in faults]
    remarks = [
        dialect.pick(fault, ["", *(f"; {each.status(column)}" for each in list(Fault)[1:])])
        for column, fault in zip(model.columns, faults, strict=True)
    ]
    if not model.blind:
        groups = model.groups
        is_small = all_of([*checks[len(model.features) :], f"{group} = {groups.neutral}"])
        too_small = dialect.text(f"; {groups.too_small_status}")
        remarks.append(f"CASE WHEN {is_small} THEN {too_small} ELSE '' END")
        checks.append(f"{group} <> {groups.neutral}")
    joined = pairwise(remarks or ["''"], lambda left, right: f"({left} || {right})")
    return f"CASE WHEN {all_of(checks)} THEN 'ok' ELSE SUBSTRING({joined}, 3) END"


def decides_sql(model: Model, faults: Sequence[str]) -> str:
    if model.on_unknown == "decide":
        return "TRUE"
    return all_of([f"{fault} < {int(Fault.MISSING)}" for fault in faults])
