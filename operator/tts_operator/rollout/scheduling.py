"""Pods that wait for a node."""

from collections.abc import Sequence
from datetime import timedelta

from tts_operator.api.status import Parked
from tts_operator.render.record import Revision
from tts_operator.rollout.fleet import Replica
from tts_operator.rollout.observed import Pod
from tts_operator.rollout.state import Pass


def missing_cards(revision: Revision, pods: Sequence[Pod]) -> str | None:
    waiting = {pod.role: pod.unschedulable for pod in pods if pod.unschedulable}
    lines = [
        f"the {kind.role} pod waits for a node with a free {kind.hardware} ({waiting[kind.role].rstrip('. ')})"
        for kind in revision.pods
        if kind.role in waiting
    ]
    return "; ".join(lines) or None


def park_partial_replicas(state: Pass) -> None:
    """Takes back the accelerators of Split replicas that cannot work with the pods that were scheduled."""
    status, clock = state.status, state.clock
    in_use = (status.stable_revision, status.candidate_revision)
    parked = [it for it in status.parked if it.revision in in_use and not clock.elapsed(it.until, 0)]
    for revision in filter(None, map(state.definition, in_use)):
        for replica in state.fleet(revision.name).replicas:
            if replica.slot is None or any((it.revision, it.replica) == (revision.name, replica.slot) for it in parked):
                continue
            missing = _missing(replica, needs_every_codec=revision.name == status.candidate_revision)
            # Half the start-up time, so that this comes before the talker gives up on its codecs.
            if missing and clock.elapsed(min(pod.created for pod in missing), revision.startup_seconds / 2):
                until = clock.now + timedelta(seconds=revision.startup_seconds)
                cause = missing_cards(revision, missing) or ""
                parked.append(Parked(revision=revision.name, replica=replica.slot, until=until, message=cause))
                state.note("Parked", f"Replica {replica.slot} gives its accelerators back: {cause}.", warning=True)
                clock.elapsed(until, 0)
    state.set(parked=parked)


def scheduling_trouble(state: Pass, revision: Revision) -> str | None:
    for parked in state.status.parked:
        if parked.revision == revision.name:
            return f"replica {parked.replica} is parked until {parked.until:%H:%M} UTC, because {parked.message}"
    return missing_cards(revision, state.fleet(revision.name).live)


def _missing(replica: Replica, *, needs_every_codec: bool) -> list[Pod]:
    if not any(pod.scheduled for pod in replica.pods):
        return []
    can_work = replica.head and replica.head.scheduled and any(pod.scheduled for pod in replica.codecs)
    return [] if can_work and not needs_every_codec else [pod for pod in replica.pods if pod.unschedulable]
