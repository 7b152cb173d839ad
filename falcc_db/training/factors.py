"""Check the option `reasons` against the training table."""

import re
from collections import Counter
from collections.abc import Mapping

from falcc_db.errors import OptionError
from falcc_db.model.factors import MISSING, SIDES, Factor
from falcc_db.schema.reading import find_name
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options

DIRECTIONS = (*SIDES["number"], *SIDES["date"], "true", "false", MISSING)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def read_factors(options: Options, table: Table, sample: Sample) -> tuple[Factor, ...]:
    names = list(table.frame.columns)
    factors = [_factor(code, each, names, sample) for code, each in (options.reasons or {}).items()]
    grouped = Counter(name for factor in factors for name in factor.columns)
    for name in (name for name, count in grouped.items() if count > 1):
        raise OptionError(f"reasons names the column {name!r} twice. Put it in one reason.")
    alone = [c.name for c in sample.features + sample.groups.columns if c.name not in grouped]
    codes = [factor.code for factor in factors]
    texts = [text for f in factors for text in {f.wording, *dict(f.sentences).values()}]
    for given in (codes, texts):
        for text in (text for text, count in Counter(given + alone).items() if count > 1):
            raise OptionError(
                f"{text!r} would stand for two reasons, so a notice could repeat it. Join them, "
                "or give one another code or wording. A column in no reason goes by its name."
            )
    return tuple(factors)


def _factor(
    code: str, given: Mapping[str, str | list[str]], names: list[str], sample: Sample
) -> Factor:
    listed = given.get("columns")
    if not listed:
        raise OptionError(f"The reason {code!r} has no columns. List them under 'columns'.")
    columns = [find_name(name, names) for name in ([listed] if isinstance(listed, str) else listed)]
    sensitive = {column.name for column in sample.groups.columns}
    if sensitive.intersection(columns) and not sensitive.issuperset(columns):
        raise OptionError(
            f"The reason {code!r} would hide a sensitive column among others. Give that column "
            "a reason of its own."
        )
    categories = [value for c in sample.features if c.name in columns for value in c.categories]
    texts = {"wording": code} | {key: text for key, text in given.items() if key != "columns"}
    for key, text in texts.items():
        if key not in ("wording", *DIRECTIONS, *categories) and not _NUMBER.fullmatch(key):
            raise OptionError(
                f"The reason {code!r} has the key {key!r}. Use columns, wording, a value of one "
                f"of its columns, or a direction: {', '.join(DIRECTIONS)}."
            )
        if not (isinstance(text, str) and text.strip()) or "\0" in code + text:
            raise OptionError(f"The reason {code!r} needs one plain text under {key!r}.")
    wording = str(texts.pop("wording"))
    return Factor(code, tuple(columns), wording, tuple((k, str(v)) for k, v in texts.items()))
