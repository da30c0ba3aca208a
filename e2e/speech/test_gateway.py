"""`ttsctl gateway` as a process, in front of Piper engines, called as applications call it."""

import base64
import io
import json
import sys
import wave
from contextlib import ExitStack
from pathlib import Path

import openai
import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from e2e.speech import engines

TEXT = "The ferry leaves at dawn."
KEY, ENGINE_KEY = "support-key", "engine-key"
HEADERS = {"Authorization": f"Bearer {KEY}"}
SPEECH = {"model": "tts-1", "voice": "alloy", "input": TEXT}


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    """Two faulty engines that each repeat a text's audio exactly, and stream at four times the pace of speech."""
    folder, env = tmp_path_factory.mktemp("pods"), {"TTS_REMEMBER": "1", "TTS_PACE": "0.25"}
    with ExitStack() as stack:
        options = {"fault": "none", "aligner": True, "api_key": ENGINE_KEY, "env": env}
        yield [stack.enter_context(engines.start(folder, **options)) for _ in range(2)]


class Gateway(engines.Engine):
    def __init__(self, folder, pods, models=("narrator",)):
        (folder / "support.keys").write_text(f"{KEY}\n")
        (folder / "engine.key").write_text(f"{ENGINE_KEY}\n")
        backends = [{"url": pod.url, "maxConcurrency": 2} for pod in pods]
        model = {"variant": "piper-24k-mono", "apiKeyFile": "engine.key", "backends": backends}
        config = {
            "listen": "127.0.0.1:0",
            "aliases": {"models": {"tts-1": "narrator"}, "voices": {"alloy": "john"}},
            "clients": [{"name": "support", "keysFile": "support.keys"}],
            "models": [model | {"name": name} for name in models],
        }
        (folder / "gateway.yaml").write_text(yaml.safe_dump(config))
        ttsctl = Path(sys.executable).with_name("ttsctl")
        super().__init__([ttsctl, "gateway", "--config", folder / "gateway.yaml"], folder)

    @property
    def url(self):
        return self.wait_for(r"Listening on (http://[\d.]+:\d+)")[1]

    def sdk(self, key=KEY):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0)

    def post(self, path, **options):
        return requests.post(f"{self.url}/v1/audio/{path}", headers=HEADERS, timeout=60, **options)

    def faults(self, model):
        families = text_string_to_metric_families(requests.get(f"{self.url}/metrics", timeout=60).text)
        samples = [it for family in families for it in family.samples if it.name == "tts_gateway_faults_total"]
        return {it.labels["fault"] for it in samples if it.labels["model"] == model}

    def utterance(self, **config):
        """The messages, and the audio of the binary ones."""
        messages, audio = [], b""
        with connect(f"ws{self.url[4:]}/v1/audio/speech/stream", additional_headers=HEADERS) as socket:
            config = {"type": "session.config", "model": "tts-1", "voice": "alloy", "response_format": "pcm", **config}
            for message in (config, {"type": "input.text", "text": TEXT}, {"type": "input.done"}):
                socket.send(json.dumps(message))
            while not messages or messages[-1]["type"] != "session.done":
                if isinstance(frame := socket.recv(60), bytes):
                    audio += frame
                else:
                    messages.append(json.loads(frame))
        return messages, audio


FAULTS = {
    "silence": "silence",
    "empty": "empty",
    "wrong_rate": "wrong_format",
    "wrong_channels": "wrong_format",
    "bad_header": "wrong_format",
    "http_error": "engine_error",
}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, pods):
    """Each fault has a model of its own, so that no test inherits another's record of a pod."""
    with Gateway(tmp_path_factory.mktemp("gateway"), pods, ["narrator", "broken", *FAULTS]) as gateway:
        yield gateway
        assert "ferry" not in gateway.log and '"error"' not in gateway.log


@pytest.fixture(autouse=True)
def healthy_again(pods):
    yield
    for pod in pods:
        pod.set_fault("none")


def direct(pod, **fields):
    body, headers = {"input": TEXT, "voice": "john", **fields}, {"Authorization": f"Bearer {ENGINE_KEY}"}
    reply = requests.post(f"{pod.url}/v1/audio/speech", json=body, headers=headers, timeout=60)
    reply.raise_for_status()
    return reply.content


def of_any(pods, **fields):
    return [direct(pod, **fields) for pod in pods]


def test_an_application_written_for_openai_gets_the_engines_own_audio(gateway, pods):
    sdk = gateway.sdk()
    assert {"narrator", "tts-1"} <= {it.id for it in sdk.models.list()}
    for name in ("wav", "pcm", "flac", "mp3"):
        audio = sdk.audio.speech.create(**SPEECH, response_format=name).content
        assert audio in of_any(pods, response_format=name)
    with sdk.audio.speech.with_streaming_response.create(**SPEECH, stream_format="audio") as reply:
        assert b"".join(reply.iter_bytes()) in of_any(pods, stream_format="audio")


def test_the_sdk_raises_its_own_errors(gateway):
    with pytest.raises(openai.AuthenticationError):
        gateway.sdk(ENGINE_KEY).audio.speech.create(**SPEECH)
    with pytest.raises(openai.NotFoundError) as raised:
        gateway.sdk().audio.speech.create(**SPEECH | {"model": "tts-2"})
    assert (raised.value.code, raised.value.param) == ("model_not_found", "model")
    with pytest.raises(openai.BadRequestError, match="Invalid voice 'nobody'"):
        gateway.sdk().audio.speech.create(**SPEECH | {"voice": "nobody"})
    assert gateway.faults("narrator") == set()


def test_events_websockets_and_batches_carry_the_same_audio(gateway, pods):
    streamed = of_any(pods, stream_format="audio", response_format="pcm")
    lines = gateway.post("speech", json=SPEECH | {"stream_format": "sse", "response_format": "pcm"}).text.splitlines()
    *deltas, done = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    assert b"".join(base64.b64decode(it["audio"]) for it in deltas) in streamed
    assert done["type"] == "speech.audio.done"

    assert gateway.utterance(stream_audio=True)[1] in streamed
    assert gateway.utterance(response_format="wav")[1] in of_any(pods)
    (_, *chunks, done, _), _ = gateway.utterance(stream_audio=True, word_timestamps=True)
    assert sum(len(base64.b64decode(it["audio_b64"])) for it in chunks) == done["total_bytes"] > 0
    assert len(chunks[-1]["timestamps"]) == len(TEXT.split())

    batch = gateway.post("speech/batch", json=SPEECH | {"items": [{"input": TEXT}, {"input": TEXT, "voice": "nobody"}]})
    good, bad = batch.json()["results"]
    assert base64.b64decode(good["audio_data"]) in of_any(pods) and bad["status"] == "error"


def test_an_uploaded_voice_speaks_on_every_pod_until_it_is_deleted(gateway, pods):
    sample = direct(pods[0], input=f"{TEXT} It comes back late in the evening.")
    form = {"data": {"name": "My voice", "consent": "yes"}, "files": {"audio_sample": ("a.wav", sample, "audio/wav")}}
    assert gateway.post("voices?model=tts-1", **form).json()["voice"]["name"] == "My voice"
    assert all(direct(pod, voice="_client_support_My voice") for pod in pods)
    with wave.open(io.BytesIO(gateway.sdk().audio.speech.create(**SPEECH | {"voice": "my voice"}).content)) as wav:
        assert wav.getnframes() > wav.getframerate() / 2
    refused = gateway.post("speech", json=SPEECH | {"voice": "nobody"}).json()["error"]["message"]
    assert "john" in refused and "my voice" not in refused.lower()
    requests.delete(
        f"{gateway.url}/v1/audio/voices/My voice?model=tts-1", headers=HEADERS, timeout=60
    ).raise_for_status()
    assert gateway.post("speech", json=SPEECH | {"voice": "my voice"}).status_code == 400


@pytest.mark.parametrize("mode", FAULTS)
def test_no_caller_hears_a_faulty_pod(gateway, pods, mode):
    good, request = direct(pods[1]), SPEECH | {"model": mode}
    pods[0].set_fault(mode)
    assert [gateway.post("speech", json=request).content == good for _ in range(3)] == [True] * 3
    assert gateway.faults(mode) == {FAULTS[mode]}
    pods[1].set_fault(mode)
    reply = gateway.post("speech", json=request)
    assert (reply.status_code, reply.json()["error"]["code"]) == (502, FAULTS[mode])


def test_a_stream_that_breaks_cannot_be_taken_for_a_good_one(gateway, pods):
    """The error follows the first chunk at once. If both reach the gateway together, it has sent nothing: a 502."""
    for pod in pods:
        pod.set_fault("error_in_stream")
    request = SPEECH | {"model": "broken"}
    with pytest.raises((requests.exceptions.ChunkedEncodingError, requests.HTTPError), match=r"ended prematurely|502"):
        gateway.post("speech", json=request | {"stream_format": "audio"}).raise_for_status()
    last = gateway.post("speech", json=request | {"stream_format": "sse"}).text.split("data: ")[-1]
    assert json.loads(last)["error"]["code"] == "engine_error"
    messages, audio = gateway.utterance(model="broken", stream_audio=True)
    assert [it["type"] for it in messages] == ["audio.start", "error", "audio.done", "session.done"]
    assert audio and "lost its state" in messages[1]["message"]


def test_sigterm_lets_a_stream_end(tmp_path, pods):
    request = {"input": f"{TEXT} It comes back late in the evening.", "stream_format": "audio"}
    with Gateway(tmp_path, pods[:1]) as gateway, gateway.post("speech", json=SPEECH | request, stream=True) as reply:
        gateway.process.terminate()
        assert (reply.content, gateway.process.wait(60)) == (direct(pods[0], **request), 0)
