"""The spellings of a number."""

import re
import unicodedata

CURRENCY = "[$€£¥₹]"
_SPECIAL = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:{CURRENCY} ?(?P<late_sign>-?))?(?P<digits>[0-9.,][0-9.,' ]*?)"
    rf"(?P<exponent>[eE][+-]?[0-9]+)? ?(?:{CURRENCY}|(?P<percent>%))?"
)
_TYPOGRAPHY = str.maketrans("−–\u2019", "--'")


class NumberReader:
    """Reads with one decimal mark. The other mark, a space or an apostrophe may group digits."""

    def __init__(self, mark: str, percent: str | None) -> None:
        self._percent = percent
        other = "," if mark == "." else "."
        self._bare = re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?").fullmatch
        thousands = rf"[1-9][0-9]{{0,2}}(?P<gap>[{other}' ])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*"
        lakhs = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
        self._digits = re.compile(
            rf"(?=.?[0-9])(?P<whole>[0-9]*|{thousands}|{lakhs})(?:[{mark}](?P<places>[0-9]*))?"
        ).fullmatch

    def __call__(self, text: str) -> float | None:
        if self._bare(text):
            return float(text.replace(",", "."))
        # NFKC is for full-width digits and no-break spaces. It would also read 10² as 102.
        if any(unicodedata.category(char) == "No" for char in text):
            return None
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
        if _SPECIAL.fullmatch(text):
            return float(text)
        if text.startswith("(") and text.endswith(")"):
            text = f"-{text[1:-1]}"
        dressed = _DRESSED.fullmatch(text)
        digits = dressed and self._digits(dressed["digits"])
        if not dressed or not digits or (dressed["sign"] and dressed["late_sign"]):
            return None
        exponent = dressed["exponent"] or ""
        if exponent and digits["whole"] and not digits["whole"].isdigit():
            return None  # Nobody groups the digits before an exponent, so 7.693E3 is not in doubt.
        if dressed["percent"]:
            if exponent or not self._percent:
                return None
            # Dividing by 100 would round a second time.
            exponent = "e-2" if self._percent == "fraction" else ""
        sign, whole = dressed["sign"] or dressed["late_sign"] or "", digits["whole"]
        return float(f"{sign}0{re.sub('[^0-9]', '', whole)}.{digits['places'] or ''}{exponent}")
