"""What the CPU engine does beyond the HTTP contract: its command line, its habits and its speech."""

import http.client
import http.server
import json
import shutil
import threading
from contextlib import ExitStack

import numpy as np
import pytest

from cpu_engine import serve
from cpu_engine.cloning import median_pitch
from cpu_engine.deploy import read_deploy
from cpu_engine.prepare import download
from cpu_engine.voices import find_voices
from e2e.speech import engines
from e2e.speech.client import Client, wait_until

SENTENCE = "The boat of the king came home."
ENDLESS = "The old keeper watched the storm roll in from the west. " * 300
RUNNING, WAITING = "vllm_omni:num_requests_running", "vllm_omni:num_requests_waiting"


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    return tmp_path_factory.mktemp("media")


@pytest.fixture(scope="module")
def api(tmp_path_factory, media):
    folder = tmp_path_factory.mktemp("engine")
    setup = engines.Setup(folder, "piper-22k-mono", talker={"max_num_seqs": 1})
    flags = ["--allowed-media-domains", "127.0.0.1", "--allowed-local-media-path", str(media)]
    with engines.Engine([*setup.argv(), *flags], folder) as engine:
        yield Client(engine.url)
        assert "Traceback" not in engine.log


@pytest.fixture(scope="module")
def reference(api, media):
    (media / "john.wav").write_bytes(api.speak(SENTENCE, voice="john").body)
    return media / "john.wav"


def test_the_deploy_config_sets_the_format(api):
    samples, rate = api.speak("Hello.").audio()
    assert (rate, samples.shape[1]) == (22050, 1)


def test_pieces_of_a_phrase_join_into_the_waveform_of_the_whole(voices):
    voice = find_voices(str(voices))["ljspeech"]
    latents, _ = voice.encode("ɡʊd mˈɔːnɪŋ.")
    pieces = [voice.decode(latents, start, start + 20) for start in range(0, latents.shape[2], 20)]
    assert len(pieces) > 2
    np.testing.assert_allclose(np.concatenate(pieces), voice.decode(latents, 0, latents.shape[2]), atol=1e-4)


def test_a_voice_as_piper_publishes_it_speaks(tmp_path):
    model = download("john", engines.CACHE / "hub")
    (tmp_path / model.name).symlink_to(model)
    shutil.copy(f"{model}.json", tmp_path)
    voice = find_voices(str(tmp_path))["john"]
    latents, _ = voice.encode("ɡʊd mˈɔːnɪŋ.")
    assert 70 < median_pitch(voice.decode(latents, 0, latents.shape[2]), 22050) < 155


def test_a_stream_is_progressive_holds_its_slot_and_stops_when_the_caller_leaves(api):
    with ExitStack() as streams:
        assert len(streams.enter_context(api.stream(ENDLESS)).read(20_000)) == 20_000
        streams.enter_context(api.stream(ENDLESS))
        wait_until(lambda: (api.metric(RUNNING), api.metric(WAITING)) == (1, 1))
    wait_until(lambda: api.metric("vllm_omni:speech_stream_aborted_total") == 2)
    assert (api.metric(RUNNING), api.metric(WAITING)) == (0, 0)


def test_a_whole_request_stops_when_the_caller_leaves(api):
    before = api.metric("vllm_omni:requests_failed_total", reason="client_disconnect")
    with pytest.raises(TimeoutError):
        Client(api.url, timeout=0.5).speak(ENDLESS)
    wait_until(lambda: api.metric("vllm_omni:requests_failed_total", reason="client_disconnect") > before)


def test_the_gauges_miss_a_websocket_between_sentences(api):
    with api.session() as session:
        session.say("Hello.")
        assert (api.metric(RUNNING), api.metric(WAITING)) == (0, 0)


def test_speed_changes_the_length(api):
    assert api.speak(SENTENCE, speed=2).seconds() < api.speak(SENTENCE, speed=0.5).seconds() / 1.5


@pytest.mark.parametrize("text", ["...", "[S2]", "\x00\ud800", "${oc.env:HOME}", "你好", "🙂"])
def test_degenerate_text_leaves_the_engine_healthy(api, text):
    assert api.speak(text).seconds() > 0
    assert api.get("/health").status == 200


def test_a_dialogue_changes_voice_at_each_turn(api, reference):
    high = api.speak(SENTENCE).data_uri()
    reply = api.speak(f"[S1] {SENTENCE} [S2] {SENTENCE}", ref_audio=reference.as_uri(), ref_audio_2=high)
    samples, rate = reply.audio()
    first, _, last = (median_pitch(third, rate) for third in np.array_split(samples[:, 0], 3))
    assert first < 155 < last
    assert reply.headers["X-Piper-Voice"] == "john; nearest to the reference"


def test_references_come_only_from_the_allowed_places(api, reference, tmp_path):
    class Media(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/moved":
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", f"http://localhost:{port}/john.wav")
            return self.end_headers()

    def refusal(uri):
        return api.speak("Hello.", ref_audio=uri).json()["error"]["message"]

    with http.server.HTTPServer(("127.0.0.1", 0), lambda *a: Media(*a, directory=reference.parent)) as server:
        port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            allowed = api.speak("Hello.", ref_audio=f"http://127.0.0.1:{port}/john.wav")
            assert allowed.headers["X-Piper-Voice"].startswith("john")
            assert "allowed domains" in refusal(f"http://localhost:{port}/john.wav")
            assert "allowed domains" in refusal(f"http://127.0.0.1:{port}/moved")
            assert "404" in refusal(f"http://127.0.0.1:{port}/missing.wav")
        finally:
            server.shutdown()
    assert "--allowed-local-media-path" in refusal(shutil.copy(reference, tmp_path / "a.wav").as_uri())


def test_timestamps_need_the_aligner(api):
    assert "--forced-aligner" in api.speak("Hello.", word_timestamps=True).json()["error"]["message"]
    with api.session(response_format="pcm", stream_audio=True, word_timestamps=True) as session:
        assert "--forced-aligner" in session.say("Hello.")[0]["message"]


def test_sigterm_cuts_the_streams_in_flight(start_engine):
    engine = start_engine()
    with Client(engine.url).stream(ENDLESS) as stream:
        stream.read(1000)
        engine.process.terminate()
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            stream.read()
    assert engine.process.wait(30) == 0
    assert "Traceback" not in engine.log


def test_without_async_chunks_a_stream_comes_in_one_piece(tmp_path):
    with engines.Engine(engines.Setup(tmp_path, async_chunk=False).argv(), tmp_path) as engine:
        events = Client(engine.url).speak(SENTENCE, stream=True, response_format="pcm").events()
    assert [event["type"] for event in events] == ["speech.audio.delta", "speech.audio.done"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--shutdown-timeout", "30"], "--shutdown-timeout is not supported"),
        (["--stage-id", "0"], "--omni-master-address"),
        (["--headless"], "--stage-id 1 --headless"),
        (["--port", "70000"], "not a port number"),
    ],
)
def test_bad_flags_are_refused(flags, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        serve.main(["serve", "voices", "--omni", *flags])
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("pipeline: qwen3_tts", "pipeline: Input should be 'piper'"),
        ("stages: [{stage_id: 1, hf_overrides: {channels: 3}}]", "stages.0.hf_overrides.channels"),
        ("stages: [{stage_id: 1, input_connectors: {from_stage_0: link}}]", "'link' is not defined"),
        ("dtype: ${POD_IP}", "POD_IP"),
        ("stages: [", "Cannot read the deploy config"),
        ("pipeline: piper", "No Piper voices"),
    ],
)
def test_a_bad_start_names_its_cause(config, cause, tmp_path, caplog):
    (tmp_path / "deploy.yaml").write_text(config)
    assert serve.main(["serve", str(tmp_path), "--omni", "--deploy-config", f"{tmp_path}/deploy.yaml"]) == 1
    assert cause in caplog.text


def test_the_deploy_config_expands_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("POD_IP", "127.0.0.7")
    connectors = {"link": {"name": "NixlConnector", "extra": {"host": "${oc.env:POD_IP}"}}}
    stages = [{"stage_id": 1, "input_connectors": {"from_stage_0": "link"}}]
    (tmp_path / "deploy.yaml").write_text(json.dumps({"connectors": connectors, "stages": stages}))
    assert read_deploy(tmp_path / "deploy.yaml").connector.extra.host == "127.0.0.7"
