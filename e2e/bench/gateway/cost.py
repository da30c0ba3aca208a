"""What a proxy adds to first audio, and its CPU and memory. It has one core, and engines and callers have another."""

import asyncio
import math
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from e2e.bench.gateway.caller import Arrival, Call, Outcome, Traffic, Window
from e2e.bench.gateway.engine import SECONDS_PER_LETTER, Pace, fleet
from e2e.bench.gateway.lag import CoreWait, Lag, watch_lag
from e2e.bench.gateway.proxies import Program, replicas
from e2e.bench.gateway.streams import CAPACITY, ENGINES, START_SECONDS
from e2e.lab.errors import LabError

DIRECT, HOLDER, FOLLOWER = "Direct", "Gateway", "Gateway, by the replica without the queue"

_ROUNDS, _WARM_UP_ROUNDS = 300, 20
_LETTERS = 160
_LARGE_FLEET, _LARGE_CAPACITY = 40, 64


@dataclass(frozen=True)
class FirstAudio:
    seconds: dict[str, list[float]]
    core_wait: float


@dataclass(frozen=True)
class Carried:
    program: Program
    streams: int
    chunk_seconds: float
    outcomes: list[Outcome]
    streams_at_engines: int
    """The fewest that they had together, by a count each second."""
    cores: float
    cpu_per_stream_second: float
    peak_mib: float
    lag: Lag
    core_wait: float


@contextmanager
def _own_core() -> Iterator[int]:
    """Keeps this process on one core, and gives another."""
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        raise LabError("measuring cost takes two cores: one for the proxy, and one for engines and callers")
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield max(cores)
    finally:
        os.sched_setaffinity(0, cores)


async def first_audio() -> FirstAudio:
    """One call at a time, by each route in a shuffled order. The engine answers at once, so it hides no delay."""
    print("First audio...", file=sys.stderr)
    with _own_core() as core:
        async with (
            fleet(ENGINES, Pace(lambda _: 200, chunk_seconds=0.32, first_chunk_at_once=True)) as engines,
            replicas("HAProxy", engines, CAPACITY, core=core) as (haproxy,),
            replicas("Gateway", engines, CAPACITY, count=2, core=core) as (holder, follower),
        ):
            ports = {DIRECT: engines[0].port, "HAProxy": haproxy.port, HOLDER: holder.port, FOLLOWER: follower.port}
            seconds: dict[str, list[float]] = {route: [] for route in ports}
            # Not the gateways' waits, as the two wait for each other.
            chance, waits = random.Random(1), [CoreWait(os.getpid()), CoreWait(haproxy.process.pid)]
            for _ in range(_WARM_UP_ROUNDS + _ROUNDS):
                for route in chance.sample(list(ports), len(ports)):
                    outcome = await asyncio.wait_for(Call(letters=15).make(ports[route]), 10)
                    if outcome.end != "complete" or outcome.first_audio is None:
                        raise LabError(f"{route}: a call to an idle fleet ended as {outcome.end}")
                    seconds[route].append(outcome.first_audio)
                    await asyncio.sleep(0.003)  # The proxies share a core, and one may still be ending its call.
            waited = sum(it.share() for it in waits)
    return FirstAudio({route: times[_WARM_UP_ROUNDS:] for route, times in seconds.items()}, waited)


async def carry(program: Program, streams: int, chunk_seconds: float, seconds: int) -> Carried:
    """Streams at just real time, which arrive evenly and as fast as they end, so that setting them up counts too."""
    lasts = _LETTERS * SECONDS_PER_LETTER - chunk_seconds
    window = Window(lasts + 1, seconds, lasts + START_SECONDS)
    print(f"{program} with {streams:,} streams: {window.run_ends:.0f} s...", file=sys.stderr)
    # A little more often than they end, so that the count never dips under `streams`.
    interval = lasts / streams / 1.01
    arrivals = [Arrival(it * interval, _LETTERS, 0) for it in range(math.floor(window.run_ends / interval))]
    with _own_core() as core:
        async with (
            fleet(_LARGE_FLEET, Pace(lambda _: 1, chunk_seconds, first_chunk_at_once=True)) as engines,
            replicas(program, engines, _LARGE_CAPACITY, core=core) as (proxy,),
        ):
            traffic = Traffic([proxy.port], arrivals, window)
            running = asyncio.gather(traffic.run(), watch_lag(window.opens, window.run_ends - 1))
            await traffic.until(window.opens)
            cpu, audio, counts = proxy.process.cpu_seconds(), traffic.audio_seconds(), []
            wait = CoreWait(proxy.process.pid)
            for second in range(1, seconds + 1):
                await traffic.until(window.opens + second)
                counts.append(sum(len(it.streams) for it in engines))
            cpu, audio, waited = proxy.process.cpu_seconds() - cpu, traffic.audio_seconds() - audio, wait.share()
            outcomes, lag = await running
            peak = proxy.process.peak_mib()
    if not audio:
        raise LabError(f"{program} relayed no audio")
    return Carried(
        program, streams, chunk_seconds, outcomes, min(counts), cpu / seconds, cpu / audio, peak, lag, waited
    )
