"""Guess what a column holds from whole words in its name or values, so that "Essex" is no sex."""

import re
from collections.abc import Collection

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_WHO = (
    "applicant|borrower|candidate|client|customer|cust|defendant|employee|household|member"
    "|patient|person|student|subject|user"
)
_BEFORE = f"(?:(?:{_WHO}|co|derived|is|has|reported) ?)*"
_AFTER = "(?: ?(?:band|cat|category|cd|code|flag|group|id|ind|indicator|origin|status|type))*"


def _anywhere(words: str) -> re.Pattern[str]:
    """Match one of the words in a name, even where it is run together as in `applicantsex`."""
    return re.compile(rf"\b{_BEFORE}(?:{words})+{_AFTER}\b")


_PROTECTED = _anywhere(
    "sex|sexe|sexo|gender|geschlecht|transgender|sexuality|sexual ?orientation|lgbtq?"
    "|races?|racial|raza|rac p|ethnic|ethnicity|ethnicities|etnia|hisp|caste|skin ?colou?r"
    "|religion|religious|creed|disability|disabilities|pregnant|pregnancy"
    "|nationality|national ?origin|ancestry|citizenship|native ?country"
    "|(?:country|place) ?of ?(?:birth|origin)|birth ?(?:country|place)"
)
_COLOURS = "black|white|brown"
_GROUPS = (
    f"{_COLOURS}|(?:fe)?males?|(?:wo)?m[ae]n|non ?binary|asian|caucasian|african|afro|arab"
    "|hispanic|latin[oax]|(?:native|african) ?american|american ?indian|alaska(?:n)? ?native"
    "|(?:native ?)?hawaiian|pacific ?islander|aian|aapi|nhpi|bipoc|bame|multi ?racial|indigenous"
    "|aboriginal|maori|roma|minority|christian|catholic|protestant|hindu|jewish|muslim|sikh"
    "|buddhist|atheist|gay|lesbian|bisexual|heterosexual|disabled"
)
_GROUP = re.compile(rf"\b(?:{_GROUPS})\b")
# These words also occur in innocent names, such as `white_collar`, so they must stand alone.
_PROTECTED_VALUE = re.compile(
    f"{_BEFORE}(?:(?:non|not|or|and|other|american) ?)*(?:{_GROUPS})"
    f"(?: ?(?:non|not|or|and|other|american|alone|only|{_GROUPS}))*{_AFTER}"
)
_AGE = _anywhere("age|agep|dob|birth|birth ?(?:date|day|year)")
_AGE_OF_THING = re.compile(
    r"\b(?:account|building|business|car|company|credit|file|home|house|loan|property|trade"
    rf"|vehicle)\b|\bage of (?!(?:the )?(?:{_WHO}))"
)
_MARITAL = _anywhere("marital|marriage|married|divorced|widowed|civil ?status|^mar$")
_MARITAL_STATUS = re.compile(r"\b(?:(?:un)?married|divorced|widow(?:ed|er)?|separated)\b")
_CITIZENSHIP = _anywhere(
    "foreign ?(?:born|citizen|national|resident|worker)|foreigner|(?:non ?)?citizen|im?migrant"
    "|immigration|nativity|(?:residency|visa) ?status"
)
IDENTIFIER = re.compile(
    r"^(?:id|unnamed)\b|\b(?:id|identifier|idx|key|pk|uuid|guid|no|nr|nbr|num|number|ref|reference"
    rf"|serial|ssn|phone|e ?mail(?: address)?|(?:{_WHO}|account|app|case|loan|row)id)$"
    rf"|^(?:(?:{_WHO}|full|row) ?)?(?:name|index)?$"
)
_DATE = re.compile(r"(?<!\bto )\b(?:date|datetime|timestamp|dob|dt|ts|epoch)\b|. (?:at|on)$")
_RESULT = re.compile(r"\b(?:reasons?|denial|decline|rejection|decision|disposition|stage)\b")


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def names_protected(name: str) -> bool:
    """Tell whether the name plainly stands for sex, race, ethnicity, religion or the like."""
    words = _words(name)
    return bool(_PROTECTED.search(words) or _PROTECTED_VALUE.fullmatch(words))


def names_age(name: str) -> bool:
    words = _words(name)
    return bool(_AGE.search(words)) and not _AGE_OF_THING.search(words)


def restricted_trait(name: str) -> str | None:
    """Tell what the name stands for, if that may be used for some decisions and not for others."""
    words = _words(name)
    traits = {
        "age": names_age(name),
        "marital status": _MARITAL.search(words),
        "citizenship": _CITIZENSHIP.search(words),
    }
    return next((trait for trait, is_named in traits.items() if is_named), None)


def mentions_group(text: str) -> bool:
    return bool(_GROUP.search(_words(text)))


def are_groups(texts: Collection[str]) -> bool:
    """Tell whether a column's values are sexes, races, religions or the like, and no colours."""
    groups = [words for words in map(_words, texts) if _PROTECTED_VALUE.fullmatch(words)]
    is_colour = [bool(re.fullmatch(_COLOURS, words)) for words in groups]
    return len(groups) >= max(2, len(texts) / 2) and not all(is_colour)


def are_marital_statuses(texts: Collection[str]) -> bool:
    return 3 * sum(bool(_MARITAL_STATUS.search(_words(text))) for text in texts) >= len(texts) > 1


def names_identifier(name: str) -> bool:
    """Tell whether the name suits an identifier. The values must bear that out."""
    words = _words(name)
    return bool(words and IDENTIFIER.search(words))


def names_date(name: str) -> bool:
    """Tell whether the name suits a date. The values must bear that out."""
    return bool(_DATE.search(_words(name)))


def names_result(name: str) -> bool:
    """Tell whether the name suits what is noted after a decision. The values must bear that out."""
    return bool(_RESULT.search(_words(name)))
