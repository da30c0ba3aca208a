"""The template of an engine pod."""

import math

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.fields import seconds
from tts_operator.render.accelerator import with_accelerator
from tts_operator.render.security import container_security, literal, pod_basics, secret_env
from tts_operator.render.volumes import CONFIG_DIR, HOME_DIR, LAUNCHER_DIR, volumes_and_mounts
from tts_operator.resolve.result import Engine, Images, Resolved, Variable

CONTAINER = "engine"
_STARTUP_PERIOD = 2
# Lets the launcher give up first, since it can say why and the kubelet cannot.
MARGIN_SECONDS = 30


def launcher_command(verb: str) -> list[str]:
    return ["python3", LAUNCHER_DIR, verb, f"{CONFIG_DIR}/launcher.json"]


def grace_seconds(resolved: Resolved) -> int:
    return seconds(resolved.spec.rollout.drain_timeout) + MARGIN_SECONDS


def engine_container(template: Json) -> Json:
    container: Json = next(it for it in template["spec"]["containers"] if it["name"] == CONTAINER)
    return container


def pod_template(
    name: str,
    revision: str,
    resolved: Resolved,
    engine: Engine,
    images: Images,
    config_map: str,
    launcher_map: str,
) -> Json:
    placement = engine.placement
    peers = labels.for_children(name) | {labels.REVISION: revision, labels.COMPONENT: engine.role}
    volumes, mounts = volumes_and_mounts(resolved, engine, config_map, launcher_map)
    spec = pod_basics() | {
        "terminationGracePeriodSeconds": grace_seconds(resolved),
        "topologySpreadConstraints": [spread_over_nodes(peers)],
        "containers": [_container(resolved, engine) | {"volumeMounts": mounts}],
        "volumes": volumes,
    }
    spec = with_accelerator(spec, placement, config_map)
    if images.pull_secrets:
        spec["imagePullSecrets"] = [{"name": secret} for secret in images.pull_secrets]

    pod_labels = peers | {labels.HARDWARE: placement.hardware}
    if engine.role != "codec":
        pod_labels[labels.SERVES_API] = "true"
    annotations = {"kubectl.kubernetes.io/default-container": CONTAINER}
    return {"metadata": {"labels": pod_labels, "annotations": annotations}, "spec": spec}


def _container(resolved: Resolved, engine: Engine) -> Json:
    spec = resolved.spec
    # torch asks for the user's name, which an arbitrary UID has only through USER.
    variables = {"HOME": HOME_DIR, "USER": "engine"} | engine.env
    env: list[Json] = [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}]
    env += [{"name": key, "value": _as_written(value)} for key, value in variables.items() if key != "POD_IP"]
    env += secret_env("VLLM_API_KEY", spec.server.api_key_secret_ref)
    ports = [{"name": "probes", "containerPort": labels.PROBE_PORT}]
    if engine.role != "codec":
        ports.insert(0, {"name": "http", "containerPort": labels.API_PORT})
    startup_tries = math.ceil((seconds(spec.rollout.startup_timeout) + MARGIN_SECONDS) / _STARTUP_PERIOD)
    argv = [*engine.argv, *(["--beside", *engine.aligner_argv] if engine.aligner_argv else [])]
    return {
        "name": CONTAINER,
        "image": engine.image,
        "command": [*launcher_command("run"), "--"],
        "args": [_as_written(argument) for argument in argv],
        "env": env,
        "ports": ports,
        "resources": engine.placement.resources,
        "startupProbe": probe("/started", period=_STARTUP_PERIOD, failures=startup_tries),
        "readinessProbe": probe("/ready", period=1, failures=2),
        "livenessProbe": probe("/live", period=10, failures=6),
        "securityContext": container_security(),
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def spread_over_nodes(peers: dict[str, str]) -> Json:
    return {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": peers},
    }


def probe(path: str, *, period: int, failures: int, port: int = labels.PROBE_PORT) -> Json:
    return {
        "httpGet": {"path": path, "port": port},
        "periodSeconds": period,
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }


def _as_written(text: str) -> str:
    return str(text) if isinstance(text, Variable) else literal(text)
