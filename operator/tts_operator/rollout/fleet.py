"""The pods of one revision, counted in replicas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count, islice

from tts_operator.render.workloads import Sizes
from tts_operator.rollout.observed import Clock, Pod, Workload

SCHEDULING_PATIENCE_SECONDS = 300
"""About what a cluster autoscaler needs to bring a node."""
_LOST_NODE_SECONDS = 60
_NEGLECT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Replica:
    """One pod when Colocated. A talker and its codecs when Split."""

    slot: int | None
    pods: Sequence[Pod]

    @property
    def head(self) -> Pod | None:
        return next((pod for pod in self.pods if pod.role != "codec"), None)

    @property
    def codecs(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.role == "codec"]

    @property
    def all_ready(self) -> bool:
        return all(pod.ready for pod in self.pods)

    @property
    def serving(self) -> bool:
        return bool(self.head and self.head.ready and (self.slot is None or any(it.ready for it in self.codecs)))


class Fleet:
    def __init__(self, workloads: Sequence[Workload], pods: Sequence[Pod], clock: Clock) -> None:
        self.workloads = workloads
        # A pod on a lost node stays Terminating for good. It takes no traffic, and must not hold a rollout up.
        self.pods = [
            _with_neglect_named(pod, clock)
            for pod in pods
            if pod.ready or not (pod.grace_ends and clock.elapsed(pod.grace_ends, _LOST_NODE_SECONDS))
        ]
        present = [pod for pod in self.pods if not pod.finished]
        self.live = [pod for pod in present if not pod.grace_ends]
        self.refusal = next((it.refusal for it in workloads if it.refusal and it.replicas), None)
        self._busy_slots = {pod.slot for pod in present} | {
            it.slot for it in workloads if it.replicas or it.running or not it.settled
        }
        self._active_slots = sorted({it.slot for it in workloads if it.replicas and it.slot is not None})

        self.replicas: list[Replica]
        self.asked: int
        """Replicas that the workloads ask for."""
        self.footprint: int
        """Replicas that hold accelerators or are about to, draining ones included."""
        if self._busy_slots - {None}:
            self.replicas = [Replica(it, [p for p in self.live if p.slot == it]) for it in self._active_slots]
            self.asked = len(self.replicas)
            self.footprint = len(self._busy_slots)
        else:
            self.replicas = [Replica(None, [pod]) for pod in sorted(self.live, key=lambda it: (it.created, it.name))]
            self.asked = sum(it.replicas for it in workloads) if workloads else len(self.live)
            active = max(self.asked, len(self.live), sum(it.running for it in workloads))
            self.footprint = active + len(present) - len(self.live)
        self.ready = min(self.asked, sum(replica.serving for replica in self.replicas))

    @property
    def gone(self) -> bool:
        return not self._busy_slots

    def sizes(self, replicas: int, *, split: bool, parked: Sequence[int] = ()) -> Sizes:
        """Which workloads make up this many replicas. Those that serve are the last to go."""
        if not split:
            return {None: replicas}
        by_worth = [it.slot for it in sorted(self.replicas, key=lambda it: not it.serving) if it.slot not in parked]
        unused = (slot for slot in count() if slot not in self._busy_slots and slot not in parked)
        kept = [*by_worth, *parked, *islice(unused, replicas)][:replicas]
        slots = sorted(slot for slot in {*self._busy_slots, *kept} if slot is not None)
        return {slot: int(slot in kept and slot not in parked) for slot in slots}

    def stuck(self, clock: Clock, startup_seconds: int) -> list[Pod]:
        """Pods that have had their time to become Ready."""
        return [
            pod
            for pod in self.live
            if not pod.ready
            and clock.elapsed(
                waiting_since(pod),
                startup_seconds if pod.scheduled else min(startup_seconds, SCHEDULING_PATIENCE_SECONDS),
            )
        ]


def waiting_since(pod: Pod) -> datetime:
    return max(pod.created, pod.scheduled or pod.created, pod.ready_changed or pod.created)


def _with_neglect_named(pod: Pod, clock: Clock) -> Pod:
    """A scheduler that is absent or down says nothing at all."""
    if pod.scheduled or pod.unschedulable or not clock.elapsed(pod.created, _NEGLECT_SECONDS):
        return pod
    return replace(pod, unschedulable="no scheduler has looked at it; check schedulerName")
