"""Simulated engines that stream raw PCM as vLLM-Omni does, at a speed that depends on how many streams they have.

As in a batch, all streams of an engine advance together. So an engine keeps one count of the audio that it has made for
each stream, and one timer. They are written on bare protocols because one core must carry them and their callers.
"""

import asyncio
import heapq
import json
import math
import re
import struct
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import cast

VARIANT, VOICE = "piper-24k-mono", "ljspeech"
BYTES_PER_SECOND = 2 * 24_000
SECONDS_PER_LETTER = 0.065

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: audio/pcm\r\ntransfer-encoding: chunked\r\n\r\n"
_PAGES = {b"/health": b"", b"/v1/audio/voices": json.dumps({"voices": [VOICE], "uploaded_voices": []}).encode()}
_TONE = struct.pack("<120h", *(round(8000 * math.sin(math.tau * step / 120)) for step in range(120)))


def audio_bytes(letters: int) -> int:
    return letters * round(SECONDS_PER_LETTER * BYTES_PER_SECOND)


@cache
def _chunk(size: int) -> bytes:
    return b"%x\r\n%s\r\n" % (size, (_TONE * (size // len(_TONE) + 1))[:size])


@dataclass(frozen=True)
class Pace:
    speed: Callable[[int], float]
    """Of each stream over real time, with so many streams at once."""
    chunk_seconds: float
    first_chunk_at_once: bool = False


@dataclass(slots=True, eq=False)
class _Stream:
    transport: asyncio.Transport
    bytes_left: int


class Engine:
    def __init__(self, pace: Pace) -> None:
        self.port = 0
        self.streams: set[_Stream] = set()
        self.most_streams = 0
        self._pace = pace
        self._chunk_bytes = round(pace.chunk_seconds * BYTES_PER_SECOND)
        self._made = 0.0
        """Seconds of audio that a stream would have had by `_counted_at`, had it always been there."""
        self._counted_at = time.monotonic()
        self._due: list[tuple[float, int, _Stream]] = []
        """A heap of each stream with the value of `_made` at which its next chunk is complete."""
        self._order = count()
        self._timer: asyncio.TimerHandle | None = None

    def start(self, stream: _Stream) -> None:
        self._advance()
        self.streams.add(stream)
        self.most_streams = max(self.most_streams, len(self.streams))
        if self._pace.first_chunk_at_once:
            self._send(stream)
        else:
            self._plan(stream)
        self._tick()

    def cancel(self, stream: _Stream) -> None:
        if stream in self.streams:
            self._advance()
            self.streams.discard(stream)
            self._tick()

    def _plan(self, stream: _Stream) -> None:
        seconds = min(stream.bytes_left, self._chunk_bytes) / BYTES_PER_SECOND
        heapq.heappush(self._due, (self._made + seconds, next(self._order), stream))

    def _send(self, stream: _Stream) -> None:
        size = min(stream.bytes_left, self._chunk_bytes)
        stream.bytes_left -= size
        if not stream.transport.is_closing():
            stream.transport.write(_chunk(size) if stream.bytes_left else _chunk(size) + b"0\r\n\r\n")
        if stream.bytes_left:
            self._plan(stream)
        else:
            self.streams.remove(stream)

    def _advance(self) -> None:
        """Goes from chunk to chunk, so that a late timer costs the engine none of its speed."""
        now = time.monotonic()
        while self.streams:
            speed = self._pace.speed(len(self.streams))
            complete_at = self._counted_at + (self._due[0][0] - self._made) / speed
            if complete_at > now:
                self._made += (now - self._counted_at) * speed
                break
            self._counted_at = complete_at
            self._made, _, stream = heapq.heappop(self._due)
            if stream in self.streams:
                self._send(stream)
        self._counted_at = now

    def _tick(self) -> None:
        self._advance()
        if self._timer:
            self._timer.cancel()
        if not self.streams:
            self._due.clear()
            return
        wait = (self._due[0][0] - self._made) / self._pace.speed(len(self.streams))
        # uvloop rounds to milliseconds, and would spin on less.
        self._timer = asyncio.get_running_loop().call_later(wait + 0.001, self._tick)


class _Connection(asyncio.Protocol):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._received = b""
        self._stream: _Stream | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not ended or (length and len(body) < int(length[1])):
            return
        self._received = b""
        path = head.split(b" ", 2)[1]
        if path == b"/v1/audio/speech":
            self._transport.write(_STREAM_HEAD)
            self._stream = _Stream(self._transport, audio_bytes(len(json.loads(body)["input"])))
            self._engine.start(self._stream)
        else:
            status, page = b"200 OK" if path in _PAGES else b"404 Not Found", _PAGES.get(path, b"")
            headers = b"content-type: application/json\r\ncontent-length: %d" % len(page)
            self._transport.write(b"HTTP/1.1 %s\r\n%s\r\n\r\n%s" % (status, headers, page))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._stream:
            self._engine.cancel(self._stream)


@asynccontextmanager
async def fleet(size: int, pace: Pace) -> AsyncIterator[list[Engine]]:
    engines = [Engine(pace) for _ in range(size)]
    async with AsyncExitStack() as stack:
        for engine in engines:
            server = await asyncio.get_running_loop().create_server(
                partial(_Connection, engine), "127.0.0.1", 0, backlog=1024
            )
            stack.callback(server.close)
            engine.port = server.sockets[0].getsockname()[1]
        yield engines
