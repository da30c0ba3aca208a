"""Voices: who owns them, and which pods have them."""

import asyncio
import random

import aiohttp
import pytest

from tests.gateway.engines import SOUND, VOICES
from tests.gateway.servers import model, until

CLIP = b"\r\n--\r\n\n\r" + random.Random(0).randbytes(100_000) + b"\r\n\r"


@pytest.fixture
async def pods(start_engine):
    return [await start_engine(), await start_engine()]


@pytest.fixture
def routes(client):
    return {"clients": [client("a"), client("b")], "aliases": {"voices": {"alloy": "vivian"}}}


@pytest.fixture
async def gateway(start_gateway, pods, routes):
    return await start_gateway(pods, **routes)


async def upload(gateway, name, key="a-key", clip=CLIP, **fields):
    form = aiohttp.FormData({"name": name, **fields})
    form.add_field("audio_sample", clip, filename="Zoë 1.wav", content_type="audio/wav")
    return await gateway.request("POST", VOICES, key, data=form)


async def names(gateway, key):
    _, listing = await gateway.request("GET", VOICES, key)
    return listing["voices"], [it["name"] for it in listing["uploaded_voices"]]


async def test_a_voice_is_uploaded_to_every_pod_used_and_deleted(gateway, pods):
    status, answer = await upload(gateway, "Zoë 2", ref_text="Grüße\r\n你好")
    assert (status, answer["voice"]["name"]) == (200, "Zoë 2")
    form = {"name": "_client_a_Zoë 2".encode(), "ref_text": "Grüße\r\n你好".encode(), "audio_sample": CLIP}
    assert [list(pod.uploads.values()) for pod in pods] == [[form]] * 2
    assert await names(gateway, "a-key") == (["alloy", "vivian", "zoë 2"], ["Zoë 2"])
    for transport in ("whole", "batch", "websocket"):
        await gateway.say(transport, key="a-key", voice="Zoë 2")
    assert [turn.fields["voice"] for pod in pods for turn in pod.turns] == ["_client_a_Zoë 2"] * 3
    assert (await gateway.request("DELETE", f"{VOICES}/ZOË 2", "a-key"))[0] == 200
    assert [pod.uploads for pod in pods] == [{}, {}]
    assert await names(gateway, "a-key") == (["alloy", "vivian"], [])


async def test_a_client_cannot_see_use_or_change_anothers_voice(gateway, pods):
    await upload(gateway, "boss")
    assert await names(gateway, "b-key") == (["alloy", "vivian"], [])
    stored = "_client_a_boss"
    for fields in ({"voice": stored}, {"speaker": stored}, {"voice": {"id": stored}}, {"voice": f" {stored.upper()}"}):
        for transport in ("whole", "batch", "websocket"):
            assert (await gateway.say(transport, key="b-key", **fields)).outcome == (404, "voice_not_found")
    await gateway.say(key="b-key", voice="vivian", speaker=stored)
    await gateway.say(key="b-key", voice="boss")
    assert stored not in str([turn.fields for pod in pods for turn in pod.turns])
    deletions = [await gateway.request("DELETE", f"{VOICES}/{it}", "b-key") for it in ("boss", stored, f"x%2F{stored}")]
    assert [status for status, _ in deletions] == [404, 400, 400]
    assert (await upload(gateway, stored, "b-key", b"other"))[0] == 400
    assert (await upload(gateway, "boss", "b-key", b"other"))[0] == 200
    assert [pod.uploads[stored]["audio_sample"] for pod in pods] == [CLIP] * 2


async def test_no_client_changes_a_voice_of_the_model(gateway, pods):
    pods[0].uploads["library"] = {}
    assert [(await upload(gateway, name))[0] for name in ("Vivian", "alloy", "library")] == [409] * 3
    assert (await gateway.request("DELETE", f"{VOICES}/library", "a-key"))[0] == 403
    assert [list(pod.uploads) for pod in pods] == [["library"], []]


async def test_with_no_clients_uploads_are_shared_and_declared_voices_stay(start_gateway, engine):
    gateway = await start_gateway([engine], models=[model(voices=["declared"])])
    engine.uploads["declared"] = {}
    assert [(await upload(gateway, name))[0] for name in ("mine", "mine", "declared")] == [200, 200, 409]
    assert [(await gateway.request("DELETE", f"{VOICES}/{it}"))[0] for it in ("mine", "declared")] == [200, 403]
    assert list(engine.uploads) == ["declared"]


@pytest.mark.parametrize("transport", ["whole", "batch", "websocket"])
async def test_an_engines_list_of_voices_loses_the_private_ones(gateway, pods, transport):
    private = ["_client_a_boss v1.0", "_client_a_İzmir".lower(), *(f"_client_a_boss{it}" for it in range(30))]
    for pod in pods:
        pod.script = lambda turn: turn.fail(400, f"Invalid voice 'x'. Supported: {', '.join(private)}, vivian")
    heard = await gateway.say(transport, key="b-key", voice="x")
    message = heard.messages[0]["error"] if transport == "batch" else heard.error["message"]
    assert message == "Invalid voice 'x'. Supported: vivian"


async def test_speech_goes_to_the_pods_that_have_its_voice(gateway, pods, start_engine, routes):
    await upload(gateway, "boss")
    gateway.route([new := await start_engine(), pods[1]], **routes)
    assert [(await gateway.say(key="a-key", voice="boss")).audio for _ in range(4)] == [SOUND] * 4
    assert (len(new.turns), len(pods[1].turns)) == (0, 4)


async def test_a_voice_is_found_on_the_pod_that_a_request_waited_for(start_gateway, engine, routes):
    gateway = await start_gateway([], models=[model(starting=True)], **routes)
    calls = asyncio.gather(*(gateway.say(it, key="a-key", voice="boss") for it in ("whole", "batch", "websocket")))
    await until(lambda: gateway.queued == 3)
    engine.uploads["_client_a_boss"] = {}
    gateway.route([engine], **routes)
    await calls
    assert [turn.fields["voice"] for turn in engine.turns] == ["_client_a_boss"] * 3


@pytest.mark.parametrize(("refusal", "status", "message"), [(400, 400, "too short"), (500, 502, "Send this again")])
async def test_an_upload_that_one_pod_refuses_fails(gateway, pods, refusal, status, message):
    pods[1].upload_status = refusal
    got, answer = await upload(gateway, "boss")
    assert got == status and message in answer["error"]["message"]


async def test_an_embedding_needs_no_file(gateway, pods):
    fields = {"name": "boss", "speaker_embedding": "[0.5, 1]"}
    assert (await gateway.request("POST", VOICES, "a-key", data=fields))[0] == 200
    assert pods[0].uploads["_client_a_boss"]["speaker_embedding"] == b"[0.5, 1]"


FORM = "multipart/form-data; boundary=B"
NAMED = b'--B\r\nContent-Disposition: form-data; name="name"\r\n\r\nboss\r\n'


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b'{"name": "boss"}'),
        ("multipart/form-data", NAMED),
        ("multipart/form-data; boundary*", NAMED),
        (FORM, b""),
        (FORM, NAMED + b'--B\r\nContent-Disposition: form-data; name="audio_sample"\r\n\r\ncut sho'),
        (FORM, NAMED + b"--B\r\n\r\nnameless\r\n--B--\r\n"),
        (FORM, NAMED + b"--B\r\nContent-Disposition: form-data; name*\r\n\r\nx\r\n--B--\r\n"),
        (FORM, NAMED + b"--B\r\nContent-Type: multipart/mixed; boundary=C\r\n\r\n--C--\r\n--B--\r\n"),
        (FORM, NAMED + b"--B\r\nContent-Type: " + b"(" * 5000 + b"\r\n\r\nx\r\n--B--\r\n"),
        (FORM, NAMED * 20 + b"--B--\r\n"),
        (FORM, NAMED.replace(b"boss", b"../boss") + b"--B--\r\n"),
    ],
    ids=range(11),
)
async def test_a_bad_form_is_refused(gateway, pods, kind, body):
    status, answer = await gateway.request("POST", VOICES, "a-key", {"Content-Type": kind}, data=body)
    assert (status, answer["error"]["type"], pods[0].uploads) == (400, "invalid_request_error", {})
