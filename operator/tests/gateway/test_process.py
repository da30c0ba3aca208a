"""Starting and draining."""

import asyncio

import aiohttp
import pytest

from tests.gateway.engines import SOUND, pauses
from tests.gateway.servers import STREAMS, model, until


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
