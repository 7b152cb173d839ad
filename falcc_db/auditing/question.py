"""What an audit is asked, and whether a stored model has a part in the answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from falcc_db.compiler.population import GROUP
from falcc_db.database.registry import Registry, Stored
from falcc_db.errors import OptionError
from falcc_db.options.audit import AuditOptions
from falcc_db.options.kinds import listed
from falcc_db.profile.missing import MISSING
from falcc_db.schema.columns import ascii_lower, fold
from falcc_db.schema.label import Label
from falcc_db.schema.probabilities import columns_of, require_well_formed
from falcc_db.sources.table import Source


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Question(AuditOptions):
    """The options of an audit, which must fit together, and what follows from them."""

    def __post_init__(self) -> None:
        if self.sensitive is not None and not self.sensitive:
            raise OptionError("sensitive is empty. Name a column, or leave the option out.")
        if self.version is not None and self.similar is not None:
            raise OptionError(
                "A version's controls are its own columns. Leave out either similar or version."
            )
        if self.version is not None and self.score and not self.decision:
            raise OptionError("A score alone is audited with no model. Leave out version.")
        require_well_formed(self.group_probabilities)

    @property
    def needs_model(self) -> bool:
        """Whether a version was named, or the table holds no decisions or scores to audit."""
        return self.version is not None or (self.decision is None and self.score is None)

    @property
    def columns(self) -> list[str]:
        """The columns that have a role in the audit, other than that of a control or the key."""
        single = [self.decision, self.outcome, self.score, self.by, self.weight]
        probabilities = columns_of(self.group_probabilities)
        return [*filter(None, single), *self.observed(self.sensitive or ()), *probabilities]

    @property
    def named(self) -> list[str]:
        return [*self.columns, *(self.similar or ())]

    def observed(self, attributes: Iterable[str]) -> list[str]:
        """Those of the attributes that have a column, and are not estimated."""
        estimated = set(map(ascii_lower, self.group_probabilities))
        return [name for name in attributes if ascii_lower(name) not in estimated]

    @property
    def references(self) -> list[str]:
        """Each reference group as a value, or as COLUMN=VALUE."""
        if isinstance(self.reference, Mapping):
            return [f"{name}={written(value)}" for name, value in self.reference.items()]
        return list(map(written, listed(self.reference) or ()))


def written(value: object) -> str:
    return str(value) if isinstance(value, str) else str(value).lower().removesuffix(".0")


def stored_model(registry: Registry, question: Question) -> tuple[Stored | None, Question]:
    """The version that was asked for, or else the serving one, or else the newest.

    A model that was trained on estimated groups is audited on them, unless others are named.
    """
    if question.version is None and not registry.entries():
        if not question.needs_model:
            return None, question
        raise OptionError(
            f"This database holds no model named {registry.names.model!r}. To audit decisions "
            "that were made otherwise, name their column with the option decision."
        )
    stored = registry.stored(question.version)
    estimated: Any = stored.record.options.get("group_probabilities")
    if estimated and question.sensitive is None and not question.group_probabilities:
        question = replace(question, group_probabilities=estimated)
    return stored, question


def fitting_model(
    stored: Stored | None, question: Question, source: Source
) -> tuple[Stored | None, Question]:
    """Set the model aside where it cannot place the table's rows, or was made for other decisions.

    The audit then still takes the groups and the favourable value from it, if none were given.
    """
    if stored is None or question.needs_model:
        return stored, question
    model = stored.record.model
    has_columns = all(source.has(column.name) for column in model.columns)
    is_wanted = question.similar is None and question.decision is not None
    if is_wanted and has_columns and _has_label(model.label, question, source):
        return stored, question
    if question.favorable is None and question.decision and model.favorable is not None:
        question = replace(question, favorable=model.label.values[model.favorable])
    if question.sensitive is None and not question.group_probabilities:
        names = [column.name for column in model.groups.columns]
        # A log without inputs still names each entry's group, unless the model is blind.
        is_logged = source.has(GROUP) and not (model.blind or all(map(source.has, names)))
        question = replace(question, sensitive=[GROUP] if is_logged else names)
    return None, question


def _has_label(label: Label, question: Question, source: Source) -> bool:
    """Unless a favourable value is given, decisions have no meaning but that of the label."""
    if question.favorable is None:
        return True
    texts = [
        *map(written, listed(question.favorable) or ()),
        *source.commonest(str(question.decision)),
    ]
    return all(text in label.values or fold(text) in (*label.spellings, *MISSING) for text in texts)
