"""Parses server-sent events, and the JSON messages of SSE and WebSocket streams."""

import base64
import json
import re
from typing import Any

from tts_operator.api.base import Json
from tts_operator.errors import StreamError

_LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")  # A last CR may be half of a CRLF.


class EventParser:
    """Takes bytes cut at any point, and gives the data of each event that they complete."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        may_end_a_line = b"\n" in chunk or b"\r" in chunk or self._partial.endswith(b"\r")
        self._partial += chunk
        if not may_end_a_line:
            return []
        *lines, rest = _LINE_END.split(bytes(self._partial))
        self._partial = bytearray(rest)
        events = []
        for line in lines:
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data = []
        return events


def message(data: bytes | str) -> Json:
    parsed = parse_json(data)
    if not isinstance(parsed, dict):
        raise StreamError(f"a message is not a JSON object: {data[:60]!r}")
    return parsed


def parse_json(data: bytes | str) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def audio_in(event: Json, field: str) -> bytes:
    try:
        return base64.b64decode(event[field], validate=True)
    except (KeyError, TypeError, ValueError) as error:
        raise StreamError(f"a message has no base64 in {field!r}") from error


def error_text(error: Any, longest: int = 300) -> str:
    """The message in any of the shapes that errors come in."""
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message") or error.get("detail")):
        error = inner
    return str(error).encode(errors="replace").decode()[:longest]
