"""Builds the body of a `/v1/audio/speech` request, for the canary, `ttsctl say` and the launcher's warm-up."""

from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.canary import SpeechProfile

WARM_UP_TEXT = "The morning train is ready to leave."
# Stands in for the transcript of a clip that has none, such as the launcher's synthetic vowel.
_PLACEHOLDER_TRANSCRIPT = "Ah."


def speech_request(profile: SpeechProfile, model: str, text: str, *, fallback_input: str = "", **fields: Any) -> Json:
    """The recipe's fields and the text, overridden by those of `fields` that have a value.

    The API requires `input` even of a model that reads its text from another field. Such a model gets
    `fallback_input` there, unless its recipe sets `input`.
    """
    request = {"model": model, "input": fallback_input, **profile.request, profile.text_field: text}
    return request | {name: value for name, value in fields.items() if value}


def with_language(request: Json, profile: SpeechProfile, code: str) -> Json:
    """Unchanged unless the recipe has a name for this language."""
    name = profile.language_names.get(code)
    return _with_field(request, (profile.language_field or "language").split("."), name) if name else request


def _with_field(fields: Json, path: list[str], value: str) -> Json:
    key, *inner = path
    given = fields.get(key)
    return fields | {key: _with_field(given if isinstance(given, dict) else {}, inner, value) if inner else value}


def warm_up_request(profile: SpeechProfile, model: str, transcript: str | None) -> Json:
    """All but `ref_audio`, which the launcher adds. `transcript` is that of the first declared voice."""
    text = "".join(profile.turn_tags[:1]) + WARM_UP_TEXT
    if not (profile.reference == "required" and profile.reference_text):
        return speech_request(profile, model, text, response_format="wav")
    request = speech_request(
        profile, model, text, response_format="wav", ref_text=transcript or _PLACEHOLDER_TRANSCRIPT
    )
    return request if transcript else request | (profile.without_transcript or {})
