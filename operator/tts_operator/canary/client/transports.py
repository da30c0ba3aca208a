"""The four ways in which vLLM-Omni serves speech."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import aiohttp

from tts_operator.api.base import Json
from tts_operator.canary.client import events
from tts_operator.canary.client.response import Response
from tts_operator.canary.client.waiting import retry_after
from tts_operator.errors import HttpStatusError, NoTransportError, StreamError

PATH = "/v1/audio/speech"
# `stream: true` alone has meant bytes in one release and events in the next, so the format is always stated.
HTTP_FIELDS: dict[str, Json] = {
    "whole": {},
    "stream": {"stream": True, "stream_format": "audio"},
    "sse": {"stream": True, "stream_format": "sse"},
}
NAMES = {"whole": "whole responses", "stream": "raw streaming", "sse": "SSE", "websocket": "WebSocket"}
# vLLM-Omni always has the route. Without a handler, it accepts the socket and says this.
NO_WEBSOCKET_HANDLER = "Streaming speech is not available"
ERROR_BYTES = 2**16
LISTING_BYTES = 2**22


def refuses(transport: str, status: int) -> bool:
    """Whether a server that lacks the transport may answer with this status."""
    if transport == "whole" or status in (401, 407, 408, 429):
        return False
    # A server with a page for every path answers a WebSocket's handshake with 200.
    return 400 <= status < 500 or status == 501 or (transport, status) == ("websocket", 200)


async def get_json(session: aiohttp.ClientSession, url: str) -> Any:
    async with session.get(url, allow_redirects=False) as reply:
        await _require_ok(reply)
        return events.parse_json(await _start_of(reply, LISTING_BYTES))


async def receive(session: aiohttp.ClientSession, url: str, transport: str, body: Json, into: Response) -> None:
    if transport == "websocket":
        await _websocket(session, url, body, into)
    else:
        await _http(session, url, transport, body, into)


async def _http(session: aiohttp.ClientSession, url: str, transport: str, body: Json, into: Response) -> None:
    fields = {**body, "response_format": "wav", **HTTP_FIELDS[transport]}
    async with session.post(url + PATH, json=fields, allow_redirects=False) as reply:
        into.status = reply.status
        await _require_ok(reply)
        if reply.content_type == "application/json":
            raise StreamError(f"JSON instead of audio: {await _error_in(reply)}")
        if transport == "sse" and reply.content_type.startswith(("audio/", "application/octet-stream")):
            raise NoTransportError(f"it sent {reply.content_type} where events were asked for")
        if transport == "stream" and reply.content_type == "text/event-stream":
            raise NoTransportError("it sent text/event-stream where audio was asked for")
        if (transport == "sse") != (reply.content_type == "text/event-stream"):
            raise StreamError(f"the content type is {reply.content_type}")
        if transport == "sse":
            await _events(reply, into)
            return
        into.timestamps = events.parse_json(reply.headers.get("X-Word-Timestamps", ""))
        into.timestamps_omitted = reply.headers.get("X-Word-Timestamps-Omitted")
        async for chunk in reply.content.iter_any():
            into.add(chunk)


async def _require_ok(reply: aiohttp.ClientResponse) -> None:
    if reply.status != 200:
        raise HttpStatusError(reply.status, await _error_in(reply), retry_after(reply.headers))


async def _start_of(reply: aiohttp.ClientResponse, size: int) -> bytes:
    try:
        return await reply.content.readexactly(size)
    except asyncio.IncompleteReadError as error:
        return error.partial


async def _error_in(reply: aiohttp.ClientResponse) -> str:
    text = (await _start_of(reply, ERROR_BYTES)).decode(errors="replace")
    return events.error_text(events.parse_json(text) or text.strip() or reply.reason)


async def _events(reply: aiohttp.ClientResponse, into: Response) -> None:
    parser = events.EventParser()
    async for chunk in reply.content.iter_any():
        into.count(len(chunk))
        for event in map(events.message, parser.feed(chunk)):
            match event.get("type"):
                case "speech.audio.delta":
                    into.add(events.audio_in(event, "audio"))
                case "speech.audio.done":
                    return
                case kind if kind == "speech.audio.error" or "error" in event:
                    raise StreamError(events.error_text(event))
    raise StreamError("the events ended without speech.audio.done")


async def _websocket(session: aiohttp.ClientSession, url: str, body: Json, into: Response) -> None:
    """Sends the text word by word. The rate in `audio.start` is ignored: upstream always says 24 kHz."""
    config = {key: value for key, value in body.items() if key != "input"}
    try:
        socket = await session.ws_connect(f"{url}{PATH}/stream", max_msg_size=2 * into.byte_limit + 2**22)
    except aiohttp.WSServerHandshakeError as error:
        raise HttpStatusError(error.status, "the handshake was refused", retry_after(error.headers or {})) from error
    into.status = 200
    async with socket:
        with suppress(ConnectionResetError):  # A server that closes at once may have said why.
            await socket.send_json({**config, "type": "session.config", "response_format": "pcm", "stream_audio": True})
            for piece in re.findall(r"\S{1,12}\s*|\s+", body["input"]):
                await socket.send_json({"type": "input.text", "text": piece})
            await socket.send_json({"type": "input.done"})
        async for frame in socket:
            if frame.type is aiohttp.WSMsgType.ERROR:
                raise StreamError(f"the WebSocket broke: {frame.data}")
            into.count(len(frame.data))
            if frame.type is aiohttp.WSMsgType.BINARY:
                into.add(frame.data)
            elif take_message(events.message(frame.data), into):
                await socket.send_json({"type": "session.close"})
                return
    raise StreamError("the WebSocket closed before session.done")


def take_message(message: Json, into: Response) -> bool:
    """Whether this message ends the utterance."""
    match message.get("type"):
        case "audio.chunk":
            into.add(events.audio_in(message, "audio_b64"))
            into.timestamps = message.get("timestamps") or into.timestamps
        case "error" if message.get("message") == NO_WEBSOCKET_HANDLER:
            raise NoTransportError(NO_WEBSOCKET_HANDLER)
        case "error" if message.get("status") in (429, 503) and not into.data:
            # A gateway learns the model from the first message, so it cannot refuse the handshake.
            wait = retry_after({"Retry-After": str(message.get("retry_after"))})
            raise HttpStatusError(message["status"], events.error_text(message), wait)
        case "error":
            raise StreamError(events.error_text(message))
        case "audio.done" if message.get("error"):
            raise StreamError("audio.done reports an error")
        case "audio.done" if message.get("total_bytes", len(into.data)) != len(into.data):
            sent = events.error_text(message["total_bytes"])
            raise StreamError(f"audio.done counts {sent} bytes, and {len(into.data)} came")
    return message.get("type") == "session.done"
