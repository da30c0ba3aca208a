"""The head: registers codec workers, watches their heartbeats and spreads requests over them."""

import asyncio
import errno
import itertools
import logging
import os
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from cpu_engine.command import Options
from cpu_engine.deploy import SHARED_MEMORY, Deploy
from cpu_engine.errors import EngineError, StartupError
from cpu_engine.split.connector import Sender
from cpu_engine.split.replica import Replica
from cpu_engine.split.wire import Link, Listeners
from cpu_engine.work import Chunk, Job

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5.0
DISPATCH_SECONDS = 10
POLL_SECONDS = 0.2
# The coordinator's second port and the three of the head's own stage: unused here, but they take numbers.
IDLE_PORTS = 4


class Head:
    def __init__(self, options: Options, deploy: Deploy) -> None:
        if deploy.connector.name == SHARED_MEMORY:
            raise StartupError(f"Stages in separate processes need a network connector, not {SHARED_MEMORY}")
        self._options = options
        self._address = options.omni_master_address
        extra = deploy.connector.extra
        # Upstream adds 1024 a replica, 16 a rank and the stage id: all zero for the one talker.
        self._sender_address = (self._address if extra.host == "auto" else extra.host, extra.zmq_port)
        self._sender = Sender()
        self._listeners = Listeners()
        self._replicas = [Replica(number) for number in range(deploy.codec_replicas)]
        self._ids = itertools.count()
        self._turns = itertools.count()
        self._next_port = int(os.environ.get("VLLM_PORT", "0"))
        self._coordinator_port = 0
        self._watch: asyncio.Task[None] | None = None

    @property
    def alive(self) -> bool:
        return any(replica.alive for replica in self._replicas)

    async def start(self) -> None:
        """Returns once `num_replicas` workers are ready. One that dies on the way keeps its slot."""
        options, awaited = self._options, list(self._replicas)
        await self._listeners.listen(*self._sender_address, self._sender.answer)
        self._coordinator_port = await self._allocate(self._on_heartbeats)
        for _ in range(IDLE_PORTS):
            await self._allocate(lambda _: asyncio.sleep(0))
        await self._listeners.listen(self._address, options.omni_master_port, self._on_registration)
        log.info("[OmniMasterServer] Listening on tcp://%s:%d", self._address, options.omni_master_port)
        self._watch = asyncio.create_task(self._detach_the_silent())
        try:
            async with asyncio.timeout(min(options.stage_init_timeout, options.init_timeout)):
                for replica in awaited:
                    await replica.ready.wait()
        except TimeoutError:
            raise StartupError(f"Timed out waiting for stage 1 replica {replica.id}") from None

    def close(self) -> None:
        self._listeners.close()
        if self._watch:
            self._watch.cancel()

    async def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        replica = await self._pick()
        with self._sender.offering(job):
            async with aclosing(replica.decode(job, self._sender_address)) as chunks:
                async for chunk in chunks:
                    yield chunk

    async def _pick(self) -> Replica:
        deadline = time.monotonic() + DISPATCH_SECONDS
        while not (live := [replica for replica in self._replicas if replica.alive]):
            if time.monotonic() > deadline:
                raise EngineError("Stage 1 has no live replica")
            await asyncio.sleep(POLL_SECONDS)
        if self._options.omni_lb_policy == "round-robin":
            return live[next(self._turns) % len(live)]
        random.shuffle(live)
        if self._options.omni_lb_policy == "least-queue-length":
            live.sort(key=lambda replica: len(replica.requests))
        return live[0]

    async def _allocate(self, converse: Callable[[Link], Awaitable[None]]) -> int:
        """The next free port from VLLM_PORT upwards, or any free one. It is never given back."""
        while 0 < (port := self._next_port) <= 65535:
            self._next_port += 1
            try:
                return await self._listeners.listen(self._address, port, converse)
            except StartupError as error:
                if getattr(error.__cause__, "errno", None) != errno.EADDRINUSE:
                    raise
        return await self._listeners.listen(self._address, port, converse)

    async def _on_registration(self, link: Link) -> None:
        if (await link.receive()).get("stage_id") != 1:
            return
        number = next(self._ids)
        if number == len(self._replicas):
            self._replicas.append(Replica(number))
        replica = self._replicas[number]
        ports = [await self._allocate(on) for on in (replica.on_handshake, replica.on_input, replica.on_output)]
        link.send(
            replica_id=number,
            host=self._address,
            ports=[*ports, self._coordinator_port],
            heartbeat_seconds=min(HEARTBEAT_SECONDS, self._options.omni_heartbeat_timeout / 6),
        )
        log.info("[OmniMasterServer] Stage 1 replica %d registered; ports %s", number, ports)

    async def _on_heartbeats(self, link: Link) -> None:
        while True:
            message = await link.receive()
            for replica in self._replicas:
                if replica.id == message.get("replica_id"):
                    replica.last_heartbeat = time.monotonic()
                    if message.get("down"):
                        self._detach(replica, "it shut down")
                    if replica.detached:
                        return

    async def _detach_the_silent(self) -> None:
        timeout = self._options.omni_heartbeat_timeout
        while True:
            await asyncio.sleep(min(1, timeout / 6))
            for replica in self._replicas:
                if replica.alive and time.monotonic() - replica.last_heartbeat > timeout:
                    self._detach(replica, "its heartbeats stopped")

    def _detach(self, replica: Replica, reason: str) -> None:
        log.warning("Detached stage 1 replica %d: %s", replica.id, reason)
        replica.detach()
