"""Two versions on one table: whose decisions would flip."""

from collections.abc import Sequence
from typing import Annotated, Any

import pandas as pd

from falcc_db.auditing.attributes import attributes_of, by_group
from falcc_db.auditing.disclosure import Disclosure
from falcc_db.auditing.opening import read_for_models
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.compiler.counts import Measures
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import Registry, Stored, registry_of
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.model.reasons import require_favorable
from falcc_db.options.audit import Sensitive
from falcc_db.options.declaring import Option, Section, takes
from falcc_db.options.kinds import Favorable, listed
from falcc_db.schema.columns import Column
from falcc_db.sources.source import open_source
from falcc_db.sources.table import Source
from falcc_db.statistics.rates import EVERYONE, OVERALL, listed_regions

_ROW = ["region", "description", "attribute", "group_name"]


def compared_versions(registry: Registry, old: int | None, new: int | None) -> list[Stored]:
    old = registry.serving().version if old is None else old
    new = registry.require_entries()[-1].version if new is None else new
    if old == new:
        raise OptionError(f"Both versions are {old}. Train another, or name the old and the new.")
    return [registry.stored(old), registry.stored(new)]


def _version(which: str, otherwise: str) -> Option:
    return Option(f"The {which} version.", "VERSION", Section.FIRST, otherwise=otherwise)


@takes(Notation)
def compare(
    conn: Any,
    table: Any,
    *,
    old: Annotated[int | None, _version("old", "the serving one")] = None,
    new: Annotated[int | None, _version("new", "the newest")] = None,
    sensitive: Sensitive = None,
    favorable: Favorable = None,
    public: bool = False,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **notation: Any,
) -> pd.DataFrame:
    """How many people gain and lose the favourable decision, by group and by the old regions.

    `table` is the name of a table or view, a data frame or a file. Neither version needs to be
    deployed, and nothing is written. With `public`, the result is what the command prints, which
    tells nothing of a group of under ten people.
    """
    with registry_of(conn, "read", name, schema) as registry:
        versions = compared_versions(registry, old, new)
        models = [each.record.model for each in reversed(versions)]
        wanted = [column.name for column in models[0].columns]
        with open_source(table, registry.engine, Notation.of(notation), wanted) as rows:
            source = Source(rows.engine, rows.name)
            if rows.file:
                source = read_for_models(rows.file, models, Question(sensitive=sensitive or None))
            rows.tell_notes()
            return count_flips(versions, source, sensitive, favorable, public)


def count_flips(
    versions: Sequence[Stored], source: Source, sensitive: object, favorable: object, public: bool
) -> pd.DataFrame:
    """With `public`, it gives only the figures that tell nothing of fewer than ten people."""
    old, new = (each.version for each in versions)
    models = [each.record.model for each in versions]
    attributes = attributes_of(source, listed(sensitive) or None, models[1].groups.columns, {})
    goods = _favorable_indices(models, favorable)
    # Both versions decide the same people, whom either may know how to tell apart.
    knowing = versions[1] if models[1].person or not models[0].person else versions[0]
    counts = People.of(source, attributes, Question(), knowing).count(models, Measures())
    compared = _summed(counts, models[0], attributes, goods)
    if public:
        compared = _shown(compared, counts, Disclosure(attributes))
    for side in ("old", "new"):
        good, decided = compared.pop(f"{side}_good"), compared.pop(f"{side}_decided")
        compared[f"{side}_rate"] = good / decided.where(decided >= (MIN_PEOPLE if public else 1))
    return compared.assign(
        favorable_value=models[1].label.values[goods[1]], old_version=old, new_version=new
    )


def _summed(
    counts: pd.DataFrame, old: Model, attributes: Sequence[Column], goods: Sequence[int]
) -> pd.DataFrame:
    flips, rows = _flips(counts, goods), []
    for region, description in [(None, OVERALL), *listed_regions(old)]:
        here = counts if region is None else counts[counts.region.isin([region])]
        for attribute, group, people in by_group(here, attributes):
            rows.append((region, description, attribute, group, *flips.loc[people].sum()))
    return pd.DataFrame(rows, columns=[*_ROW, *flips]).astype({"region": "Int32"})


def _shown(exact: pd.DataFrame, counts: pd.DataFrame, rule: Disclosure) -> pd.DataFrame:
    """Each region, and each group overall that is large enough to be named."""
    is_listed = (exact.attribute == EVERYONE) | exact.region.isna() & (exact.people >= MIN_PEOPLE)
    listed, decided = (
        exact[is_listed],
        counts.dropna(subset=["decision_0", "decision_1"], how="all"),
    )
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
