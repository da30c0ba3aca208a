"""Decides where a failed request is tried next, and when a pod that keeps failing is left out."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from tts_operator.errors import Fault

ATTEMPTS = 3
"""That reach an engine. A request that harms every engine it meets must not meet them all."""
FAILURES_TO_EJECT = 3
FIRST_EJECTION_SECONDS = 10
LONGEST_EJECTION_SECONDS = 300


class Failure(NamedTuple):
    pod: str
    fault: Fault


def pods_for_retry(failures: Sequence[Failure], pods: Set[str]) -> frozenset[str]:
    """Those that may take the next attempt. With none, the request has failed."""
    if sum(it.fault != "unreachable" for it in failures) >= ATTEMPTS:
        return frozenset()
    untried = frozenset(pods) - {it.pod for it in failures}
    # An engine may close an idle connection just as it is reused, and that says nothing about the engine.
    if not untried and [it.fault for it in failures] == ["disconnected"]:
        return frozenset(pods)
    return untried


def to_blame(failures: Sequence[Failure], answered: bool) -> list[str]:
    """The pods that a request's failures count against.

    An error or a silence may be the request's doing. It is the pod's only if another pod has then answered.
    """
    return [it.pod for it in failures if answered or it.fault in ("unreachable", "disconnected", "wrong_format")]


@dataclass(frozen=True, slots=True)
class Record:
    """How one pod has been doing."""

    failures: int = 0
    """In a row."""
    ejections: int = 0
    ejected_until: float = 0

    def ejected(self, now: float) -> bool:
        return now < self.ejected_until

    def after_success(self, now: float) -> "Record":
        return self if self.ejected(now) else Record()

    def after_failure(self, now: float) -> "Record":
        """A pod that fails again on its return is left out at once, for twice as long."""
        if self.ejected(now):
            return self
        if self.failures + 1 < FAILURES_TO_EJECT:
            return replace(self, failures=self.failures + 1)
        seconds = min(FIRST_EJECTION_SECONDS * 2 ** min(self.ejections, 10), LONGEST_EJECTION_SECONDS)
        return Record(self.failures + 1, self.ejections + 1, now + seconds)
