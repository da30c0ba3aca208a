"""Engines that fail: what is tried again, what is ended, and which pods are left out."""

import asyncio

import pytest

from tests.gateway.engines import SECOND, SOUND, pauses, sound, speaks, waits, wav_header
from tests.gateway.servers import STREAMS, TRANSPORTS, WHOLES, until


async def empty(turn):
    pass


FAULTS = {
    "engine_error": lambda turn: turn.fail(),
    "disconnected": lambda turn: turn.drop(),
    "empty": empty,
    "wrong_format": lambda turn: turn.send(wav_header() + SOUND),
}
WHOLE_FAULTS = {"silence": lambda turn: turn.send(bytes(SECOND)), "runaway": lambda turn: turn.send(SOUND * 80)}


@pytest.fixture
async def pair(start_gateway, start_engine):
    """A gateway and two engines. The first engine gets the first request."""
    first, second = await start_engine(), await start_engine()
    return await start_gateway([first, second]), first, second


@pytest.mark.parametrize(
    ("transport", "fault"),
    [
        *((it, fault) for it in TRANSPORTS for fault in FAULTS),
        *((it, fault) for it in WHOLES for fault in WHOLE_FAULTS),
    ],
)
async def test_a_fault_before_the_first_byte_is_tried_on_another_pod(pair, transport, fault):
    gateway, first, second = pair
    first.script = (FAULTS | WHOLE_FAULTS)[fault]
    heard = await gateway.say(transport)
    assert (heard.status, heard.audio, heard.broken, heard.error) == (200, SOUND, False, None)
    assert (len(first.turns), len(second.turns)) == (1, 1)
    assert gateway.metric("faults_total", fault=fault) == gateway.metric("faults_total") == 1
    assert gateway.metric("audio_seconds_total") == 0.25


@pytest.mark.parametrize("transport", ["whole", "stream", "websocket"])
async def test_an_engine_that_sends_nothing_is_given_up(pair, skip, transport):
    gateway, first, _ = pair
    first.script = waits
    heard, task = gateway.begin(transport)
    await until(lambda: first.turns)
    skip(80)
    await task
    await until(lambda: first.turns[0].cancelled)
    assert (heard.audio, gateway.metric("faults_total", fault="timeout")) == (SOUND, 1)


@pytest.mark.parametrize("transport", ["whole", "websocket"])
async def test_a_pod_that_has_died_loses_no_request(pair, transport):
    gateway, first, _ = pair
    await gateway.say()
    await first.stop()
    assert [(await gateway.say(transport)).audio for _ in range(3)] == [SOUND] * 3
    assert gateway.metric("pods", state="not_ready") == 1


@pytest.mark.parametrize(
    "bad", [wav_header(), wav_header(rate=16000) + SOUND, wav_header(channels=2) + SOUND, SOUND], ids=range(4)
)
@pytest.mark.parametrize("transport", ["whole", "stream"])
async def test_a_wav_with_no_audio_or_the_wrong_header_is_tried_elsewhere(pair, transport, bad):
    gateway, first, second = pair
    first.script, second.script = lambda turn: turn.send(bad), lambda turn: turn.send(wav_header() + SOUND)
    assert (await gateway.say(transport, response_format="wav")).audio == wav_header() + SOUND


@pytest.mark.parametrize("status", [401, 404, 405, 429, 503])
async def test_a_status_that_the_caller_cannot_have_caused_is_the_pods_fault(pair, status):
    gateway, first, _ = pair
    first.script = lambda turn: turn.fail(status)
    assert (await gateway.say()).audio == SOUND
    assert gateway.metric("faults_total", fault="engine_error") == 1


@pytest.mark.parametrize("fault", ["engine_error", "disconnected", "timeout"])
@pytest.mark.parametrize("transport", STREAMS)
async def test_a_stream_that_has_begun_is_broken_off_and_never_tried_again(pair, skip, transport, fault):
    gateway, first, second = pair

    async def breaks(turn):
        await turn.send(SOUND)
        await turn.go.wait()
        await FAULTS[fault](turn)

    first.script = breaks
    heard, task = gateway.begin(transport)
    await until(lambda: heard.audio)
    skip(61) if fault == "timeout" else first.release()
    await task
    assert (heard.status, heard.audio, heard.broken, second.turns) == (200, SOUND, True, [])
    await until(lambda: gateway.metric("requests_total", code="502") == 1)
    assert gateway.metric("faults_total") == 1


@pytest.mark.parametrize("transport", STREAMS)
async def test_a_runaway_stream_is_ended_and_its_engine_freed(gateway, engine, transport):
    async def runs_on(turn):
        for _ in range(60):
            await turn.send(SOUND * 4)
            await until(lambda: len(heard.audio) == turn.sent)

    engine.script = runs_on
    heard, task = gateway.begin(transport)
    await task
    assert (heard.broken, len(heard.audio)) == (True, 13 * SECOND)
    await until(lambda: engine.turns[0].cancelled)
    assert gateway.metric("faults_total", fault="runaway") == 1


async def test_slow_speech_and_text_with_no_words_are_no_faults(gateway, engine):
    engine.script = lambda turn: turn.send(sound(20))
    assert (await gateway.say(speed=0.5)).status == 200
    assert (await gateway.say(input="Yes " + "\N{BLACK STAR}" * 5)).status == 200
    engine.script = lambda turn: turn.send(bytes(SECOND))
    assert (await gateway.say(input="...")).status == 200


@pytest.mark.parametrize("transport", STREAMS)
async def test_a_silent_stream_is_relayed_and_counted_as_a_fault(gateway, engine, transport):
    engine.script = WHOLE_FAULTS["silence"]
    assert (await gateway.say(transport)).audio == bytes(SECOND)
    await until(lambda: gateway.metric("faults_total", fault="silence") == 1)


@pytest.mark.parametrize("transport", ["whole", "stream", "sse"])
async def test_a_callers_mistake_is_neither_retried_nor_a_fault(pair, transport):
    gateway, first, second = pair
    first.script = second.script = lambda turn: turn.fail(400, "No such voice")
    for _ in range(4):
        heard = await gateway.say(transport)
        assert (heard.status, heard.error["message"], heard.error["param"]) == (400, "No such voice", "voice")
    assert (len(first.turns + second.turns), gateway.metric("faults_total")) == (4, 0)


async def test_an_error_that_every_pod_gives_on_a_websocket_is_the_callers(pair):
    gateway, first, second = pair
    first.script = second.script = lambda turn: turn.fail(400, "No such voice")
    heard = await gateway.say("websocket")
    assert (heard.status, heard.error["message"]) == (400, "No such voice")
    assert gateway.metric("faults_total") == gateway.metric("faults_total", fault="unattributed") == 2


async def test_a_request_that_fails_everywhere_meets_three_pods_and_ejects_none(start_gateway, start_engine):
    engines = [await start_engine(FAULTS["engine_error"]) for _ in range(4)]
    gateway = await start_gateway(engines)
    for _ in range(5):
        heard = await gateway.say()
        assert heard.outcome == (502, "engine_error") and "ran out of memory" in heard.error["message"]
    assert (sum(len(it.turns) for it in engines), gateway.metric("pods", state="ejected")) == (15, 0)


async def test_a_pod_that_keeps_failing_is_left_out_for_a_while(start_gateway, start_engine, skip, monkeypatch):
    monkeypatch.setattr("tts_operator.gateway.retries.FIRST_EJECTION_SECONDS", 200)
    bad, good = await start_engine(WHOLE_FAULTS["silence"]), await start_engine()
    gateway = await start_gateway([bad, good])
    assert [(await gateway.say()).audio for _ in range(10)] == [SOUND] * 10
    assert (len(bad.turns), gateway.metric("pods", state="ejected"), gateway.metric("capacity")) == (3, 1, 4)
    bad.script = speaks
    skip(200)
    await until(lambda: gateway.metric("capacity") == 8)
    await asyncio.gather(gateway.say(), gateway.say())
    assert len(bad.turns) > 3


async def test_a_pod_is_blamed_though_the_caller_leaves_the_stream_that_replaced_its(start_gateway, start_engine):
    bad, good = await start_engine(empty), await start_engine(pauses)
    gateway = await start_gateway([bad, good])
    while len(bad.turns) < 3:
        heard, task = gateway.begin("stream")
        await until(lambda heard=heard: heard.audio)
        task.cancel()
        await until(lambda: not gateway.active)
    assert gateway.metric("pods", state="ejected") == 1


async def test_a_broken_stream_is_told_from_a_whole_one_in_http_1_0(gateway, engine):
    engine.script = pauses
    body = b'{"input": "Hello.", "response_format": "pcm", "stream_format": "audio"}'
    async with gateway.connection() as (reader, writer):
        writer.write(b"POST /v1/audio/speech HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        await reader.readuntil(SOUND)
        await engine.stop()
        with pytest.raises(ConnectionResetError):
            await reader.read()


@pytest.mark.parametrize(("silent_pods", "ejected"), [(1, 1), (2, 0)])
async def test_silent_streams_eject_a_pod_unless_the_text_is_silent_everywhere(pair, silent_pods, ejected, monkeypatch):
    monkeypatch.setattr("tts_operator.gateway.retries.FIRST_EJECTION_SECONDS", 200)
    gateway, *engines = pair
    for engine in engines[:silent_pods]:
        engine.script = WHOLE_FAULTS["silence"]
    for _ in range(8):
        await gateway.say("stream")
    assert gateway.metric("pods", state="ejected") == ejected


@pytest.mark.parametrize("transport", ["whole", "stream", "websocket"])
async def test_a_hung_pod_is_left_out_though_its_callers_give_up_before_the_gateway(pair, skip, transport, monkeypatch):
    monkeypatch.setattr("tts_operator.gateway.retries.FIRST_EJECTION_SECONDS", 200)
    gateway, hung, good = pair
    hung.script = waits
    while len(hung.turns) < 3:
        _, task = gateway.begin(transport)
        await until(lambda task=task: hung.active or task.done())
        skip(20 if hung.active else 0)
        task.cancel()
        await until(lambda: not (gateway.active or hung.active or good.active))
    assert gateway.metric("pods", state="ejected") == 1


async def test_a_stream_that_stalls_for_good_has_a_gap(gateway, engine, skip):
    engine.script = pauses
    heard, task = gateway.begin("stream")
    await until(lambda: heard.audio)
    skip(5)
    task.cancel()
    await until(lambda: gateway.metric("playback_gap_seconds_count"))
    assert gateway.metric("playback_gap_seconds_sum") >= 4.75


async def test_events_that_end_in_the_middle_of_one_are_broken_off(gateway, engine):
    async def cut_short(turn):
        await turn.send(SOUND)
        await turn.write(b'data: {"type": "speech.audio.del')
        await turn.response.write_eof()
        await waits(turn)

    engine.script = cut_short
    heard = await gateway.say("sse")
    assert (heard.audio, heard.broken, heard.error["code"]) == (SOUND, True, "disconnected")
