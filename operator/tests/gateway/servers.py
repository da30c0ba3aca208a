"""A gateway in the test's own event loop, and its callers."""

import asyncio
import base64
import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.gateway.engines import RATE, SPEECH
from tts_operator.api.routes import ModelRoute, RevisionRoute, Routes
from tts_operator.gateway.directory import Endpoint

TEXT = "The ferry leaves at dawn."
STREAMS = ("stream", "sse", "websocket")
WHOLES = ("whole", "batch", "websocket-whole")
TRANSPORTS = (*WHOLES, *STREAMS)
_PATIENCE_SECONDS = 30


async def until(condition, meanwhile=lambda: None):
    """Counts real time, which `skip` does not move."""
    started = time.perf_counter()
    while not (result := condition()):
        assert time.perf_counter() - started < _PATIENCE_SECONDS, "it never came to pass"
        meanwhile()
        await asyncio.sleep(0.002)
    return result


def model(name="narrator", *, starting=False, **revision):
    defaults = {"name": "r1", "capacity": 4, "sample_rate": RATE, "channels": 1, "voices": ["vivian"]}
    return ModelRoute(name=name, starting=starting, revisions=[RevisionRoute(**defaults | revision)])


def endpoint(engine, model="narrator", revision="r1", **more):
    return Endpoint(name=engine.url, model=model, revision=revision, url=engine.url, **more)


@dataclass
class Heard:
    """What a caller has got so far, in the same form for every transport."""

    status: int | None = None
    headers: dict = field(default_factory=dict)
    audio: bytes = b""
    error: dict | None = None
    broken: bool = False
    """It ended after its 200 in a way that the caller can tell from a good end."""
    messages: list = field(default_factory=list)

    @property
    def outcome(self):
        return self.status, self.error and self.error["code"]


class Running:
    """`parts` is the process's `Gateway`, and `task` ends with the process."""

    def __init__(self, http):
        self.http = http
        self.stop = asyncio.Event()
        self.url = self.admin_url = self.server = self.parts = self.task = self.update = None

    def route(self, engines, *, models=None, peers=(), **settings):
        """Engines serve the model `narrator`, unless they are given as endpoints."""
        endpoints = [it if isinstance(it, Endpoint) else endpoint(it) for it in engines]
        self.update(Routes(models=[model()] if models is None else models, **settings), endpoints, peers)

    @property
    def queued(self):
        return len(self.parts.admission.waiting)

    @property
    def active(self):
        return len(self.parts.admission.running)

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        samples = (it for family in self.parts.metrics.registry.collect() for it in family.samples)
        return sum(
            it.value for it in samples if it.name == f"tts_gateway_{name}" and labels.items() <= it.labels.items()
        )

    async def label_values(self):
        async with self.http.get(f"{self.url}/metrics") as reply:
            families = text_string_to_metric_families(await reply.text())
        return {value for family in families for it in family.samples for value in it.labels.values()}

    async def request(self, method, path, key=None, headers=None, **options):
        """The status and the JSON."""
        async with self.http.request(method, self.url + path, headers=_headers(key, headers), **options) as reply:
            return reply.status, await reply.json()

    @asynccontextmanager
    async def connection(self):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(self.url.rpartition(":")[2]))
        try:
            yield reader, writer
        finally:
            writer.transport.abort()

    @asynccontextmanager
    async def session(self, key=None, headers=None, **config):
        url = f"{self.url}{SPEECH}/stream"
        async with self.http.ws_connect(url, headers=_headers(key, headers), max_msg_size=0) as socket:
            await socket.send_json({"type": "session.config", "response_format": "pcm", "stream_audio": True, **config})
            yield socket

    def begin(self, transport="whole", **fields):
        """What is heard so far, and the task that hears it. Cancelling the task hangs up."""
        heard = Heard()
        return heard, asyncio.create_task(self.say(transport, heard=heard, **fields))

    async def say(self, transport="whole", *, key=None, headers=None, heard=None, **fields):
        heard, fields = heard or Heard(), {"input": TEXT, "response_format": "pcm", **fields}
        if transport.startswith("websocket"):
            text = fields.pop("input")
            try:
                async with self.session(key, headers, stream_audio=transport == "websocket", **fields) as socket:
                    return await utter(socket, text, heard)
            except aiohttp.WSServerHandshakeError as error:
                heard.status = error.status
                return heard
        path = SPEECH
        if transport == "batch":
            path, fields = f"{SPEECH}/batch", {"items": [{"input": fields.pop("input")}], **fields}
        elif transport != "whole":
            fields["stream_format"] = "audio" if transport == "stream" else "sse"
        async with self.http.post(self.url + path, json=fields, headers=_headers(key, headers)) as reply:
            heard.status, heard.headers = reply.status, reply.headers
            try:
                await _read(reply, transport, heard)
            except (aiohttp.ClientPayloadError, aiohttp.ClientOSError):
                heard.broken = True
        return heard


def _headers(key, headers):
    return ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})


async def _read(reply, transport, heard):
    if reply.status != 200:
        heard.error = (await reply.json())["error"]
    elif transport == "batch":
        (result,) = heard.messages = (await reply.json())["results"]
        heard.audio, heard.broken = base64.b64decode(result.get("audio_data", "")), result["status"] != "success"
    elif transport == "sse":
        pending = b""
        async for chunk in reply.content.iter_any():
            *events, pending = (pending + chunk).split(b"\n\n")
            for message in (json.loads(it.partition(b"data: ")[2]) for it in events):
                heard.messages.append(message)
                heard.audio += base64.b64decode(message.get("audio", ""))
                if "error" in message:
                    heard.error, heard.broken = message["error"], True
    else:
        async for chunk in reply.content.iter_any():
            heard.audio += chunk


async def utter(socket, text=TEXT, heard=None):
    await socket.send_json({"type": "input.text", "text": text})
    await socket.send_json({"type": "input.done"})
    return await listen(socket, heard)


async def listen(socket, heard=None):
    """To the end of an utterance, or of the session."""
    heard = heard or Heard()
    async for frame in socket:
        if frame.type is aiohttp.WSMsgType.BINARY:
            heard.audio += frame.data
            continue
        heard.messages.append(message := frame.json())
        match message["type"]:
            case "audio.start":
                heard.status = heard.status or 200
            case "error":
                heard.error, heard.broken = message["error"], bool(message.get("partial_audio"))
                heard.status = heard.status if heard.broken else message["status"]
                heard.headers = {"Retry-After": str(message["retry_after"])} if message["retry_after"] else {}
            case "session.done":
                break
    return heard
