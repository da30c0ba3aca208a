"""`POST /v1/audio/speech`: whole responses, raw streams and server-sent events."""

import asyncio
import socket
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from tts_operator.api.base import Json
from tts_operator.canary.client.events import audio_in, parse_json
from tts_operator.errors import CallerLeftError, EngineFaultError, StreamError
from tts_operator.gateway.attempts import speak
from tts_operator.gateway.call import Call
from tts_operator.gateway.job import Attempt, Job
from tts_operator.gateway.refusals import broken_off, engine_said, require_ok
from tts_operator.gateway.responses import SLICE_BYTES, encode, error_object, new_response
from tts_operator.gateway.speech import for_engine, parse_object, read_speech
from tts_operator.gateway.voices import Voices

PATH = "/v1/audio/speech"
HELD_BYTES = 2 * 2**20
"""Of a whole response, before any of it is passed on: 44 s of 24 kHz mono."""
MAX_EVENT_BYTES = 16 * 2**20
_EVENTS = "text/event-stream"
_NO_LINGER = struct.pack("ii", 1, 0)


async def create_speech(call: Call, voices: Voices) -> web.StreamResponse:
    fields = parse_object(await call.body())
    model = call.gateway.directory.model_for(call.caller, fields.get("model"))
    call.model = model.name
    speech = read_speech(fields, model.text_field)
    call.transport = speech.transport
    find = voices.finder(call, fields)
    stream = speech.transport != "whole"
    relay = _Relay(call, fields, stream)
    job = Job(call=call, speech=speech, stream=stream, asked=call.started, find_voice=find, characters=len(speech.text))
    try:
        await speak(job, relay.try_on)
    except EngineFaultError as error:
        await relay.break_off(error)
    return relay.response


@asynccontextmanager
async def post_speech(call: Call, attempt: Attempt, fields: Json) -> AsyncIterator[aiohttp.ClientResponse]:
    """Leaving the block early closes the connection, which is what makes the engine stop."""
    async with call.gateway.session.post(
        attempt.backend.url + PATH,
        data=aiohttp.BytesPayload(encode(for_engine(fields, attempt.backend.revision))),
        headers=attempt.headers | {"Content-Type": "application/json"},
        allow_redirects=False,
    ) as reply:
        await require_ok(reply)
        if reply.content_type in ("application/json", "text/html"):
            raise EngineFaultError("wrong_format", f"it was {reply.content_type}")
        yield reply


def decoded(event: Json, field: str) -> bytes:
    try:
        return audio_in(event, field)
    except StreamError as error:
        raise EngineFaultError("wrong_format", str(error)) from None


class _Relay:
    response: web.StreamResponse

    def __init__(self, call: Call, fields: Json, stream: bool) -> None:
        self._call, self._fields, self._stream = call, fields, stream
        self._complete = False

    async def try_on(self, attempt: Attempt) -> None:
        async with post_speech(self._call, attempt, self._fields) as reply:
            if not self._stream:
                await self._whole(attempt, reply)
            elif reply.content_type == _EVENTS:
                await self._events(attempt, reply)
            else:
                await self._raw(attempt, reply)

    async def break_off(self, error: EngineFaultError) -> None:
        """Ends a response that has begun, in a way that the caller cannot take for a good end."""
        self._call.code = 502
        if self._complete:
            return
        if self.response.content_type != _EVENTS:
            _cut(self._call.request)
            return
        details = error_object(broken_off(error)) | {"partial_audio": True, "action": "discard"}
        event = encode({"type": "speech.audio.error", "error": details})
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(self._call.gateway.idle_seconds):
                await self.response.write(b"event: speech.audio.error\ndata: " + event + b"\n\n")

    async def _begin(self, attempt: Attempt, reply: aiohttp.ClientResponse) -> None:
        attempt.begun = True
        headers = {
            name: value
            for name, value in reply.headers.items()
            if name.lower().startswith(("content-type", "content-disposition", "x-")) and value.isascii()
        }
        if self._stream:
            headers |= {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        self.response = new_response(self._call, headers)
        if not self._stream:
            self.response.content_length = reply.content_length
        self._fields.clear()  # It may hold megabytes of reference audio, and is not sent again.
        try:
            await self.response.prepare(self._call.request)
        except ConnectionError:
            raise CallerLeftError from None

    async def _whole(self, attempt: Attempt, reply: aiohttp.ClientResponse) -> None:
        listener, held = attempt.listener, bytearray()
        while len(held) < HELD_BYTES and (chunk := await reply.content.readany()):
            listener.add(chunk)
            held += chunk
        if reply.content.at_eof():
            listener.finish()
            self._call.free()
            # While memory is short the pod's place stays taken, which bounds how many responses are held.
            if self._call.try_to_hold(len(held)):
                attempt.release_pod()
        else:
            listener.announce(reply.content_length or 0)
            listener.require_sound()
        await self._begin(attempt, reply)
        while held:
            await attempt.deliver(self.response.write, bytes(held[:SLICE_BYTES]))
            del held[:SLICE_BYTES]
        await self._pass_on(attempt, reply)

    async def _raw(self, attempt: Attempt, reply: aiohttp.ClientResponse) -> None:
        listener, held = attempt.listener, b""
        # A WAV header is no audio yet, so a failure after it can still be tried elsewhere.
        while not listener.size and (chunk := await reply.content.readany()):
            listener.add(chunk)
            held += chunk
        if not listener.size:
            listener.finish()
        await self._begin(attempt, reply)
        self._call.free()
        await attempt.deliver(self.response.write, held)
        del held
        await self._pass_on(attempt, reply)

    async def _pass_on(self, attempt: Attempt, reply: aiohttp.ClientResponse) -> None:
        read, listen, deliver = reply.content.readany, attempt.listener.add, attempt.deliver
        write = self._call.request.writer.write

        async def copy() -> None:
            while chunk := await read():
                listen(chunk)
                await deliver(write, chunk)

        # In a task of its own, or every chunk would resume the dozen coroutines that wait for this one.
        await asyncio.create_task(copy())
        self._complete = True
        attempt.listener.finish()

    async def _events(self, attempt: Attempt, reply: aiohttp.ClientResponse) -> None:
        """Only whole events are passed on, so that an error can follow any of them."""
        listener, pending, checked = attempt.listener, bytearray(), 0
        while chunk := await reply.content.readany():
            searched = max(checked, len(pending) - 3)
            pending += chunk
            if len(pending) > MAX_EVENT_BYTES:
                raise EngineFaultError("wrong_format", "an event did not end")
            ends = (at + len(blank) for blank in (b"\n\n", b"\n\r\n") if (at := pending.rfind(blank, searched)) >= 0)
            if (end := max(ends, default=0)) > checked:
                _hear_events(attempt, bytes(pending[checked:end]))
                checked = end
            if checked and listener.size:
                if not attempt.begun:
                    await self._begin(attempt, reply)
                    self._call.free()
                await attempt.deliver(self.response.write, bytes(pending[:checked]))
                del pending[:checked]
                checked = 0
        if pending[checked:].strip():
            raise EngineFaultError("disconnected", "it ended in the middle of an event")
        if not attempt.begun:
            listener.finish()
            await self._begin(attempt, reply)
        await attempt.deliver(self.response.write, bytes(pending))
        self._complete = True
        listener.finish()


def _cut(request: web.BaseRequest) -> None:
    """Without the last chunk of the encoding, every HTTP client reports a broken response."""
    if transport := request.transport:
        if request.version < aiohttp.HttpVersion11:  # It has no chunks, so only a reset tells. nginx may speak it.
            with suppress(OSError):
                transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        transport.close()


def _hear_events(attempt: Attempt, events: bytes) -> None:
    for line in events.split(b"\n"):
        if line.startswith(b"data:") and isinstance(event := parse_json(line[5:]), dict):
            if event.get("type") == "speech.audio.delta":
                attempt.listener.add(decoded(event, "audio"))
            elif event.get("type") == "speech.audio.error" or "error" in event:
                raise EngineFaultError("engine_error", "it reported an error", said=engine_said(event))
