"""From what was observed to what should be: the one entry point of the rollout logic."""

from datetime import datetime

from tts_operator.api.status import Phase, Reason, RevisionStatus, Status, Step
from tts_operator.render.pod import MARGIN_SECONDS
from tts_operator.render.service import NO_REVISION
from tts_operator.rollout import trial
from tts_operator.rollout.candidate import blocked
from tts_operator.rollout.capacity import borrowing, replica_counts
from tts_operator.rollout.conditions import settle
from tts_operator.rollout.fleet import SCHEDULING_PATIENCE_SECONDS
from tts_operator.rollout.observed import Observed
from tts_operator.rollout.patrol import patrol
from tts_operator.rollout.scheduling import park_partial_replicas
from tts_operator.rollout.state import Pass, Plan, Progress

_LAST_CALL_SECONDS = 30


def plan(observed: Observed, now: datetime) -> Plan:
    state = Pass(observed, now)
    _recover_lost_status(state)
    _follow_spec(state)
    _finish_shift(state)
    park_partial_replicas(state)
    progress = _run_trial(state)
    patrol(state)
    _size_and_route(state)
    _refresh_endpoints(state)
    settle(state, progress)
    state.plan.wake_at = state.clock.next_deadline
    return state.plan


def counts_as_trial(status: Status) -> bool:
    """A candidate that has passed waits for a person, and must not hold up the rest of the fleet."""
    return status.trial is not None and status.trial.step != Step.PASSED


def _recover_lost_status(state: Pass) -> None:
    """A restore from backup drops status. The Service still says which revision had passed."""
    record = next((it for it in state.observed.records if it.name == state.observed.service_revision), None)
    if record and state.status.observed_generation < 0:
        codecs = [it.replicas for it in state.fleet(record.name).workloads if it.role == "codec"]
        state.track(RevisionStatus(name=record.name, digest=record.digest, codec_pods=max(record.split, *codecs, 0)))
        state.set(stable_revision=record.name)


def _follow_spec(state: Pass) -> None:
    status, intent, target = state.status, state.intent, state.intent.target
    if status.trial:
        wanted = target and target.name == status.candidate_revision and intent.replicas > 0
        held = intent.rollout.paused and status.trial.step in (Step.FETCH, Step.MAKE_ROOM)
        if held or not (wanted and state.definition(status.candidate_revision)):
            state.note("Abandoned", f"The trial of revision {status.candidate_revision} has ended without a verdict.")
            trial.end(state)
    if not target:
        return
    if status.rejection and (status.rejection.revision, status.rejection.terms) != (
        target.name,
        trial.terms(state),
    ):
        state.set(rejection=None)
    if target.name == status.retiring_revision:
        state.note("Reverted", f"Revision {target.name} is the stable revision again.")
        state.set(stable_revision=target.name, retiring_revision=status.stable_revision, backing_out=None)
    if tracked := status.revision(target.name):
        state.track(tracked.model_copy(update={"codec_pods": intent.codec_pods}))


def _finish_shift(state: Pass) -> None:
    status = state.status
    if not status.retiring_revision:
        return
    old, new = state.fleet(status.retiring_revision), state.fleet(status.stable_revision)
    if old.gone:
        state.set(retiring_revision=None, backing_out=None)
        return
    # A new spec may be the cure for a stuck shift, but the Service can be pinned to only one revision.
    if not (_wants_trial(state) and not state.intent.rollout.paused and _shift_is_stuck(state)):
        return
    if not status.backing_out and state.definition(status.retiring_revision):
        message = f"The shift is stuck, so replicas go back to revision {status.retiring_revision}."
        state.note("ShiftReversed", message, warning=True)
        state.set(stable_revision=status.retiring_revision, retiring_revision=status.stable_revision, backing_out=True)
    else:
        keep = status.retiring_revision if old.ready > new.ready else status.stable_revision
        state.note("ShiftAbandoned", f"The shift is stuck both ways, so revision {keep} serves alone.", warning=True)
        state.set(stable_revision=keep, retiring_revision=None, backing_out=None)


def _shift_is_stuck(state: Pass) -> bool:
    stable = state.status.stable_revision
    return bool(
        state.stuck(stable) or state.fleet(stable).refusal or state.status.parked or not state.definition(stable)
    )


def _wants_trial(state: Pass) -> bool:
    status, target = state.status, state.intent.target
    return bool(target and target.name != status.stable_revision and state.intent.replicas and not status.rejection)


def _run_trial(state: Pass) -> Progress | None:
    status, target = state.status, state.intent.target
    if not (target and _wants_trial(state)) or status.retiring_revision:
        return None
    if not status.trial and state.intent.rollout.paused:
        return Progress(Phase.PAUSED, Reason.PAUSED, f"rollout.paused holds revision {target.name} back.")
    if _should_yield(state) or not (status.trial or state.observed.may_start):
        trial.end(state)
        state.plan.queued = True
        return Progress(
            Phase.PENDING, Reason.QUEUED, f"Revision {target.name} waits for other resources' trials to end."
        )
    if not status.trial:
        trial.start(state, target)
    return trial.advance(state)


def _should_yield(state: Pass) -> bool:
    """A candidate that cannot start goes to the back of the queue."""
    current, revision = state.status.trial, state.definition(state.status.candidate_revision)
    if not (current and revision and counts_as_trial(state.status)):
        return False
    # One that has borrowed a replica is rejected in the end. Yielding would borrow it over and over.
    no_node = blocked(state, revision) and not borrowing(state)
    held_up = no_node or (state.observed.refusal and not state.fleet(revision.name).live)
    return (
        bool(held_up)
        and state.clock.elapsed(current.since, SCHEDULING_PATIENCE_SECONDS)
        and state.observed.others_queued
    )


def _size_and_route(state: Pass) -> None:
    status, result = state.status, state.plan
    in_use = [*state.verified(), status.candidate_revision]
    state.set(
        revisions=[it for it in status.revisions if it.name in in_use],
        parked=[it for it in status.parked if it.revision in in_use],
    )
    result.definitions = {it.name: it for it in map(state.definition, in_use) if it}
    for name, replicas in replica_counts(state).items():
        fleet, definition = state.fleet(name), result.definitions.get(name)
        split = definition.split if definition else any(it.slot is not None for it in fleet.workloads)
        parked = [it.replica for it in state.status.parked if it.revision == name]
        result.sizes[name] = fleet.sizes(replicas, split=split, parked=parked)
    result.stuck = [pod for name in state.verified() for pod in state.stuck(name)]

    result.admitted = status.stable_revision or NO_REVISION
    if status.retiring_revision and any(result.sizes[status.retiring_revision].values()):
        if not state.unverified():
            result.admitted = None
        elif state.fleet(status.retiring_revision).ready > state.fleet(status.stable_revision).ready:
            result.admitted = status.retiring_revision


def _refresh_endpoints(state: Pass) -> None:
    """A pod that drains for long may still be sent callers, who would be cut at its deadline.

    After an API server restart, the EndpointSlice controller can back off for minutes. Any Service edit wakes it.
    """
    late = [
        (pod.grace_ends, pod.uid)
        for name in state.verified()
        for pod in state.fleet(name).pods
        if pod.grace_ends and state.clock.elapsed(pod.grace_ends, -MARGIN_SECONDS - _LAST_CALL_SECONDS)
    ]
    state.plan.slow_to_drain = max(late)[1] if late else None
