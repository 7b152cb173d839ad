"""The texts that stand for a missing value."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from falcc_db.profile.codes import band_middle, codes_in
from falcc_db.profile.names import mentions_group
from falcc_db.schema.columns import SPACES, fold
from falcc_db.schema.reading import kind_of

MISSING = ("", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", "\\n", "?", "nan")
"""These are missing in any column, whatever their case and the spaces around them."""
PERHAPS_MISSING = ("na", "nat", "none", "nil", "-", "--", "–", "—", ".")
"""Among numbers these are missing. Among words they may be Namibia, a name, or no insurance."""
UNKNOWN_GROUP = ("unknown", "not available", "not provided", "declined", "prefer not to say")
"""A sensitive column reads these as missing even if training did not see them."""

_NO_ANSWER = re.compile(
    r"\b(?:un(?:k|known|available|disclosed|declared|reported|specified|stated|determined)"
    r"|missing|refused?|decline[ds]?|withheld|no (?:answer|data|information|reply|response)"
    r"|not (?:\w+ly )?(?:answered|applicable|asked|available|collected|declared|disclosed|given"
    r"|identified|known|provided|recorded|reported|specified|stated)"
    r"|(?:prefer\w*|rather|choose|chose) not|(?:do|does|did) ?n(?:ot| t)"
    r"|keine angabe|unbekannt|inconnue?|desconocid[oa])\b"
)


def is_mark(text: str) -> bool:
    """Tell whether a text is missing wherever it stands. Nan, written just so, is a name."""
    return fold(text) in MISSING and text.strip(SPACES) != "Nan"


def without_marks(series: pd.Series) -> pd.Series:
    """Give a column in which the texts that stand for a missing value are missing."""
    if kind_of(series) != "text":
        return series
    marks = [text for text in series.dropna().unique() if is_mark(str(text))]
    return series.mask(series.isin(marks)) if marks else series


def are_short_codes(texts: Collection[str]) -> bool:
    """Tell whether NA would be at home among these texts, as among the codes of countries."""
    return 2 * sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in texts) > len(texts)


def unknown_groups(texts: Collection[str]) -> set[str]:
    """Find the values of a sensitive column that say that a person's group is not known."""
    middles = {text: middle for text in texts if (middle := band_middle(text)) is not None}
    codes = codes_in(np.array(list(middles.values())))
    is_na_a_code = are_short_codes([text for text in texts if fold(text) != "na"])

    def is_unknown(text: str) -> bool:
        words = " ".join(re.findall(r"[^\W_]+", text.lower()))
        if is_mark(text) or middles.get(text) in codes or fold(text) in ("-", "--", "–", "."):
            return True
        if words == "na":
            return not is_na_a_code
        # "Asian, unspecified" is a group all the same.
        return bool(_NO_ANSWER.search(words)) and not mentions_group(words)

    return set(filter(is_unknown, texts))
