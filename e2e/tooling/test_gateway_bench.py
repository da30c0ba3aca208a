"""The gateway benchmark's simulated engine and caller, on a clock that the test moves."""

import asyncio
from types import SimpleNamespace

import pytest

from e2e.bench.gateway import caller, engine, streams


class Wire:
    """Hands what an engine writes to a caller, a few bytes at a time."""

    def __init__(self, call):
        self.call = call

    def write(self, data):
        pieces = [data[:2], data[2:5], data[5:-6], data[-6:-1], data[-1:]]
        for piece in pieces:
            self.call.data_received(piece)

    def is_closing(self):
        return False


async def outcomes_of(count, clock):
    simulated = engine.Engine(engine.Pace(streams._speed, chunk_seconds=0.32))
    calls = [caller.Call(letters=60) for _ in range(count)]
    for call in calls:
        Wire(call).write(engine._STREAM_HEAD)
        simulated.start(engine._Stream(Wire(call), engine.audio_bytes(60)))
    while simulated.streams:
        clock.now += 0.005
        simulated._tick()
    return [call._outcome.result() for call in calls]


@pytest.mark.parametrize(("count", "speed", "gap"), [(1, 2.5, False), (16, 1.05, False), (18, 1.05 * 16 / 18, True)])
def test_streams_have_gaps_only_past_an_engines_capacity(monkeypatch, count, speed, gap):
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(engine, "time", clock)
    monkeypatch.setattr(caller, "time", clock)

    outcomes = asyncio.run(outcomes_of(count, clock))

    assert {(it.end, it.gap) for it in outcomes} == {("complete", gap)}
    assert [it.first_audio for it in outcomes] == [pytest.approx(0.32 / speed, abs=0.006)] * count
    assert clock.now - 1 == pytest.approx(60 * engine.SECONDS_PER_LETTER / speed, abs=0.006)
