"""The health of the replica on trial."""

from tts_operator.api.status import Phase, Reason, Step, Trial
from tts_operator.render.pod import MARGIN_SECONDS
from tts_operator.render.record import Revision
from tts_operator.rollout import capacity
from tts_operator.rollout.fleet import Replica, waiting_since
from tts_operator.rollout.listening import PATIENCE_SECONDS
from tts_operator.rollout.observed import Failure, Pod
from tts_operator.rollout.scheduling import scheduling_trouble
from tts_operator.rollout.state import Pass, Progress


def whole_replica(state: Pass, revision: Revision) -> Replica | None:
    """The candidate, once all its pods have an address."""
    tracked = state.status.revision(revision.name)
    size = 1 + (tracked.codec_pods if tracked else 0)
    replicas = state.fleet(revision.name).replicas
    whole = len(replicas) == 1 and len(replicas[0].pods) == size
    return replicas[0] if whole and all(pod.ip for pod in replicas[0].pods) else None


def blocked(state: Pass, revision: Revision) -> Progress | None:
    """What keeps the candidate from starting, where the cluster is at fault and not the revision."""
    if refusal := state.fleet(revision.name).refusal:
        return Progress(Phase.PENDING, Reason.PODS_REFUSED, f"Revision {revision.name} gets no pod: {refusal}")
    if trouble := scheduling_trouble(state, revision):
        surging = state.status.stable_revision and capacity.surge(state.intent)
        advice = ", or set rollout.maxSurge to 0 to borrow from the stable revision" if surging else ""
        message = f"Revision {revision.name} cannot start: {trouble}. Free one or add a node{advice}."
        return Progress(Phase.PENDING, Reason.UNSCHEDULABLE, message)
    return None


def cause_of_failure(state: Pass, revision: Revision, trial: Trial) -> Failure | None:
    refusal, fleet = state.observed.refusal, state.fleet(revision.name)
    if refusal and refusal.revision == revision.name:
        if refusal.invalid:
            message = f"the API server refuses what spec.podTemplate gives: {refusal.message}"
            return Failure(Reason.INVALID_SPEC, message)
        holds_a_card = fleet.live or capacity.borrowing(state)
        if holds_a_card and refusal.since and state.clock.elapsed(refusal.since, PATIENCE_SECONDS):
            message = f"through no fault of its own. {refusal.message}. Once that is put right, run `ttsctl retry`."
            return Failure(Reason.APPLY_FAILED, message)
    if trial.step not in (Step.LISTEN, Step.PASSED):
        return None

    all_scheduled = all(pod.scheduled for pod in fleet.live)
    for pod in fleet.pods:
        if pod.grace_ends or (trial.step == Step.PASSED and pod.name in trial.stressed_pods):
            continue
        # A Split pod that waits for a peer without a node is not to blame.
        if (all_scheduled or pod.finished) and (failure := _of_pod(state, revision, pod)):
            return Failure(failure.reason, f"pod {pod.name}: {failure.message}")

    # A borrowed replica is out of service, so it is not lent for ever.
    trouble = capacity.borrowing(state) and blocked(state, revision)
    if trouble and state.clock.elapsed(trial.since, revision.startup_seconds):
        advice = "The stable revision has its replica back. Once there is room, run `ttsctl retry`."
        return Failure(Reason(trouble.reason), f"through no fault of its own. {trouble.message} {advice}")
    return None


def _of_pod(state: Pass, revision: Revision, pod: Pod) -> Failure | None:
    if pod.failure and not pod.failure.may_pass:
        return pod.failure
    if pod.ready or pod.finished or not pod.scheduled:
        return None
    since, timeout = waiting_since(pod), revision.startup_seconds
    if pod.failure and state.clock.elapsed(since, min(PATIENCE_SECONDS, timeout)):
        return pod.failure
    # A running launcher keeps the deadline itself, and can quote the engine's log. This is its backstop.
    if pod.started and state.clock.elapsed(max(since, pod.started), timeout + MARGIN_SECONDS):
        return Failure(Reason.STARTUP_TIMEOUT, f"it was not Ready within rollout.startupTimeout ({timeout} s)")
    if not pod.started and state.clock.elapsed(since, timeout):
        cause = f"its image, volumes and models were not in place within rollout.startupTimeout ({timeout} s)"
        return Failure(Reason.STARTUP_TIMEOUT, f"{cause}. `kubectl describe pod` shows which")
    return None
