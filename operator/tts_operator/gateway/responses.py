"""Responses that the gateway writes itself."""

import asyncio
import json
from collections.abc import Iterable, Mapping

from aiohttp import web

from tts_operator.api.base import Json
from tts_operator.errors import CallerLeftError, RefusedError
from tts_operator.gateway.call import Call
from tts_operator.gateway.voices import without_private

SLICE_BYTES = 2**16
_LONGEST_MESSAGE = 1000
_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}


def error_object(error: RefusedError) -> Json:
    """In OpenAI's shape."""
    kind = _TYPES.get(error.status, "server_error" if error.status >= 500 else "invalid_request_error")
    message = without_private(str(error))[:_LONGEST_MESSAGE]
    return {"message": message, "type": kind, "param": error.param, "code": error.code}


def error_response(error: RefusedError) -> web.Response:
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return web.json_response({"error": error_object(error)}, status=error.status, headers=headers)


class _Response(web.StreamResponse):
    # They go out with the first audio, which then waits for one system call and not two.
    _send_headers_immediately = False


def new_response(call: Call, headers: Mapping[str, str]) -> web.StreamResponse:
    response = _Response(headers=headers)
    if call.revision:
        response.headers["X-TTS-Revision"] = call.revision
    if call.gateway.draining:
        response.force_close()
    return response


async def send_json(call: Call, pieces: Iterable[bytes]) -> web.StreamResponse:
    """For a body that may be large. It goes out in slices, each of which the caller must take in time."""
    response = new_response(call, {"Content-Type": "application/json"})
    try:
        await response.prepare(call.request)
        for piece in pieces:
            for at in range(0, len(piece), SLICE_BYTES):
                async with asyncio.timeout(call.gateway.idle_seconds):
                    await response.write(piece[at : at + SLICE_BYTES])
    except (TimeoutError, ConnectionError):
        raise CallerLeftError from None
    return response


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
