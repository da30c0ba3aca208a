"""Gateways and scripted engines on loopback. Each test ends by checking that its gateways hold nothing."""

import asyncio
import gc
import logging
import time

import aiohttp
import pytest

from tests.gateway.engines import Engine, speaks
from tests.gateway.servers import Running, until
from tts_operator.api.routes import ClientRoute
from tts_operator.gateway import process


@pytest.fixture
def skip(monkeypatch):
    """Moves the clock of the gateway and of the event loop forward, so that no test waits for a timeout."""
    real, skipped = time.monotonic, 0

    def skip(seconds):
        nonlocal skipped
        skipped += seconds

    monkeypatch.setattr(time, "monotonic", lambda: real() + skipped)
    return skip


@pytest.fixture
async def start_engine(skip):
    engines = []

    async def start(script=speaks):
        engines.append(await Engine(script).start())
        return engines[-1]

    yield start
    for engine in engines:
        await engine.stop()


@pytest.fixture
async def engine(start_engine):
    return await start_engine()


@pytest.fixture
def client(tmp_path):
    """Makes a client whose key is `NAME-key`."""

    def client(name, **limits):
        (tmp_path / name).write_text(f"{name}-key\n")
        return ClientRoute(name=name, keys_file=str(tmp_path / name), **limits)

    return client


@pytest.fixture
async def start_gateway(start_engine, skip, monkeypatch, caplog):
    """Takes what `Running.route` does. With no engines given, the gateway has no routes yet."""
    gateways, ports = [], []

    class Port(process.Port):
        async def open(self):
            await super().open()
            ports.append(self)

    async def start(engines=None, *, settle_seconds=0, **routes):
        running = Running(http)

        async def follow(update):
            running.update = update

        ports.clear()
        here = "127.0.0.1", 0
        settings = process.Settings(
            listen=here, admin=here, public_metrics=True, settle_seconds=settle_seconds, follow=follow
        )
        running.task = asyncio.create_task(process.serve(settings, running.stop))
        await until(lambda: len(ports) == 2 and running.update)
        running.admin_url, running.url = (f"http://{it.address}" for it in ports)
        running.server, running.parts = ports[1].server, ports[1].server.gateway
        gateways.append(running)
        if engines is not None:
            running.route(engines, **routes)
        return running

    monkeypatch.setattr(process, "Port", Port)
    caplog.set_level(logging.INFO, "tts_operator")
    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as http:
        yield start
    try:
        for it in gateways:
            await until(lambda it=it: not (it.active or it.queued or it.parts.bytes_held))
            await until(lambda it=it: not it.parts.admission.coordinator.scheduler._running)
    finally:
        for it in gateways:
            await until(it.task.done, meanwhile=lambda it=it: (it.stop.set(), skip(0.05)))
            await it.task
    gc.collect(1)  # A task that failed unseen is logged when it is collected.
    records = [*caplog.get_records("call"), *caplog.records]
    assert [(it.getMessage(), vars(it).get("fields")) for it in records if it.levelno >= logging.ERROR] == []


@pytest.fixture
async def gateway(start_gateway, engine):
    return await start_gateway([engine])
