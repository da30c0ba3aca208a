"""Admits a request and takes it through both stages."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from cpu_engine.deploy import Deploy
from cpu_engine.errors import EngineError
from cpu_engine.metrics import Metrics, RequestMeter
from cpu_engine.talker import Talker
from cpu_engine.work import Chunk, Codec, Job, Utterance, join


class Pipeline:
    def __init__(self, talker: Talker, codec: Codec, deploy: Deploy, metrics: Metrics) -> None:
        self._talker = talker
        self._codec = codec
        self._progressive = deploy.async_chunk
        self._slots = asyncio.Semaphore(deploy.max_num_seqs)
        self._metrics = metrics

    @property
    def healthy(self) -> bool:
        """As upstream's: that each stage exists, not that it makes progress."""
        return self._codec.alive

    async def speak(self, utterance: Utterance) -> AsyncGenerator[Chunk]:
        meter = RequestMeter(self._metrics, utterance.delivery.streaming)
        try:
            async with self._slot():
                meter.admitted()
                job = Job(uuid.uuid4().hex, await self._talker.phrases(utterance), utterance.delivery)
                async with aclosing(self._decode(job)) as chunks:
                    async for chunk in chunks:
                        meter.produced(chunk)
                        yield chunk
        except BaseException as error:
            meter.aborted(by_client=not isinstance(error, EngineError))
            raise
        meter.completed(sum(len(phrase.phonemes) for phrase in job.phrases))

    async def speak_whole(self, utterance: Utterance) -> Chunk:
        return join([chunk async for chunk in self.speak(utterance)])

    async def _decode(self, job: Job) -> AsyncGenerator[Chunk]:
        async with aclosing(self._codec.decode(job)) as chunks:
            if self._progressive:
                async for chunk in chunks:
                    yield chunk
            else:
                yield join([chunk async for chunk in chunks])

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        with self._metrics.waiting.track_inprogress():
            await self._slots.acquire()
        try:
            with self._metrics.running.track_inprogress():
                yield
        finally:
            self._slots.release()
