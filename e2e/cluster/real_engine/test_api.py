"""What callers and Prometheus get from the real engine."""

import base64
import json
import re
import struct

import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.cluster.real_engine.engines import SENTENCES, STORY, client, misspoken_together, omni
from e2e.cluster.real_engine.test_gateway import CAPACITY, MODEL, ThroughGateway
from e2e.cluster.volumes import core_object
from e2e.speech import engines
from e2e.speech.client import Client, wait_until
from e2e.speech.test_engine_contract import KEY, Contract, is_low
from e2e.tooling import queries

TRANSCRIPT = 'He said "--go", and the whole house was quiet.'
EARLIER_KEY = "an-earlier-key"
OUR_LABELS = {"job", "pod", "resource_namespace", "resource_name", "revision"}


@pytest.fixture(scope="module")
def voices(own_lab, namespace, tmp_path_factory):
    """A declared voice that is not the engine's default."""
    with engines.start(tmp_path_factory.mktemp("voice")) as engine:
        clip = Client(engine.url).speak(TRANSCRIPT, voice="john").body
    stored = core_object("ConfigMap", "voices", namespace, binaryData={"wav": base64.b64encode(clip).decode()})
    # `apply` would copy the clip into an annotation, where it does not always fit.
    own_lab.kubectl("create", "--filename=-", stdin=json.dumps(stored))
    return [{"name": "basil", "text": TRANSCRIPT, "audio": {"configMapKeyRef": {"name": "voices", "key": "wav"}}}]


class TestQwen3Pipeline(ThroughGateway, Contract):
    model, rate, channels = "omni-piper", 24000, 1
    model_label = "/opt/models/qwen3-tts"
    declared_voices = ["basil"]

    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, own_lab, namespace, subject, voices):
        own_lab.apply(core_object("Secret", "key", namespace, stringData={"key": f"{EARLIER_KEY}\r\n{KEY}\r\n"}))
        tts = subject(MODEL)
        server = {"apiKeySecretRef": {"name": "key", "key": "key"}, "maxConcurrency": CAPACITY}
        tts.apply(omni(voices=voices, server=server, stages={"aligner": {}}, canary={"longText": True}))
        canary = tts.wait_serving().last_canary
        assert (canary.verdict, canary.failed_clips) == ("pass", 0)
        with client(tts, KEY) as api:
            yield api

    def test_a_declared_voice_is_installed_and_heard(self, api):
        (installed,) = api.get("/v1/audio/voices").json()["uploaded_voices"]
        assert (installed["name"], installed["ref_text"]) == ("basil", TRANSCRIPT)
        assert is_low(api.speak(SENTENCES[0], voice="basil"))
        assert misspoken_together(api, voice="basil") == []

    def test_a_declared_voice_that_a_caller_deletes_is_put_back(self, api):
        assert api.call("DELETE", "/v1/audio/voices/basil").status == 200
        wait_until(lambda: api.get("/v1/audio/voices").json()["uploaded_voices"])
        assert is_low(api.speak(SENTENCES[0], voice="basil"))

    def test_every_key_of_the_secret_is_accepted(self, api):
        assert Client(api.url, EARLIER_KEY).speak(SENTENCES[0]).status == 200
        assert Client(api.url, EARLIER_KEY[:-1]).speak(SENTENCES[0]).status == 401

    def test_a_stream_starts_with_the_ramp(self, api):
        *deltas, _ = api.speak(STORY, stream=True, response_format="pcm").events()
        ends, frames = [], 0
        for delta in deltas:
            ends.append(frames := frames + len(base64.b64decode(delta["audio"])) / (2 * 1920))
        assert [round(end) for end in ends[:6]] == [4, 8, 16, 32, 57, 82]

    @pytest.mark.parametrize("how", [{}, {"stream_format": "audio"}, {"stream_format": "sse"}], ids=str)
    @pytest.mark.parametrize(
        ("fields", "cause"),
        [
            ({"input": "word " * 2000}, "too long: it takes 10010 tokens, and the model's limit is 8192"),
            ({"input": "half an emoji \ud83d"}, "input is not valid Unicode"),
            ({"instructions": "\udc00"}, "instructions is not valid Unicode"),
            ({"extra_params": {"temperature": -1}}, "temperature"),
            ({"extra_params": {"top_p": "high"}}, "extra_params"),
            ({"extra_params": {"top_k": 1.5}}, "top_k"),
            ({"extra_params": {"other": 2**70}}, "extra_params holds a number that is too large"),
        ],
        ids=range(7),
    )
    def test_a_callers_mistake_is_refused_and_is_no_failure_of_the_engine(self, api, fields, cause, how):
        reply = api.speak(SENTENCES[0], **fields, **how)
        assert (reply.status, cause in reply.json()["error"]["message"]) == (400, True), reply
        assert api.metric("vllm_omni:requests_failed_total", reason="stage_error") == 0
        assert api.get("/health").status == 200

    def test_text_that_is_too_long_is_refused_on_a_websocket_too(self, api):
        with api.session() as session:
            assert "too long" in json.dumps(session.say("word " * 2000))
        assert api.metric("vllm_omni:requests_failed_total", reason="stage_error") == 0

    def test_a_cloned_voice_that_runs_out_of_tokens_is_no_failure_of_the_engine(self, api):
        assert api.speak("word " * 2000, voice="basil", max_new_tokens=5).status == 500
        assert api.metric("vllm_omni:requests_failed_total", reason="stage_error") == 0

    def test_every_metric_that_the_chart_reads_is_exported_with_its_labels(self, api):
        api.speak(SENTENCES[0], stream=True)
        with api.stream(STORY * 5) as abandoned:
            abandoned.read(1)
        wait_until(lambda: api.metric("vllm_omni:requests_failed_total", reason="client_disconnect"))
        families = text_string_to_metric_families(api.get("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        for query in queries.all_queries():
            grouped_by = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
            for name, matchers in queries.selectors(query, "(?:vllm_omni:|http_)"):
                needed = (grouped_by | set(re.findall(r'(\w+)[=!~]+"', matchers))) - OUR_LABELS
                values = {pair for pair in re.findall(r'(\w+)="(.*?)"', matchers) if pair[0] in ("le", "handler")}
                found = [it.labels for it in samples if it.name == name]
                assert any(needed <= it.keys() and values <= it.items() for it in found), (name, matchers, found)


class TestMossPipeline:
    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, subject, voices):
        tts = subject("moss")
        tts.apply(omni("omni-piper-48k-stereo", voices=voices))
        canary = tts.wait_serving().last_canary
        assert (canary.verdict, canary.failed_clips) == ("pass", 0)
        with client(tts) as api:
            yield api

    def test_overlapping_streams_are_stereo_under_a_stereo_header(self, api):
        header = api.speak(SENTENCES[0], voice="basil", stream_format="audio").body
        assert struct.unpack_from("<HIIH", header, 22) == (2, 48000, 192000, 4)
        assert misspoken_together(api, 48000, 2, voice="basil", stream_format="audio") == []

    def test_the_voice_comes_from_the_reference(self, api):
        assert is_low(api.speak(SENTENCES[0], voice="basil"))
        assert "ref_audio" in api.speak(SENTENCES[0]).json()["error"]["message"]

    def test_the_websocket_announces_24_khz_whatever_it_sends(self, api):
        with api.session(voice="basil", response_format="pcm", stream_audio=True) as session:
            assert session.say(SENTENCES[0])[0]["sample_rate"] == 24000
