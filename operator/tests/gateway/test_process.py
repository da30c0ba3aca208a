"""Starting and draining."""

import asyncio
import socket
import time
from contextlib import ExitStack

import aiohttp
import pytest
import uvloop

from tests.gateway.engines import SOUND, pauses
from tests.gateway.servers import STREAMS, model, until
from tts_operator.gateway.call import Gateway
from tts_operator.gateway.port import Port


async def status_of(gateway, url):
    async with gateway.http.get(url) as reply:
        return reply.status


async def test_a_gateway_with_no_routes_is_alive_but_not_ready(start_gateway, engine):
    gateway = await start_gateway()
    assert await status_of(gateway, f"{gateway.admin_url}/live") == 200
    assert await status_of(gateway, f"{gateway.admin_url}/v1/models") == 404
    assert await status_of(gateway, f"{gateway.url}/health") == 503
    assert (await gateway.say()).outcome == (503, "starting")
    gateway.route([engine])
    assert await status_of(gateway, f"{gateway.url}/health") == 200


async def test_a_drain_ends_with_the_last_stream_and_serves_the_queue(start_gateway, engine):
    gateway = await start_gateway([engine], models=[model(capacity=2)], queue={"timeout": "1m"})
    engine.script = pauses
    calls = asyncio.gather(*map(gateway.say, STREAMS))
    await until(lambda: engine.active == 2 and gateway.queued)
    gateway.stop.set()
    await until(lambda: gateway.parts.draining)
    with pytest.raises(aiohttp.ClientConnectorError):
        await gateway.say()
    await until(gateway.task.done, meanwhile=engine.release)
    assert [(it.audio, it.broken) for it in await calls] == [(SOUND * 2, False)] * 3


async def test_behind_a_service_it_serves_until_callers_have_moved(start_gateway, engine, skip):
    gateway = await start_gateway([engine], settle_seconds=100, drain_timeout="1h")
    gateway.stop.set()
    await until(lambda: gateway.parts.draining)
    assert await status_of(gateway, f"{gateway.url}/health") == 503
    for transport in ("whole", "stream", "batch"):
        heard = await gateway.say(transport, headers={"Connection": "keep-alive"})
        assert (heard.audio, heard.headers["Connection"]) == (SOUND, "close")
        skip(50)
    skip(50)
    await gateway.task


async def test_late_in_a_drain_a_websocket_is_closed_after_its_utterance(start_gateway, engine, skip):
    gateway = await start_gateway([engine], drain_timeout="1000s", limits={"idleTimeout": "1h", "engineTimeout": "1h"})
    engine.script = pauses
    async with gateway.http.ws_connect(f"{gateway.url}/v1/audio/speech/stream") as session:
        await session.send_json({"type": "session.config", "response_format": "pcm", "stream_audio": True})
        await session.send_json({"type": "input.text", "text": "Hello."})
        await session.send_json({"type": "input.done"})
        await until(lambda: engine.active)
        gateway.stop.set()
        await until(lambda: gateway.parts.draining)
        skip(800)
        await gateway.parts.closing.wait()
        engine.release()
        frames = [frame async for frame in session]
    assert (frames[-1].json()["type"], session.close_code) == ("session.done", 1012)


@pytest.mark.parametrize("by", ["the timeout", "a second signal"])
async def test_a_drain_that_is_ended_breaks_its_streams_visibly(start_gateway, engine, skip, by):
    gateway = await start_gateway([engine], drain_timeout="40s")
    engine.script = pauses
    heard, task = gateway.begin("stream")
    await until(lambda: heard.audio)
    gateway.stop.set()
    await until(lambda: gateway.parts.draining)
    skip(40) if by == "the timeout" else gateway.stop.set()
    await gateway.task
    assert (await task).broken
    await until(lambda: engine.turns[0].cancelled)


def test_waiting_connections_are_accepted_together_on_uvloop():
    async def turns_to_accept(count):
        port = Port(None, Gateway(None), ("127.0.0.1", 0))
        await port.open()
        with ExitStack() as stack:
            for _ in range(count):
                stack.enter_context(socket.create_connection(("127.0.0.1", int(port.address.rpartition(":")[2]))))
            turns = 0
            while len(port.server.connections) < count:
                turns += 1
                time.sleep(0.002)  # As busy streams would.
                await asyncio.sleep(0)
            await port.close()
        return turns

    assert uvloop.run(turns_to_accept(100)) < 50
