"""The share of good streams at each load. Every contender gets a fleet of its own and the same arrivals."""

import asyncio
import math
import random
import statistics
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass

from e2e.bench.gateway.caller import Arrival, Outcome, Traffic, Window
from e2e.bench.gateway.engine import SECONDS_PER_LETTER, Engine, Pace, fleet
from e2e.bench.gateway.lag import CoreWait, Lag, watch_lag
from e2e.bench.gateway.proxies import QUEUE_SECONDS, Program, Proxy, replicas

ENGINES, CAPACITY = 3, 16
_SPEED_ALONE, _SPEED_AT_CAPACITY = 2.5, 1.05
FLEET_CAPACITY = ENGINES * CAPACITY * _SPEED_AT_CAPACITY
"""Seconds of audio in a second, with every engine full. The fleet can make no more."""
LOADS = (50, 80, 100, 150)
START_SECONDS = QUEUE_SECONDS + 0.5
"""A stream starts in time if it does so within the queue's timeout and the making of one chunk."""

# Quantiles of a log-normal distribution: from 1 s of speech to 16 s.
_LETTERS = [
    min(max(round(math.exp(statistics.NormalDist(math.log(60), 0.8).inv_cdf((it + 0.5) / 200))), 15), 250)
    for it in range(200)
]
_WARM_UP_SECONDS = 20
PERIOD_SECONDS = 30
"""Much longer than a stream, so that the spread between periods shows what is chance."""


@dataclass(frozen=True)
class Contender:
    name: str
    program: Program | None = None
    replicas: int = 1
    capacity: int = CAPACITY


HAPROXY, GATEWAY = Contender("HAProxy", "HAProxy"), Contender("Gateway", "Gateway")
HAPROXY_PAIRS = (
    Contender("2 HAProxy, half maxconn", "HAProxy", 2, CAPACITY // 2),
    Contender("2 HAProxy, whole maxconn", "HAProxy", 2),
)
GATEWAY_PAIR = Contender("2 gateways", "Gateway", 2)
CONTENDERS = (Contender("Random choice"), HAPROXY, GATEWAY, *HAPROXY_PAIRS, GATEWAY_PAIR)


@dataclass(frozen=True)
class Run:
    contender: Contender
    load: int
    periods: list[list[Outcome]]
    offered: float
    delivered: float
    """Both as shares of the fleet's capacity."""
    most_streams: int
    core_wait: float

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for period in self.periods for outcome in period]


def _speed(streams: int) -> float:
    """A step takes longer with each stream in the batch. Past its capacity the engine makes no more in all."""
    if streams > CAPACITY:
        return _SPEED_AT_CAPACITY * CAPACITY / streams
    fullness = (streams - 1) / (CAPACITY - 1)
    return 1 / ((1 - fullness) / _SPEED_ALONE + fullness / _SPEED_AT_CAPACITY)


def _arrivals(load: int, seed: int, until: float) -> list[Arrival]:
    chance = random.Random(f"{seed} {load}")
    rate = load / 100 * FLEET_CAPACITY / (statistics.mean(_LETTERS) * SECONDS_PER_LETTER)
    arrivals, at = [], 0.0
    while (at := at + chance.expovariate(rate)) < until:
        arrivals.append(Arrival(at, chance.choice(_LETTERS), chance.random()))
    return arrivals


async def _set_up(stack: AsyncExitStack, contender: Contender) -> tuple[list[Engine], list[Proxy]]:
    engines = await stack.enter_async_context(fleet(ENGINES, Pace(_speed, chunk_seconds=0.32)))
    if contender.program is None:
        return engines, []
    proxies = replicas(contender.program, engines, contender.capacity, contender.replicas)
    return engines, await stack.enter_async_context(proxies)


async def _run(
    contender: Contender, load: int, seed: int, window: Window, engines: list[Engine], proxies: list[Proxy]
) -> Run:
    arrivals = _arrivals(load, seed, window.run_ends)
    traffic = Traffic([it.port for it in proxies] or [it.port for it in engines], arrivals, window)
    outcomes = asyncio.create_task(traffic.run())
    await traffic.until(window.opens)
    before, waits = traffic.audio_seconds(), [CoreWait(it.process.pid) for it in proxies]
    await traffic.until(window.closes)
    delivered, most_streams = traffic.audio_seconds() - before, max(it.most_streams for it in engines)
    waited = max((it.share() for it in waits), default=0)
    counted = [it for it in arrivals if window.counts(it)]
    periods: list[list[Outcome]] = [[] for _ in range(round(window.seconds / PERIOD_SECONDS))]
    for arrival, outcome in zip(counted, await outcomes, strict=True):
        periods[int((arrival.at - window.opens) / PERIOD_SECONDS)].append(outcome)
    offered, possible = sum(it.letters for it in counted) * SECONDS_PER_LETTER, FLEET_CAPACITY * window.seconds
    return Run(contender, load, periods, offered / possible, delivered / possible, most_streams, waited)


async def measure(periods: int, seed: int) -> tuple[list[Run], Lag]:
    """All contenders and loads run at the same time, so whatever disturbs one disturbs the others."""
    longest = START_SECONDS + max(_LETTERS) * SECONDS_PER_LETTER + 0.5
    window = Window(_WARM_UP_SECONDS, periods * PERIOD_SECONDS, longest)
    print(f"Good streams: {window.run_ends:.0f} s...", file=sys.stderr)
    cells = [(contender, load) for load in LOADS for contender in CONTENDERS]
    async with AsyncExitStack() as stack:
        async with asyncio.TaskGroup() as group:
            fleets = [group.create_task(_set_up(stack, contender)) for contender, _ in cells]
        runs = (_run(*cell, seed, window, *it.result()) for cell, it in zip(cells, fleets, strict=True))
        return await asyncio.gather(asyncio.gather(*runs), watch_lag(window.opens, window.run_ends - 1))
