"""Speech on its way through the gateway: what arrives, where it goes, and what is measured."""

import asyncio
import base64
import logging

import pytest

from tests.gateway.engines import SOUND, SPEECH, event, pauses, sound, waits, wav_header
from tests.gateway.servers import STREAMS, TEXT, TRANSPORTS, endpoint, model, until
from tts_operator.gateway.relay import HELD_BYTES

BATCH = f"{SPEECH}/batch"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_audio_arrives_unaltered_and_is_counted(gateway, transport):
    heard = await gateway.say(transport)
    assert (heard.status, heard.audio, heard.broken) == (200, SOUND, False)
    labels = {"model": "narrator", "revision": "r1", "client": "anonymous"}
    await until(lambda: gateway.metric("requests_total"))
    assert gateway.metric("requests_total", **labels, transport=transport.split("-")[0], code="200") == 1
    assert gateway.metric("characters_total", **labels) == len(TEXT)
    assert gateway.metric("audio_seconds_total", **labels) == 0.25
    assert gateway.metric("first_audio_seconds_count", **labels) == (transport in STREAMS)
    assert gateway.metric("queue_seconds_count") == 1


@pytest.mark.parametrize("transport", STREAMS)
async def test_each_chunk_arrives_before_the_next_is_made(gateway, engine, transport):
    chunks = [sound(0.1, seed)[: 4801 - 1000 * seed] for seed in range(5)]

    async def in_step(turn):
        for chunk in chunks:
            await turn.send(chunk)
            await until(lambda: len(heard.audio) == turn.sent)

    engine.script = in_step
    heard, task = gateway.begin(transport)
    await task
    assert (heard.audio, heard.broken) == (b"".join(chunks), False)


async def test_a_whole_response_longer_than_what_is_held_arrives_with_its_headers(gateway, engine):
    samples = sound(50)
    wav = wav_header(len(samples)) + samples
    engine.script = lambda turn: turn.send(wav)
    engine.headers = {"Content-Type": "audio/wav", "X-Tokens": "7", "Set-Cookie": "a=b"}
    heard = await gateway.say(input=TEXT * 20, response_format="wav")
    assert len(wav) > HELD_BYTES and heard.audio == wav
    expected = {"Content-Type": "audio/wav", "X-Tokens": "7", "X-TTS-Revision": "r1", "Content-Length": str(len(wav))}
    assert {name: heard.headers[name] for name in expected} == expected
    assert "Set-Cookie" not in heard.headers


async def test_events_cut_at_any_point_arrive_as_they_were_written(gateway, engine):
    delta = event("speech.audio.delta", audio=base64.b64encode(SOUND[:5000]).decode())
    body = b": ping\n\n" + delta + delta.replace(b"\n", b"\r\n") + event("speech.audio.done")

    async def in_pieces(turn):
        for at in range(0, len(body), 97):
            await turn.write(body[at : at + 97])
            await asyncio.sleep(0)

    engine.script = in_pieces
    async with gateway.http.post(
        gateway.url + SPEECH, json={"input": TEXT, "response_format": "pcm", "stream": True}
    ) as reply:
        assert await reply.read() == body + event("speech.audio.done")
        assert reply.headers["X-Accel-Buffering"] == "no"
    assert gateway.metric("audio_seconds_total") == pytest.approx(10_000 / 48_000)


@pytest.mark.parametrize("transport", ["whole", "batch", "websocket"])
async def test_aliases_are_replaced_and_other_fields_are_kept(start_gateway, start_engine, transport):
    other, narrator = await start_engine(), await start_engine()
    gateway = await start_gateway(
        [endpoint(other, "other"), narrator],
        models=[model("other"), model(model_name="org/voice-1")],
        aliases={"models": {"tts-1": "narrator"}, "voices": {"alloy": "vivian"}},
    )
    for name in ("tts-1", "narrator", "org/voice-1"):
        await gateway.say(transport, model=name, voice="alloy", input="Grüße, 你好 😀", seed=2**63 - 1)
    wanted = {"model": "org/voice-1", "voice": "vivian", "input": "Grüße, 你好 😀", "seed": 2**63 - 1}
    assert [{name: turn.fields[name] for name in wanted} for turn in narrator.turns] == [wanted] * 3
    assert not other.turns
    assert (await gateway.say(transport)).outcome == (400, "model_required")
    assert (await gateway.say(transport, model="tts-2")).outcome == (404, "model_not_found")


async def test_models_are_listed_with_their_aliases(start_gateway, engine):
    aliases = {"models": {"tts-1": "narrator", "old": "gone"}}
    gateway = await start_gateway([engine], models=[model(model_name="org/voice")], aliases=aliases)
    _, listing = await gateway.request("GET", "/v1/models")
    assert [(it["id"], it["root"]) for it in listing["data"]] == [("narrator", "org/voice"), ("tts-1", "org/voice")]
    assert await gateway.request("GET", "/v1/models/tts-1") == (200, listing["data"][1])
    assert [(await gateway.request("GET", f"/v1/models/{name}"))[0] for name in ("old", "")] == [404, 404]


@pytest.mark.parametrize(
    ("transport", "script"), [*((it, waits) for it in TRANSPORTS), *((it, pauses) for it in STREAMS)]
)
async def test_hanging_up_cancels_the_engines_work(gateway, engine, transport, script):
    engine.script = script
    heard, task = gateway.begin(transport)
    await until(lambda: engine.turns and (script is waits or heard.audio))
    task.cancel()
    await until(lambda: engine.turns[0].cancelled and gateway.metric("requests_total", code="499") == 1)
    assert (len(engine.turns), gateway.metric("faults_total")) == (1, 0)


@pytest.mark.parametrize("transport", ["whole", "batch", "websocket"])
async def test_trace_headers_are_passed_on_and_no_others(gateway, engine, transport):
    trace = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01", "tracestate": "a=1", "X-B3-TraceId": "3", "baggage": "b=2"}
    await gateway.say(transport, key="mine", headers=trace | {"Cookie": "a=b", "X-Other": "1"})
    headers = engine.turns[0].request.headers
    assert {name: headers[name] for name in trace} == trace
    assert not any(name in headers for name in ("Cookie", "X-Other", "Authorization"))


@pytest.mark.parametrize("transport", STREAMS)
async def test_first_audio_and_gaps_are_measured(start_gateway, engine, skip, transport):
    gateway = await start_gateway([engine], limits={"engineTimeout": "1h"})

    async def late(turn):
        skip(200)
        await turn.send(sound(10))
        await until(lambda: len(heard.audio) == turn.sent)
        skip(110)
        await turn.send(SOUND)

    engine.script = late
    heard, task = gateway.begin(transport)
    await task
    assert 200 <= gateway.metric("first_audio_seconds_sum") < 300
    assert 100 <= gateway.metric("playback_gap_seconds_sum") < 200

    engine.script = lambda turn: turn.send(SOUND)
    await gateway.say(transport)
    assert gateway.metric("playback_gap_seconds_bucket", le="0.0") == 1


async def test_no_label_or_log_line_has_a_callers_text(gateway, engine, caplog):
    caplog.set_level(logging.INFO)
    secret = "hunter2"
    for status in (500, 400):
        engine.script = lambda turn, status=status: turn.fail(status, f"Cannot say {secret}")
        for transport in TRANSPORTS:
            await gateway.say(transport, input=secret, voice=secret, headers={"X-Request-Id": secret})
    await gateway.say(model=secret)
    await gateway.say("websocket", model=secret, headers={"Sec-WebSocket-Protocol": secret})
    await gateway.request("GET", f"/{secret}")
    async with gateway.connection() as (reader, writer):
        writer.write(f"{secret} {secret}\r\n\r\n".encode())
        await reader.read()
    assert "was not usable" in caplog.text
    assert secret not in str([(it.getMessage(), vars(it)) for it in caplog.records])
    values = await gateway.label_values()
    assert "narrator" in values and secret not in str(values)


async def test_the_series_of_what_has_gone_are_dropped(gateway, engine, skip):
    await gateway.say()
    await gateway.say(input=None)
    gateway.route([], models=[])
    assert {"narrator", "r1"} <= await gateway.label_values()
    skip(601)
    await until(lambda: not gateway.metric("requests_total", revision="r1"))
    assert not {"narrator", "r1"} & await gateway.label_values()


async def test_a_batch_keeps_its_order_and_an_item_fails_alone(start_gateway, engine):
    gateway = await start_gateway([engine], models=[model(capacity=2)])

    async def by_text(turn):
        number = int(turn.fields["input"])
        await until(lambda: number or len(engine.turns) == 12)
        await (turn.fail(400, "No such voice") if number == 3 else turn.send(sound(seed=number)))

    engine.script = by_text
    engine.headers = {
        f"X-VLLM-OMNI-{it}-TOKENS": "5" for it in ("input", "output", "total", "input-text", "input-audio")
    }
    items = [{"input": str(number)} for number in range(12)]
    items[1] |= {"speed": 2, "stream": True}
    status, batch = await gateway.request("POST", BATCH, json={"items": items, "speed": 1.5, "response_format": "pcm"})
    assert (status, batch["total"], batch["succeeded"], batch["failed"]) == (200, 12, 11, 1)
    assert batch["results"].pop(3) == {"index": 3, "status": "error", "error": "No such voice"}
    assert [it["index"] for it in batch["results"]] == [0, 1, 2, *range(4, 12)]
    assert all(base64.b64decode(it["audio_data"]) == sound(seed=it["index"]) for it in batch["results"])
    assert batch["results"][0]["usage"]["total_tokens"] == 5
    assert [turn.fields["speed"] for turn in engine.turns[:3]] == [1.5, 2, 1.5]
    assert engine.most_active == 2


async def test_a_batch_with_large_shared_fields_sends_fewer_copies_at_once(gateway, engine):
    engine.script = waits
    batch = {"items": [{"input": TEXT}] * 2, "ref_audio": "A" * 5 * 2**20, "response_format": "pcm"}
    task = asyncio.create_task(gateway.request("POST", BATCH, json=batch))
    await until(lambda: engine.turns)
    assert gateway.active == 1
    await until(task.done, meanwhile=engine.release)
    assert task.result()[1]["succeeded"] == 2
