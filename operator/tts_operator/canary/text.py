"""Splits text into the units in which a prompt and its transcript are compared."""

import re
import unicodedata

# Scripts without spaces are compared character by character.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_DASHES = "\\-\u2010-\u2015/"
# A date, a range or a fraction is one token.
_TOKEN = re.compile(f"[{UNSPACED}]|(?:[^\\s{UNSPACED}{_DASHES}]|(?<=\\d)[{_DASHES}](?=\\d))+")
SIGNS = "%$€£&+=@#°"


def tokens(text: str) -> list[str]:
    """Words as written, without the marks that stand alone."""
    return [token for token in _TOKEN.findall(text) if plain(token)]


def plain(token: str) -> str:
    """Without case, accents or punctuation."""
    decomposed = unicodedata.normalize("NFKD", token.casefold())
    return "".join(each for each in decomposed if each.isalnum() or each in SIGNS)


def words(text: str) -> list[str]:
    return [plain(token) for token in tokens(text)]


def has_numerals(text: str) -> bool:
    """Whether it holds digits or signs, which can be read aloud in many ways."""
    return any(each.isdigit() or each in SIGNS for each in text)


def longest_seconds(text: str) -> float:
    """An upper bound on the duration of this text when spoken. Healthy English takes 45 to 110 ms a letter."""
    numerals = sum(map(str.isdigit, text)) + sum(map(text.count, SIGNS))
    return 8 + 0.2 * len(text.encode()) + 0.6 * numerals
