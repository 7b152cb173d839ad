"""Read a file to audit. How that is done depends on whether a model takes part."""

from collections.abc import Sequence
from dataclasses import replace

from falcc_db.auditing.question import Question
from falcc_db.files.columns import as_view, for_scoring, for_training, with_others
from falcc_db.files.file import File
from falcc_db.files.notation import name_key
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind, ascii_lower
from falcc_db.sources.table import Source

LABEL_KINDS: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number"}


def read_for_models(rows: Source, models: Sequence[Model], question: Question) -> Source:
    """Read the columns of a file that the models know as they do, and others as training does.

    The unused stay as they were written. One may tell people apart, or show that the file is a log.
    """
    if rows.file is None:
        return rows
    file = replace(rows.file, notes=[*rows.file.notes])
    known = {
        ascii_lower(c.name): c for c in reversed(_known(file, models, question) if models else [])
    }
    readings = for_scoring(file, list(known.values()))
    taken = {position for position, _ in readings.values()}
    named = {file.only(file.named(n)): n for n in question.named if ascii_lower(n) not in known}
    # Any column may be a control for decisions that no model made, but a reviewer looks up the key.
    spare = file.names.keys() - taken if question.decision or not models else set()
    spare -= set(file.named(question.key) if question.key else ())
    unread = [name for at, name in file.names.items() if name and at not in {*named, *spare}]
    # A column that is unclear and not named is left out, with a note.
    others = for_training(file, None, unread, list(named.values()), lambda name, kind: True)
    for name, (position, sql) in others.items():
        if position in named or position not in taken:
            readings[named.get(position, name)] = position, sql
    return Source(file.engine, as_view(file, with_others(file, readings, ())), file)


def _known(file: File, models: Sequence[Model], question: Question) -> list[Column]:
    """List the models' columns and groups, and the columns that hold values of their label."""
    label, wanted = models[0].label, set(map(ascii_lower, question.sensitive or ()))
    groups = (c for c in models[0].groups.columns if not wanted or ascii_lower(c.name) in wanted)
    if question.outcome and not wanted:  # Outcomes can be judged without the groups.
        groups = (c for c in groups if name_key(c.name) in map(name_key, file.names.values()))
    kind = LABEL_KINDS.get(label.classes.dtype.kind, "text")
    values = label.values if kind == "text" else ()
    labelled = filter(None, [question.decision, question.outcome])
    return [
        *(column for model in models for column in model.columns),
        *(column for column in groups if question.observed([column.name])),
        *(Column(name, kind, has_missing=True, categories=values) for name in labelled),
    ]
