"""Make a table to train on from any source."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from falcc_db.engines.engine import Engine
from falcc_db.files.columns import as_table, for_training
from falcc_db.files.notation import Notation
from falcc_db.options.kinds import listed
from falcc_db.profile.names import names_protected
from falcc_db.schema.columns import Kind
from falcc_db.sources.source import open_source


@contextmanager
def training_table(
    given: Any, engine: Engine | None, notation: Notation, named: Mapping[str, Any]
) -> Iterator[tuple[Engine, str, dict[str, Any]]]:
    """Yield an engine, a table in it, and those options that the table spells in its own way.

    `named` has the options that name columns, among them the label. Each is a name, a list of
    names or a mapping from names. A file then trains as a table of the same rows would.
    """
    names = {
        option: [each for each in listed(value) or () if isinstance(each, str)]
        for option, value in named.items()
    }
    with open_source(given, engine, notation, [*names["label"], *names["sensitive"]]) as rows:
        if (file := rows.file) is None:
            yield rows.engine, rows.name, {}
            return
        needed = [name for option in names if option != "exclude" for name in names[option]]
        readings = for_training(file, named["label"], names["exclude"], needed, _is_left_out)
        rows.tell_notes()

        def respelled(value: Any) -> Any:
            pairs = [
                (own, name)
                for name in listed(value) or ()
                for own in (spellings_of(name) if isinstance(name, str) else [name])
            ]
            if isinstance(value, dict):
                return {own: value[name] for own, name in pairs}
            return pairs[0][0] if isinstance(value, str) else [own for own, _ in pairs]

        def spellings_of(name: str) -> list[str]:
            return [own for own, (position, _) in readings.items() if position in file.named(name)]

        table = file.engine.dialect.identifier(rows.name)
        file.engine.execute(f"CREATE VIEW {table} AS FROM {as_table(file, readings)}")
        yield file.engine, table, {each: respelled(named[each]) for each in names if names[each]}


def _is_left_out(name: str, kind: Kind) -> bool:
    """Tell whether training leaves out such a column anyway, unless an option names it."""
    return kind == "date" or names_protected(name)
