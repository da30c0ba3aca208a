"""Wrappers for the codec stage. They act where the audio is made: in a worker, when the engine is split."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from cpu_engine.errors import EngineError
from cpu_engine.work import Chunk, Codec, Delivery, Job, Phrase
from e2e.faulty.switch import Switch

SLICE_SECONDS = 0.25
POLL_SECONDS = 0.2
REMEMBERED_TEXTS = 128


@dataclass
class Wrapper:
    inner: Codec

    @property
    def alive(self) -> bool:
        return self.inner.alive


@dataclass
class Remembering(Wrapper):
    """Speaks each text once, so that steady callers cost no CPU."""

    spoken: dict[tuple[tuple[Phrase, ...], Delivery], list[Chunk]] = field(default_factory=dict)

    async def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        key = job.phrases, job.delivery
        if key in self.spoken:
            chunks = self.spoken[key] = self.spoken.pop(key)
            for chunk in chunks:
                yield chunk
            return
        chunks = []
        async with aclosing(self.inner.decode(job)) as fresh:
            async for chunk in fresh:
                chunks.append(chunk)
                yield chunk
        self.spoken[key] = chunks
        if len(self.spoken) > REMEMBERED_TEXTS:
            del self.spoken[next(iter(self.spoken))]


@dataclass
class Paced(Wrapper):
    """Slows streams to a real-time factor by sleeping."""

    factor: float

    def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        chunks = self.inner.decode(job)
        return paced(chunks, self.factor) if job.delivery.streaming else chunks


async def paced(chunks: AsyncGenerator[Chunk], factor: float) -> AsyncGenerator[Chunk]:
    due = time.monotonic()
    async with aclosing(chunks):
        async for chunk in chunks:
            for piece in sliced(chunk):
                await asyncio.sleep(due - time.monotonic())
                yield piece
                due += piece.seconds * factor


def sliced(chunk: Chunk) -> list[Chunk]:
    step = round(SLICE_SECONDS * chunk.sample_rate)
    return [
        replace(chunk, samples=chunk.samples[start : start + step], words=() if start else chunk.words)
        for start in range(0, max(1, len(chunk.samples)), step)
    ]


@dataclass
class Failing(Wrapper):
    """`dead_stage`, which also catches the requests already in flight."""

    switch: Switch

    @property
    def alive(self) -> bool:
        return self.inner.alive and self.switch.mode != "dead_stage"

    async def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        self._check()
        async with aclosing(self.inner.decode(job)) as chunks:
            async for chunk in chunks:
                self._check()
                yield chunk

    def _check(self) -> None:
        if self.switch.mode == "dead_stage":
            raise EngineError("Stage 1 is dead")
