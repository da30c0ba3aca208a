"""The gate: one candidate replica is started, heard, and then promoted or rejected."""

from tts_operator.api.status import CanaryRun, Phase, Reason, Rejection, RevisionStatus, Step, Trial
from tts_operator.render.owner import digest
from tts_operator.render.record import Revision
from tts_operator.rollout import capacity
from tts_operator.rollout.candidate import blocked, cause_of_failure, whole_replica
from tts_operator.rollout.diagnosis import fetched_commits
from tts_operator.rollout.fleet import Replica
from tts_operator.rollout.listening import canary_settings, job_failure, job_name, job_pod, listen
from tts_operator.rollout.observed import Failure, Pod
from tts_operator.rollout.state import JobOrder, Pass, Progress

ATTEMPTS = 3
_RETRY_SECONDS = 10
_FINAL_FETCH_FAILURES = (Reason.HUB_UNAUTHORIZED, Reason.MODEL_NOT_FOUND, Reason.CACHE_FULL)


def terms(state: Pass) -> str:
    """What, besides the revision, a rejection depends on."""
    settings = canary_settings(state).model_dump(mode="json", exclude_defaults=True)
    return digest([settings, state.intent.retry, state.intent.rollout.max_surge])


def start(state: Pass, target: Revision) -> None:
    state.track(RevisionStatus(name=target.name, digest=target.digest, codec_pods=state.intent.codec_pods))
    state.set(candidate_revision=target.name)
    _enter(state, Step.FETCH if target.fetch_template else Step.MAKE_ROOM)


def end(state: Pass) -> None:
    state.set(candidate_revision=None, trial=None)


def advance(state: Pass) -> Progress | None:
    """Takes the trial as far as it can go. Gives None once it has ended."""
    steps = {Step.FETCH: _fetch, Step.MAKE_ROOM: _make_room, Step.LISTEN: _listen, Step.PASSED: _passed}
    while (trial := state.status.trial) and (revision := state.definition(state.status.candidate_revision)):
        if failure := cause_of_failure(state, revision, trial):
            _reject(state, revision, failure)
        elif progress := steps[trial.step](state, revision, trial):
            return progress
    return None


def _fetch(state: Pass, revision: Revision, trial: Trial) -> Progress | None:
    name = job_name(state, "fetch", revision.digest, trial.since, trial.attempt)
    pod = job_pod(state, name)
    if (commits := fetched_commits(pod)) is not None:
        _pin(state, revision, commits=commits)
        _enter(state, Step.MAKE_ROOM)
        return None
    if failure := job_failure(state, name):
        if failure.reason not in _FINAL_FETCH_FAILURES and trial.attempt + 1 < ATTEMPTS:
            _enter(state, Step.FETCH, attempt=trial.attempt + 1)
            return None
        reason = Reason.FETCH_FAILED if failure.reason is Reason.CRASHED else failure.reason
        _reject(state, revision, Failure(reason, f"its models could not be fetched: {failure.message}"))
        return None
    if _due(state, trial):
        state.plan.jobs.append(JobOrder(name, revision))
    waiting = f" Its pod cannot be scheduled: {pod.unschedulable}" if pod and pod.unschedulable else ""
    return Progress(Phase.FETCHING, Reason.FETCHING_MODEL, f"Job {name} is filling the model cache.{waiting}")


def _make_room(state: Pass, revision: Revision, _: Trial) -> Progress | None:
    stable = state.fleet(state.status.stable_revision)
    room = stable.footprint < state.intent.replicas + capacity.surge(state.intent)
    # Pods left from an earlier trial of this revision would be taken for this one's.
    if room and not state.unverified() and not state.fleet(revision.name).pods:
        _enter(state, Step.LISTEN)
        return None
    state.plan.rehearse = capacity.borrowing(state) and stable.asked >= state.intent.replicas
    message = f"Revision {revision.name} waits for other pods to drain and free their accelerators."
    return Progress(Phase.PENDING, Reason.WAITING_FOR_ROOM, message)


def _listen(state: Pass, revision: Revision, trial: Trial) -> Progress | None:
    replica = whole_replica(state, revision)
    if not (replica and replica.head):
        return _starting(state, revision)
    settings = canary_settings(state).model_dump(mode="json", exclude_defaults=True)
    uids = sorted(pod.uid for pod in replica.pods)
    name = job_name(state, "canary", uids, settings, trial.since, trial.attempt)
    # A run that has begun counts even if its load makes a pod unready.
    if not (replica.all_ready or name in state.observed.jobs):
        return _starting(state, revision)
    if state.intent.canary.stress:
        # Noted before the Job exists: the damage stays even if that run is abandoned.
        _update(state, stressed_pods=sorted({*trial.stressed_pods, *(pod.name for pod in replica.pods)}))
    run = (
        listen(state, name, revision, replica.head, baseline=_baseline(state, revision)) if _due(state, trial) else None
    )
    if run is None:
        again = f" This is attempt {trial.attempt + 1} of {ATTEMPTS}." if trial.attempt else ""
        message = f"Job {name} is listening to revision {revision.name}.{again}"
        return Progress(Phase.VERIFYING, Reason.VERIFYING, message)

    state.set(last_canary=run)
    if run.verdict == "pass":
        _accept(state, revision, replica, run)
        return None
    if run.verdict == "fail":
        _reject(state, revision, Failure(Reason.CANARY_FAILED, what_was_heard(run)))
        return None
    if trial.attempt + 1 < ATTEMPTS:
        state.note("CanaryInconclusive", run.message, warning=True)
        _enter(state, Step.LISTEN, attempt=trial.attempt + 1)
        return None
    message = f"the canary could not judge it in {ATTEMPTS} attempts: {run.message}"
    _reject(state, revision, Failure(Reason.CANARY_UNAVAILABLE, message))
    return None


def _accept(state: Pass, revision: Revision, replica: Replica, run: CanaryRun) -> None:
    _pin(state, revision, images={pod.role: pod.image for pod in replica.pods if pod.image})
    if commits := fetched_commits(replica.head):
        _pin(state, revision, commits=commits)
    state.note(Reason.CANARY_PASSED, f"Revision {revision.name} passed: {run.message}")
    _enter(state, Step.PASSED)


def _passed(state: Pass, revision: Revision, trial: Trial) -> Progress | None:
    if stressed := [pod for pod in state.fleet(revision.name).pods if pod.name in trial.stressed_pods]:
        state.plan.evictions += [pod for pod in stressed if not pod.grace_ends]
        return Progress(
            Phase.STARTING,
            Reason.STARTING,
            f"Revision {revision.name} passed. Its stressed pods are being replaced.",
        )
    if not ((replica := whole_replica(state, revision)) and replica.all_ready):
        return _starting(state, revision)
    if state.intent.rollout.paused:
        return Progress(Phase.PAUSED, Reason.PAUSED, f"Revision {revision.name} passed, and rollout.paused holds it.")
    if state.intent.rollout.approval == "Manual" and state.intent.promote != revision.name:
        message = f"Revision {revision.name} passed. Approve it with `ttsctl promote {state.observed.owner.name}`."
        return Progress(Phase.AWAITING_APPROVAL, Reason.AWAITING_APPROVAL, message)
    state.note("Promoted", f"Revision {revision.name} now takes traffic.")
    state.set(retiring_revision=state.status.stable_revision, stable_revision=revision.name)
    end(state)
    return None


def what_was_heard(run: CanaryRun) -> str:
    worst = run.worst
    return run.message + (f' Asked "{worst.asked}", heard "{worst.heard}".' if worst else "")


def _starting(state: Pass, revision: Revision) -> Progress:
    return blocked(state, revision) or Progress(
        Phase.STARTING, Reason.STARTING, f"Revision {revision.name} is starting."
    )


def _baseline(state: Pass, revision: Revision) -> Pod | None:
    """A stable pod to compare speed with, if it answers the same requests."""
    stable = state.definition(state.status.stable_revision)
    if not (stable and state.intent.canary.limits.slowdown):
        return None
    alike = all(getattr(stable, it) == getattr(revision, it) for it in ("speech", "model_name", "api_key"))
    return next((it.head for it in state.fleet(stable.name).replicas if it.serving and alike), None)


def _due(state: Pass, trial: Trial) -> bool:
    return state.clock.elapsed(trial.since, _RETRY_SECONDS * trial.attempt)


def _enter(state: Pass, step: Step, attempt: int = 0) -> None:
    _update(state, step=step, since=state.clock.now, attempt=attempt)


def _update(state: Pass, **fields: object) -> None:
    state.set(trial=Trial.model_validate(dict(state.status.trial or {}) | fields))


def _pin(state: Pass, revision: Revision, **pins: dict[str, str]) -> None:
    if tracked := state.status.revision(revision.name):
        state.track(tracked.model_copy(update=pins))


def _reject(state: Pass, revision: Revision, failure: Failure) -> None:
    message = f"Revision {revision.name} was rejected: {failure.message}"
    state.set(rejection=Rejection(revision=revision.name, reason=failure.reason, message=message, terms=terms(state)))
    end(state)
