"""A TTSGateway's status. Ready, Reconciling and Stalled follow the kstatus convention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from tts_operator.api.gateway_spec import GatewayStatus
from tts_operator.api.status import ConditionType, Reason
from tts_operator.render.gateway import pod_labels
from tts_operator.render.owner import Owner
from tts_operator.render.routes import Routing
from tts_operator.render.service import url
from tts_operator.rollout.blockers import Blocker, pods_blocker
from tts_operator.rollout.children import Deployment, LastEvent
from tts_operator.rollout.conditions import MAX_MESSAGE, MAX_WARNINGS, Finding, condition
from tts_operator.rollout.effects import after
from tts_operator.rollout.revision_pods import RevisionPods

_START_SECONDS = 45


@dataclass(frozen=True, slots=True, kw_only=True)
class GatewaySnapshot:
    now: datetime
    owner: Owner
    generation: int
    status: GatewayStatus
    problems: Sequence[str]
    warnings: Sequence[str]
    routing: Routing | None
    """None unless some spec has been valid."""
    failed_write: str | None
    deployment: Deployment | None
    pods: RevisionPods
    last_events: Mapping[str, LastEvent]

    @property
    def deadlines(self) -> list[datetime]:
        """When status changes by itself."""
        slow = (after(pod.unready_since, _START_SECONDS) for pod in self.pods.live if not pod.ready)
        return [it for it in (*self.pods.deadlines, *slow) if it > self.now]


def gateway_status(seen: GatewaySnapshot) -> GatewayStatus:
    ready = sum(pod.ready for pod in seen.pods.live)
    kind, reason, message = _progress(seen, ready)
    findings = {ConditionType.READY: Finding(False, reason, message)} | {kind: Finding(True, reason, message)}
    if ready:
        findings[ConditionType.AVAILABLE] = Finding(True, Reason.SERVING, "A replica takes traffic.")
    else:
        idle = seen.deployment and not seen.deployment.wanted
        cause = Reason.SCALED_TO_ZERO if idle else Reason.NO_READY_REPLICA
        findings[ConditionType.AVAILABLE] = Finding(False, cause, "No replica is ready.")
    warnings = [*seen.warnings, *map(str, seen.routing.warnings if seen.routing else ())]
    return GatewayStatus(
        observed_generation=seen.generation,
        conditions=[condition(*it, seen.status.conditions, seen.generation, seen.now) for it in findings.items()],
        url=url(seen.owner),
        replicas=len(seen.pods.live),
        ready_replicas=ready,
        updated_replicas=seen.deployment.updated if seen.deployment else 0,
        selector=",".join(f"{key}={value}" for key, value in pod_labels(seen.owner).items()),
        # Routes that could not be written have not reached the gateway.
        models=seen.routing.models if seen.routing and not seen.failed_write else seen.status.models,
        warnings=[warning[:MAX_MESSAGE] for warning in warnings[:MAX_WARNINGS]],
    )


def _progress(seen: GatewaySnapshot, ready: int) -> tuple[ConditionType, Reason, str]:
    """Which of Ready, Reconciling and Stalled holds, and why."""
    if seen.problems:
        return (
            ConditionType.STALLED,
            Reason.INVALID_SPEC,
            "\n".join([*seen.problems, *filter(None, [seen.failed_write])]),
        )
    if seen.failed_write:
        return ConditionType.STALLED, Reason.APPLY_FAILED, seen.failed_write
    if not (deployment := seen.deployment):
        return ConditionType.RECONCILING, Reason.STARTING, "Its Deployment has not been created yet."
    wanted = deployment.wanted
    count = f"{ready} of {wanted} replicas are ready"
    if deployment.up_to_date and wanted == ready == deployment.updated == deployment.running:
        if not wanted:
            return ConditionType.READY, Reason.SCALED_TO_ZERO, "replicas is 0, so nothing runs."
        return ConditionType.READY, Reason.SERVING, f"{count}."
    reason = Reason.SCALING if ready else Reason.STARTING
    if deployment.updated < deployment.running:
        reason, count = Reason.SHIFTING, f"{count}, and old pods are being replaced"
    blocker = _blocker(seen)
    if blocker and blocker.reason != Reason.STARTING:
        kind = ConditionType.STALLED if deployment.timed_out else ConditionType.RECONCILING
        return kind, blocker.reason, f"{count}: {blocker.cause}."
    return ConditionType.RECONCILING, reason, f"{count}: {blocker.cause}." if blocker else f"{count}."


def _blocker(seen: GatewaySnapshot) -> Blocker | None:
    if seen.pods.create_error:
        return Blocker(Reason.PODS_REFUSED, seen.pods.create_error.rstrip(". "))
    waiting = sorted((pod for pod in seen.pods.live if not pod.ready), key=lambda pod: pod.name)
    for pod in waiting:
        if pod.unschedulable:
            return Blocker(Reason.UNSCHEDULABLE, f"pod {pod.name}: {pod.unschedulable.rstrip('. ')}")
    if blocker := pods_blocker(waiting, seen.last_events, {}):
        return blocker
    for pod in waiting:
        if pod.scheduled and not pod.creating and after(pod.unready_since, _START_SECONDS) <= seen.now:
            cause = (
                f"pod {pod.name} runs but is not ready. It must reach the API server to read its routes; see its log"
            )
            return Blocker(Reason.POD_BLOCKED, cause)
    return None
