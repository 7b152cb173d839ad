"""Make a table to train on from any source."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from falcc_db.engines.engine import Engine
from falcc_db.files.columns import Readings, as_table, for_training
from falcc_db.files.file import File
from falcc_db.files.notation import Notation
from falcc_db.options.kinds import listed
from falcc_db.profile.names import names_protected
from falcc_db.schema.columns import Kind
from falcc_db.sources.sampling import pull_table
from falcc_db.sources.source import open_source
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options


def read_table(
    given: Any,
    engine: Engine | None,
    notation: Notation,
    options: Options,
    label: str,
    max_rows: int | None,
    weight: str | None,
    needed: Sequence[str] = (),
) -> tuple[Table, dict[str, Any]]:
    """Give the rows, and those options that a file spells in its own way.

    A file trains as a table of the same rows would. It must have the `needed` columns too.
    """
    named = {"label": label, "weight": weight} | options.naming_columns()
    names = {key: [n for n in listed(named[key]) or () if isinstance(n, str)] for key in named}
    with open_source(given, engine, notation, [label, *names["sensitive"]]) as source:
        table, spelled = source.table, {}
        if file := source.file:
            needed = [*needed, *(name for key in names if key != "exclude" for name in names[key])]
            readings = for_training(file, label, names["exclude"], needed, _is_left_out)
            source.tell_notes()
            table = as_table(file, readings)
            spelled = {key: _respelled(named[key], file, readings) for key in names if names[key]}
            label, weight = spelled.pop("label"), spelled.pop("weight", None)
        options = options.model_copy(update=spelled)
        rows = pull_table(source.engine, table, label, options, max_rows, weight)
        return replace(rows, name=source.name), spelled


def _is_left_out(name: str, kind: Kind) -> bool:
    """Tell whether training leaves out such a column anyway, unless an option names it."""
    return kind == "date" or names_protected(name)


def _respelled(value: Any, file: File, readings: Readings) -> Any:
    """An option is a name, a list of names or a mapping from names. Two columns may share one."""

    def own(name: str) -> list[str]:
        return [each for each, (position, _) in readings.items() if position in file.named(name)]

    if isinstance(value, dict):
        return {each: value[name] for name in value for each in own(name)}
    if isinstance(value, str):
        return own(value)[0]
    return [each for name in value for each in (own(name) if isinstance(name, str) else [name])]
