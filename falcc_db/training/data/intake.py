"""Turn a user's table into a Sample, and say what was left out."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from falcc_db import limits
from falcc_db.errors import DataError, OptionError
from falcc_db.profile import Entry, Profile, profile_of
from falcc_db.profile.given import NO_BASIS, NO_OUTCOME
from falcc_db.profile.people import count_people
from falcc_db.profile.protected import trait_of
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Fault, Rows, find_name
from falcc_db.training.data.estimated import NOTE, with_drawn_groups
from falcc_db.training.data.groups import find_groups
from falcc_db.training.data.roles import resolve_names, roles_of
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options
from falcc_exporters.arrays import Indices, Mask

MIN_PER_OUTCOME = 5
ADVICE = {
    "date": (
        "A model that reads a date decides differently as time passes. Derive an age or a duration "
        "instead, such as the days from hire to application, or name the date in include."
    ),
    "protected": (
        "To be fair by a protected attribute, name it in sensitive. To learn from it, name it in "
        "include."
    ),
}


@dataclass
class Remarks:
    """These are sentences for the summary. Warnings head it, and notes end it."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, sentence: str, *, of_share: float) -> None:
        """Tell of rows that were left out, in a warning if they are over a tenth."""
        (self.warnings if of_share > 0.1 else self.notes).append(sentence)


def profile_table(table: Table, options: Options, required: Collection[str]) -> Profile:
    """Give the profile that training goes by, with all that would stop it among the problems.

    `required` names the columns that a fitted model of the user's reads.
    """
    names = list(table.frame.columns)
    roles = roles_of(options, names, required)
    kept = [find_name(name, names) for name in names if name not in roles.excluded]
    limits.require_at_most(len(kept), limits.MAX_COLUMNS, "columns", "Exclude some.")
    _require_enough(table, table.counted, np.arange(len(table.frame)))
    outcomes = np.where(table.outcomes < 0, NO_OUTCOME, table.outcomes)
    profile = profile_of(
        table.frame.loc[:, ~table.frame.columns.duplicated()],
        roles,
        table.facts,
        outcomes=np.where(table.counted, outcomes, NO_BASIS),
        label=table.label,
        headcounts=table.headcounts,
    )
    problems = [
        OptionError(
            f"The fitted model in the pool reads {entry.name!r}, which is {entry.reason}, so the "
            "result would not be blind. Fit it without that column, or name the column in include."
        )
        for entry in _barred(profile)
        if entry.not_blind and options.blind and not options.distill
    ]
    ranged = {c.name for c in profile.columns("feature", "sensitive") if not c.is_categorical}
    problems += [
        OptionError(f"bounds names {name!r}, which training does not read as a range of numbers.")
        for name in roles.bounds
        if name not in ranged
    ]
    notes = (*table.notes, *profile.notes)
    return replace(profile, notes=notes, problems=(*profile.problems, *problems))


def take_in(table: Table, options: Options, required: Collection[str]) -> tuple[Sample, Remarks]:
    profile = profile_table(table, options, required)
    person_of = profile.person_of
    _require_enough(table, table.counted, person_of)
    profile.require_usable()
    remarks = Remarks(list(profile.warnings), [*profile.notes, *_about_choices(profile, options)])
    for entry in _barred(profile):
        if options.distill:
            note = f"The distilled model leaves out {entry.name}, which is {entry.reason}."
            remarks.notes.append(note)
        else:
            remarks.warnings.append(
                f"The fitted model in the pool reads {entry.name}, which is {entry.reason} and "
                "would otherwise be left out. Fit it without that column, or name it in include."
            )
    if not (features := profile.columns("feature")):
        complaint = "No column is left to learn from. Add one that is not sensitive."
        raise DataError(" ".join([complaint, *remarks.notes]))
    named = resolve_names(options.sensitive, list(table.frame))
    sensitive = tuple(filter(None, (profile.entries[name].column for name in named)))
    names = [column.name for column in features + sensitive]
    rows = Rows(profile.rows.values[names], {name: profile.rows.faults[name] for name in names})
    usable = _usable_rows(table, rows, options, remarks)
    _require_enough(table, usable, person_of)
    estimated = options.group_probabilities or {}
    drawn, rows = with_drawn_groups(table, rows, estimated, person_of, options.random_state)
    remarks.notes += [NOTE.format(attribute=attribute) for attribute in estimated]
    groups = find_groups(sensitive + drawn, rows, usable, person_of, remarks.notes)
    sample = Sample(
        table.label,
        features,
        groups,
        rows,
        np.where(table.outcomes < 0, np.nan, table.outcomes),
        groups.assign(rows),
        table.weights * table.headcounts,
        table.headcounts,
        person_of,
        profile.person,
        pool_only=tuple(entry.name for entry in _barred(profile)),
        not_blind=tuple(c.name for c in features if profile.entries[c.name].not_blind),
    )
    return sample.take(np.flatnonzero(usable)), remarks


def _barred(profile: Profile) -> list[Entry]:
    """Give the columns that a fitted model cannot do without, and the defaults would leave out."""
    return [entry for entry in profile.entries.values() if entry.role == "feature" and entry.reason]


def _about_choices(profile: Profile, options: Options) -> Iterator[str]:
    if left_out := [f"{name} ({reason})" for name, reason in profile.left_out.items()]:
        yield f"Left out: {', '.join(left_out)}."
    roles = {entry.role for entry in profile.entries.values()}
    yield from (advice for role, advice in ADVICE.items() if role in roles)
    for entry in profile.entries.values():
        if options.blind and entry.role == "feature" and entry.copies and not entry.reason:
            yield (
                f"This model is blind in name only if it reads {entry.name}, which all but gives "
                f"away {entry.copies}. Exclude it."
            )
    if coded := [column for column in profile.columns("feature") if column.codes]:
        listed = (f"{c.name} ({', '.join(map(c.written, c.codes))})" for c in coded)
        yield (
            f"Taken for codes, and not amounts: {', '.join(listed)}. The option special_codes adds "
            "others, and an empty list there says that a column has none."
        )


def about_columns_read(columns: Sequence[Column]) -> str:
    """List the columns that a model reads, and point out those that the law often restricts."""
    if not columns:
        return "The model reads no column."
    sentence = f"The model reads: {', '.join(column.name for column in columns)}."
    traits = {c.name: trait_of(c) or "sensitive" * c.sensitive for c in columns}
    if restricted := [f"{name} ({trait})" for name, trait in traits.items() if trait]:
        sentence += f" The law may restrict the use of: {', '.join(restricted)}."
    is_sighted = any(column.sensitive for column in columns)
    return sentence + " With the option blind, it would read no sensitive column." * is_sighted


def _usable_rows(table: Table, rows: Rows, options: Options, remarks: Remarks) -> Mask:
    reasons = {f"an infinite {name}": each == Fault.INFINITE for name, each in rows.faults.items()}
    for name in resolve_names(options.bounds or (), list(rows.faults)):
        reasons[f"{name} outside its bounds"] = rows.faults[name] == Fault.OUT_OF_RANGE
    dropped = [f"{mask.sum():,} with {reason}" for reason, mask in reasons.items() if mask.any()]
    left_out = np.any(list(reasons.values()), axis=0)
    if dropped:
        remarks.add(f"Rows left out: {', '.join(dropped)}.", of_share=left_out.mean())
    usable = ~left_out & table.counted
    unfounded = [
        f"{count:,} where {name} is {what}"
        for name, faults in rows.faults.items()
        for fault, what in ((Fault.MISSING, "missing"), (Fault.OUT_OF_RANGE, "far out of range"))
        if (count := np.sum(faults[usable] == fault))
    ]
    if unfounded:
        remarks.notes.append(
            f"Rows too unusual to give a basis for decisions: {', '.join(unfounded)}."
        )
    return usable


def _require_enough(table: Table, usable: Mask, person_of: Indices) -> None:
    usable = usable & (table.outcomes >= 0)
    counts = count_people(person_of[usable], table.outcomes[usable], 2)
    people = len(np.unique(person_of[usable]))
    if people < limits.MIN_ROWS or counts.min() < MIN_PER_OUTCOME:
        found = " and ".join(
            f"{count:,} with {value!r}"
            for count, value in zip(counts, table.label.values, strict=True)
        )
        unit = "rows" if people == usable.sum() else "people"
        raise DataError(
            f"Too few {unit} to train on: {found}. Give at least {limits.MIN_ROWS} {unit}, "
            f"and {MIN_PER_OUTCOME} of each label value."
        )
