"""Keeps listening to pods that serve, one at a time and spread over `canary.interval`."""

from datetime import UTC, datetime

from tts_operator.api.fields import seconds
from tts_operator.api.status import CanaryRun, PodCheck, Status
from tts_operator.rollout.listening import job_name, listen
from tts_operator.rollout.state import Pass
from tts_operator.rollout.trial import what_was_heard

STRIKES = 2
_FOLLOW_UP_SECONDS = 30
_NEVER = datetime.min.replace(tzinfo=UTC)


def all_failing(status: Status) -> bool:
    return 0 < status.ready_replicas <= sum(check.failures >= STRIKES for check in status.checks)


def patrol(state: Pass) -> None:
    status, interval = state.status, state.intent.canary.interval
    revision = state.definition(status.stable_revision)
    fleet = state.fleet(status.stable_revision)
    replicas = {it.head.name: it for it in fleet.replicas if it.head and it.serving} if interval else {}
    checks = {check.pod: check for check in status.checks if check.pod in replicas}
    state.set(checks=list(checks.values()))
    if not (interval and revision and replicas) or status.trial or status.retiring_revision:
        return

    # A pod is at fault only if another passed between its failures. Else it may be the model, or the canary.
    passes = [check.time for check in checks.values() if check.passed]
    for suspect in (check for check in checks.values() if check.failures >= STRIKES):
        witnessed = any(time < suspect.time for time in passes)
        if witnessed and fleet.ready == fleet.footprint == state.intent.replicas:
            state.plan.evictions += replicas[suspect.pod].pods
            state.note("PodReplaced", f"Pod {suspect.pod} failed {suspect.failures} checks in a row.", warning=True)
            return

    def urgency(pod: str) -> tuple[bool, datetime, str]:
        check = checks.get(pod)
        due_again = check and check.failures and any(time > check.time for time in passes)
        return (not due_again, check.time if check else _NEVER, pod)

    head = replicas[min(replicas, key=urgency)].head
    last = max((run.time for run in (status.last_check, status.last_canary) if run), default=_NEVER)
    gap = seconds(interval) / len(replicas)
    failing = [check for check in checks.values() if check.failures]
    if failing and sum(check.failures >= STRIKES for check in failing) < len(replicas):
        gap = min(gap, _FOLLOW_UP_SECONDS)
    if not (head and state.clock.elapsed(last, max(gap, 1))):
        return
    since = status.last_check and status.last_check.time
    if run := listen(state, job_name(state, "check", head.uid, since), revision, head, gentle=True):
        checks[head.name] = _after(checks.get(head.name), run)
        state.set(last_check=run, checks=sorted(checks.values(), key=lambda check: check.pod))
        if run.verdict != "pass":
            reason = "CheckFailed" if run.verdict == "fail" else "CheckInconclusive"
            state.note(reason, f"Pod {head.name}: {what_was_heard(run)}", warning=True)


def _after(before: PodCheck | None, run: CanaryRun) -> PodCheck:
    failures = before.failures if before else 0
    # An inconclusive check neither counts against a pod nor clears it.
    failures = {"pass": 0, "fail": failures + 1, "inconclusive": failures}[run.verdict]
    return PodCheck(pod=run.pod, time=run.time, failures=failures, passed=run.verdict == "pass")
