"""Settles counts, phase and conditions, in one place at the end of a pass."""

from tts_operator.api.status import Condition, ConditionType, Phase, Reason, StageStatus
from tts_operator.render.service import serving_selector, url
from tts_operator.render.workloads import pods_wanted
from tts_operator.rollout import capacity
from tts_operator.rollout.patrol import all_failing
from tts_operator.rollout.scheduling import scheduling_trouble
from tts_operator.rollout.state import Pass, Progress
from tts_operator.rollout.trial import what_was_heard

_MAX_MESSAGE = 4000
_MAX_WARNINGS = 20
_SETTLED = (Phase.SERVING, Phase.IDLE)
_STALLED = (Phase.REJECTED, Phase.INVALID, Phase.DEGRADED)
_WARNINGS = (Reason.UNSCHEDULABLE, Reason.PODS_REFUSED)

Finding = tuple[bool | None, str, str]


def settle(state: Pass, trial_progress: Progress | None) -> None:
    _count(state)
    now = _trouble(state) or _with_downtime_notice(state, trial_progress) or _serving(state)
    findings: dict[ConditionType, Finding] = {ConditionType.READY: (now.phase in _SETTLED, now.reason, now.message)}
    if now.phase not in _SETTLED:
        kind = ConditionType.STALLED if now.phase in _STALLED else ConditionType.RECONCILING
        findings[kind] = (True, now.reason, now.message)
    findings[ConditionType.VERIFIED] = _verified(state)
    findings[ConditionType.AVAILABLE] = _available(state)
    target, stable = state.intent.target, state.status.revision(state.status.stable_revision)
    if target and stable and target.name == stable.name and target.digest != stable.digest:
        message = "This release renders the spec differently. Change rollout.token to take that through the gate."
        findings[ConditionType.UPDATE_AVAILABLE] = (True, Reason.RENDERING_CHANGED, message)

    before = state.status.condition(ConditionType.READY)
    news = (
        not before
        or before.reason != now.reason
        or (now.phase in _STALLED and before.message != now.message[:_MAX_MESSAGE])
    )
    if news and now.reason != Reason.QUEUED:
        state.note(now.reason, now.message, warning=now.phase in _STALLED or now.reason in _WARNINGS)
    state.set(
        observed_generation=state.intent.generation,
        phase=now.phase,
        conditions=[_condition(state, kind, *finding) for kind, finding in findings.items()],
        warnings=[warning[:_MAX_MESSAGE] for warning in state.intent.warnings[:_MAX_WARNINGS]],
    )


def _count(state: Pass) -> None:
    stages = []
    for tracked in state.status.revisions:
        definition = state.plan.definitions.get(tracked.name)
        replicas = sum(state.plan.sizes.get(tracked.name, {}).values())
        for kind in definition.pods if definition else ():
            pods = [pod for pod in state.fleet(tracked.name).live if pod.role == kind.role]
            stages.append(
                StageStatus(
                    revision=tracked.name,
                    role=kind.role,
                    hardware=kind.hardware,
                    desired=pods_wanted(kind.role, replicas, tracked),
                    ready=sum(pod.ready for pod in pods),
                    unschedulable=sum(bool(pod.unschedulable) for pod in pods),
                )
            )
    fleets = [state.fleet(name) for name in state.verified()]
    selector = serving_selector(state.observed.owner, state.plan.admitted)
    state.set(
        url=url(state.observed.owner),
        replicas=sum(len(fleet.replicas) for fleet in fleets),
        ready_replicas=sum(fleet.ready for fleet in fleets),
        updated_replicas=len(state.fleet(state.status.stable_revision).replicas),
        selector=",".join(f"{key}={value}" for key, value in selector.items()),
        stages=stages,
    )


def _trouble(state: Pass) -> Progress | None:
    """What only a person can put right."""
    status, refusal = state.status, state.observed.refusal
    if state.intent.problems:
        return Progress(Phase.INVALID, Reason.INVALID_SPEC, "\n".join(state.intent.problems))
    if status.rejection:
        return Progress(Phase.REJECTED, status.rejection.reason, status.rejection.message)
    if refusal:
        return Progress(Phase.DEGRADED, Reason.APPLY_FAILED, refusal.message)
    if status.trial:
        return None
    if status.stable_revision and status.stable_revision not in state.plan.definitions:
        message = (
            f"The record of revision {status.stable_revision} was deleted, so its objects cannot be repaired."
            " Change rollout.token to make a new revision."
        )
        return Progress(Phase.DEGRADED, Reason.RECORD_LOST, message)
    if all_failing(status) and status.last_check:
        message = f"Every pod fails its checks, so none is replaced. {what_was_heard(status.last_check)}"
        return Progress(Phase.DEGRADED, Reason.ALL_PODS_FAILING, message)
    return None


def _with_downtime_notice(state: Pass, progress: Progress | None) -> Progress | None:
    if progress and capacity.borrowing(state) and state.intent.replicas == 1:
        notice = " With one replica and maxSurge 0, the service is down until this trial ends."
        return Progress(progress.phase, progress.reason, progress.message + notice)
    return progress


def _serving(state: Pass) -> Progress:
    status, wanted = state.status, state.intent.replicas
    stable, fleet = state.definition(status.stable_revision), state.fleet(status.stable_revision)
    if not (wanted and stable):
        return Progress(Phase.IDLE, Reason.SCALED_TO_ZERO, "replicas is 0. A new revision is heard once it is raised.")
    count = f"Revision {stable.name} has {fleet.ready} of {wanted} replicas ready"
    shifting = status.retiring_revision and not state.fleet(status.retiring_revision).gone
    whole = all(stage.ready >= stage.desired for stage in status.stages)
    if fleet.ready >= wanted and whole and not shifting:
        return Progress(Phase.SERVING, Reason.SERVING, f"{count}.")
    phase = Phase.SHIFTING if shifting else Phase.SCALING
    if shifting and state.intent.rollout.paused:
        return Progress(Phase.PAUSED, Reason.PAUSED, f"{count}, and rollout.paused holds the shift.")
    if fleet.refusal:
        return Progress(phase, Reason.PODS_REFUSED, f"{count}: {fleet.refusal}")
    if trouble := scheduling_trouble(state, stable):
        return Progress(phase, Reason.UNSCHEDULABLE, f"{count}: {trouble}.")
    failing = next(
        (f" Pod {pod.name}: {pod.failure.message}" for pod in fleet.live if pod.failure and not pod.ready), ""
    )
    if shifting:
        return Progress(phase, Reason.SHIFTING, f"{count}, and {status.retiring_revision} is retiring.{failing}")
    return Progress(phase, Reason.SCALING, f"{count}.{failing}")


def _verified(state: Pass) -> Finding:
    """Whether what the spec asks for has been heard to speak rightly."""
    status, target = state.status, state.intent.target
    if status.rejection and status.rejection.reason == Reason.CANARY_FAILED:
        return False, Reason.CANARY_FAILED, status.rejection.message
    if all_failing(status):
        return False, Reason.ALL_PODS_FAILING, "Every serving pod has failed its periodic checks."
    passed = status.candidate_revision if status.trial and status.trial.step == "Passed" else status.stable_revision
    if target and target.name == passed:
        return True, Reason.CANARY_PASSED, f"Revision {passed} has passed its canary."
    return None, Reason.NOT_HEARD_YET, "The canary has given no verdict on this spec."


def _available(state: Pass) -> Finding:
    if state.status.ready_replicas:
        return True, Reason.SERVING, "A verified replica takes traffic."
    reason = Reason.NO_READY_REPLICA if state.intent.replicas else Reason.SCALED_TO_ZERO
    return False, reason, "No verified replica is ready."


def _condition(state: Pass, kind: ConditionType, holds: bool | None, reason: str, message: str) -> Condition:
    before = state.status.condition(kind)
    condition = Condition(
        type=kind,
        status="Unknown" if holds is None else "True" if holds else "False",
        reason=reason,
        message=message[:_MAX_MESSAGE],
        observed_generation=state.intent.generation,
        last_transition_time=state.clock.now,
    )
    if before and before.status == condition.status:
        return condition.model_copy(update={"last_transition_time": before.last_transition_time})
    return condition
