"""What lets a pod check itself: the sidecar, its settings, and the Service by which it finds the other pods.

None of it is in a revision's record. It follows `canary`, whose edits make no new revision and restart no pod.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.canary import CanaryConfig, CanarySettings
from tts_operator.api.fields import seconds
from tts_operator.api.refs import KeyRef
from tts_operator.launcher.config import CHECK_FOLDER, CHECK_MODE, CHECK_SETTINGS, CheckMode
from tts_operator.render.owner import Owner
from tts_operator.render.pod import engine_container
from tts_operator.render.record import RenderedRevision
from tts_operator.render.security import container_security
from tts_operator.render.service import serving_selector
from tts_operator.render.volumes import LAUNCHER_DIR
from tts_operator.resolve.result import Images

CONTAINER = "tts-checker"
_SETTINGS = PurePosixPath("/", CHECK_SETTINGS)
_SHARED_MOUNT = {"name": CONTAINER, "mountPath": f"/{CHECK_FOLDER}"}
_SETTINGS_MOUNT = {"name": "tts-check", "mountPath": str(_SETTINGS.parent), "readOnly": True}
MOUNTS: tuple[Json, Json] = (_SHARED_MOUNT, _SETTINGS_MOUNT)
"""What the engine's container gains."""
# The scheduler weighs spreading as highly as node affinity. This makes the spread the weaker of the two.
_WEAK_SKEW = 10


@dataclass(frozen=True, slots=True)
class Checker:
    """How the next pods of a revision are checked."""

    mode: CheckMode
    images: Images
    resources: Json
    recogniser_key: KeyRef | None = None
    avoided_nodes: Sequence[str] = ()


def add_checker(template: Json, owner: Owner, revision: str, checker: Checker) -> None:
    """For the pod that serves the API."""
    spec, engine = template["spec"], engine_container(template)
    shared, settings = map(dict, MOUNTS)
    engine.setdefault("env", []).append({"name": CHECK_MODE, "value": checker.mode.value})
    engine.setdefault("volumeMounts", []).extend([shared, settings])
    spec.setdefault("volumes", []).extend(
        [
            {"name": shared["name"], "emptyDir": {}},
            {"name": settings["name"], "configMap": {"name": _settings_name(owner, revision), "optional": True}},
        ]
    )
    if checker.mode is CheckMode.NO_CHECKER:
        return
    # Not an init container that keeps running, which would hold up the engine until its image is pulled.
    spec["containers"].append(_container(checker, shared))
    known = [secret["name"] for secret in spec.get("imagePullSecrets", [])]
    if added := [{"name": name} for name in checker.images.pull_secrets if name not in known]:
        spec["imagePullSecrets"] = [*spec.get("imagePullSecrets", []), *added]


def avoid_nodes(template: Json, nodes: Sequence[str]) -> None:
    """A preference, since such a node may be the only one with a free card."""
    if not nodes:
        return
    spec = template["spec"]
    affinity = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    affinity.setdefault("preferredDuringSchedulingIgnoredDuringExecution", []).extend(
        {"weight": 100, "preference": {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": [it]}]}}
        for it in nodes
    )
    for spread in spec.get("topologySpreadConstraints", []):
        if spread.get("whenUnsatisfiable") == "ScheduleAnyway":
            spread["maxSkew"] = max(spread["maxSkew"], _WEAK_SKEW)


def check_settings(
    owner: Owner,
    revision: RenderedRevision,
    settings: CanarySettings,
    interval: str | None,
    *,
    awaits_gate: bool = False,
) -> Json:
    canary = CanaryConfig(
        url=f"http://localhost:{labels.API_PORT}",
        model_name=revision.model_name,
        profile=revision.speech,
        settings=settings.replace(stress=False),
        voices=revision.voices,
        periodic=True,
    )
    content = {
        "awaitsGate": awaits_gate,
        # A periodic check would distort the gate's timings, and could end the pod before the gate has said why.
        "intervalSeconds": seconds(interval) if interval and not awaits_gate else None,
        "peers": _peers_name(owner, revision.name),
        "canary": canary.to_json(),
    }
    name, own = _settings_name(owner, revision.name), {labels.REVISION: revision.name}
    return owner.child("v1", "ConfigMap", name, own, data={_SETTINGS.name: json.dumps(content, ensure_ascii=False)})


def peers_service(owner: Owner, revision: str, routed: list[str]) -> Json:
    """Its name resolves to the addresses of the pods that take traffic."""
    spec = {"clusterIP": "None", "selector": serving_selector(owner, routed)}
    return owner.child("v1", "Service", _peers_name(owner, revision), {labels.REVISION: revision}, spec=spec)


def _settings_name(owner: Owner, revision: str) -> str:
    return f"{owner.name}-{revision}-check"


def _peers_name(owner: Owner, revision: str) -> str:
    return f"{owner.name}-{revision}-peers"


def _container(checker: Checker, shared: Json) -> Json:
    env: list[Json] = [
        {"name": "HOME", "value": shared["mountPath"]},
        {"name": "TMPDIR", "value": shared["mountPath"]},
        {"name": "TTS_CHECKER_MEMORY_BYTES", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}}},
    ]
    if key := checker.recogniser_key:
        # Optional, or a missing Secret would keep the container from starting.
        source = {"secretKeyRef": {"name": key.name, "key": key.key, "optional": True}}
        env.append({"name": "TTS_RECOGNISER_API_KEY", "valueFrom": source})
    return {
        "name": CONTAINER,
        "image": checker.images.own("canary"),
        "command": ["python3", LAUNCHER_DIR, "checker"],
        "env": env,
        "resources": checker.resources,
        "securityContext": container_security(),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "launcher", "mountPath": LAUNCHER_DIR, "readOnly": True}, dict(shared)],
    }
