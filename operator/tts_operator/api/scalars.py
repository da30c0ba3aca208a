"""What unquoted YAML text means to kubectl, which differs from PyYAML on `1e-5`, `y`, `1:30` and dates."""

import json
import math
import re
from typing import Any


def _spellings(*words: str) -> list[str]:
    return [form for word in words for form in (word, word.capitalize(), word.upper())]


_WORDS: dict[str, Any] = {
    **dict.fromkeys(_spellings("y", "yes", "true", "on"), True),
    **dict.fromkeys(_spellings("n", "no", "false", "off"), False),
    **dict.fromkeys(_spellings("", "~", "null")),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}|[1-9][0-9]{0,18})")
_OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # On its way through JSON, 2.0 becomes 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def key_text(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)
