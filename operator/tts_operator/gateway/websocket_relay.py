"""Has an engine speak one sentence of a WebSocket session, on a socket of its own."""

from contextlib import suppress

import aiohttp
from aiohttp import web

from tts_operator.api.base import Json
from tts_operator.canary.client.events import parse_json
from tts_operator.errors import EngineFaultError, RefusedError
from tts_operator.gateway.call import Call
from tts_operator.gateway.job import Attempt
from tts_operator.gateway.refusals import engine_said
from tts_operator.gateway.relay import decoded
from tts_operator.gateway.speech import for_engine

PATH = "/v1/audio/speech/stream"
_MAX_AUDIO_MESSAGE_BYTES = 2**26
_CLOSE_AT_ONCE = aiohttp.ClientWSTimeout(ws_close=0.01)


class SentenceRelay:
    """Relays one sentence, numbered as the caller's session counts."""

    def __init__(self, call: Call, socket: web.WebSocketResponse, position: Json) -> None:
        self._call, self._socket, self._position = call, socket, position
        self.begun = False
        self.sent = 0
        self.seconds = 0.0

    async def try_on(self, config: Json, text: str, attempt: Attempt) -> None:
        try:
            engine = await self._call.gateway.session.ws_connect(
                attempt.backend.url + PATH,
                headers=attempt.headers,
                max_msg_size=_MAX_AUDIO_MESSAGE_BYTES,
                timeout=_CLOSE_AT_ONCE,
            )
        except aiohttp.WSServerHandshakeError as error:
            message = f"it refused the WebSocket with {error.status}"
            raise EngineFaultError("engine_error", message, wrong_key=error.status in (401, 403)) from None
        async with engine:
            with suppress(ConnectionError):  # An engine that closes at once has said why.
                await engine.send_json(for_engine(config, attempt.backend.revision))
                await engine.send_json({"type": "input.text", "text": text})
                await engine.send_json({"type": "input.done"})
            await self._relay(engine, attempt, whole=not config.get("stream_audio"))

    async def _relay(self, engine: "aiohttp.ClientWebSocketResponse[bool]", attempt: Attempt, whole: bool) -> None:
        """`audio.start` waits for the first audio, so that a failure between the two can be tried elsewhere."""
        listener, start = attempt.listener, None
        async for frame in engine:
            parsed = parse_json(frame.data) if frame.type is aiohttp.WSMsgType.TEXT else None
            message: Json = parsed if isinstance(parsed, dict) else {}
            kind = message.get("type")
            if kind == "audio.start":
                start = message
                continue
            if frame.type is aiohttp.WSMsgType.BINARY:
                listener.add(frame.data)
                if whole:
                    listener.finish()
            elif kind == "audio.chunk":
                listener.add(decoded(message, "audio_b64"))
            elif kind == "audio.done":
                listener.finish()
            elif kind == "error" and not (start or attempt.begun):
                raise RefusedError(400, "invalid_request", engine_said(message))
            elif kind == "error":
                said = engine_said(message)
                raise EngineFaultError("engine_error", "it reported an error", said=said, may_be_callers=True)
            else:
                continue
            if start:
                await attempt.deliver(self._socket.send_json, start | self._position)
                start = None
            if kind is None:
                await attempt.deliver(self._socket.send_bytes, frame.data)
            else:
                await attempt.deliver(self._socket.send_json, message | self._position)
            self.begun, self.sent = True, listener.size
            if kind == "audio.done":
                self.seconds = listener.seconds
                return
        raise EngineFaultError("disconnected", "its WebSocket closed")
