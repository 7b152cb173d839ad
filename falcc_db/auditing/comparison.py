"""Two versions on one table: how they differ, and whose decisions would flip."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import pandas as pd

from falcc_db.auditing.attributes import attributes_of, sums_by_group
from falcc_db.auditing.disclosure import Disclosure
from falcc_db.auditing.opening import read_for_models
from falcc_db.auditing.people import People
from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.question import Question
from falcc_db.auditing.reporting import flips
from falcc_db.auditing.swaps import performance_of, swaps_of
from falcc_db.compiler.counts import Measures
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import Stored, registry_of
from falcc_db.database.succession import differences, objections
from falcc_db.display import Passage, as_html, as_text
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.model.reasons import require_favorable
from falcc_db.options.audit import Sensitive
from falcc_db.options.declaring import Option, Section, takes
from falcc_db.options.kinds import Favorable
from falcc_db.schema.columns import Column
from falcc_db.sources.source import open_source
from falcc_db.sources.table import Source
from falcc_db.statistics.rates import EVERYONE, OVERALL, listed_regions

_ROW = ["region", "description", "attribute", "group_name"]


class Comparison(pd.DataFrame):
    """A data frame of the flips in each region and group, with every figure exact.

    Printed, it is the command's report, which tells nothing of fewer than ten people.
    """

    _metadata: ClassVar = ["passages", "changes", "performance", "swaps"]
    passages: list[Passage]
    changes: pd.DataFrame
    """Each option and column that differs, with its `old` and its `new` value."""
    performance: pd.DataFrame | None = None
    """With `outcome`, each version's `auc` and `cost`."""
    swaps: pd.DataFrame | None = None
    """With `outcome`, the outcomes of those who `kept`, `gained`, `lost` and were `refused`."""

    def __repr__(self) -> str:
        return as_text(self.passages)

    def _repr_html_(self) -> str:
        return as_html(self.passages)


def _version(which: str, otherwise: str) -> Option:
    return Option(f"The {which} version.", "VERSION", Section.FIRST, otherwise=otherwise)


@takes(Notation)
def compare(
    conn: Any,
    table: Any,
    *,
    old: Annotated[int | None, _version("old", "the serving one")] = None,
    new: Annotated[int | None, _version("new", "the newest")] = None,
    outcome: Annotated[
        str | None,
        Option("A column of true outcomes, in the label's values, which adds AUC and cost.", "COL"),
    ] = None,
    sensitive: Sensitive = None,
    favorable: Favorable = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **notation: Any,
) -> Comparison:
    """Say how two versions differ, and how many people gain and lose the favourable decision.

    `table` is the name of a table or view, a data frame or a file. Neither version needs to be
    deployed, and nothing is written.
    """
    question = Question(sensitive=sensitive or None, outcome=outcome)
    with registry_of(conn, "read", name, schema) as registry:
        old = registry.serving().version if old is None else old
        new = registry.require_entries()[-1].version if new is None else new
        if old == new:
            raise OptionError(
                f"Both versions are {old}. Train another, or name the old and the new."
            )
        versions = [registry.stored(old), registry.stored(new)]
        models = [each.record.model for each in reversed(versions)]
        wanted = [*(column.name for column in models[0].columns), *question.columns]
        with open_source(table, registry.engine, Notation.of(notation), wanted) as rows:
            source = read_for_models(rows, models, question)
            source.tell_notes()
            return _compared(versions, source, question, favorable)


def _compared(
    versions: Sequence[Stored], source: Source, question: Question, favorable: object
) -> Comparison:
    (old, new), models = versions, [each.record.model for each in versions]
    attributes = attributes_of(source, question.sensitive, models[1].groups.columns, {})
    goods, label = _favorable_indices(models, favorable), models[0].label
    # Both versions decide the same people, whom either may know how to tell apart.
    knowing = new if models[1].person or not models[0].person else old
    people = People.of(source, attributes, question, knowing)
    counts = people.count(models, Measures(), label if question.outcome else None)
    exact, good = _summed(counts, models[0], attributes, goods), models[1].label.values[goods[1]]
    shared = {"favorable_value": good, "old_version": old.version, "new_version": new.version}
    found = Comparison(_with_rates(exact, 1).assign(**shared))
    title = f"From version {old.version} to {new.version}: who gains and loses the decision {good}"
    records = old.record, new.record
    found.changes = pd.DataFrame(differences(*records), columns=["what", "old", "new"])
    found.passages = [[title], *flips.about_changes(found.changes, list(objections(*records)))]
    shown = _with_rates(_shown(exact, counts, Disclosure(attributes)), MIN_PEOPLE)
    if question.outcome:
        found.swaps = swaps_of(counts, goods)
        found.performance = performance_of(versions, people, found.swaps)
        bad = f"{question.outcome} {label.values[1 - goods[0]]}"
        # Where everyone's figures are withheld, they would tell on a small group.
        if pd.notna(shown.gained.iloc[0]):
            found.passages += flips.about_outcomes(found.performance, found.swaps, bad)
        else:
            found.passages.append([f"The results on outcomes are {WITHHELD}, as everyone's are."])
    found.passages += flips.about_flips(shown)
    return found


def _with_rates(summed: pd.DataFrame, fewest: int) -> pd.DataFrame:
    summed = summed.copy()
    for side in ("old", "new"):
        good, decided = summed.pop(f"{side}_good"), summed.pop(f"{side}_decided")
        summed[f"{side}_rate"] = good / decided.where(decided >= fewest)
    return summed


def _summed(
    counts: pd.DataFrame, old: Model, attributes: Sequence[Column], goods: Sequence[int]
) -> pd.DataFrame:
    kinds, parts = _flips(counts, goods), []
    for region, description in [(None, OVERALL), *listed_regions(old)]:
        here = counts if region is None else counts[counts.region.isin([region])]
        sums = sums_by_group(kinds, here, attributes)
        parts.append(
            sums.assign(region=pd.Series(region, sums.index, "Int32"), description=description)
        )
    return pd.concat(parts, ignore_index=True)[[*_ROW, *kinds]]


def _shown(exact: pd.DataFrame, counts: pd.DataFrame, rule: Disclosure) -> pd.DataFrame:
    """Each region, and each group overall that is large enough to be named."""
    is_listed = (exact.attribute == EVERYONE) | exact.region.isna() & (exact.people >= MIN_PEOPLE)
    listed = exact[is_listed]
    decided = counts.dropna(subset=["decision_0", "decision_1"], how="all")
    figures = listed.drop(columns=[*_ROW, "people"])
    return listed.assign(**figures.where(rule.shown(decided, rule.in_order(listed)), axis="index"))


def _favorable_indices(models: Sequence[Model], favorable: object) -> list[int]:
    """Each model's own index of the favourable value, which either of them may have been told."""
    old, new = models
    if {old.label.index_of(value) for value in new.label.classes} != {0, 1}:
        raise OptionError("The two versions predict different labels, so cannot be compared.")
    stored = [m.label.classes[m.favorable] for m in models if m.favorable is not None]
    value = next(iter(stored), None) if favorable is None else favorable
    return [require_favorable(model, value) for model in models]


def _flips(counts: pd.DataFrame, goods: Sequence[int]) -> pd.DataFrame:
    had, has = (counts[f"decision_{n}"].notna() for n in range(2))
    was_good, is_good = (counts[f"decision_{n}"].isin([good]) for n, good in enumerate(goods))
    kinds = {
        "people": True,
        "gained": had & ~was_good & is_good,
        "lost": was_good & has & ~is_good,
        "newly_decided": ~had & has,
        "newly_undecided": had & ~has,
        "old_good": was_good,
        "old_decided": had,
        "new_good": is_good,
        "new_decided": has,
    }
    return pd.DataFrame({name: counts.people * applies for name, applies in kinds.items()})
