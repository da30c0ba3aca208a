"""Callers. Each asks for one raw stream on a new connection, and notes when a player would have run out of audio."""

import asyncio
import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, cast

from e2e.bench.gateway.engine import BYTES_PER_SECOND, VOICE, audio_bytes

End = Literal["complete", "refused", "failed", "unfinished"]

MODEL = "narrator"
# The player begins this long after the first audio. It is the longest gap that the canary takes to be inaudible.
BUFFER_SECONDS = 0.1

_TEXT = "Thank you for calling. Your parcel left our depot this morning and should reach you before noon. "


@dataclass(frozen=True)
class Arrival:
    at: float
    letters: int
    choice: float
    """From 0 to 1. It picks among the addresses that the caller has."""


@dataclass(frozen=True)
class Outcome:
    end: End
    first_audio: float | None
    gap: bool
    letters: int

    def good(self, start_seconds: float) -> bool:
        return self.end == "complete" and not self.gap and (self.first_audio or math.inf) <= start_seconds


@cache
def _request(letters: int) -> bytes:
    text = (_TEXT * (letters // len(_TEXT) + 1))[:letters]
    fields = {"model": MODEL, "input": text, "voice": VOICE, "response_format": "pcm", "stream_format": "audio"}
    body = json.dumps(fields).encode()
    head = b"POST /v1/audio/speech HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Call(asyncio.Protocol):
    def __init__(self, letters: int) -> None:
        self.audio_bytes = 0
        self._letters = letters
        self._started = time.monotonic()
        self._first_audio_at: float | None = None
        self._gap = False
        self._status: int | None = None
        self._unparsed = b""
        self._chunk_left = 0
        """Bytes to come of the HTTP chunk, with its line end."""
        self._outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._transport: asyncio.Transport | None = None

    async def make(self, port: int) -> Outcome:
        try:
            await asyncio.get_running_loop().create_connection(lambda: self, "127.0.0.1", port)
        except OSError:
            self._end("failed")
        return await self._outcome

    def hang_up(self) -> None:
        self._check_playback(time.monotonic())
        self._end("unfinished")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._outcome.done():
            self._transport.close()
        else:
            self._transport.write(_request(self._letters))

    def connection_lost(self, exc: Exception | None) -> None:
        self._end("failed")

    def data_received(self, data: bytes) -> None:
        data, self._unparsed, position = self._unparsed + data, b"", 0
        while position < len(data) and not self._outcome.done():
            if self._chunk_left:
                taken = min(self._chunk_left, len(data) - position)
                if self._chunk_left > 2:
                    self._hear(min(taken, self._chunk_left - 2))
                self._chunk_left -= taken
                position += taken
                continue
            separator = b"\r\n" if self._status else b"\r\n\r\n"
            if (end := data.find(separator, position)) < 0:
                self._unparsed = data[position:]
                return
            (self._read_chunk_size if self._status else self._read_head)(data[position:end])
            position = end + len(separator)

    def _read_head(self, head: bytes) -> None:
        self._status = int(head.split(b" ", 2)[1])
        if self._status in (429, 503):  # HAProxy's answer at the end of `timeout queue` is 503.
            self._end("refused")
        elif self._status != 200 or b"transfer-encoding: chunked" not in head.lower():
            self._end("failed")

    def _read_chunk_size(self, line: bytes) -> None:
        if size := int(line, 16):
            self._chunk_left = size + 2
        else:
            self._end("complete" if self.audio_bytes == audio_bytes(self._letters) else "failed")

    def _hear(self, size: int) -> None:
        now = time.monotonic()
        self._first_audio_at = self._first_audio_at or now
        self._check_playback(now)
        self.audio_bytes += size

    def _check_playback(self, now: float) -> None:
        if self._first_audio_at and now > self._first_audio_at + BUFFER_SECONDS + self.audio_bytes / BYTES_PER_SECOND:
            self._gap = True

    def _end(self, end: End) -> None:
        if not self._outcome.done():
            first_audio = self._first_audio_at and self._first_audio_at - self._started
            self._outcome.set_result(Outcome(end, first_audio, self._gap, self._letters))
        if self._transport:
            self._transport.close()


@dataclass(frozen=True)
class Window:
    """Streams count if they arrive in it. Arrivals go on before and after it, so that those meet the same load."""

    opens: float
    seconds: float
    longest_stream: float
    """From a request to the end of its audio, for any stream that could be good."""

    @property
    def closes(self) -> float:
        return self.opens + self.seconds

    @property
    def run_ends(self) -> float:
        return self.closes + self.longest_stream

    def counts(self, arrival: Arrival) -> bool:
        return self.opens <= arrival.at < self.closes


class Traffic:
    """Its times count from its creation."""

    def __init__(self, ports: Sequence[int], arrivals: Sequence[Arrival], window: Window) -> None:
        self._ports, self._arrivals, self._window = ports, arrivals, window
        self._began = time.monotonic()
        self._calls: list[Call] = []

    async def run(self) -> list[Outcome]:
        """Gives the outcomes of the streams that count."""
        counted = []
        async with asyncio.TaskGroup() as group:
            for arrival in self._arrivals:
                await self.until(arrival.at)
                self._calls.append(call := Call(arrival.letters))
                task = group.create_task(call.make(self._ports[int(arrival.choice * len(self._ports))]))
                if self._window.counts(arrival):
                    counted.append(task)
            await self.until(self._window.run_ends)
            for call in self._calls:
                call.hang_up()
        return [task.result() for task in counted]

    async def until(self, moment: float) -> None:
        if (wait := self._began + moment - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def audio_seconds(self) -> float:
        """What all callers have received so far."""
        return sum(call.audio_bytes for call in self._calls) / BYTES_PER_SECOND
