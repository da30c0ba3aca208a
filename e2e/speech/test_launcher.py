"""The launcher over the real CPU engine."""

import asyncio

import aiohttp
import pytest

from e2e.speech.engines import Setup, free_port
from e2e.speech.launched import Launched

SPEECH = {"sampleRate": 24000, "channels": 1}
LONG = "The ferry left at dawn. Gulls followed it out. Nobody on board spoke."
KEY = {"Authorization": "Bearer s3cret"}


@pytest.fixture
def launch(tmp_path):
    pods = []

    def start(env=None, **config):
        port = free_port()
        env = {
            "TTS_FAULT": "none",
            "TTS_FAULT_FILE": str(tmp_path / "fault"),
            "TTS_REMEMBER": "1",
            **(env or {}),
        }
        config = {"modelName": "piper-24k-mono", "speech": SPEECH, "settleSeconds": 0.5, **config}
        pods.append(pod := Launched(tmp_path, Setup(tmp_path, faulty=True).argv(port), env, **config))
        pod.url = f"http://127.0.0.1:{port}"
        return pod

    yield start
    for pod in pods:
        pod.kill()


def speak(web, text, **fields):
    return web.post("/v1/audio/speech", json={"input": text, **fields}, raise_for_status=True)


async def say_on(socket, text):
    await socket.send_json({"type": "input.text", "text": text})
    await socket.send_json({"type": "input.done"})
    audio = b""
    while (frame := await socket.receive()).type is aiohttp.WSMsgType.BINARY or frame.json()["type"] != "session.done":
        audio += frame.data if frame.type is aiohttp.WSMsgType.BINARY else b""
    return audio


async def test_a_drain_loses_nothing_and_ends_as_soon_as_callers_have_gone(launch):
    pod = launch({"TTS_PACE": "0.3", "VLLM_API_KEY": "s3cret"}, drainSeconds=600)
    pod.wait_ready()

    async def reuse_one_connection_until_sent_away():
        async with aiohttp.ClientSession(pod.url, headers=KEY) as pool:
            while True:
                async with speak(pool, "Hello.") as response:
                    assert (await response.read()).startswith(b"RIFF")
                    if response.headers.get("Connection") == "close":
                        return

    async def scrape():
        async with aiohttp.ClientSession(pod.url) as prometheus:
            while True:
                await (await prometheus.get("/metrics")).read()
                await asyncio.sleep(0.1)

    scraper = asyncio.create_task(scrape())
    async with aiohttp.ClientSession(pod.url, headers=KEY) as web:
        socket = await web.ws_connect("/v1/audio/speech/stream")
        await socket.send_json({"type": "session.config"})
        assert await say_on(socket, "Hello.")
        pooled = asyncio.create_task(reuse_one_connection_until_sent_away())
        async with speak(web, LONG, stream_format="sse") as stream:
            pod.process.terminate()
            assert b"speech.audio.done" in await stream.read()
        await pooled
        assert not pod.passes("ready")

        async with speak(web, "From a caller whose endpoints are late.") as late:
            assert await late.read()
        # Only the WebSocket is left, between sentences, and no gauge shows it.
        await asyncio.sleep(1.5)
        assert await say_on(socket, "Still here.")
        await socket.close()

    assert await asyncio.to_thread(pod.wait) == 0
    assert "callers may remain" not in pod.log
    assert "from=launcher" not in pod.log
    with pytest.raises(aiohttp.ClientError):
        await scraper


@pytest.mark.parametrize("seconds", [0, 0.5])
async def test_a_stream_that_outlasts_the_drain_is_cut(launch, seconds):
    pod = launch({"TTS_PACE": "0.5"}, drainSeconds=seconds)
    pod.wait_ready()
    async with aiohttp.ClientSession(pod.url) as web, speak(web, LONG * 20, stream_format="audio") as stream:
        pod.process.terminate()
        with pytest.raises(aiohttp.ClientPayloadError):
            await stream.read()
    assert pod.wait() == 0


async def test_voices_are_there_once_ready_and_a_dead_stage_ends_the_container(launch, shared_engine, tmp_path):
    async with aiohttp.ClientSession(shared_engine().url) as web, speak(web, LONG, voice="john") as clip:
        (tmp_path / "ada").write_bytes(await clip.read())
    voice = {"name": "ada", "text": 'He said "--go".\r\n', "path": str(tmp_path / "ada")}
    pod = launch(voices=[voice], speech={**SPEECH, "reference": "required"})
    pod.wait_ready()
    async with aiohttp.ClientSession(pod.url) as web:
        [installed] = (await (await web.get("/v1/audio/voices")).json())["uploaded_voices"]
        assert (installed["name"], installed["ref_text"].strip()) == ("ada", 'He said "--go".')

    (tmp_path / "fault").write_text("dead_stage")
    assert pod.wait() == 1
    assert pod.message.startswith("A stage of the engine has died")


def test_a_voice_that_is_not_audio_is_named(launch):
    pod = launch(voices=[{"name": "ada", "path": __file__}])
    assert pod.wait() == 1
    assert pod.message.startswith("The engine refused voice 'ada': HTTP 400")


def test_the_wrong_format_never_becomes_ready(launch):
    pod = launch(speech={"sampleRate": 48000, "channels": 2, "reference": "required"})
    assert pod.wait() == 1
    assert "returned 24000 Hz with 1 channel(s), but the recipe expects 48000 Hz with 2" in pod.message
    assert "launcher: ready" not in pod.log


async def test_a_busy_engine_is_left_alone_and_a_wedged_one_is_not(launch, tmp_path):
    pod = launch({"TTS_PACE": "0.2"}, stallSeconds=1.5)
    pod.wait_ready()
    async with aiohttp.ClientSession(pod.url) as web:

        async def call_for_ever():
            while True:
                async with speak(web, LONG) as response:
                    await response.read()

        async with speak(web, LONG) as remembered:
            await remembered.read()
        callers = [asyncio.create_task(call_for_ever()) for _ in range(40)]
        await asyncio.sleep(4)
        assert pod.passes("ready")
        assert not any(caller.done() for caller in callers)

        (tmp_path / "fault").write_text("wedged")
        assert (await web.get("/health")).status == 200
        assert await asyncio.to_thread(pod.wait) == 1
        await asyncio.gather(*callers, return_exceptions=True)
    assert pod.message.startswith("The engine is wedged")
