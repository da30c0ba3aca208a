"""POST /v1/audio/speech: whole, as a raw stream, or as server-sent events."""

import asyncio
import base64
import json
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from cpu_engine.api import formats
from cpu_engine.api.responses import Stream, while_connected
from cpu_engine.api.schema import Format, SpeechRequest, validated
from cpu_engine.api.service import Service
from cpu_engine.deploy import FRAME_SECONDS
from cpu_engine.errors import EngineError, RequestError
from cpu_engine.work import Chunk

TIMESTAMPS_LIMIT = 4096
VOICE_HEADER = "X-Piper-Voice"
# Two references of 10 MB each, in base64.
MAX_BODY_BYTES = 32 * 1024 * 1024


async def create_speech(service: Service, request: Request) -> Response:
    body = validated(SpeechRequest, await _json_body(request))
    service.check_model(body)
    service.check_timestamps(body)
    utterance = await service.utterance(
        body.input,
        body,
        streaming=body.streaming,
        sample_rate=body.sample_rate,
        second_reference=body.ref_audio_2,
    )
    media_type = formats.MEDIA_TYPES[body.response_format]
    remark = "; nearest to the reference" if body.ref_audio else ""
    headers = {VOICE_HEADER: quote(utterance.voices[0]) + remark}
    if body.stream_format == "audio":
        return Stream(_raw(service.pipeline.speak(utterance), body.response_format), media_type, headers)
    if body.streaming:
        return Stream(_events(service.pipeline.speak(utterance), body), "text/event-stream", headers)
    audio = await while_connected(request.receive, service.pipeline.speak_whole(utterance))
    if body.word_timestamps:
        headers |= _timestamp_headers(audio)
    content = await asyncio.to_thread(formats.encode, audio, body.response_format)
    return Response(content, headers=headers, media_type=media_type)


async def _json_body(request: Request) -> object:
    if not request.headers.get("Content-Type", "").lower().startswith("application/json"):
        raise RequestError("The body must be sent as application/json")
    content = bytearray()
    async for piece in request.stream():
        content += piece
        if len(content) > MAX_BODY_BYTES:
            raise RequestError("The body is larger than 32 MB", 413)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RequestError(f"The body is not JSON: {error}") from error


def _timestamp_headers(audio: Chunk) -> dict[str, str]:
    value = json.dumps([word._asdict() for word in audio.words])
    if len(value) > TIMESTAMPS_LIMIT:
        return {"X-Word-Timestamps-Omitted": f"oversize; bytes={len(value)}; limit={TIMESTAMPS_LIMIT}"}
    return {"X-Word-Timestamps": value}


async def _pieces(chunks: AsyncGenerator[Chunk], name: Format) -> AsyncGenerator[tuple[bytes, float]]:
    """The stream's bytes, each piece with the seconds of audio in it."""
    needs_header = name == "wav"
    async with aclosing(chunks):
        async for chunk in chunks:
            if needs_header:
                needs_header = False
                yield formats.wav_header(chunk), 0
            if len(chunk.samples):
                yield formats.pcm(chunk), chunk.seconds


async def _raw(chunks: AsyncGenerator[Chunk], name: Format) -> AsyncGenerator[bytes]:
    async with aclosing(_pieces(chunks, name)) as pieces:
        async for piece, _ in pieces:
            yield piece


async def _events(chunks: AsyncGenerator[Chunk], body: SpeechRequest) -> AsyncGenerator[bytes]:
    seconds = 0.0
    try:
        async with aclosing(_pieces(chunks, body.response_format)) as pieces:
            async for piece, length in pieces:
                audio = base64.b64encode(piece).decode()
                yield _event("speech.audio.delta", audio=audio, response_format=body.response_format)
                seconds += length
    except EngineError as error:
        details = {"message": str(error), "type": "server_error", "param": None, "code": 500}
        partial = {"partial_audio": True, "action": "discard"} if seconds else {}
        yield _event("speech.audio.error", error=details | partial)
    else:
        words, frames = len(body.input.split()), math.ceil(seconds / FRAME_SECONDS)
        usage = {"input_tokens": words, "output_tokens": frames, "total_tokens": words + frames}
        yield _event("speech.audio.done", usage=usage)


def _event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
