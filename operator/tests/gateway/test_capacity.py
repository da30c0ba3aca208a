"""Places on pods, the queue before them, and which pods are called at all."""

import asyncio

import pytest

from tests.gateway.engines import SOUND, pauses, speaks, waits
from tests.gateway.servers import TRANSPORTS, endpoint, model, until

PATIENT = {"timeout": "1m"}


@pytest.fixture
async def full(start_gateway, engine):
    """A gateway whose one place is taken until `engine.release()`."""
    gateway = await start_gateway([engine], models=[model(capacity=1)], queue=PATIENT | {"maxLength": 2})
    engine.script = waits
    _, task = gateway.begin()
    await until(lambda: engine.turns)
    engine.script = speaks
    yield gateway
    task.cancel()


async def test_no_pod_gets_more_than_its_capacity(start_gateway, start_engine):
    small, large = await start_engine(waits), await start_engine(waits)
    gateway = await start_gateway([endpoint(small, capacity=1), large], queue=PATIENT)
    calls = asyncio.gather(*(gateway.say(transport) for transport in TRANSPORTS * 3))
    await until(lambda: gateway.queued == 13 and small.active + large.active == 5)
    assert [gateway.metric(name) for name in ("active_requests", "queued_requests", "capacity")] == [5, 13, 5]
    await until(calls.done, meanwhile=lambda: (small.release(), large.release()))
    assert [heard.audio for heard in calls.result()] == [SOUND] * 18
    assert (small.most_active, large.most_active) == (1, 4)


async def test_a_request_goes_to_the_pod_with_the_least_work_left(start_gateway, start_engine):
    engines = [await start_engine(waits), await start_engine(waits)]
    gateway = await start_gateway(engines)
    tasks = []
    for text in ("Long. " * 1000, "One.", "Two.", "Three."):
        tasks.append(gateway.begin(input=text)[1])
        await until(lambda: sum(it.active for it in engines) == len(tasks))
    assert sorted(it.active for it in engines) == [1, 3]
    for task in tasks:
        task.cancel()


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_request_that_waits_too_long_gets_429(full, engine, skip, transport):
    heard, task = full.begin(transport)
    await until(lambda: full.queued)
    skip(60)
    await task
    assert (heard.outcome, heard.headers["Retry-After"]) == ((429, "capacity"), "1")
    assert heard.error["type"] == "rate_limit_error"
    assert (len(engine.turns), full.metric("refusals_total", reason="capacity")) == (1, 1)


async def test_streams_go_ahead_of_whole_files_and_a_full_queue_refuses_at_once(full, engine):
    _, whole = full.begin("whole", input="Whole.")
    await until(lambda: full.queued == 1)
    _, stream = full.begin("stream", input="Stream.")
    await until(lambda: full.queued == 2)
    assert (await full.say()).outcome == (429, "queue_full")
    engine.release()
    await asyncio.gather(whole, stream)
    assert [turn.fields["input"] for turn in engine.turns[1:]] == ["Stream.", "Whole."]


@pytest.mark.parametrize("transport", ["whole", "batch", "websocket"])
async def test_a_caller_who_hangs_up_in_the_queue_reaches_no_engine(full, engine, transport):
    _, task = full.begin(transport, input="Gone.")
    await until(lambda: full.queued)
    task.cancel()
    await until(lambda: not full.queued)
    engine.release()
    await full.say()
    assert "Gone." not in [turn.fields["input"] for turn in engine.turns]


@pytest.mark.parametrize("transport", ["whole", "websocket"])
async def test_requests_are_held_while_their_model_starts(start_gateway, engine, skip, transport):
    gateway = await start_gateway([], models=[model(starting=True, capacity=1)])
    calls = asyncio.gather(*(gateway.say(transport) for _ in range(3)))
    await until(lambda: gateway.queued == 3)
    skip(60)
    engine.script = waits
    gateway.route([engine], models=[model(capacity=1)])
    await until(lambda: engine.turns)
    skip(10)
    await until(calls.done, meanwhile=engine.release)
    assert [heard.audio for heard in calls.result()] == [SOUND] * 3


async def test_a_new_model_is_waited_for_until_its_first_endpoint_shows(start_gateway, engine, skip):
    gateway = await start_gateway([], models=[model(starting=True).replace(revisions=[])])
    heard, task = gateway.begin()
    await until(lambda: gateway.queued)
    gateway.route([])
    skip(3)
    await gateway.request("GET", "/v1/models")
    gateway.route([engine])
    await task
    assert heard.audio == SOUND


@pytest.mark.parametrize(("starting", "seconds"), [(False, 2), (True, 600)])
async def test_a_model_that_gets_no_pod_gives_503(start_gateway, skip, starting, seconds):
    gateway = await start_gateway([], models=[model(starting=starting)])
    heard, task = gateway.begin()
    await until(lambda: gateway.queued)
    skip(seconds)
    await task
    assert (heard.outcome, heard.headers["Retry-After"]) == ((503, "no_pod"), "1")


async def test_only_checked_pods_of_listed_revisions_are_called(start_gateway, start_engine, skip):
    unlisted, checked = await start_engine(), await start_engine()
    checked.health = 503
    pods = [endpoint(unlisted, revision="r2"), endpoint(checked, ready_url=f"{checked.url}/ready")]
    gateway = await start_gateway(pods, queue={"timeout": "1h"})
    assert gateway.metric("capacity") == 0, "no probe has been answered yet"
    for ready in range(2):
        checked.health = 503
        await until(lambda: gateway.metric("pods", state="not_ready"), meanwhile=lambda: skip(0.1))
        _, task = gateway.begin()
        await until(lambda: gateway.queued)
        assert len(checked.turns) == ready
        checked.health = 200
        await until(lambda: not gateway.queued, meanwhile=lambda: skip(0.1))
        assert (await task).audio == SOUND
    assert not unlisted.requests


async def test_a_stream_outlives_its_pods_route(gateway, engine, start_engine):
    engine.script = pauses
    heard, task = gateway.begin("stream")
    await until(lambda: heard.audio)
    gateway.route([successor := await start_engine()])
    await gateway.say()
    engine.release()
    assert ((await task).audio, heard.broken, len(successor.turns)) == (SOUND * 2, False, 1)
