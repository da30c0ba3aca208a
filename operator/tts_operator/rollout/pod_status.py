"""Reads from a pod's status why it does not run."""

import json
import re
from datetime import datetime

from tts_operator.api.base import Json
from tts_operator.api.status import Reason
from tts_operator.launcher import config as launcher
from tts_operator.render import checker
from tts_operator.rollout.children import FailedCheck, Failure, Pod

_MAX_EVIDENCE = 1500
_WAITING = {
    "InvalidImageName": (Reason.IMAGE_PULL_FAILED, False),
    "ErrImageNeverPull": (Reason.IMAGE_PULL_FAILED, False),
    "ErrImagePull": (Reason.IMAGE_PULL_FAILED, True),
    "ImagePullBackOff": (Reason.IMAGE_PULL_FAILED, True),
    "CreateContainerConfigError": (Reason.CONTAINER_CONFIG_ERROR, True),
    "CreateContainerError": (Reason.CONTAINER_CONFIG_ERROR, True),
}
_MAY_PASS = (Reason.HUB_UNREACHABLE, Reason.SOURCE_UNREACHABLE, Reason.DOWNLOAD_INTERRUPTED)
_LAUNCHER_REASONS = [reason.value for reason in launcher.Reason]
# The kubelet's words when it evicts a pod for its own ephemeral-storage or emptyDir limit.
_OWN_LIMIT = re.compile(r"exceeds the (total )?limit|exceeded its local ephemeral storage limit")
# The runtime's and the kubelet's reasons for a container that vanished, as in a reboot.
_VANISHED = ("Unknown", "ContainerStatusUnknown")


def diagnose(status: Json, node: str = "") -> Failure | None:
    if status.get("phase") == "Failed" and status.get("reason"):
        cause = _shorten(f"({status['reason']}): {status.get('message', '')}")
        if _OWN_LIMIT.search(cause):
            return Failure(Reason.CRASHED, f"the kubelet ended it {cause}")
        return Failure(Reason.NODE_FAILED, f"node {node} ended it {cause}")
    return _of_node(status, node) or _of_containers(status, node)


def failed_check(engine: Json) -> FailedCheck | None:
    ended = _last_exit(engine)
    reported = _json_object(ended.get("message"))
    if reported.get("reason") != Reason.CHECK_FAILED or not ended.get("finishedAt"):
        return None
    seed = reported.get("seed")
    message = _shorten(str(reported.get("message")))
    return FailedCheck(datetime.fromisoformat(ended["finishedAt"]), message, seed if isinstance(seed, int) else None)


def checker_problem(sidecar: Json) -> str | None:
    state = sidecar.get("state", {})
    # After its first exit, the kubelet starts it again at once.
    restarting = "terminated" in state and not sidecar.get("restartCount")
    failure = None if "running" in state or restarting else _of_container(sidecar)
    return failure.message if failure else None


def _of_node(status: Json, node: str) -> Failure | None:
    conditions = {it["type"]: it for it in status.get("conditions") or []}
    ready, disruption = conditions.get("Ready", {}), conditions.get("DisruptionTarget", {})
    if disruption.get("status") == "True":
        cause = disruption.get("message") or disruption.get("reason")
        return Failure(Reason.NODE_FAILED, f"it is being removed from node {node}: {cause}")
    # The node controller clears Ready alone and gives no reason. The kubelet always gives one.
    if (
        ready.get("status") == "False"
        and not ready.get("reason")
        and conditions.get("ContainersReady", {}).get("status") == "True"
    ):
        return Failure(Reason.NODE_FAILED, f"node {node} has stopped reporting", transient=True)
    return None


def _of_containers(status: Json, node: str) -> Failure | None:
    for container in status.get("initContainerStatuses", []):
        # A step that succeeded in the end is no failure, however many tries it took.
        succeeded = container.get("state", {}).get("terminated", {}).get("exitCode") == 0
        if not succeeded and (failure := _of_container(container)):
            return failure
    # Trouble in the checker is no fault of the revision's.
    containers = [it for it in status.get("containerStatuses", []) if it.get("name") != checker.CONTAINER]
    failure = next(filter(None, map(_of_container, containers)), None)
    if failure and failure.reason == Reason.CHECK_FAILED:
        return Failure(failure.reason, f"it failed its checks on node {node}: {failure.message}")
    return failure


def fetched_commits(pod: Pod | None) -> dict[str, str] | None:
    commits = _json_object(pod.output if pod else None).get("commits")
    return {str(repo): str(commit) for repo, commit in commits.items()} if isinstance(commits, dict) else None


def _of_container(container: Json) -> Failure | None:
    if ended := _last_exit(container):
        return _of_exit(container["name"], ended)
    waiting = container.get("state", {}).get("waiting", {})
    if known := _WAITING.get(waiting.get("reason", "")):
        return Failure(known[0], _shorten(waiting.get("message") or waiting["reason"]), transient=known[1])
    return None


def _last_exit(container: Json) -> Json:
    return dict(container.get("state", {}).get("terminated") or container.get("lastState", {}).get("terminated") or {})


def _of_exit(name: str, ended: Json) -> Failure:
    if ended.get("reason") in _VANISHED:
        return Failure(Reason.NODE_FAILED, f"container {name} was lost when its node or runtime restarted")
    message = ended.get("message", "").strip()
    reported = _json_object(message)
    reason = Reason(reported["reason"]) if reported.get("reason") in _LAUNCHER_REASONS else None
    message = _shorten(str(reported.get("message")) if reason else message)
    evidence = f": {message}" if message else ""
    if ended.get("reason") == "OOMKilled":
        # A launcher that was killed has redacted nothing: the message is then the raw end of the log.
        return Failure(Reason.OUT_OF_MEMORY, f"container {name} went over its memory limit{evidence if reason else ''}")
    if reason:
        return Failure(reason, message, transient=reason in _MAY_PASS)
    # Another container's message, the end of a log, or the plain text of a revision with an earlier launcher.
    return Failure(Reason.CRASHED, f"container {name} exited with {ended.get('exitCode')}{evidence}")


def _json_object(text: str | None) -> Json:
    try:
        value = json.loads(text or "")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _shorten(text: str) -> str:
    """Keeps both ends: the launcher puts the cause first, and a raw log has it last."""
    half = _MAX_EVIDENCE // 2
    return text if len(text) <= _MAX_EVIDENCE else f"{text[:half]} [...] {text[-half:]}"
