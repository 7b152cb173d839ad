"""Tell which texts are spellings of one value."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from falcc_db.errors import DataError
from falcc_db.profile.missing import MISSING, UNKNOWN_GROUP, unknown_groups
from falcc_db.schema.columns import Column, fold, spellings_of
from falcc_db.schema.label import Label

YES_OR_NO = Label("", "BOOLEAN", ("false", "true")).spellings
_SEXES = (("f", "female", "woman", "women"), ("m", "male", "man", "men"))
_SEX_OF = {word: words[1] for words in _SEXES for word in words[1:]}


def trim(text: str) -> str:
    """Remove the spaces and invisible characters that exports leave around a value."""
    return text.strip().strip("\0\ufeff\u200b").strip()


def plain(text: str) -> str:
    """Give texts that look alike one form, with composed accents and no full-width letters."""
    return unicodedata.normalize("NFKC", trim(text))


def look(text: str) -> str:
    """Give one form to texts that differ only in what a reader overlooks, such as a full stop."""
    text = plain(text)
    return text[:-1] if re.search(r"[^.]\.$", text[-2:]) else text


def spelling_key(text: str) -> str:
    """Give one form to texts that look alike, or that differ in case or spaces."""
    return " ".join(look(text).upper().casefold().split())


def meaning(text: str, among: Collection[str]) -> str:
    """Give one form to a decision's spellings. An F is a no only among other yeses and noes."""
    key = spelling_key(text)
    if among and all(fold(each) in YES_OR_NO for each in (text, *among)):
        return str(YES_OR_NO[fold(text)])
    with suppress(ArithmeticError):
        return f"{Decimal(key).normalize():f}"
    return key


def merged(
    keys: Mapping[str, str], are_distinct: Callable[[str, str], bool] = lambda *_: False
) -> dict[str, str]:
    """Give each text its category, which is the first of the texts with the same key."""
    first: dict[str, str] = {}
    twins = {text: first.setdefault(key, text) for text, key in keys.items()}
    return {t: t if t == twin or are_distinct(t, twin) else twin for t, twin in twins.items()}


def with_categories(
    column: Column, category_of: Mapping[str, str], marks: Collection[str] = MISSING
) -> Column:
    """Give the column that reads each of these texts as its category."""
    aliases = {
        fold(text): category
        for text, category in category_of.items()
        if text != category and fold(text) not in spellings_of(category) and "\0" not in text
    }
    return replace(
        column,
        categories=tuple(text for text, category in category_of.items() if text == category),
        aliases=tuple(aliases.items()),
        marks=tuple(sorted(set(marks).difference(map(fold, category_of)))),
    )


def with_groups(column: Column, texts: Sequence[str]) -> tuple[Column, dict[str, str]]:
    """Describe a sensitive column by its texts, commonest first, and give the group of each.

    A text that says that the group is not known gets none.
    """
    keys = _group_keys(column.name, texts)
    unknown_keys = {keys[text] for text in unknown_groups(texts)}
    unknown = {text for text in texts if keys[text] in unknown_keys}
    group_of = merged({text: keys[text] for text in texts if text not in unknown})
    # A table that is audited later may write the sexes in another way.
    sexes = [[group_of[t] for t in group_of if keys[t] in words] for words in _SEXES]
    others = {
        w: of[0] for words, of in zip(_SEXES, sexes, strict=True) if all(sexes) for w in words
    }
    seen = set(map(fold, texts))
    spelled = group_of | {word: group for word, group in others.items() if word not in seen}
    column = replace(column, has_missing=column.has_missing or bool(unknown))
    marks = {*MISSING, *UNKNOWN_GROUP, *map(fold, unknown)}
    return with_categories(column, spelled, marks), group_of


def _group_keys(name: str, texts: Sequence[str]) -> dict[str, str]:
    """Give one key to the spellings of a group, and to its initial, as in F and Female."""
    among = texts if any(len(trim(text)) > 1 for text in texts) else ()
    spelled = {
        text: re.sub(r"(?<=[a-z])[-_ ]+(?=[a-z])", " ", meaning(text, among)) for text in texts
    }
    keys = {text: _SEX_OF.get(key, key) for text, key in spelled.items()}
    words = {text: key for text, key in spelled.items() if len(key) > 2 or key == "no"}
    initials = {text: key for text, key in spelled.items() if re.fullmatch("[a-z]", key)}
    fits = {
        text: {keys[word]: word for word, key in words.items() if key[0] == initial}
        for text, initial in initials.items()
    }
    # Beside a letter that starts no word, letters are names in their own right, as A is beside All.
    are_initials = all(fits.values())
    for text, found in fits.items():
        is_usual = found.keys() <= {*_SEX_OF.values(), *UNKNOWN_GROUP}
        if not (found and (is_usual or are_initials)):
            continue
        if len(found) > 1 or not (is_usual or len(set(initials.values())) > 1):
            raise DataError(
                f"In the column {name!r}, {text!r} may stand for "
                f"{' or '.join(map(repr, found.values()))}. Write each group in one way."
            )
        (keys[text],) = found
    return keys
