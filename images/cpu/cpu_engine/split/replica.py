"""The head's view of one codec worker."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import asdict
from typing import Any

import numpy as np

from cpu_engine.errors import EngineError
from cpu_engine.split.wire import Link
from cpu_engine.work import Chunk, Job, WordTime


class Replica:
    def __init__(self, replica_id: int) -> None:
        self.id = replica_id
        self.ready = asyncio.Event()
        self.detached = False
        self.last_heartbeat = time.monotonic()
        self.requests: dict[str, asyncio.Queue[dict[str, Any]]] = {}
        self._input: asyncio.Future[Link] = asyncio.get_running_loop().create_future()

    @property
    def alive(self) -> bool:
        return self.ready.is_set() and not self.detached

    async def on_handshake(self, link: Link) -> None:
        await link.receive()
        await asyncio.shield(self._input)
        self.last_heartbeat = time.monotonic()
        self.ready.set()

    async def on_input(self, link: Link) -> None:
        await link.receive()
        if not self._input.done():
            self._input.set_result(link)
            await link.receive()  # Holds the link open until the worker goes.

    async def on_output(self, link: Link) -> None:
        while True:
            message = await link.receive()
            if queue := self.requests.get(str(message.get("request_id"))):
                queue.put_nowait(message)

    def detach(self) -> None:
        self.detached = True
        if self._input.done():
            self._input.result().close()
        for queue in self.requests.values():
            queue.put_nowait({"error": "stage replica disappeared"})

    async def decode(self, job: Job, sender: tuple[str, int]) -> AsyncGenerator[Chunk]:
        """A broken link goes unnoticed, as with ZeroMQ: the request waits until the replica is detached."""
        link = self._input.result()
        queue = self.requests[job.request_id] = asyncio.Queue()
        link.send(request_id=job.request_id, chunks=len(job.phrases), sender=sender, **asdict(job.delivery))
        try:
            while not (message := await queue.get()).get("done"):
                if "error" in message:
                    raise EngineError(message["error"])
                samples = np.frombuffer(message["payload"], "<f4").reshape(-1, message["channels"])
                words = tuple(WordTime(*word) for word in message["words"])
                yield Chunk(samples, message["sample_rate"], words, self.id)
        finally:
            del self.requests[job.request_id]
            link.send(request_id=job.request_id, abort=True)
