"""Decides where a failed request is tried next, and when a pod that keeps failing is left out."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from tts_operator.errors import Fault

ATTEMPTS = 3
"""That reach an engine. A request that harms every engine it meets must not meet them all."""
FAILURES_TO_EJECT = 3
FIRST_EJECTION_SECONDS = 10
LONGEST_EJECTION_SECONDS = 300
_TEXTS_KEPT = 1000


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
    certain: bool = True
    """False if the failure that ejected it may have been the doing of a text or of an impatient caller."""

    def ejected(self, now: float) -> bool:
        return now < self.ejected_until

    def after_success(self, now: float) -> "Record":
        return self if self.ejected(now) else Record()

    def after_failure(self, now: float, certain: bool = True) -> "Record":
        """A pod that fails again on its return is left out at once, for twice as long."""
        if self.ejected(now):
            return self
        if self.failures + 1 < FAILURES_TO_EJECT:
            return replace(self, failures=self.failures + 1)
        seconds = min(FIRST_EJECTION_SECONDS * 2 ** min(self.ejections, 10), LONGEST_EJECTION_SECONDS)
        return Record(self.failures + 1, self.ejections + 1, now + seconds, certain)


def in_use(records: Mapping[str, Record], now: float) -> list[str]:
    """Doubt leaves out at most half of a model's pods. With none left, a pod that may fail is better than a refusal."""
    sound = [pod for pod, it in records.items() if not it.ejected(now)]
    doubted = [pod for pod, it in records.items() if it.ejected(now) and not it.certain]
    doubted.sort(key=lambda pod: records[pod].ejected_until)
    lacking = (len(sound) + len(doubted) + 1) // 2 - len(sound)
    return sound + doubted[: max(0, lacking)] or list(records)


class History:
    """What helps to tell a pod's failure from a caller's doing, where no other pod can be tried."""

    def __init__(self) -> None:
        self._first_audio: dict[str, float] = {}
        self._failed_on: dict[int, str | None] = {}

    def note_first_audio(self, model: str, seconds: float) -> None:
        usual = self._first_audio.get(model, seconds)
        self._first_audio[model] = usual + 0.1 * (seconds - usual)

    def patience(self, model: str) -> float:
        """A caller who leaves after waiting longer than this for first audio had reason to."""
        return max(1, 4 * self._first_audio.get(model, 0))

    def only_on(self, pod: str, text: str) -> bool:
        """Notes that a text has failed on this pod, and says whether it has failed on no other."""
        key = hash(text)
        alone = self._failed_on.pop(key, pod) == pod
        self._failed_on[key] = pod if alone else None
        if len(self._failed_on) > _TEXTS_KEPT:
            del self._failed_on[next(iter(self._failed_on))]
        return alone
