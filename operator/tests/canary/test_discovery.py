"""What the command line finds out about a server before a run."""

from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.canary.servers import TRANSPORTS, Speaking, answer, client_of, serving, without_a_handler
from tts_operator.api.canary import CanarySettings, SpeechProfile
from tts_operator.canary.client.discovery import Target, built_in_voices, discover
from tts_operator.canary.report import Report

RECIPE = SimpleNamespace(name="known", model_name="Lab/Known", speech=SpeechProfile(sample_rate=24000, channels=1))
PASSED = Report(verdict="pass", message="All 8 clips passed.", subject="url", notes=["A note of the run."])


async def found_on(server, **given):
    async with serving(server) as url:
        return await discover(Target(url, CanarySettings(), **given), {"Lab/Known": RECIPE}.get, None, 30)


@pytest.mark.parametrize(
    ("listing", "names"),
    [
        ({"voices": ["default", "mine", "ryan", "vivian"], "uploaded_voices": [{"name": "Mine"}]}, ["ryan", "vivian"]),
        ({"voices": [{"id": "af_sky", "name": "Sky"}, {"name": "Adam"}, {}, 3, None]}, ["af_sky", "Adam"]),
        ({"voices": ["alloy", "ryan"], "aliases": [{"name": "alloy", "voice": "ryan"}]}, ["ryan"]),
        ({"voices": "ryan", "uploaded_voices": 1}, []),
        (["ryan"], []),
        (None, []),
    ],
)
async def test_built_in_voices(listing, names):
    async with client_of(Speaking(voices=listing)) as client:
        assert await built_in_voices(client) == names


@pytest.mark.parametrize(
    ("models", "given", "name"),
    [
        ([{"id": "Lab/Known"}], {}, "Lab/Known"),
        ([{"id": "narrator", "root": "Lab/Known"}], {}, "narrator"),
        ([{"id": "chat"}, {"id": "Lab/Known"}], {}, "Lab/Known"),
        ([{"id": "a", "root": "Lab/Known"}, {"id": "b", "root": "Lab/Known"}], {"model": "b"}, "b"),
        ([{"id": "narrator"}], {"recipe": RECIPE}, "narrator"),
        ([{"id": "chat"}, {"id": "narrator", "root": "Lab/Known"}], {"recipe": RECIPE}, "narrator"),
        (None, {"recipe": RECIPE}, "Lab/Known"),
    ],
)
async def test_a_recipe_says_what_format_to_expect(models, given, name):
    found = await found_on(Speaking(rate=8000, models=models), **given)
    assert (found.config.model_name, found.config.profile) == (name, RECIPE.speech)
    assert found.notes == ([] if "recipe" in given else [f"Using the recipe known for the model {name}."])


async def test_without_a_recipe_the_format_is_that_of_the_first_response():
    found = await found_on(Speaking(rate=44100, channels=2, models=[{"id": "new"}]))
    assert (found.config.model_name, found.config.profile) == ("new", SpeechProfile(sample_rate=44100, channels=2))
    assert "44100 Hz stereo" in found.notes[0]


@pytest.mark.parametrize(
    ("models", "accepted", "note"),
    [
        (None, None, "lists no model, so requests name none"),
        (None, "tts-1", "lists no model, so requests name tts-1"),
        ([{"id": "chat"}, {"id": "narrator"}], "narrator", "lists 2 models, and narrator is checked"),
        ([*({"id": f"chat-{n}"} for n in range(9)), {"id": "my-TTS"}], "my-TTS", "lists 10 models"),
    ],
)
async def test_a_server_that_lists_no_model_or_several(models, accepted, note):
    found = await found_on(Speaking(models=models, accepts=lambda body: body.get("model") == accepted))
    assert found.config.model_name == (accepted or "")
    assert note in found.notes[0]


@pytest.mark.parametrize(
    ("voices", "given", "accepted"),
    [(["default", "sky"], [], "sky"), (["default"], [], "default"), ([], [], "alloy"), ([], ["mine"], "mine")],
)
async def test_a_server_that_needs_a_voice(voices, given, accepted):
    server = Speaking(voices={"voices": voices}, accepts=lambda body: body.get("voice") == accepted)
    found = await found_on(server, voices=given)
    assert found.config.profile.request == {"voice": accepted}
    assert f"requests carry the voice {accepted}" in found.notes[-1]


async def test_each_model_of_a_gateway_is_tried_in_its_own_voices():
    voices = {"chat": [], "a&b": ["sky"], "m": ["ryan"]}
    speaking = Speaking(
        models=[{"id": name} for name in voices], accepts=lambda body: body.get("voice") in voices[body["model"]]
    )

    async def gateway(request):
        if request.path == "/v1/audio/voices":
            return web.json_response({"voices": voices.get(request.query.get("model"), ["ryan", "sky"])})
        return await speaking(request)

    config = (await found_on(gateway)).config
    assert (config.model_name, config.profile.request) == ("a&b", {"voice": "sky"})
    async with client_of(gateway) as client:
        assert await built_in_voices(client) == ["ryan"]


@pytest.mark.parametrize(
    "needed", [{"ref_audio", "ref_text"}, {"ref_audio"}, {"ref_audio", "ref_text", "voice"}, {"instructions"}], ids=str
)
async def test_a_server_that_needs_a_reference_or_a_description(needed):
    optional = {"ref_audio", "ref_text", "voice", "instructions"}
    found = await found_on(Speaking(accepts=lambda body: optional & set(body) == needed))
    profile = found.config.profile
    assert (profile.reference == "required", profile.reference_text) == ("ref_audio" in needed, "ref_text" in needed)
    assert (profile.transports, found.findings) == (TRANSPORTS, [])


@pytest.mark.parametrize(
    ("transport", "handler"),
    [
        ("websocket", answer(status=403)),
        ("websocket", answer(status=404)),
        ("websocket", without_a_handler),
        ("sse", answer(status=400)),
        ("sse", answer(status=422)),
        ("sse", answer(body=b"RIFF", content_type="audio/wav")),
        ("stream", answer(status=501)),
        ("stream", answer(text="", content_type="text/event-stream")),
    ],
)
async def test_a_transport_that_the_server_lacks_is_skipped_with_a_note(transport, handler):
    found = await found_on(Speaking(instead={transport: handler}), recipe=RECIPE)
    assert found.config.profile.transports == [each for each in TRANSPORTS if each != transport]
    report = found.added_to(PASSED)
    assert (report.verdict, report.notes[1:]) == ("pass", PASSED.notes)
    assert report.notes[0].startswith(f"Skipped {transport}: the server has no ")


@pytest.mark.parametrize(("status", "verdict"), [(500, "fail"), (429, "pass")])
@pytest.mark.parametrize("transport", ["sse", "websocket"])
async def test_a_transport_that_is_broken_or_busy_is_not_skipped(transport, status, verdict):
    found = await found_on(Speaking(instead={transport: answer(status=status)}), recipe=RECIPE)
    assert found.config.profile.transports == TRANSPORTS
    assert found.added_to(PASSED).verdict == verdict


async def test_nothing_is_skipped_when_a_whole_request_is_refused_too():
    found = await found_on(Speaking(accepts=lambda body: False), recipe=RECIPE)
    assert (found.config.profile.transports, found.notes) == (TRANSPORTS, [])


@pytest.mark.parametrize("recipe", [RECIPE, None])
async def test_a_named_transport_stays_required(recipe):
    server = Speaking(instead={"sse": answer(status=400)})
    found = await found_on(server, recipe=recipe, transports=["sse"])
    assert found.config.profile.transports == ["sse"]
    assert [transport for transport, _ in server.asked] == ([] if recipe else ["whole"])


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        (answer(status=401), "check the API key"),
        (answer(status=404), "check the URL"),
        (answer(status=400, text="no such language"), "give --variant, --model or --voice: HTTP 400: no such language"),
        (answer(status=503, headers={"Retry-After": "3600"}), "a run waits 300 s in all"),
        (Speaking(channels=6), "6 channels"),
    ],
)
async def test_a_server_that_cannot_be_asked_is_not_blamed(handler, reason):
    found = await found_on(handler)
    assert (found.config, found.findings) == (None, [])
    assert reason in found.inconclusive_reason


@pytest.mark.parametrize(
    ("handler", "fault"),
    [(answer(status=500), "http_error"), (answer(text="Hello"), "bad_header"), (answer(), "empty")],
)
async def test_a_server_that_gives_no_audio_fails_without_a_recipe_too(handler, fault):
    found = await found_on(handler)
    report = found.added_to(PASSED)
    assert (found.config, report.verdict, report.fault_counts()) == (None, "fail", {fault: 1})
