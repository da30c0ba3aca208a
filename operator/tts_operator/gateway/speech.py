"""Reads what the gateway needs from a speech request. The engine checks the rest."""

import json
import math
import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from tts_operator.api.base import Json
from tts_operator.api.routes import RevisionRoute
from tts_operator.api.wording import field_path
from tts_operator.canary.text import longest_seconds
from tts_operator.errors import RefusedError
from tts_operator.gateway.audio import Expected

MAX_CHARACTERS = 100_000
MAX_JSON_VALUES = 200_000
"""Parsing holds up every stream, and takes far longer for many small values than for one long string."""
MAX_JSON_DEPTH = 32
# An engine may read a symbol out by its name, and those of emoji are long.
_SYMBOL, _SYMBOL_SECONDS = re.compile(r"""[^\w\s.,;:!?'"()-]"""), 2
_SURROGATE = re.compile("[\ud800-\udfff]")

Transport = Literal["whole", "stream", "sse", "websocket", "batch", "other"]


class _Options(BaseModel):
    """As lenient about types as the engine is, so that both read a request alike."""

    input: str
    stream: bool | None = None
    stream_format: str | None = None
    response_format: str | None = None
    sample_rate: int | None = Field(None, gt=0, lt=2**31)
    speed: float | None = Field(None, gt=0, allow_inf_nan=False)
    duration_seconds: float | None = Field(None, ge=0, allow_inf_nan=False)


@dataclass(frozen=True, slots=True)
class Speech:
    text: str
    options: _Options

    @property
    def transport(self) -> Transport:
        if self.options.stream_format == "audio":
            return "stream"
        return "sse" if self.options.stream or self.options.stream_format == "sse" else "whole"

    def expected_of(self, revision: RevisionRoute) -> Expected:
        options = self.options
        spoken = longest_seconds(self.text) + _SYMBOL_SECONDS * len(_SYMBOL.findall(self.text))
        longest = spoken / min(options.speed or 1, 1) + (options.duration_seconds or 0)
        return Expected(
            format=options.response_format or "wav",
            sample_rate=options.sample_rate or revision.sample_rate,
            channels=revision.channels,
            longest_seconds=longest if revision.has_words else math.inf,
            sound=any(map(str.isalnum, self.text)),
        )


def parse_object(data: bytes | str) -> Json:
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RefusedError(400, "invalid_json", "The body is not UTF-8 text.") from None
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise RefusedError(413, "request_too_large", f"The JSON has more than {MAX_JSON_VALUES:,} values.")
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RefusedError(400, "invalid_json", f"The request is not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise RefusedError(400, "invalid_json", "The request must be a JSON object.")
    _check_values(parsed, MAX_JSON_DEPTH)
    return parsed


def _check_values(value: object, levels: int) -> None:
    """Python's parser takes these, but an engine fails on them, and that would be tried on one pod after another."""
    if isinstance(value, dict | list):
        if not levels:
            raise RefusedError(400, "invalid_json", f"The JSON is nested deeper than {MAX_JSON_DEPTH} levels.")
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(each, levels - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise RefusedError(400, "invalid_json", "The JSON holds NaN or an infinite number.")
    elif isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise RefusedError(400, "invalid_json", "The JSON holds half of a surrogate pair.")


def read_speech(fields: Json, text_field: str) -> Speech:
    try:
        options = _Options.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = field_path(first["loc"])
        raise RefusedError(400, "invalid_value", f"{name}: {first['msg']}.", param=name) from None
    own = fields.get(text_field)
    text = own if own and isinstance(own, str) else options.input
    require_short(len(text))
    return Speech(text, options)


def require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        message = f"The text is longer than the limit of {MAX_CHARACTERS:,} characters. Send it in parts."
        raise RefusedError(400, "input_too_long", message, param="input")


def take_voice(fields: Json) -> str | None:
    """Removes the voice from a request, in each of the ways in which the engine reads one."""
    speaker = fields.pop("speaker", None)
    voice = fields.pop("voice", speaker)
    name = voice.get("id", voice) if isinstance(voice, dict) else voice
    if name is not None and not isinstance(name, str):
        raise RefusedError(400, "invalid_value", "voice must be a name, or an object with an id.", param="voice")
    return name


def for_engine(fields: Json, revision: RevisionRoute) -> Json:
    """With the model named as this engine knows it. A request is always written anew, never passed on as it came."""
    rest = {name: value for name, value in fields.items() if name != "model"}
    return rest | {"model": revision.model_name} if revision.model_name else rest
