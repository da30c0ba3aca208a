"""A server that is not ready. The client's waits move its clock on, and take no real time."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.canary.servers import TRANSPORTS, Speaking, answer, batch, client_of, send
from tts_operator.canary.client import response, session, waiting
from tts_operator.canary.client.discovery import built_in_voices
from tts_operator.canary.client.waiting import Waiting, retry_after
from tts_operator.errors import HttpStatusError


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    taken = []

    async def sleep(seconds):
        if seconds:
            taken.append(seconds)

    async def wait(tasks, timeout=None):
        """Returns often, so that the client compares its deadlines with the clock after each wait."""
        return await asyncio.wait(tasks, timeout=timeout and 0.001)

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(taken))
    for module in (response, session, waiting):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(session, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep, "wait": wait}))
    return taken


def busy(status, seconds):
    return answer(status=status, headers={"Retry-After": str(seconds)})


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("status", [429, 503])
async def test_a_wait_is_neither_a_hang_nor_part_of_the_timings(waits, status, transport):
    began = time.monotonic()
    reply = await send(Speaking(first=[busy(status, 130)] * 2), transport, stall_timeout=30)
    assert (reply.failure, reply.inconclusive_reason, waits) == (None, None, [130, 130])
    assert reply.started > began + 260
    assert reply.data


@pytest.mark.parametrize(
    ("status", "audio", "taken"), [(429, b"", [7]), (503, b"", [7]), (502, b"", []), (429, bytes(160), [])]
)
async def test_a_gateway_asks_for_a_wait_inside_a_websocket_until_audio_has_come(waits, status, audio, taken):
    async def refuse(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_bytes(audio)
        await socket.send_json({"type": "error", "message": "busy", "status": status, "retry_after": 7})
        async for _ in socket:
            pass
        return socket

    reply = await send(Speaking(first=[refuse]), "websocket")
    assert (reply.failure and reply.failure.fault, waits) == (None if taken else "error_in_stream", taken)


async def test_the_limit_on_waiting_is_for_the_whole_run(waits):
    server = Speaking(first=[busy(503, 200)])
    async with client_of(server) as client:
        await client.send(batch("whole"))
        server.first = [busy(503, 200)]
        (reply,) = await client.send(batch("whole"))
    assert (reply.failure, waits) == (None, [200])
    assert "asks to wait another 200 s, and a run waits 300 s in all" in reply.inconclusive_reason


def test_waits_that_overlap_count_once():
    shared = Waiting()
    for _ in range(8):
        assert shared.after(HttpStatusError(503, "warming", 200), time.monotonic(), 0) == 200
    assert 200 <= shared.seconds < 300


async def test_a_wait_of_no_time_does_not_flood_the_server(waits):
    await send(Speaking(first=[busy(429, 0)]))
    assert waits == [waiting.SHORTEST_WAIT_SECONDS]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_bare_503_is_retried_only_until_the_server_has_spoken(waits, transport):
    server = Speaking(first=[answer(status=503)] * 3)
    async with client_of(server) as client:
        (starting,) = await client.send(batch(transport))
        server.first = [answer(status=503)]
        (later,) = await client.send(batch(transport))
    assert (starting.failure, later.failure.fault, len(waits)) == (None, "http_error", 3)


async def test_a_bare_503_that_outlasts_the_stall_timeout_is_an_error(waits):
    async with client_of(answer(status=503), stall_timeout=20) as client:
        (first,) = await client.send(batch("whole"))
        retries = len(waits)
        (second,) = await client.send(batch("whole"))
    assert (first.failure.fault, second.failure.fault) == ("http_error", "http_error")
    assert 0 < retries == len(waits)
    assert sum(waits) <= 20


async def test_other_errors_are_not_retried(waits):
    assert ((await send(Speaking(first=[busy(500, 1)]))).failure.fault, waits) == ("http_error", [])


@pytest.mark.parametrize(("seconds", "voices"), [(5, ["ryan"]), (3600, [])])
async def test_the_list_of_voices_is_waited_for_within_the_limit(seconds, voices):
    async with client_of(Speaking(voices={"voices": ["ryan"]}, first=[busy(503, seconds)])) as client:
        assert await built_in_voices(client) == voices


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        (" 0.25 ", 0.25),
        ("Sun, 06 Nov 1994 08:50:07 GMT", 30),
        ("Sunday, 06-Nov-94 08:50:07 GMT", 30),
        ("Sun Nov  6 08:50:07 1994", 30),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        *((value, None) for value in ("", "soon", "-1", "nan", "Sun, 66 Nov 1994 08:50:07 GMT")),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(value, seconds):
    assert retry_after({"Retry-After": value, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}) == seconds


def test_a_date_is_on_our_clock_if_the_server_gives_none():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    assert round(retry_after({"Retry-After": tomorrow}) / 3600) == 24
