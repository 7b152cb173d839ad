"""What a version hands on to the next: its options, and the promises that a deploy guards."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.model.record import Record
from falcc_db.options.declaring import declared
from falcc_db.options.kinds import listed
from falcc_db.profile.protected import trait_of, why_protected
from falcc_db.schema.columns import ascii_lower
from falcc_db.schema.probabilities import columns_of
from falcc_db.training.options import Options

OF_ROWS = ("weight", "max_rows")
OF_FILES = ("text", "missing", "literal", "percent")
"""These say what a file's values mean. How the next file is laid out is that file's own matter."""


def options_of(record: Record) -> dict[str, Any]:
    """Give a version's label and options, with the default for any that its release lacked."""
    defaults = to_jsonable_python({name: each.default for name, each in declared(Options).items()})
    return {"label": record.model.label.name} | defaults | record.options


def inherited(record: Record, given: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Give the options of a version that are not given, or ask for those that it cannot supply."""
    options = options_of(record)
    known = ["label", *declared(Options), *OF_ROWS, *OF_FILES]
    lacking = {
        name: "which it holds only as positions, and those may have moved"
        for name, option in declared(Options).items()
        if option.form.startswith("COL")
        and any(isinstance(each, int) for each in listed(options[name]) or ())
    }
    if record.summary.weighted and "weight" not in options:
        lacking["weight"] = "since it was trained with weights but does not hold their column"
    label = given.get("label") or options["label"]
    if options["favorable"] is not None and ascii_lower(label) != ascii_lower(options["label"]):
        lacking["favorable"] = f"since it knows the favourable value only of {options['label']}"
    if asked := [f"{name}, {why}" for name, why in lacking.items() if name not in given]:
        raise OptionError(f"To train like version {version}, also give {'; and '.join(asked)}.")
    return {name: options[name] for name in known if name in options and name not in given}


def require_pool(pool: object, columns: Collection[str], version: int) -> None:
    """An inherited pool holds only names, which are enough for a column but not for a model."""
    names = set(map(ascii_lower, columns))
    members = pool if isinstance(pool, list) else []
    if absent := [each for each in members if ascii_lower(each) not in names]:
        raise OptionError(
            f"To train like version {version}, also give pool. Its pool held {', '.join(absent)}, "
            "which is no column of these rows, and a model of your own is stored only by name."
        )


def differences(old: Record, new: Record) -> list[tuple[str, str, str]]:
    """List each option and column that differs, with what the old and the new version have."""

    def facts(record: Record) -> dict[str, str]:
        model, options = record.model, options_of(record)
        # The same value may have been typed as True or as "true".
        options["favorable"] = _favorable(model)
        written = {name: json.dumps(each, ensure_ascii=False) for name, each in options.items()}
        return written | {f"column {c.name}": f"read as {c.kind}" for c in model.columns}

    before, after = facts(old), facts(new)
    return [
        (name, before.get(name, absent), after.get(name, absent))
        for name in before | after
        if before.get(name) != after.get(name)
        for absent in ["not read" if name.startswith("column ") else "null"]
    ]


def objections(old: Record, new: Record) -> Iterator[str]:
    """Yield a sentence for each promise of the old version that the new one would break."""
    before, after = old.model, new.model
    read_before, read = ({ascii_lower(c.name) for c in m.columns} for m in (before, after))
    # A column that the old version was fair by stays protected, whatever its name.
    declared_before = [column.name for column in before.groups.columns]
    declared_before += columns_of(options_of(old)["group_probabilities"] or {})
    protected = set(map(ascii_lower, declared_before))
    for column in after.columns:
        name = ascii_lower(column.name)
        if name not in read_before and (
            column.sensitive or name in protected or why_protected(column) or trait_of(column)
        ):
            yield f"It would newly read the protected column {column.name}."
    promised = {ascii_lower(c): sign for c, sign in (options_of(new)["monotone"] or {}).items()}
    for name, sign in (options_of(old)["monotone"] or {}).items():
        if ascii_lower(name) in read and promised.get(ascii_lower(name)) != sign:
            yield (
                f"It would lose the monotone promise that a {'higher' if sign > 0 else 'lower'} "
                f"{name} never counts against a person."
            )
    places = label_places(before, after)
    if not places or ascii_lower(before.label.name) != ascii_lower(after.label.name):
        was, now = (f"{m.label.name} ({' or '.join(m.label.values)})" for m in (before, after))
        yield f"It would change the label from {was} to {now}."
    if places and before.favorable is not None:
        good = None if after.favorable is None else places[after.favorable]
        if good != before.favorable:
            yield (
                f"It would change the favourable value from {_favorable(before)} to "
                f"{_favorable(after) or 'an unstated one'}."
            )


def label_places(old: Model, new: Model) -> list[int] | None:
    """Give the old model's index of each of the new one's label values, if it has both."""
    try:
        places = [old.label.index_of(value) for value in new.label.classes]
    except OptionError:
        return None
    return places if set(places) == {0, 1} else None


def _favorable(model: Model) -> str | None:
    return None if model.favorable is None else model.label.values[model.favorable]
