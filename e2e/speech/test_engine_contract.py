"""What a client can rely on. The same tests run against the real engine in e2e/cluster/real_engine."""

import base64
import itertools
import json
import re
import struct
from dataclasses import replace

import numpy as np
import openai
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from cpu_engine.cloning import median_pitch
from e2e.speech.client import Client

KEY = "sesame"
SHORT = "Good morning."
SENTENCE = "The boat of the king came home."
# Between the two built-in voices, which are near 110 and 220 Hz.
PITCH_DIVIDE = 155


def is_low(reply):
    samples, rate = reply.audio()
    return median_pitch(samples[:, 0], rate) < PITCH_DIVIDE


def kinds(messages):
    return [kind for kind, _ in itertools.groupby(message["type"] for message in messages)]


def assert_timed(words, text, seconds):
    assert [word["word"] for word in words] == re.findall(r"\w+", text)
    edges = [edge for word in words for edge in (word["start_ms"], word["end_ms"])]
    assert edges == sorted(edges)
    assert all(word["start_ms"] < word["end_ms"] for word in words)
    assert edges[0] < 600
    assert 0.6 * seconds < edges[-1] / 1000 <= seconds


class Contract:
    """Subclasses provide `api`: a client of a server with an aligner and the API key."""

    model: str
    model_label: str
    """In metrics. vLLM-Omni puts the model's path there, and not the name that callers send."""
    rate: int
    channels: int
    declared_voices = []

    @pytest.fixture(scope="class")
    @classmethod
    def low_voice(cls, api):
        return api.speak(SENTENCE, voice="John")

    def test_the_official_client_lists_the_model_and_gets_speech(self, api):
        with openai.OpenAI(base_url=f"{api.url}/v1", api_key=KEY, max_retries=0) as client:
            assert [model.id for model in client.models.list()] == [self.model]
            assert client.audio.speech.create(model=self.model, voice="ljspeech", input=SHORT).content[:4] == b"RIFF"
            with pytest.raises(openai.NotFoundError, match="`other` does not exist"):
                client.audio.speech.create(model="other", voice="ljspeech", input=SHORT)

    def test_a_whole_response_is_a_wav_file_in_the_models_format(self, api):
        reply = api.speak(SENTENCE, unknown_field=1)
        samples, rate = reply.audio()
        assert (reply.headers["Content-Type"], rate, samples.shape[1]) == ("audio/wav", self.rate, self.channels)
        assert struct.unpack_from("<I", reply.body, 40) == (len(reply.body) - 44,)
        assert 1 < reply.seconds() < 4
        assert 0.05 < np.abs(samples).max() < 1
        assert not is_low(reply)

    @pytest.mark.parametrize(
        ("name", "media_type"), [("flac", "audio/flac"), ("mp3", "audio/mpeg"), ("opus", "audio/ogg")]
    )
    def test_compressed_formats(self, api, name, media_type):
        reply = api.speak(SHORT, response_format=name)
        assert reply.headers["Content-Type"] == media_type
        assert 0.5 < reply.seconds() < 3

    def test_the_telephone_rate(self, api):
        reply = api.speak(SHORT, sample_rate=8000)
        assert reply.audio()[1] == 8000
        assert 0.5 < reply.seconds() < 3

    def test_a_raw_stream_has_a_header_without_sizes(self, api):
        reply = api.speak(SHORT, stream_format="audio")
        assert (reply.headers["Content-Type"], reply.headers["Transfer-Encoding"]) == ("audio/wav", "chunked")
        assert struct.unpack_from("<4sI8sIHHIIHH4sI", reply.body) == (
            *(b"RIFF", 0xFFFFFFFF, b"WAVEfmt ", 16, 1),
            *(self.channels, self.rate, self.rate * self.channels * 2, self.channels * 2, 16, b"data", 0xFFFFFFFF),
        )
        assert 0.5 < reply.seconds() < 3

    def test_stream_alone_means_server_sent_events(self, api):
        reply = api.speak(SENTENCE, stream=True, response_format="pcm")
        *deltas, done = events = reply.events()
        assert reply.headers["Content-Type"].startswith("text/event-stream")
        assert kinds(events) == ["speech.audio.delta", "speech.audio.done"]
        assert len(deltas) > 2
        assert 1 < sum(len(base64.b64decode(delta["audio"])) for delta in deltas) / (self.rate * self.channels * 2) < 4
        assert {"input_tokens", "output_tokens", "total_tokens"} <= done["usage"].keys()

    def test_word_timestamps_come_in_a_header(self, api):
        reply = api.speak(SENTENCE, word_timestamps=True)
        assert_timed(json.loads(reply.headers["X-Word-Timestamps"]), SENTENCE, reply.seconds())

    def test_too_many_timestamps_are_left_out_and_the_response_says_so(self, api):
        headers = api.speak("it is " * 45, word_timestamps=True).headers
        assert "X-Word-Timestamps" not in headers
        assert re.fullmatch(r"oversize; bytes=4\d{3}; limit=4096", headers["X-Word-Timestamps-Omitted"])

    def test_a_reference_decides_the_voice(self, api, low_voice):
        assert is_low(low_voice)
        assert is_low(api.speak(SENTENCE, voice="ljspeech", ref_audio=low_voice.data_uri(), ref_text=SENTENCE))

    def test_an_uploaded_voice_is_listed_used_and_deleted(self, api, low_voice):
        assert api.upload("Ada", low_voice.body, ref_text=SENTENCE).json()["success"]
        assert api.upload("Ada", low_voice.body, ref_text=SENTENCE).json()["voice"]["name"] == "Ada"
        listing = api.get("/v1/audio/voices").json()
        assert listing["voices"] == ["ada", *self.declared_voices, "default", "john", "ljspeech"]
        uploaded = [it for it in listing["uploaded_voices"] if it["name"] not in self.declared_voices]
        assert [(voice["name"], voice["ref_text"]) for voice in uploaded] == [("Ada", SENTENCE)]
        assert is_low(api.speak(SENTENCE, voice="ada"))
        assert [api.call("DELETE", "/v1/audio/voices/ada").status for _ in range(2)] == [200, 404]

    def test_bad_uploads_are_refused(self, api, low_voice):
        for name, wav, cause in [
            ("john", low_voice.body, "reserved"),
            ("a/b", low_voice.body, "Invalid voice name"),
            ("brief", low_voice.body[:40_000], "too short"),
            ("words", b"not audio", "decode"),
        ]:
            reply = api.upload(name, wav)
            assert (reply.status, cause in reply.json()["error"]["message"]) == (400, True), reply

    @pytest.mark.parametrize(
        ("fields", "cause"),
        [
            ({"input": " "}, "empty"),
            ({"input": None}, "input"),
            ({"voice": "nobody"}, "Invalid voice 'nobody'"),
            ({"speed": 9}, "speed"),
            ({"sample_rate": 11025}, "sample_rate"),
            ({"response_format": "aiff"}, "response_format"),
            ({"stream": True, "response_format": "mp3"}, "response_format"),
            ({"stream": True, "speed": 2}, "speed"),
            ({"stream": True, "word_timestamps": True}, "WebSocket"),
            ({"ref_audio": "clip.wav", "ref_text": SHORT}, "ref_audio"),
        ],
    )
    def test_a_bad_request_gets_an_error_object_that_names_the_cause(self, api, fields, cause):
        reply = api.speak(SHORT, **fields)
        error = reply.json()["error"]
        assert (reply.status, error["code"], error.keys()) == (400, 400, {"message", "type", "param", "code"})
        assert cause in error["message"]

    def test_a_body_that_is_not_json_is_a_bad_request(self, api):
        assert api.call("POST", "/v1/audio/speech", b"{").status == 400
        assert api.call("POST", "/v1/audio/speech", b'{"input": "Hello."}', "text/plain").status == 400

    @pytest.mark.parametrize("key", [None, "wrong"])
    def test_the_key_guards_the_api_but_not_health_or_metrics(self, api, key):
        stranger = replace(api, api_key=key)
        reply = stranger.speak(SHORT)
        assert (reply.status, reply.json()) == (401, {"error": "Unauthorized"})
        with pytest.raises(InvalidStatus, match="401"), stranger.session():
            pass
        assert stranger.get("/health").json() == {"status": "healthy"}
        assert stranger.get("/metrics").status == 200

    def test_a_stream_is_counted_under_upstreams_metric_names(self, api):
        labels = {"model_name": self.model_label, "stage": "1", "replica": "0"}

        def counts():
            return np.array(
                [
                    api.metric("vllm_omni:audio_ttfp_s_bucket", le="300.0", **labels),
                    api.metric("vllm_omni:audio_underrun_s_bucket", le="60.0", **labels),
                    api.metric("vllm_omni:speech_stream_completed_total", model_name=self.model_label),
                ]
            )

        before = counts()
        api.speak(SHORT)
        api.speak(SHORT, stream=True)
        assert (counts() - before).tolist() == [1, 1, 1]

    def test_the_websocket_announces_24_khz_whatever_it_sends(self, api):
        with api.session(response_format="pcm", stream_audio=True) as session:
            start, *frames, done, end = messages = session.say(SHORT)
        assert kinds(messages) == ["audio.start", "binary", "audio.done", "session.done"]
        assert (start["sample_rate"], start["sentence_text"], start["format"]) == (24000, SHORT, "pcm")
        assert (done["total_bytes"], done["error"]) == (sum(len(frame["audio"]) for frame in frames), False)
        assert end == {"type": "session.done", "utterance_index": 0, "total_sentences": 1}

    def test_the_websocket_speaks_a_sentence_before_the_text_has_ended(self, api):
        with api.session(split_granularity="sentence") as session:
            for piece in ("Good mor", "ning. Come", " in"):
                session.send("input.text", text=piece)
            first = session.until("audio.done")
            second = session.say(".")
            again = session.say("Yes.")
            session.send("session.close")
            with pytest.raises(ConnectionClosed):
                session.until("anything")
        assert first[1]["audio"][:4] == b"RIFF"
        assert [
            (m[0]["sentence_text"], m[0]["utterance_index"], m[0]["sentence_index"]) for m in (first, second, again)
        ] == [
            (SHORT, 0, 0),
            ("Come in.", 0, 1),
            ("Yes.", 1, 0),
        ]

    def test_websocket_timestamps_ride_on_a_last_empty_chunk(self, api):
        with api.session(response_format="pcm", stream_audio=True, word_timestamps=True) as session:
            _, *chunks, last, done, _ = session.say(SENTENCE)
        assert {(chunk["sample_rate"], chunk["timestamps"]) for chunk in chunks} == {(self.rate, None)}
        assert (last["audio_b64"], last["chunk_id"]) == ("", len(chunks))
        seconds = done["total_bytes"] / (self.rate * self.channels * 2)
        assert_timed(last["timestamps"], SENTENCE, seconds)
        assert last["chunk_end_ms"] == pytest.approx(1000 * seconds * self.channels, abs=1)

    def test_the_websocket_survives_bad_messages_but_not_a_bad_first_config(self, api):
        with api.session(voice="nobody") as session:
            session.send("nonsense")
            assert "Unknown message type" in session.until("error")[0]["message"]
            messages = session.say(SHORT)
            assert kinds(messages) == ["audio.start", "error", "audio.done", "session.done"]
            assert messages[2]["error"] is True
        with api.session(stream_audio=True) as session:
            assert "pcm" in session.until("error")[0]["message"]
            with pytest.raises(ConnectionClosed):
                session.until("anything")


class TestCpuEngine(Contract):
    model, rate, channels = "piper-48k-stereo", 48000, 2
    model_label = model

    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, shared_engine):
        return Client(shared_engine(cls.model, aligner=True, api_key=KEY).url, KEY)
