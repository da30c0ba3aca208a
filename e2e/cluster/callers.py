"""Clients that keep calling a Service in every way that it serves, and never retry."""

import asyncio
import base64
import io
import json
import threading
import time
import wave
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import aiohttp

from e2e import lab
from e2e.cluster.speech import Clip, misspoken, wait_for_answer

_SHORT = "The kettle is on the stove."
_POOLED = "Please close the garden gate."
_LONG = "We walked along the river until the evening came, and then we turned around and went slowly home."
_EVENTS = "Her brother keeps three horses on a small farm near the forest."
_FIRST, _SECOND = "The morning train was late again.", "Nobody at the station seemed to mind."
_PAUSE_SECONDS = 0.2
_LIFETIME_SECONDS = 1800

Call = Callable[[aiohttp.ClientSession], Awaitable[list[Clip]]]


@dataclass
class Callers:
    url: str
    sample_rate: int
    channels: int
    api_key: str | None = None
    voice: str | None = None
    made: Counter[str] = field(default_factory=Counter)
    lost: list[str] = field(default_factory=list)
    """Each call that failed or was cut, by its kind and its error."""
    clips: set[Clip] = field(default_factory=set)

    def misspoken(self) -> list[dict[str, object]]:
        return misspoken(self.clips, self.sample_rate, self.channels)

    def wait_for_a_round(self) -> None:
        """Until every kind of caller has ended another call."""
        before = self.made.copy()
        lab.wait_until(lambda: all(self.made[kind] > before[kind] for kind in self._kinds()), "a round of calls")

    def wait_for_a_start(self, kind: str) -> None:
        before = self.made[kind]
        lab.wait_until(lambda: self.made[kind] > before, f"a {kind} call to end")
        time.sleep(2 * _PAUSE_SECONDS)

    async def run(self, stop: threading.Event) -> None:
        await asyncio.gather(*(self._keep_calling(kind, call, stop) for kind, call in self._kinds().items()))

    def _kinds(self) -> dict[str, Call]:
        return {
            "whole": lambda session: self._post(session, _SHORT),
            "pooled": lambda session: self._post(session, _POOLED),
            "stream": lambda session: self._post(session, _LONG, stream_format="audio"),
            "sse": self._events,
            "websocket": self._converse,
        }

    @property
    def _in_voice(self) -> dict[str, str]:
        return {"voice": self.voice} if self.voice else {}

    async def _keep_calling(self, kind: str, call: Call, stop: threading.Event) -> None:
        deadline = time.monotonic() + _LIFETIME_SECONDS
        connector = aiohttp.TCPConnector(force_close=kind != "pooled")
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        async with aiohttp.ClientSession(
            self.url, connector=connector, headers=headers, raise_for_status=True, timeout=aiohttp.ClientTimeout(120)
        ) as session:
            while not stop.is_set() and time.monotonic() < deadline:
                try:
                    self.clips.update(await call(session))
                except (aiohttp.ClientError, OSError, ValueError) as error:
                    self.lost.append(f"{kind} at {time.strftime('%X')}: {error!r}"[:300])
                self.made[kind] += 1
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _post(self, session: aiohttp.ClientSession, text: str, **fields: str) -> list[Clip]:
        async with session.post("/v1/audio/speech", json={"input": text, **self._in_voice, **fields}) as response:
            return [Clip(text, await response.read())]

    async def _events(self, session: aiohttp.ClientSession) -> list[Clip]:
        request = {"input": _EVENTS, "stream_format": "sse", "response_format": "pcm"}
        async with session.post("/v1/audio/speech", json=request | self._in_voice) as response:
            lines = (await response.text()).splitlines()
        events = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
        if not events or events[-1]["type"] != "speech.audio.done":
            raise ValueError(f"the stream ended with {events[-1:]}")
        return [self._clip(_EVENTS, b"".join(base64.b64decode(event["audio"]) for event in events[:-1]))]

    async def _converse(self, session: aiohttp.ClientSession) -> list[Clip]:
        async with session.ws_connect("/v1/audio/speech/stream") as socket:
            config = {"type": "session.config", "stream_audio": True, "response_format": "pcm"}
            await socket.send_json(config | self._in_voice)
            first = await self._utterance(socket, _FIRST)
            await asyncio.sleep(2)  # The engine's gauges read zero here.
            return [first, await self._utterance(socket, _SECOND)]

    async def _utterance(self, socket: aiohttp.ClientWebSocketResponse, text: str) -> Clip:
        await socket.send_json({"type": "input.text", "text": text})
        await socket.send_json({"type": "input.done"})
        pcm = b""
        async for frame in socket:
            if frame.type is aiohttp.WSMsgType.BINARY:
                pcm += frame.data
            elif (
                frame.type is not aiohttp.WSMsgType.TEXT or frame.json()["type"] == "error" or frame.json().get("error")
            ):
                raise ValueError(f"the socket gave {frame.data}")
            elif frame.json()["type"] == "session.done":
                return self._clip(text, pcm)
        raise ValueError("the socket closed in mid-utterance")

    def _clip(self, text: str, pcm: bytes) -> Clip:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((self.channels, 2, self.sample_rate, 0, "NONE", ""))
            file.writeframes(pcm)
        return Clip(text, buffer.getvalue())


@contextmanager
def calling(
    url: str, sample_rate: int = 24000, channels: int = 1, api_key: str | None = None, voice: str | None = None
) -> Iterator[Callers]:
    """Every kind of caller has ended a call before the block starts, and ends another after it."""
    wait_for_answer(url)
    callers, stop = Callers(url, sample_rate, channels, api_key, voice), threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(callers.run(stop)))
    thread.start()
    try:
        callers.wait_for_a_round()
        yield callers
        callers.wait_for_a_round()
    finally:
        stop.set()
        thread.join()
