"""A headless codec worker. It has no HTTP port, registers once, and outlives its head to no purpose."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import ExitStack, aclosing, closing, suppress
from typing import Any

from cpu_engine.command import Options
from cpu_engine.errors import EngineError, StartupError
from cpu_engine.split.connector import pull
from cpu_engine.split.wire import Link
from cpu_engine.work import Codec, Delivery, Job

log = logging.getLogger(__name__)

REGISTRATION_SECONDS = 300
RETRY_SECONDS = 0.25
DIAL_SECONDS = 3


async def run_worker(options: Options, make_codec: Callable[[], Codec]) -> None:
    """Returns normally when the codec dies, so that the process exits with 0 as upstream's does."""
    grant = await _register(options.omni_master_address, options.omni_master_port)
    replica_id, host, ports = grant["replica_id"], grant["host"], grant["ports"]
    log.info("Stage 1 replica %d registered; handshake_address=tcp://%s:%d", replica_id, host, ports[0])
    codec = make_codec()
    with ExitStack() as stack:
        try:
            links = [stack.enter_context(closing(await Link.dial(host, port))) for port in ports]
        except ConnectionError as error:
            raise StartupError(f"The handshake with the head failed: {error}") from error
        handshake, requests, output, coordinator = links
        requests.send(replica_id=replica_id)
        handshake.send(replica_id=replica_id)
        handshake.close()
        log.info("Stage 1 replica %d is ready", replica_id)
        stack.callback(coordinator.send, replica_id=replica_id, down=True)
        stack.callback(asyncio.create_task(_take_requests(requests, output, codec)).cancel)
        while codec.alive:
            coordinator.send(replica_id=replica_id)
            await asyncio.sleep(min(1, grant["heartbeat_seconds"]))
    log.error("The engine of stage 1 replica %d died", replica_id)


async def _register(host: str, port: int) -> dict[str, Any]:
    log.info("Registering stage 1 with %s:%d", host, port)
    try:
        async with asyncio.timeout(REGISTRATION_SECONDS):
            while True:
                with suppress(ConnectionError, TimeoutError):
                    link = await asyncio.wait_for(Link.dial(host, port), DIAL_SECONDS)
                    with closing(link):
                        link.send(stage_id=1)
                        return await link.receive()
                await asyncio.sleep(RETRY_SECONDS)
    except TimeoutError:
        raise StartupError(f"Timed out waiting for the head at {host}:{port} to register stage 1") from None


async def _take_requests(requests: Link, output: Link, codec: Codec) -> None:
    running: dict[str, asyncio.Task[None]] = {}
    try:
        while True:
            message = await requests.receive()
            if not message.get("abort"):
                running[message["request_id"]] = asyncio.create_task(_decode(message, output, codec))
            elif task := running.pop(message["request_id"], None):
                task.cancel()
    except ConnectionError:
        log.warning("The head is gone, or has detached this worker. A worker never registers twice")
        requests.close()
        output.close()
    finally:
        for task in running.values():
            task.cancel()


async def _decode(request: dict[str, Any], output: Link, codec: Codec) -> None:
    request_id, (host, port) = request["request_id"], request["sender"]
    delivery = Delivery(request["sample_rate"], request["speed"], request["streaming"])
    try:
        job = Job(request_id, await pull(host, port, request_id, request["chunks"]), delivery)
        async with aclosing(codec.decode(job)) as chunks:
            async for chunk in chunks:
                output.send(
                    chunk.samples.astype("<f4").tobytes(),
                    request_id=request_id,
                    sample_rate=chunk.sample_rate,
                    channels=chunk.channels,
                    words=chunk.words,
                )
    except EngineError as error:
        output.send(request_id=request_id, error=str(error))
    else:
        output.send(request_id=request_id, done=True)
