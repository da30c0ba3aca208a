"""Callers who read slowly, or not at all."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest

from tests.gateway.engines import SECOND, SOUND, SPEECH
from tests.gateway.servers import TEXT, until

LONG_TEXT = TEXT * 2000
CHUNK = SOUND * 4
FORMATS = {"stream": "audio", "sse": "sse"}


async def endless(turn):
    while True:
        await turn.send(CHUNK)
        await asyncio.sleep(0)


def frame(message):
    data = json.dumps(message).encode()
    return b"\x81\xfe" + len(data).to_bytes(2) + bytes(4) + data


def request_for(transport):
    fields = {"input": LONG_TEXT, "response_format": "pcm", "stream_format": FORMATS.get(transport)}
    if transport == "websocket":
        upgrade = f"Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Key: {'A' * 22}=="
        head = f"GET {SPEECH}/stream HTTP/1.1\r\nHost: g\r\n{upgrade}\r\nSec-WebSocket-Version: 13\r\n\r\n"
        config = {"type": "session.config", "response_format": "pcm", "stream_audio": True}
        messages = config, {"type": "input.text", "text": LONG_TEXT}, {"type": "input.done"}
        return head.encode() + b"".join(map(frame, messages))
    path, body = (f"{SPEECH}/batch", {"items": [fields]}) if transport == "batch" else (SPEECH, fields)
    data = json.dumps(body)
    return f"POST {path} HTTP/1.1\r\nHost: g\r\nContent-Length: {len(data)}\r\n\r\n{data}".encode()


@asynccontextmanager
async def calling(gateway, transport):
    """The caller's socket, which nothing reads unless the test does, and the gateway's end of it."""
    loop = asyncio.get_running_loop()
    with socket.socket() as caller:
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        caller.setblocking(False)
        await loop.sock_connect(caller, ("127.0.0.1", int(gateway.url.rpartition(":")[2])))
        (connection,) = await until(lambda: gateway.server.connections)
        theirs = connection.transport
        await loop.sock_sendall(caller, request_for(transport))
        yield caller, theirs


@pytest.mark.parametrize("transport", ["stream", "sse", "websocket"])
async def test_a_stalled_reader_holds_the_engine_back_and_is_then_cut(gateway, engine, skip, transport):
    engine.script = endless
    async with calling(gateway, transport) as (_, theirs):
        await until(lambda: engine.turns and engine.turns[0].request.protocol.writing_paused)
        await until(theirs.get_write_buffer_size)
        assert theirs.get_write_buffer_size() < 2**20
        await until(lambda: not gateway.server.connections, meanwhile=lambda: skip(1))
    await until(lambda: engine.turns[0].cancelled)
    assert gateway.metric("audio_seconds_total") * SECOND < 2 * 2**20
    assert (gateway.metric("requests_total", code="499"), gateway.metric("faults_total")) == (1, 0)


@pytest.mark.parametrize("transport", ["whole", "batch"])
async def test_a_stalled_reader_of_a_whole_response_holds_no_place_and_is_cut(gateway, engine, skip, transport):
    engine.script = lambda turn: turn.send(CHUNK * 40)
    async with calling(gateway, transport) as (_, theirs):
        await until(theirs.get_write_buffer_size)
        assert gateway.active == 0 and gateway.parts.bytes_held > 2**20
        await until(lambda: not gateway.server.connections, meanwhile=lambda: skip(1))
    assert gateway.metric("requests_total", code="499") == 1


@pytest.mark.parametrize("ending", ["end", "fail"])
@pytest.mark.parametrize("transport", ["stream", "sse", "websocket"])
async def test_a_reader_that_stalls_just_before_the_end_is_cut_too(gateway, engine, skip, transport, ending):
    async def fills_the_connection(turn):
        while not theirs.get_write_buffer_size():
            await turn.send(SOUND)
            for _ in range(5):
                await asyncio.sleep(0)
        if ending == "fail":
            await turn.fail()

    engine.script = fills_the_connection
    async with calling(gateway, transport) as (_, theirs):
        await until(lambda: engine.turns and not gateway.active)
        await until(lambda: not gateway.server.connections, meanwhile=lambda: skip(5))


@pytest.mark.parametrize("transport", ["stream", "sse", "websocket"])
async def test_a_reader_at_the_pace_of_playback_is_never_cut(gateway, engine, skip, transport):
    engine.script = endless
    loop = asyncio.get_running_loop()
    async with calling(gateway, transport) as (caller, theirs):
        await until(theirs.get_write_buffer_size)
        for _ in range(100):
            left = SECOND
            while left:
                data = await loop.sock_recv(caller, left)
                assert data
                left -= len(data)
            skip(1)
            await asyncio.sleep(0.001)
        assert (gateway.active, gateway.metric("requests_total")) == (1, 0)
