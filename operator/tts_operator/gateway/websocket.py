"""The WebSocket `/v1/audio/speech/stream`.

The gateway keeps the session itself, and opens a socket to an engine for each piece of text that is to be spoken. So a
silent session holds no capacity and keeps no pod from draining, and each sentence goes to the pod with the least work.
"""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

import aiohttp
from aiohttp import web

from tts_operator.api.base import Json
from tts_operator.api.wording import quote
from tts_operator.errors import CallerLeftError, EngineFaultError, RefusedError
from tts_operator.gateway.attempts import speak
from tts_operator.gateway.audio import Playback
from tts_operator.gateway.call import Call
from tts_operator.gateway.job import Job
from tts_operator.gateway.refusals import broken_off
from tts_operator.gateway.responses import error_object
from tts_operator.gateway.sentences import Sentences
from tts_operator.gateway.speech import parse_object, read_speech, require_short, take_voice
from tts_operator.gateway.voices import Voices
from tts_operator.gateway.websocket_relay import PATH, SentenceRelay

MAX_MESSAGE_BYTES = 4 * 2**20
"""As in the engine."""
_CONFIG_SECONDS = 10
_MESSAGE_OVERHEAD = 128  # So that a flood of empty messages counts too.

# It warns with the subprotocols that a caller offers, and browsers put their key in those.
logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)


async def open_session(call: Call, voices: Voices) -> web.StreamResponse:
    call.transport = "websocket"
    socket = web.WebSocketResponse(compress=False, max_msg_size=MAX_MESSAGE_BYTES, timeout=1)
    if not (call.request.headers.get("Sec-WebSocket-Key", "").isascii() and socket.can_prepare(call.request)):
        raise RefusedError(400, "invalid_request", f"{PATH} takes only a WebSocket.")
    await socket.prepare(call.request)
    call.counted_in_parts = True
    await _Session(call, voices, socket).run()
    with suppress(TimeoutError):
        code = aiohttp.WSCloseCode.SERVICE_RESTART if call.gateway.closing.is_set() else aiohttp.WSCloseCode.OK
        await asyncio.wait_for(socket.close(code=code), 2)
    return socket


class _Session:
    def __init__(self, call: Call, voices: Voices, socket: web.WebSocketResponse) -> None:
        self._call, self._voices, self._socket = call, voices, socket
        self._inbox: asyncio.Queue[str | bytes] = asyncio.Queue()
        self._unread = 0
        self._config: Json | None = None
        self._config_size = 0
        self._voice: str | None = None
        self._sentences = Sentences("none")
        self._utterance = self._sentence = 0
        self._open = False
        self._between_utterances = asyncio.Event()
        self._status = 200
        """Of the open utterance. After a refusal the rest of its text is dropped."""
        self._playback, self._seconds = Playback(), 0.0
        """Of sentences that follow each other with no wait for the caller's text."""

    async def run(self) -> None:
        """Reading goes on during speech, to answer pings and to notice a caller who leaves."""
        tasks = [asyncio.create_task(it) for it in (self._read(), self._answer(), self._wait_to_close())]
        refusal = None
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except RefusedError as error:
            refusal = error
        except ConnectionError:  # In answering a ping.
            raise CallerLeftError from None
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if refusal or self._open:
                self._call.count(refusal.status if refusal else 499)
        if refusal:
            await self._send_error(refusal)

    async def _wait_to_close(self) -> None:
        """Between two utterances, where the caller loses nothing by connecting to another replica."""
        await self._call.gateway.closing.wait()
        await self._between_utterances.wait()

    async def _read(self) -> None:
        async for frame in self._socket:
            if frame.type is aiohttp.WSMsgType.ERROR:
                return
            self._unread += len(frame.data) + _MESSAGE_OVERHEAD
            self._call.require_small(self._unread)
            self._call.hold(len(frame.data) + _MESSAGE_OVERHEAD)
            self._between_utterances.clear()
            self._inbox.put_nowait(frame.data)

    async def _answer(self) -> None:
        while True:
            data = await self._next()
            self._call.authenticate()  # A session may outlive its key.
            try:
                if not await self._handle(parse_object(data), len(data)):
                    return
            except RefusedError as error:
                if self._config is None:
                    raise
                await self._send_error(error)
            await asyncio.sleep(0)  # A full inbox never waits, and would hold up every other stream.

    async def _next(self) -> str | bytes:
        if self._inbox.empty() or not self._sentence:
            self._playback, self._seconds = Playback(), 0
        idle = self._call.gateway.idle_seconds
        limit = min(idle, _CONFIG_SECONDS) if self._config is None else idle
        if self._inbox.empty() and not self._open:
            self._between_utterances.set()
        try:
            async with asyncio.timeout(limit):
                data = await self._inbox.get()
        except TimeoutError:
            raise RefusedError(408, "idle_timeout", f"No message came for {limit} s.") from None
        self._unread -= len(data) + _MESSAGE_OVERHEAD
        self._call.try_to_hold(-len(data) - _MESSAGE_OVERHEAD)
        return data

    async def _handle(self, message: Json, size: int) -> bool:
        """Whether the session goes on."""
        match message.get("type"):
            case "session.config":
                self._configure(message, size)
            case other if self._config is None:
                raise RefusedError(400, "invalid_request", f"The first message is {quote(other)}: send session.config.")
            case "input.text":
                if not isinstance(text := message.get("text", ""), str):
                    raise RefusedError(400, "invalid_value", "input.text needs a string in text.", param="text")
                self._open |= bool(text)
                await self._say(text)
            case "input.done":
                await self._say(None)
                done = {"utterance_index": self._utterance, "total_sentences": self._sentence}
                self._call.count(self._status)
                self._utterance, self._sentence, self._open, self._status = self._utterance + 1, 0, False, 200
                await self._send({"type": "session.done", **done})
            case "session.close":
                return False
            case other:
                raise RefusedError(400, "invalid_request", f"There is no message of type {quote(other)}.")
        return True

    def _configure(self, config: Json, size: int) -> None:
        call = self._call
        if self._open:
            raise RefusedError(400, "invalid_request", "An utterance is open. Send input.done before session.config.")
        model = call.gateway.directory.model_for(call.caller, config.get("model"))
        sentences, voice = Sentences(config.pop("split_granularity", "none")), take_voice(config)
        # The engine reads neither from a session's settings, so they must not change what is expected of it.
        config = {name: value for name, value in config.items() if name not in ("sample_rate", "duration_seconds")}
        read_speech(config | {"input": ""}, "input")
        call.hold(size - self._config_size)
        call.model, call.revision = model.name, ""
        self._config, self._config_size, self._sentences, self._voice = config, size, sentences, voice

    async def _say(self, text: str | None) -> None:
        """None ends the utterance."""
        try:
            if self._status == 200:
                require_short(len(self._sentences.rest) + len(text or ""))
                for sentence in self._sentences.end() if text is None else self._sentences.add(text):
                    await self._speak(sentence)
        except RefusedError as error:
            self._status = error.status
            self._sentences.end()
            await self._send_error(error)
        except EngineFaultError:
            self._status = 502
            self._sentences.end()

    async def _speak(self, sentence: str) -> None:
        call, config = self._call, (self._config or {}) | {"voice": self._voice}
        call.model = call.gateway.directory.model_for(call.caller, config.get("model") or call.model).name
        job = Job(
            call=call,
            speech=read_speech(config | {"input": sentence}, "input"),
            stream=bool(config.get("stream_audio")),
            asked=time.monotonic(),
            find_voice=self._voices.finder(call, config),
            characters=len(sentence),
            resumed=self._sentence > 0,
            playback=self._playback,
            seconds_before=self._seconds,
        )
        position = {"utterance_index": self._utterance, "sentence_index": self._sentence}
        relay = SentenceRelay(call, self._socket, position)
        try:
            await speak(job, partial(relay.try_on, config, sentence))
        except EngineFaultError as error:
            await self._send_error(broken_off(error), partial_audio=True, action="discard")
            await self._send({"type": "audio.done", **position, "total_bytes": relay.sent, "error": True})
            raise
        finally:
            self._sentence += relay.begun
            self._seconds += relay.seconds

    async def _send_error(self, error: RefusedError, **more: object) -> None:
        """As the engine writes one, with OpenAI's error object beside it."""
        shaped = error_object(error)
        details = {"status": error.status, "retry_after": error.retry_after, "error": shaped}
        await self._send({"type": "error", "message": shaped["message"], **details, **more})

    async def _send(self, message: Json) -> None:
        try:
            async with asyncio.timeout(self._call.gateway.idle_seconds):
                await self._socket.send_json(message)
        except (TimeoutError, ConnectionError):
            raise CallerLeftError from None
