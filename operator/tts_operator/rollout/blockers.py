"""What keeps a revision's pods, or a Job's, from running right now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tts_operator.api.status import Reason, RevisionStatus
from tts_operator.api.voice_library import LibraryState
from tts_operator.rollout.backoff import Backoffs, why_unscheduled
from tts_operator.rollout.children import LastEvent, Pod
from tts_operator.rollout.snapshot import Snapshot

SOURCE_REASONS = (
    Reason.SOURCE_UNAUTHORIZED,
    Reason.SOURCE_UNREACHABLE,
    Reason.SOURCE_CHANGED,
    Reason.DOWNLOAD_INTERRUPTED,
    Reason.DOWNLOAD_CORRUPT,
)


@dataclass(frozen=True, slots=True)
class Blocker:
    reason: Reason
    """Starting, if nothing is wrong and the cause only takes time."""
    cause: str
    no_node: bool = False


def revision_blocker(revision: RevisionStatus, backoffs: Backoffs, seen: Snapshot) -> Blocker | None:
    pods = seen.pods_of(revision)
    if pods.create_error:
        return Blocker(Reason.PODS_REFUSED, pods.create_error.rstrip(". "))
    for pod in pods.live:
        if pod.unschedulable and "persistentvolumeclaim" in pod.unschedulable.lower():
            message = f"pod {pod.name} waits for a volume ({pod.unschedulable.rstrip('. ')})"
            return Blocker(Reason.POD_BLOCKED, message, no_node=True)
    if cause := why_unscheduled(revision, backoffs, seen):
        return Blocker(Reason.UNSCHEDULABLE, cause, no_node=True)
    if pods.requested and not pods.live:
        return Blocker(Reason.STARTING, "its ReplicaSet has not created a pod yet")
    return pods_blocker(pods.live, seen.last_events, seen.library_states)


def job_blocker(name: str, seen: Snapshot) -> Blocker | None:
    if pod := seen.job_pod(name):
        if pod.unschedulable:
            return Blocker(Reason.POD_BLOCKED, f"its pod cannot be scheduled: {pod.unschedulable.rstrip('. ')}")
        return None if pod.finished else pods_blocker([pod], seen.last_events, seen.library_states)
    event = seen.last_events.get(seen.jobs[name].uid) if name in seen.jobs else None
    return Blocker(Reason.POD_BLOCKED, f"it gets no pod: {event.message}") if event and event.warning else None


def pods_blocker(
    pods: Sequence[Pod], events: Mapping[str, LastEvent], libraries: Mapping[str, LibraryState]
) -> Blocker | None:
    """`events` and `libraries` are by the UID of a pod."""
    found = [
        blocker
        for pod in pods
        if not pod.ready and (blocker := _of_pod(pod, events.get(pod.uid), libraries.get(pod.uid)))
    ]
    return min(found, key=lambda it: it.reason == Reason.STARTING, default=None)


def _of_pod(pod: Pod, event: LastEvent | None, library: LibraryState | None) -> Blocker | None:
    if pod.failure:
        reason = pod.failure.reason if pod.failure.reason in SOURCE_REASONS else Reason.POD_BLOCKED
        cause = pod.failure.message
    elif event:
        reason, cause = Reason.POD_BLOCKED if event.warning else Reason.STARTING, event.message
    elif library and library.error and not library.complete:
        reason, cause = Reason.POD_BLOCKED, f"it waits for the voice library: {library.error}"
    elif pod.waiting_for:
        reason, cause = Reason.STARTING, pod.waiting_for
    else:
        return None
    return Blocker(reason, f"pod {pod.name}: {cause.rstrip('. ')}")
