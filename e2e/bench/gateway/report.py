"""Turns measurements into tables, and says which targets they meet."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from e2e.bench.gateway.caller import Outcome
from e2e.bench.gateway.cost import DIRECT, FOLLOWER, HOLDER, Carried, FirstAudio
from e2e.bench.gateway.lag import Lag
from e2e.bench.gateway.streams import (
    CONTENDERS,
    GATEWAY,
    GATEWAY_PAIR,
    HAPROXY,
    HAPROXY_PAIRS,
    LOADS,
    START_SECONDS,
    Contender,
    Run,
)

Row = dict[str, str | int | float | None]
Cells = dict[tuple[Contender, int], Run]

_PROMPT_SECONDS = 1
_LONG_LETTERS = 150
# However noisy a run, a larger shortfall in good streams is a miss. In percentage points.
_MOST_NOISE = 1
_MOST_CORE_WAIT = 0.2


@dataclass(frozen=True)
class Target:
    target: str
    measured: str
    met: bool


@dataclass
class Report:
    tables: dict[str, list[Row]] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    """Reasons not to trust the figures."""

    def add_streams(self, runs: Sequence[Run], lag: Lag) -> None:
        cells = {(it.contender, it.load): it for it in runs}
        for load in LOADS:
            title = f"At {load}% of capacity ({100 * cells[GATEWAY, load].offered:.0f}% as the arrivals fell)"
            self.tables[title] = [_streams_row(cells[contender, load]) for contender in CONTENDERS]
        self.targets += [*_load_targets(cells), *_comparisons(cells)]
        self._add_health("Good streams", lag, max(it.core_wait for it in runs))

    def add_first_audio(self, measured: FirstAudio) -> None:
        seconds = measured.seconds
        added = {it: 1000 * (statistics.median(seconds[it]) - statistics.median(seconds[DIRECT])) for it in seconds}
        self.tables["First audio from an idle fleet"] = [
            {"Route": route, "Calls": len(times), **_percentiles(times), "Added at the median, ms": added[route]}
            for route, times in seconds.items()
        ]
        self._add_health("First audio", None, measured.core_wait)
        self.targets += [
            Target(f"{it}: adds at most 2 ms to first audio", f"{added[it]:.2f} ms", added[it] <= 2)
            for it in (HOLDER, FOLLOWER)
        ]

    def add_carried(self, haproxy: Carried, gateway: Carried) -> None:
        title = f"{gateway.streams:,} real-time streams in chunks of {1000 * gateway.chunk_seconds:.0f} ms"
        self.tables[f"{title}, on one core"] = [_carried_row(it, haproxy) for it in (haproxy, gateway)]
        ratio = gateway.cpu_per_stream_second / haproxy.cpu_per_stream_second
        measured = f"{_good(gateway.outcomes):.1f}% of {gateway.streams_at_engines:,}, {gateway.peak_mib:.0f} MiB"
        # The cost of a proxy that did not carry its streams says nothing.
        comparable = _carries(gateway) and _carries(haproxy)
        of_cpu = f"{ratio:.2f}" if comparable else f"{ratio:.2f}, but not all were carried"
        self.targets += [
            Target(f"{title}: 99% good, in under 300 MiB", measured, _carries(gateway) and gateway.peak_mib < 300),
            Target(f"{title}: under 5 times HAProxy's CPU", of_cpu, comparable and ratio < 5),
        ]
        for it in (haproxy, gateway):
            self._add_health(f"{it.program}, {it.streams:,} streams", it.lag, it.core_wait)

    def _add_health(self, run: str, lag: Lag | None, core_wait: float) -> None:
        row: Row = {
            "Run": run,
            "Lag of engines and callers p99, ms": None if lag is None else 1000 * lag.p99,
            "Worst, ms": None if lag is None else 1000 * lag.worst,
            "Waiting for a core, %": 100 * core_wait,
        }
        title = "Whether the machine kept up"
        self.tables[title] = [*self.tables.pop(title, []), row]
        if lag and not lag.kept_up:
            self.invalid.append(f"{run}: the simulated engines and callers fell behind. Use a quieter machine.")
        if core_wait > _MOST_CORE_WAIT:
            self.invalid.append(f"{run}: other programs took the cores. Use a quieter machine.")

    def markdown(self) -> str:
        targets: list[Row] = [
            {"Target": it.target, "Measured": it.measured, "Result": "met" if it.met else "MISSED"}
            for it in self.targets
        ]
        return "\n\n".join(f"{title}\n\n{_table(rows)}" for title, rows in (self.tables | {"Targets": targets}).items())


def _carries(it: Carried) -> bool:
    return _good(it.outcomes) >= 99 and it.streams_at_engines >= it.streams


def _percent(flags: Sequence[bool]) -> float:
    return 100 * sum(flags) / max(len(flags), 1)


def _good(outcomes: Iterable[Outcome], start_seconds: float = START_SECONDS) -> float:
    return _percent([it.good(start_seconds) for it in outcomes])


def _with_gap(outcomes: Iterable[Outcome]) -> float:
    """Of the streams that were not refused. One that broke off or never ended counts as having one."""
    return _percent([it.gap or it.end != "complete" for it in outcomes if it.end != "refused"])


def _percentiles(seconds: Iterable[float | None]) -> Row:
    times = sorted(1000 * it for it in seconds if it is not None)
    return {f"First audio p{it}, ms": times[len(times) * it // 100] if times else None for it in (50, 95)}


def _streams_row(run: Run) -> Row:
    """By the text, a proxy gains nothing from refusing long texts for short ones."""
    outcomes = run.outcomes
    good_letters = sum(it.letters for it in outcomes if it.good(START_SECONDS))
    return {
        "Contender": run.contender.name,
        "Streams": len(outcomes),
        "Good, %": _good(outcomes),
        "Good, % of the text": 100 * good_letters / max(sum(it.letters for it in outcomes), 1),
        f"Good of {_LONG_LETTERS} letters or more, %": _good(it for it in outcomes if it.letters >= _LONG_LETTERS),
        f"Good and begun in {_PROMPT_SECONDS} s, %": _good(outcomes, _PROMPT_SECONDS),
        "Admitted with a gap, %": _with_gap(outcomes),
        "Refused, %": _percent([it.end == "refused" for it in outcomes]),
        "Failed": sum(it.end == "failed" for it in outcomes),
        **_percentiles(it.first_audio for it in outcomes),
        "Audio over capacity, %": 100 * run.delivered,
        "Most on an engine": run.most_streams,
    }


def _carried_row(it: Carried, baseline: Carried) -> Row:
    return {
        "Proxy": it.program,
        "At once": it.streams_at_engines,
        "Good, %": _good(it.outcomes),
        "Refused or failed": sum(outcome.end in ("refused", "failed") for outcome in it.outcomes),
        **_percentiles(outcome.first_audio for outcome in it.outcomes),
        "Peak MiB": it.peak_mib,
        "Core used, %": 100 * it.cores,
        "CPU for a stream-second, µs": 1e6 * it.cpu_per_stream_second,
        "Over HAProxy's": it.cpu_per_stream_second / baseline.cpu_per_stream_second,
    }


def _load_targets(cells: Cells) -> Iterator[Target]:
    for contender in (GATEWAY, GATEWAY_PAIR):
        name, good = contender.name, _good(cells[contender, 80].outcomes)
        gaps, delivered = _with_gap(cells[contender, 150].outcomes), 100 * cells[contender, 150].delivered
        yield Target(f"{name} at 80%: at least 97% good", f"{good:.1f}%", good >= 97)
        yield Target(f"{name} at 150%: under 1% of admitted with a gap", f"{gaps:.2f}%", gaps < 1)
        yield Target(f"{name} at 150%: at least 90% of capacity", f"{delivered:.1f}%", delivered >= 90)


def _comparisons(cells: Cells) -> Iterator[Target]:
    for ours, rivals in ((GATEWAY, (HAPROXY,)), (GATEWAY_PAIR, HAPROXY_PAIRS)):
        for load in LOADS:
            lead, noise, measured = _lead(cells, ours, rivals, [load])
            yield Target(f"{ours.name} at {load}%: no worse than HAProxy", measured, lead >= -min(noise, _MOST_NOISE))
    # At a light load all streams are good with either, so none can be better there.
    lead, noise, measured = _lead(cells, GATEWAY_PAIR, HAPROXY_PAIRS, LOADS)
    yield Target(f"{GATEWAY_PAIR.name} over all loads: better than HAProxy", measured, lead > noise)


def _lead(cells: Cells, ours: Contender, rivals: Sequence[Contender], loads: Sequence[int]) -> tuple[float, float, str]:
    """Points of good streams over the best rival at each load, and twice the standard error of that between periods."""

    def leads_at(load: int) -> list[float]:
        best = max((cells[it, load] for it in rivals), key=lambda it: _good(it.outcomes))
        return [_good(one) - _good(other) for one, other in zip(cells[ours, load].periods, best.periods, strict=True)]

    leads = [statistics.mean(it) for it in zip(*map(leads_at, loads), strict=True)]
    lead = statistics.mean(leads)
    if len(leads) == 1:
        return lead, 0, f"{lead:+.2f} points, from one period"
    noise = 2 * statistics.stdev(leads) / math.sqrt(len(leads))
    return lead, noise, f"{lead:+.2f} ± {noise:.2f} points"


def _table(rows: Sequence[Row]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
        return f"{value:,}" if isinstance(value, int) else str(value or "")

    rules = ["---" if isinstance(it, str) else "--:" for it in rows[0].values()]
    lines = [list(rows[0]), rules, *([cell(it) for it in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if it == "---" else str.rjust for it in rules]
    padded = ([pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True)] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
