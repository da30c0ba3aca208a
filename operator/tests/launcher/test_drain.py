import os
import socket

import pytest

from tts_operator.launcher import net
from tts_operator.launcher.config import Config
from tts_operator.launcher.drain import Drain
from tts_operator.launcher.tts_drain import CloseWhenDraining


@pytest.mark.parametrize(
    ("local", "peer", "address"),
    [
        ("0100007F", "0502F40A", "10.244.2.5"),
        ("0" * 32, "0000000000000000FFFF00000502F40A", "10.244.2.5"),
        ("0" * 32, "000000FD000000000000000007000000", "fd00::7"),
    ],
)
def test_reads_the_kernels_table(local, peer, address):
    row = f"  12: {local}:1F40 {peer}:C001 04 0000000A:00000000 00:00000000 00000000  1000 0 77"
    assert net.parse_socket(row) == net.Socket(8000, address, 49153, state=4, unsent=10)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def drain(listener, tmp_path):
    drain = Drain(Config(root=tmp_path), listener.getsockname()[1])
    drain.begin()
    return drain


def test_waits_for_an_idle_connection(listener, drain):
    assert drain.quiet(0)
    with socket.create_connection(listener.getsockname()), listener.accept()[0]:
        assert not drain.quiet(0)
    assert drain.quiet(0)


def test_waits_for_audio_that_a_slow_caller_has_not_received(listener, drain):
    with socket.create_connection(listener.getsockname()) as caller:
        with listener.accept()[0] as served:
            served.setblocking(False)
            served.send(bytes(50_000_000))
        assert not drain.quiet(0)
        while caller.recv(1 << 20):
            pass
    assert drain.quiet(0)


async def headers_of(middleware, path):
    sent = []

    async def send(message):
        sent.append(message)

    await middleware({"type": "http", "path": path}, None, send)
    return sent[0]["headers"]


async def test_callers_are_sent_away_and_scrapes_do_not_prolong_the_drain(tmp_path, monkeypatch):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "headers": [(b"a", b"b")]})

    now = 100
    monkeypatch.setattr("tts_operator.launcher.drain.time.monotonic", lambda: now)
    drain, env = Drain(Config(root=tmp_path), port=-1), {}
    drain.install([], env)
    for name in ("TTS_DRAIN_MARKER", "TTS_REQUEST_MARKER"):
        monkeypatch.setenv(name, env[name])
    middleware = CloseWhenDraining(app)
    await headers_of(middleware, "/v1/models")
    assert not drain.last_request()
    assert await headers_of(middleware, "/v1/audio/speech") == [(b"a", b"b")]
    assert drain.last_request()

    drain.begin()
    os.utime(middleware.marker, (1, 1))  # File times are too coarse to tell apart within a test.
    assert not drain.quiet(5)
    now += 5
    await headers_of(middleware, "/metrics")
    assert drain.quiet(5)
    assert await headers_of(middleware, "/v1/audio/speech") == [(b"a", b"b"), (b"connection", b"close")]
    assert not drain.quiet(5)

    drain.cancel()
    assert await headers_of(middleware, "/v1/audio/speech") == [(b"a", b"b")]
