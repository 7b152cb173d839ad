"""Open the rows to audit. How a file is read depends on whether a model takes part."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from falcc_db.auditing.question import Question, fitting_model, stored_model
from falcc_db.database.registry import Registry, Stored
from falcc_db.files.columns import Readings, as_view, for_scoring, for_training, with_others
from falcc_db.files.file import File
from falcc_db.files.notation import Notation, name_key
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind, ascii_lower
from falcc_db.sources.source import open_source
from falcc_db.sources.table import Source

LABEL_KINDS: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number"}


@contextmanager
def audit_source(
    registry: Registry | None, given: Any, question: Question, notation: Notation
) -> Iterator[tuple[Source, tuple[Source, Stored | None, Question]]]:
    """Yield the opened rows, and what `Examination` takes."""
    stored, question = stored_model(registry, question) if registry else (None, question)
    named = [*question.columns, *(question.similar or ()), *filter(None, [question.key])]
    expected = stored.record.model.columns if stored and question.needs_model else ()
    wanted = [*named, *(column.name for column in expected)]
    with open_source(given, registry.engine if registry else None, notation, wanted) as rows:
        source, file = rows, rows.file
        if file and not question.needs_model:
            # A key is looked up again by a reviewer, so it stays as it was written.
            unread = [question.key] if question.key and named.count(question.key) == 1 else []
            source = Source(file.engine, as_view(file, _inferred(file, named, unread)))
        stored, question = fitting_model(stored, question, source)
        if file and stored:
            if not question.needs_model:
                file.notes.clear()
            source = read_for_models(file, [stored.record.model], question)
        rows.tell_notes()
        yield rows, (source, stored, question)


def _inferred(file: File, named: Sequence[str], unread: Sequence[str]) -> Readings:
    """Read columns as training does. One that is unclear and not named is left out, with a note."""
    readings = for_training(file, None, unread, needed=named, is_optional=lambda name, kind: True)
    given = {file.only(file.named(name)): name for name in named}
    return {
        given.get(position, name): (position, sql) for name, (position, sql) in readings.items()
    }


def read_for_models(file: File, models: Sequence[Model], question: Question) -> Source:
    """Read the columns that the models know as they do, and infer the kinds of others."""
    label, wanted = models[0].label, set(map(ascii_lower, question.sensitive or ()))
    kind = LABEL_KINDS.get(label.classes.dtype.kind, "text")
    values = label.values if kind == "text" else ()
    groups = (c for c in models[0].groups.columns if not wanted or ascii_lower(c.name) in wanted)
    if question.outcome and not wanted:  # Outcomes can be judged without the groups.
        groups = (c for c in groups if name_key(c.name) in map(name_key, file.names.values()))
    known = [column for model in models for column in model.columns]
    known += [column for column in groups if question.observed([column.name])]
    for name in filter(None, [question.decision, question.outcome]):
        known.append(Column(name, kind, has_missing=True, categories=values))
    by_name = {ascii_lower(column.name): column for column in reversed(known)}
    readings = for_scoring(file, list(by_name.values()))
    named = [name for name in question.columns if ascii_lower(name) not in by_name]
    # Any column may be a control for decisions that the models did not make.
    if named or question.decision:
        taken = {position for position, _ in readings.values()}
        taken |= set(file.named(question.key)) if question.key else set()
        read = {position for name in named for position in file.named(name)}
        read |= file.names.keys() - taken if question.decision else set()
        unread = [name for position, name in file.names.items() if position not in read and name]
        inferred = _inferred(file, named, unread)
        readings |= {name: each for name, each in inferred.items() if each[0] in read}
    # One of the rest may tell people apart, or show that the file is a log of decisions.
    return Source(file.engine, as_view(file, with_others(file, readings, file.names)))
