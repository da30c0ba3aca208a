"""The WebSocket's session, which the gateway keeps itself."""

import asyncio

import aiohttp
import pytest

from tests.gateway.engines import SOUND, SPEECH, pauses, speaks
from tests.gateway.servers import Heard, endpoint, listen, model, until, utter
from tts_operator.gateway.websocket import MAX_MESSAGE_BYTES


async def test_a_session_holds_a_place_only_while_it_speaks(start_gateway, engine):
    gateway = await start_gateway([engine], models=[model(capacity=1)], queue={"maxLength": 0})
    async with gateway.session() as socket:
        for _ in range(2):
            await socket.send_json({"type": "input.text", "text": "Not yet "})
            assert (await gateway.say()).status == 200
            assert (await utter(socket, "done.")).audio == SOUND
            assert (gateway.active, engine.turns[-1].fields["input"]) == (0, "Not yet done.")
        await socket.send_json({"type": "session.close"})
        assert (await socket.receive()).data == aiohttp.WSCloseCode.OK


async def test_sentences_are_spoken_as_they_end_and_numbered_by_the_session(gateway, engine):
    async with gateway.session(split_granularity="sentence") as socket:
        await utter(socket, "First.")
        await socket.send_json({"type": "input.text", "text": "Dr. Who is in. And"})
        await until(lambda: len(engine.turns) == 2)
        heard = await utter(socket, " out")
    starts = [it for it in heard.messages if it["type"] == "audio.start"]
    positions = [(it["utterance_index"], it["sentence_index"], it["sentence_text"]) for it in starts]
    assert positions == [(1, 0, "Dr. Who is in."), (1, 1, "And out")]
    assert heard.messages[-1] == {"type": "session.done", "utterance_index": 1, "total_sentences": 2}
    assert (gateway.metric("requests_total"), gateway.metric("first_audio_seconds_count")) == (2, 2)


async def test_pings_are_answered_during_speech(gateway, engine):
    engine.script = pauses
    async with gateway.http.ws_connect(f"{gateway.url}{SPEECH}/stream", autoping=False) as socket:
        await socket.send_json({"type": "session.config", "response_format": "pcm", "stream_audio": True})
        await socket.send_json({"type": "input.text", "text": "Hello."})
        await socket.send_json({"type": "input.done"})
        assert [(await socket.receive()).type.name for _ in range(2)] == ["TEXT", "BINARY"]
        await socket.ping(b"there?")
        pong = await socket.receive()
        assert (pong.type.name, pong.data, engine.active) == ("PONG", b"there?", 1)


async def test_a_session_changes_its_model_between_utterances_only(start_gateway, start_engine):
    narrator, other = await start_engine(), await start_engine()
    gateway = await start_gateway([narrator, endpoint(other, "other")], models=[model(), model("other")])
    change = {"type": "session.config", "model": "other", "response_format": "pcm"}
    async with gateway.session(model="narrator") as socket:
        await socket.send_json({"type": "input.text", "text": "One "})
        await socket.send_json(change)
        assert "utterance is open" in (await socket.receive_json())["message"]
        await utter(socket, "two.")
        await socket.send_json(change | {"model": "none"})
        assert (await socket.receive_json())["status"] == 404
        await utter(socket, "Three.")
        await socket.send_json(change)
        await utter(socket, "Four.")
    spoken = [[turn.fields["input"] for turn in it.turns] for it in (narrator, other)]
    assert spoken == [["One two.", "Three."], ["Four."]]


async def test_a_refusal_drops_the_rest_of_its_utterance_and_the_session_goes_on(gateway, engine):
    engine.script = lambda turn: turn.fail(400, "No such voice")
    async with gateway.session(split_granularity="sentence") as socket:
        await socket.send_json({"type": "input.text", "text": "One. Two. "})
        heard = await utter(socket, "Three. Four.")
        assert ([it["type"] for it in heard.messages], len(engine.turns)) == (["error", "session.done"], 1)
        engine.script = speaks
        assert (await utter(socket)).audio == SOUND


@pytest.mark.parametrize(
    "message",
    ["", "[]", '{"type": []}', '{"type": "input.text", "text": 1}', '{"type": "session.config", "speed": []}'],
)
async def test_a_bad_message_ends_only_a_session_that_has_no_config(gateway, message):
    async with gateway.http.ws_connect(f"{gateway.url}{SPEECH}/stream") as socket:
        await socket.send_str(message)
        assert ((await listen(socket)).status, socket.closed) == (400, True)
    async with gateway.session() as socket:
        await socket.send_str(message)
        assert (await socket.receive_json())["error"]["type"] == "invalid_request_error"
        assert (await utter(socket)).audio == SOUND


async def test_a_silent_session_is_closed_and_its_open_utterance_counted_once(gateway, skip):
    async with gateway.session() as socket:
        await socket.send_json({"type": "input.text", "text": "Never ended"})
        await socket.send_json({"type": "unknown"})
        await socket.receive_json()
        task = asyncio.create_task(listen(socket))
        await until(task.done, meanwhile=lambda: skip(10))
    assert task.result().outcome == (408, "idle_timeout")
    assert gateway.metric("requests_total") == gateway.metric("requests_total", code="408") == 1


async def test_an_utterance_sent_ahead_is_not_late_for_the_time_of_the_one_before(start_gateway, engine, skip):
    gateway = await start_gateway([engine], limits={"engineTimeout": "1h"})
    engine.script = pauses
    async with gateway.session() as socket:
        for message in [{"type": "input.text", "text": "Hello."}, {"type": "input.done"}] * 2:
            await socket.send_json(message)
        task = asyncio.create_task(listen(socket, heard := Heard()))
        await until(lambda: heard.audio)
        skip(200)
        engine.script = speaks
        engine.release()
        await task
        await listen(socket)
    assert gateway.metric("first_audio_seconds_bucket", le="120.0") == 2


async def test_messages_are_limited_in_size_and_so_is_their_backlog(start_gateway, engine):
    gateway = await start_gateway([engine], limits={"bodyMiB": 1})
    async with gateway.session() as socket:
        assert (await utter(socket, "a" * 100_001)).outcome == (400, "input_too_long")
        engine.script = pauses
        task = asyncio.create_task(utter(socket))
        await until(lambda: engine.turns)
        for _ in range(2):
            await socket.send_json({"type": "input.text", "text": "a" * 2**19})
        assert (await task).outcome == (413, "request_too_large")
    async with gateway.session() as socket:
        socket._writer.transport.write(b"\x81\xff" + (MAX_MESSAGE_BYTES + 1).to_bytes(8) + bytes(4))
        assert (await socket.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


async def test_a_caller_who_leaves_with_pings_unanswered_is_no_error(gateway):
    for _ in range(5):
        async with gateway.session() as socket:
            await utter(socket)
            socket._writer.transport.write(b"\x89\x80\0\0\0\0" * 50)
            socket._writer.transport.abort()
    assert (await gateway.say("websocket")).audio == SOUND


@pytest.mark.parametrize("text_was_there", [True, False])
async def test_a_wait_between_sentences_is_a_gap_unless_it_was_for_text(start_gateway, engine, skip, text_was_there):
    gateway = await start_gateway([engine], limits={"engineTimeout": "1h"})

    async def second_is_late(turn):
        skip(100 * (turn.fields["input"] == "Two."))
        await turn.send(SOUND)

    engine.script = second_is_late
    async with gateway.session(split_granularity="sentence") as socket:
        if not text_was_there:
            await socket.send_json({"type": "input.text", "text": "One. "})
            await until(lambda: gateway.metric("characters_total"))
        await utter(socket, "One. Two. Three." if text_was_there else "Two. Three.")
    assert gateway.metric("playback_gap_seconds_count") == 3
    assert gateway.metric("playback_gap_seconds_sum") // 99 == text_was_there
