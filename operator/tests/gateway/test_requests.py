"""Requests that are odd, too large or too slow, and paths that are not the speech API's."""

import asyncio
import io
import json

import pytest

from tests.gateway.engines import SOUND, SPEECH, VOICES, waits
from tests.gateway.servers import TEXT, until
from tts_operator.gateway import call, relay

BODY = json.dumps({"input": TEXT, "response_format": "pcm"}).encode()


def post(*headers, version="1.1"):
    return "\r\n".join([f"POST {SPEECH} HTTP/{version}", "Host: gateway", *headers, "", ""]).encode()


async def response(reader):
    """The status, and the code of the error or else the body."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    status, body = int(head.split()[1]), await reader.readexactly(int(head.split("content-length:")[1].split()[0]))
    if status == 200:
        return status, body
    error = json.loads(body)["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    return status, error["code"]


async def exchange(gateway, request):
    async with gateway.connection() as (reader, writer):
        writer.write(request)
        return await response(reader)


async def test_only_the_speech_api_is_passed_on(gateway, engine):
    paths = ["/v1/chat/completions", "/v1/omni/sleep", "/docs", "/peer", f"{SPEECH}/../../omni/sleep", f"{SPEECH}/"]
    for path in paths:
        for method in ("GET", "POST"):
            assert await exchange(gateway, f"{method} {path} HTTP/1.1\r\nHost: g\r\n\r\n".encode()) == (
                404,
                "unknown_url",
            )
    assert await exchange(gateway, f"DELETE {VOICES}/.. HTTP/1.1\r\nHost: g\r\n\r\n".encode()) == (400, "invalid_value")
    assert await exchange(gateway, f"PUT {SPEECH} HTTP/1.1\r\nHost: g\r\n\r\n".encode()) == (405, "method_not_allowed")
    for path, status in (("/health", 200), (SPEECH, 405)):
        async with gateway.http.head(gateway.url + path) as reply:
            assert reply.status == status
    assert not engine.requests


async def test_bodies_that_are_not_a_request_for_speech_get_400(gateway, engine):
    values = ["null", "1", "[]", "{}", r'"\ud800"']
    fields = [
        *('"model": 1', '"model": {}', '"voice": []', '"voice": {"id": 1}', '"stream": "maybe"', '"stream_format": 1'),
        *('"speed": 0', '"speed": NaN', '"speed": "inf"', f'"speed": {"9" * 400}', '"sample_rate": 1e30'),
        *('"seed": NaN', '"seed": 1e999', f'"seed": {"9" * 5000}', '"extra_params": {"top_p": [-Infinity]}'),
        *(r'"instructions": "\udc00"', r'"voice": "\udc00"', r'"\udc00": 1'),
        *(f'"extra_params": {"[" * depth}{"]" * depth}' for depth in (100, *range(930, 1000, 10), 50_000)),
    ]
    bodies = [b"", b"{", b"[]", b"\xff", BODY.decode().encode("utf-16"), BODY + b"x"]
    bodies += [f'{{"input": {it}}}'.encode() for it in values] + [f'{{"input": "Hi", {it}}}'.encode() for it in fields]
    for body in bodies:
        for path, data in ((SPEECH, body), (f"{SPEECH}/batch", b'{"items": [%s]}' % body)):
            if path == SPEECH or not any(name in body for name in (b'"model"', b'"stream')):
                status, answer = await gateway.request("POST", path, data=data)
                assert (status, answer["error"]["type"]) == (400, "invalid_request_error"), data[:60]
    for items in (None, [], {}, [{"input": "Hi"}] * 33):
        assert (await gateway.request("POST", f"{SPEECH}/batch", json={"items": items}))[1]["error"]["param"] == "items"
    assert not engine.turns


@pytest.mark.parametrize(
    "request_",
    [
        post(f"Content-Length: {len(BODY) + 3}") + b"\xef\xbb\xbf" + BODY,
        post(f"Content-Length: {len(BODY)}", version="1.0") + BODY,
        post(f"Content-Length: {len(BODY)}", "Expect: 100-continue", version="1.0") + BODY,
        post("Transfer-Encoding: chunked") + b"1\r\n{\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY) - 1, BODY[1:]),
        post(f"Content-Length: {len(BODY)}", "baggage: é", "x-b3-flags: ") + BODY,
        post(f"Content-Length: {len(BODY)}", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c") + BODY,
    ],
    ids=["byte order mark", "HTTP/1.0", "Expect in HTTP/1.0", "chunked", "odd trace headers", "Java's offer of HTTP/2"],
)
async def test_odd_but_valid_requests_are_served(gateway, request_):
    assert await exchange(gateway, request_) == (200, SOUND)


async def test_a_caller_who_expects_100_gets_it_unless_the_body_is_too_large(gateway):
    async with gateway.connection() as (reader, writer):
        for _ in range(2):
            writer.write(post(f"Content-Length: {len(BODY)}", "Expect: 100-continue"))
            assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
            writer.write(BODY)
            assert await response(reader) == (200, SOUND)
        writer.write(post(f"Content-Length: {2**30}", "Expect: 100-continue"))
        assert await response(reader) == (413, "request_too_large")


UPGRADE = f"GET {SPEECH}/stream HTTP/1.1\r\nHost: g\r\nUpgrade: websocket\r\nConnection: upgrade\r\n".encode()
REFUSED = {
    "long header": (post(f"A: {'b' * 9000}"), 431),
    "many headers": (post(*(f"A{it}: b" for it in range(70))), 431),
    "long URL": (b"GET /%s HTTP/1.1\r\n\r\n" % (b"a" * 9000), 431),
    "TLS": (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
    "negative length": (post("Content-Length: -1"), 400),
    "bad chunk": (post("Transfer-Encoding: chunked") + b"zz\r\n", 400),
    "gzip": (post("Content-Length: 1", "Content-Encoding: gzip") + b"x", 415),
    "large chunks": (post("Transfer-Encoding: chunked") + b"100001\r\n" + b" " * 0x100001, 413),
    "many values": (post("Content-Length: 500000") + b"[" + b"," * 499_999, 413),
    "bad bytes in the path": (b"GET /v1/models/%ff%00 HTTP/1.1\r\nHost: g\r\n\r\n", 404),
    "bad URL": (b"GET http://[/ HTTP/1.1\r\nHost: g\r\n\r\n", 400),
    "bad port": (b"GET http://127.0.0.1:x/ HTTP/1.1\r\nHost: g\r\n\r\n", 400),
    "no path": (b"OPTIONS * HTTP/1.1\r\nHost: g\r\n\r\n", 404),
    "no upgrade": (f"GET {SPEECH}/stream HTTP/1.1\r\nHost: g\r\n\r\n".encode(), 400),
    "bad WebSocket key": (UPGRADE + "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: é\r\n\r\n".encode(), 400),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_bad_http_gets_a_refusal_in_openais_shape(start_gateway, engine, name):
    gateway = await start_gateway([engine], limits={"bodyMiB": 1})
    request, status = REFUSED[name]
    assert (await exchange(gateway, request))[0] == status


async def test_a_caller_who_does_not_finish_its_request_is_cut(gateway, skip):
    async with gateway.connection() as (silent, _), gateway.connection() as (reader, writer):
        writer.write(post("Content-Length: 9", "Expect: 100-continue"))
        await reader.readuntil(b"\r\n\r\n")
        skip(31)
        assert await response(reader) == (408, "request_timeout")
        assert await silent.read() == b""


async def test_large_requests_share_a_bounded_memory_and_small_ones_still_pass(gateway, engine, monkeypatch):
    monkeypatch.setattr(call, "MEMORY_BYTES", 2**20)
    large = BODY[:-1] + b', "ref_audio": "%s"}' % (b"A" * 2**20)
    engine.script = waits
    first = asyncio.create_task(gateway.http.post(gateway.url + SPEECH, data=io.BytesIO(large)))
    await until(lambda: engine.turns)
    assert await exchange(gateway, post(f"Content-Length: {len(large)}") + large) == (429, "memory_full")
    _, small = gateway.begin()
    await until(small.done, meanwhile=engine.release)
    assert small.result().audio == await (await first).read() == SOUND


async def test_a_failure_of_the_gateways_own_is_a_500_that_quotes_nothing(gateway, monkeypatch, caplog):
    def fails(fields, _):
        raise ValueError(fields["input"])

    monkeypatch.setattr(relay, "read_speech", fails)
    assert (await gateway.say()).outcome == (500, "internal_error")
    assert gateway.metric("requests_total", code="500") == 1
    (record,) = [it for it in caplog.records if it.levelname == "ERROR"]
    assert "in fails" in record.fields["traceback"] and TEXT not in str(vars(record))
    record.levelno = 0  # The fixture allows no error.
