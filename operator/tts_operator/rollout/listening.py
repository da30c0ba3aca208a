"""Orders a Job, and reads its outcome."""

from pydantic import ValidationError

from tts_operator.api import labels
from tts_operator.api.canary import CanaryOrder, CanarySettings, CanarySummary
from tts_operator.api.status import CanaryRun, Reason
from tts_operator.render.owner import digest
from tts_operator.render.record import Revision
from tts_operator.rollout.fleet import SCHEDULING_PATIENCE_SECONDS
from tts_operator.rollout.observed import Failure, Pod
from tts_operator.rollout.state import JobOrder, Pass

PATIENCE_SECONDS = 120
"""How long an image, a Secret or a write may go on failing before that is taken for more than a hiccup."""
# Jobs and pods arrive on separate watches, so a Job can be seen to end before its pod is.
_POD_LAG_SECONDS = 20


def canary_settings(state: Pass) -> CanarySettings:
    canary = state.intent.canary
    return CanarySettings.model_construct(**{name: getattr(canary, name) for name in CanarySettings.model_fields})


def pod_url(pod: Pod) -> str:
    host = f"[{pod.ip}]" if ":" in str(pod.ip) else pod.ip
    return f"http://{host}:{labels.API_PORT}"


def job_name(state: Pass, purpose: str, *identity: object) -> str:
    """The same question always gives the same name, so a stale read cannot ask it twice."""
    return f"{state.observed.owner.name}-{purpose}-{digest([state.observed.owner.uid, *identity], length=8)}"


def job_pod(state: Pass, name: str) -> Pod | None:
    return max((pod for pod in state.observed.pods if pod.job == name), key=lambda pod: pod.created, default=None)


def job_failure(state: Pass, name: str) -> Failure | None:
    """Why a Job that has not given its answer never will."""
    pod, job, clock = job_pod(state, name), state.observed.jobs.get(name), state.clock
    if (
        pod
        and pod.failure
        and (pod.finished or not pod.failure.may_pass or clock.elapsed(pod.created, PATIENCE_SECONDS))
    ):
        return pod.failure
    if pod and pod.unschedulable and clock.elapsed(pod.created, SCHEDULING_PATIENCE_SECONDS):
        return Failure(Reason.UNSCHEDULABLE, f"its pod cannot be scheduled: {pod.unschedulable}")
    if job and job.ended and clock.elapsed(job.ended, _POD_LAG_SECONDS):
        return Failure(Reason.CRASHED, f"it ended without an answer: {job.message}")
    if job and job.created and not pod and clock.elapsed(job.created, PATIENCE_SECONDS):
        return Failure(Reason.PODS_REFUSED, "it got no pod. The namespace's Events name the quota or policy")
    return None


def listen(
    state: Pass,
    name: str,
    revision: Revision,
    head: Pod,
    *,
    gentle: bool = False,
    baseline: Pod | None = None,
) -> CanaryRun | None:
    """Keeps the named canary Job in the plan until it has an outcome."""
    pod = job_pod(state, name)
    summary = _summary(pod)
    report = name if summary else None
    if not summary and (failure := job_failure(state, name)):
        summary = CanarySummary(verdict="inconclusive", message=f"Job {name} gave no verdict: {failure.message}")
    if summary:
        return CanaryRun(**dict(summary), revision=revision.name, pod=head.name, time=state.clock.now, report=report)

    settings = canary_settings(state)
    order = CanaryOrder(
        url=pod_url(head),
        model_name=revision.model_name,
        profile=revision.speech,
        settings=settings.model_copy(update={"stress": False}) if gentle else settings,
        word_timestamps=revision.word_timestamps,
        voices=revision.voices,
        baseline_url=baseline and pod_url(baseline),
        gentle=gentle,
    )
    state.plan.jobs.append(JobOrder(name, revision, order))
    return None


def _summary(pod: Pod | None) -> CanarySummary | None:
    if not (pod and pod.output):
        return None
    try:
        # The canary's image may be of a later release than the operator's.
        return CanarySummary.model_validate_json(pod.output, extra="ignore")
    except ValidationError:
        return None
