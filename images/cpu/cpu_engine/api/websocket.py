"""/v1/audio/speech/stream: text comes in pieces, and audio goes back sentence by sentence."""

import asyncio
import base64
import json
import re
from contextlib import aclosing, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from cpu_engine.api import formats
from cpu_engine.api.schema import SessionConfig, validated
from cpu_engine.api.service import Service
from cpu_engine.errors import EngineError, RequestError
from cpu_engine.work import Utterance

CONFIG_SECONDS, IDLE_SECONDS = 10, 30
MAX_CONFIG_SIZE, MAX_TEXT_SIZE = 4 * 1024 * 1024, 128 * 1024
# Upstream announces this whatever the audio's rate is.
ANNOUNCED_RATE = 24000
BOUNDARIES = {
    "sentence": re.compile(r"(?<=[.!?])\s|(?<=[。！？])(?=.)"),
    "clause": re.compile(r"(?<=[.!?,;])\s|(?<=[。！？，；])(?=.)"),
}


async def converse(service: Service, socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        await Session(socket, service).run()
        await socket.close()


class Session:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket = socket
        self._service = service
        self._config: SessionConfig | None = None
        self._buffer: str | None = None  # None between utterances.
        self._place = {"utterance_index": 0, "sentence_index": 0}
        self._sent_bytes = 0

    async def run(self) -> None:
        while True:
            try:
                async with asyncio.timeout(IDLE_SECONDS if self._config else CONFIG_SECONDS):
                    frame = await self._socket.receive()
            except TimeoutError:
                awaited = "Idle timeout: no message" if self._config else "Timeout waiting for session.config"
                await self._send("error", message=awaited)
                return
            if frame["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            try:
                message = _parse(frame.get("text") or "")
                if message.get("type") == "session.close" and self._config:
                    return
                await self._handle(message)
            except RequestError as error:
                await self._send("error", message=str(error))
                if self._config is None:
                    return

    async def _handle(self, message: dict[str, Any]) -> None:
        kind = message.get("type")
        if kind == "session.config":
            if self._buffer is not None:
                raise RequestError("session.config cannot change in mid-utterance: send input.done first")
            config = validated(SessionConfig, message)
            self._service.check_model(config)
            self._config = config
        elif self._config is None:
            raise RequestError(f"Expected session.config, got: {kind}")
        elif kind == "input.text":
            await self._take(message.get("text", ""), self._config)
        elif kind == "input.done":
            await self._say(self._buffer or "", self._config)
            index, total = self._place.values()
            await self._send("session.done", utterance_index=index, total_sentences=total)
            self._buffer, self._place = None, {"utterance_index": index + 1, "sentence_index": 0}
        else:
            raise RequestError(f"Unknown message type: {kind}")

    async def _take(self, text: object, config: SessionConfig) -> None:
        if not isinstance(text, str):
            raise RequestError("input.text needs a string in `text`")
        if text:
            pending, boundary = (self._buffer or "") + text, BOUNDARIES.get(config.split_granularity)
            *sentences, self._buffer = boundary.split(pending) if boundary else [pending]
            for sentence in sentences:
                await self._say(sentence, config)

    async def _say(self, text: str, config: SessionConfig) -> None:
        if not text.strip():
            return
        try:
            self._service.check_timestamps(config)
            if config.word_timestamps and not config.stream_audio:
                raise RequestError("word_timestamps needs stream_audio and response_format pcm")
        except RequestError as error:
            await self._send("error", message=str(error))
        else:
            await self._send_sentence(text.strip(), config)
        self._place["sentence_index"] += 1

    async def _send_sentence(self, text: str, config: SessionConfig) -> None:
        details: dict[str, object] = {"sentence_text": text, "format": config.response_format}
        if config.stream_audio:
            details["sample_rate"] = ANNOUNCED_RATE
        if config.word_timestamps:
            details["word_timestamps"] = True
        await self._send("audio.start", **self._place, **details)
        self._sent_bytes, failed = 0, False
        try:
            utterance = await self._service.utterance(text, config, streaming=config.stream_audio)
            await self._send_audio(utterance, config)
        except (RequestError, EngineError) as error:
            failed = True
            partial = {"partial_audio": True, "action": "discard"} if self._sent_bytes else {}
            await self._send("error", message=f"Generation failed: {error}", **partial)
        await self._send("audio.done", **self._place, total_bytes=self._sent_bytes, error=failed)

    async def _send_audio(self, utterance: Utterance, config: SessionConfig) -> None:
        pipeline = self._service.pipeline
        if not config.stream_audio:
            await self._send_bytes(formats.encode(await pipeline.speak_whole(utterance), config.response_format))
            return
        words: list[dict[str, Any]] = []
        count, rate = 0, ANNOUNCED_RATE
        async with aclosing(pipeline.speak(utterance)) as chunks:
            async for chunk in chunks:
                rate = chunk.sample_rate
                words += [word._asdict() for word in chunk.words]
                if config.word_timestamps:
                    await self._send_chunk(count, formats.pcm(chunk), rate, None)
                    count += 1
                else:
                    await self._send_bytes(formats.pcm(chunk))
        if config.word_timestamps:
            await self._send_chunk(count, b"", rate, words)

    async def _send_bytes(self, audio: bytes) -> None:
        self._sent_bytes += len(audio)
        await self._socket.send_bytes(audio)

    async def _send_chunk(self, number: int, audio: bytes, rate: int, words: list[dict[str, Any]] | None) -> None:
        start = self._sent_bytes if words is None else 0
        self._sent_bytes += len(audio)
        await self._send(
            "audio.chunk",
            **self._place,
            chunk_id=number,
            # Upstream counts these as if the audio were mono.
            chunk_start_ms=round(500 * start / rate),
            chunk_end_ms=round(500 * self._sent_bytes / rate),
            sample_rate=rate,
            audio_b64=base64.b64encode(audio).decode(),
            timestamps=words,
        )

    async def _send(self, kind: str, **fields: object) -> None:
        await self._socket.send_text(json.dumps({"type": kind, **fields}))


def _parse(text: str) -> dict[str, Any]:
    try:
        message = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RequestError("Invalid JSON message") from error
    if not isinstance(message, dict):
        raise RequestError("A message must be a JSON object")
    if len(text) > (MAX_CONFIG_SIZE if message.get("type") == "session.config" else MAX_TEXT_SIZE):
        raise RequestError("The message is too large")
    return message
