"""Tells a wedged engine from a busy one. It does no I/O."""

import re
from dataclasses import dataclass

from .config import Failure, Reason

_SERIES = re.compile(r"^(vllm[\w:]+)(\{.*\})? (\S+)$", re.M)
_IN_FLIGHT = ("vllm_omni:num_requests_running", "vllm_omni:num_requests_waiting")


@dataclass(frozen=True)
class Sample:
    health: int = 0
    """The status of /health, or 0 for no answer."""
    in_flight: float = 0
    tokens: float = 0
    """Moves at each step of the talker."""
    audio: float = 0
    """Moves when a later stage puts anything out, and when a request ends well."""
    arrived: int = 0
    """Moves when a request arrives."""


def read_sample(health: int, metrics: str, arrived: int = 0) -> Sample:
    in_flight = tokens = audio = 0.0
    for name, labels, value in _SERIES.findall(metrics):
        if name in _IN_FLIGHT:
            in_flight += float(value)
        elif name == "vllm:generation_tokens_total":
            tokens += float(value)
        elif (
            name == "vllm_omni:audio_frames_total"
            or (name == "vllm:iteration_tokens_total_count" and 'stage="0"' not in labels)
            # Callers who give up on a wedged engine are counted as successes too.
            or (name == "vllm_omni:requests_success_total" and 'finished_reason="abort"' not in labels)
        ):
            audio += float(value)
    return Sample(health, in_flight, tokens, audio, arrived)


class Watchdog:
    def __init__(self, stall: float, now: float) -> None:
        self._stall = stall
        self._last = Sample()
        self._answered = self._healthy = self._moved = now
        self._owed_since: float | None = None

    def observe(self, sample: Sample, now: float) -> None:
        if not sample.health:
            return
        self._answered = now
        if sample.health == 200:
            self._healthy = now
        if sample.tokens != self._last.tokens:
            self._moved = now
        if sample.audio != self._last.audio:
            self.heard()
        elif (sample.in_flight or sample.arrived != self._last.arrived) and self._owed_since is None:
            self._owed_since = self._moved = now
        self._last = sample

    def heard(self) -> None:
        """Audio came out, so whatever is waiting is only queued."""
        self._owed_since = None

    def doubtful(self, now: float) -> bool:
        """Time for a request of our own: the gauges alone cannot tell one lost request from a dead engine."""
        return self._owed_since is not None and now - self._owed_since > self._stall

    @property
    def last_well(self) -> float:
        return self._healthy if self._owed_since is None else min(self._healthy, self._owed_since)

    def verdict(self, now: float, dead_after: float) -> Failure | None:
        if now - self._answered > 2 * self._stall:
            return Failure(f"The engine has not answered /health for {2 * self._stall:g} s.", Reason.WEDGED)
        if self._last.health not in (0, 200) and self._answered - self._healthy > dead_after:
            return Failure(f"A stage of the engine has died: /health answers {self._last.health}.")
        if self._owed_since is not None:
            owed = self._answered - self._owed_since
            if self._answered - self._moved > 2 * self._stall or owed > 10 * self._stall:
                # Only a talker that works can have stepped for the launcher's own request.
                stepped = self._moved - self._owed_since > self._stall
                stuck = "The talker runs, so a later stage is stuck." if stepped else "The talker makes no progress."
                waiting = f"requests are waiting and no audio has come out for {owed:.0f} s"
                return Failure(f"The engine is wedged: {waiting}. {stuck}", Reason.WEDGED)
        return None
