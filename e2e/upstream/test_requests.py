"""The canary's and the launcher's requests pass upstream's request model and each model's adapter."""

import asyncio
import base64
import io
from unittest import mock

import pytest
import torch
from fastapi import UploadFile
from starlette.datastructures import Headers
from vllm_omni.entrypoints.openai.protocol.audio import OpenAICreateSpeechRequest, StreamingSpeechSessionConfig

from e2e.upstream import speech_server
from e2e.upstream.families import ON_THE_HUB
from e2e.upstream.oracle import rendered
from tts_operator.api.canary import BUILT_IN_LANGUAGES, CanaryConfig, CanarySettings
from tts_operator.api.speech_request import speech_request, warm_up_request
from tts_operator.canary.client.plan import Planner, body
from tts_operator.canary.client.references import REFERENCES
from tts_operator.canary.client.transports import HTTP_FIELDS
from tts_operator.launcher.speech import _vowel

MOSS_GUESSES = {
    "moss-tts": "tts",
    "moss-tts-v1.5": "tts",
    "moss-ttsd-v1.0": "ttsd",
    "moss-tts-realtime": "realtime",
    "moss-tts-local-v1.5": "local",
    "moss-soundeffect": "sound_effect",
    "moss-voicegenerator": "voice_generator",
    "moss-tts-nano": None,
}
QWEN = [name for name, recipe in ON_THE_HUB.items() if recipe.pipeline == "qwen3_tts"]
LANGUAGES = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
    "zh": "Chinese",
}
# Why an adapter cannot build its prompt here. Its requests are only validated.
NO_PROMPT = {
    "qwen3_tts": "it is run whole on a CPU",
    "moss_tts_delay": "its processor is code in the checkpoint",
    "moss_tts_local": "it is run whole on a CPU",
    "moss_tts_realtime": "its processor is code in the checkpoint",
    "higgs_audio_v2": "its processor loads the codec's weights",
    "indextts2": "its text normaliser is a package of its own image",
    "indextts2_5": "its text normaliser is a package of its own image",
    "voxtral_tts": "its voices are part of the checkpoint's tokenizer",
}
# Its adapter encodes a reference with the codec's weights.
NO_CLONED_PROMPT = {"higgs_multimodal_qwen3"}
MISLEADING_SOURCES = [
    None,
    {"hub": {"repo": "local/realtime-ttsd-base"}},
    {"persistentVolumeClaim": {"claimName": "local", "subPath": "realtime/voice-design"}},
]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEAKER_SAMPLES_DIR", str(tmp_path / "speakers"))
    return lambda variant, *source, **options: speech_server.serve(variant, tmp_path, *source, **options)


def canary_requests(resolved, language):
    settings = CanarySettings(language=language)
    config = CanaryConfig(url="unused", model_name=resolved.model_name, profile=resolved.speech, settings=settings)
    for batch in Planner(config, seed=1).batches():
        for request in batch.requests:
            fields = body(request, config)
            if request.transport == "websocket":
                assert fields.keys() - {"input"} <= StreamingSpeechSessionConfig.model_fields.keys()
                StreamingSpeechSessionConfig.model_validate(fields)
            # Upstream drops a field that it does not know.
            assert fields.keys() <= OpenAICreateSpeechRequest.model_fields.keys()
            yield OpenAICreateSpeechRequest.model_validate(fields | HTTP_FIELDS.get(request.transport, {}))


def warm_up(resolved):
    """With no declared voice, the launcher's reference is a vowel that it makes."""
    fields = warm_up_request(resolved.speech, resolved.model_name, None)
    if resolved.speech.reference == "required":
        fields["ref_audio"] = "data:audio/wav;base64," + base64.b64encode(_vowel()).decode()
    return OpenAICreateSpeechRequest.model_validate(fields)


def refusal(server, request):
    """None if the server accepts it. A server of diffusion stages has no check apart from serving."""
    if not server._diffusion_mode:
        return server._validate_tts_request(request)
    return answer(server, request)


def answer(server, request):
    """None if the request reaches the engine, and otherwise the error."""
    try:
        return repr(vars(asyncio.run(server.create_speech(request))))
    except speech_server.Reached:
        return None


def upload(server, name, text):
    clip = UploadFile(io.BytesIO(REFERENCES[0].wav), filename="voice", headers=Headers({"content-type": "audio/wav"}))
    asyncio.run(server.upload_voice(clip, "declared", name, ref_text=text))


def in_voice(resolved, voice):
    fields = speech_request(resolved.speech, resolved.model_name, "Hello there.", voice=voice)
    return OpenAICreateSpeechRequest.model_validate(fields)


@pytest.mark.parametrize("source", MISLEADING_SOURCES, ids=["own", "fine-tune", "volume"])
@pytest.mark.parametrize("variant", [*QWEN, *MOSS_GUESSES])
def test_an_adapter_that_guesses_the_variant_guesses_rightly(serve, variant, source):
    resolved, server = serve(variant, source)
    if variant in MOSS_GUESSES:
        assert server._adapter._moss_variant == MOSS_GUESSES[variant]
    else:
        assert server._adapter._get_model_variant() == resolved.speech.request["task_type"]
    assert {refusal(server, request) for request in canary_requests(resolved, "en")} == {None}


@pytest.mark.parametrize("variant", ON_THE_HUB)
def test_the_adapter_accepts_the_canary_and_the_warm_up(serve, variant):
    resolved, server = serve(variant)
    requests = [request for language in BUILT_IN_LANGUAGES for request in canary_requests(resolved, language)]
    assert len(requests) >= 160
    assert {refusal(server, request) for request in [warm_up(resolved), *requests]} == {None}
    # So that an adapter which accepts anything cannot pass.
    assert refusal(server, OpenAICreateSpeechRequest(input=" "))


@pytest.mark.parametrize("variant", ON_THE_HUB)
def test_a_request_needs_what_the_recipe_says_and_no_more(serve, variant):
    resolved, server = serve(variant)
    speech = resolved.speech
    assert bool(refusal(server, in_voice(resolved, None))) == (speech.reference == "required")
    if speech.request.keys() - {"extra_params"}:
        assert refusal(server, OpenAICreateSpeechRequest(input="Hello there.", voice="nobody"))
    if server._adapter:
        assert server._adapter.capabilities.supported_speakers == set(ON_THE_HUB[variant].built_in_voices)


@pytest.mark.parametrize("variant", [name for name, it in ON_THE_HUB.items() if it.takes_voices])
def test_a_declared_voice_needs_a_transcript_where_the_recipe_says(serve, variant):
    resolved, server = serve(variant)
    upload(server, "spoken", REFERENCES[0].text)
    upload(server, "bare", "")
    assert refusal(server, in_voice(resolved, "spoken")) is None
    assert bool(refusal(server, in_voice(resolved, "bare"))) == ON_THE_HUB[variant].needs_transcript


@pytest.mark.parametrize("variant", [name for name, it in ON_THE_HUB.items() if it.pipeline not in NO_PROMPT])
def test_the_server_builds_a_prompt_for_each_request(serve, variant):
    recipe = ON_THE_HUB[variant]
    resolved, server = serve(variant, tokenizer=True)
    requests = [warm_up(resolved), *canary_requests(resolved, "en"), *canary_requests(resolved, "zh")]
    if recipe.pipeline in NO_CLONED_PROMPT:
        requests = [request for request in requests if not request.ref_audio]
    assert {answer(server, request) for request in requests} == {None}
    assert len(server.engine_client.asked) == len(requests) > 16
    longest = max(len(asked["prompt"].get("prompt_token_ids", ())) for asked in server.engine_client.asked)
    assert longest <= (server.engine_client.model_config.max_model_len or 1)


CLONING = [name for name, it in ON_THE_HUB.items() if it.pipeline not in {*NO_PROMPT, *NO_CLONED_PROMPT}]


@pytest.mark.parametrize("variant", CLONING)
def test_a_declared_voices_clip_reaches_the_engine_where_the_recipe_takes_voices(serve, variant):
    resolved, server = serve(variant, tokenizer=True)
    upload(server, "spoken", REFERENCES[0].text)
    refused = answer(server, in_voice(resolved, "spoken"))
    assert (not refused and holds_audio(server.engine_client.asked[-1]["prompt"])) == ON_THE_HUB[variant].takes_voices


def holds_audio(value):
    """Nothing else in a prompt is as long as a second of samples."""
    if hasattr(value, "shape"):
        return max(value.shape, default=0) > 16000
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and (len(value) > 16000 or any(map(holds_audio, value)))


def test_indextts_2_5_is_told_each_of_its_languages(serve):
    resolved, server = serve("indextts-2.5")
    for code in set(BUILT_IN_LANGUAGES) & set(ON_THE_HUB["indextts-2.5"].languages):
        assert asyncio.run(server._adapter._build_params(next(canary_requests(resolved, code))))["lang"] == [code]
    assert asyncio.run(server._adapter._build_params(warm_up(resolved)))["lang"] == ["en"]


def test_upstream_decodes_the_reference_clips_with_no_domain_allowed(serve):
    resolved, server = serve("qwen3-tts-1.7b-base")
    clips = {request.ref_audio for request in canary_requests(resolved, "en")}
    assert len(clips) == 2
    for clip in clips:
        samples, rate, *_ = asyncio.run(server._resolve_ref_audio(clip))
        assert 1 <= len(samples) / rate <= 30


@pytest.mark.parametrize("variant", QWEN)
def test_qwen_is_told_each_of_its_languages(serve, variant):
    resolved, server = serve(variant)
    assert set(LANGUAGES.values()) == set(server._adapter.capabilities.supported_languages) - {"Auto"}
    for code in BUILT_IN_LANGUAGES:
        told = [server._adapter._build_tts_params(request)["language"] for request in canary_requests(resolved, code)]
        assert told == [[LANGUAGES[code]]] * len(told) != []


@pytest.mark.parametrize("variant", ["moss-tts-v1.5", "moss-tts-local-v1.5"])
def test_moss_v1_5_has_each_language_in_its_prompt(serve, monkeypatch, variant):
    resolved, server = serve(variant)
    # The processor comes with the checkpoint.
    processor = mock.Mock(return_value={"input_ids": torch.zeros(1, 2, 2)})
    monkeypatch.setattr(server._adapter, "_get_moss_processor", lambda: processor)
    monkeypatch.setattr(server._adapter, "_encode_moss_references", mock.AsyncMock(return_value=([], {})))
    for code in BUILT_IN_LANGUAGES:
        asyncio.run(server._adapter._build_moss_tts_params(next(canary_requests(resolved, code))))
        assert processor.build_user_message.call_args.kwargs["language"] == LANGUAGES[code]


def test_easymagpies_requests_fit_the_request_model():
    source = {"persistentVolumeClaim": {"claimName": "converted"}}
    resolved = rendered({"model": {"variant": "easymagpie", "source": source}, "hardware": "H100"})
    # Its plugin refuses a voice beside a reference, and takes a default speaker when given neither.
    assert {(request.voice, request.ref_audio) for request in canary_requests(resolved, "en")} == {(None, None)}
