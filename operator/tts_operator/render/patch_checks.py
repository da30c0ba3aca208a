"""The mistakes in `podTemplate` that can be seen without a cluster. The API server finds the rest."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.render.merge import MERGE_KEYS
from tts_operator.render.pod import CONTAINER
from tts_operator.resolve.result import Problem


def _fields(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


_TEMPLATE = _fields(dict, "metadata spec")
_METADATA = _fields(dict, "labels annotations")
_POD = (
    _fields(dict, "affinity dnsConfig nodeSelector os overhead resources securityContext")
    | _fields(list, "containers hostAliases imagePullSecrets initContainers readinessGates resourceClaims")
    | _fields(list, "schedulingGates tolerations topologySpreadConstraints volumes")
    | _fields(bool, "automountServiceAccountToken enableServiceLinks hostIPC hostNetwork hostPID hostUsers")
    | _fields(bool, "setHostnameAsFQDN shareProcessNamespace")
    | _fields(str, "dnsPolicy hostname hostnameOverride nodeName preemptionPolicy priorityClassName")
    | _fields(str, "runtimeClassName schedulerName serviceAccount serviceAccountName subdomain")
    | _fields(int, "priority terminationGracePeriodSeconds")
)
_CONTAINER = (
    _fields(dict, "lifecycle livenessProbe readinessProbe resources securityContext startupProbe")
    | _fields(list, "args command env envFrom ports resizePolicy restartPolicyRules volumeDevices volumeMounts")
    | _fields(bool, "stdin stdinOnce tty")
    | _fields(str, "image imagePullPolicy name restartPolicy terminationMessagePath")
    | _fields(str, "terminationMessagePolicy workingDir")
)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_AFFINITY = (
    ("affinity", _fields(dict, "nodeAffinity podAffinity podAntiAffinity")),
    ("nodeAffinity", {_REQUIRED: dict, "preferredDuringSchedulingIgnoredDuringExecution": list}),
    (_REQUIRED, {"nodeSelectorTerms": list}),
)
_WORDS = {dict: "a map", list: "a list", bool: "true or false", str: "text", int: "a whole number"}
_RESERVED_LABELS = {labels.NAME, labels.INSTANCE, labels.COMPONENT, labels.MANAGED_BY}
_ROOT = "spec.podTemplate"


def patch_problems(patch: Json) -> list[Problem]:
    # Each round relies on the shapes that the one before has confirmed.
    return (
        list(_shape(patch, _TEMPLATE, _ROOT))
        or [
            *_shape(patch.get("metadata") or {}, _METADATA, f"{_ROOT}.metadata"),
            *_shape(patch.get("spec") or {}, _POD, f"{_ROOT}.spec"),
            *_lists(patch.get("spec") or {}, f"{_ROOT}.spec"),
        ]
        or [
            *_metadata(patch.get("metadata") or {}),
            *_containers(patch.get("spec") or {}),
            *_affinity(patch.get("spec") or {}),
        ]
    )


def grace_problems(patch: Json, needed: int) -> list[Problem]:
    pod, key = patch.get("spec") or {}, "terminationGracePeriodSeconds"
    if (pod.get(key, needed) or 0) >= needed:
        return []
    cause = f"is under the {needed} s that a drain may take, so streams would be cut"
    return [Problem(f"{_ROOT}.spec.{key}", cause, "remove it, and set rollout.drainTimeout")]


def _shape(node: Json, known: Mapping[str, type], path: str) -> Iterator[Problem]:
    for key, value in node.items():
        if key not in known:
            near = difflib.get_close_matches(str(key), known, n=1)
            yield Problem(f"{path}.{key}", "cannot be set here", f"did you mean {near[0]}?" if near else "remove it")
        elif value is None and key in ("metadata", "spec", "labels", "containers", "volumes", "nodeSelectorTerms"):
            yield Problem(f"{path}.{key}", "is empty, which would delete what the pod needs", "remove the key")
        elif value is not None and not isinstance(value, known[key]):
            yield Problem(f"{path}.{key}", f"is {value!r}", f"give {_WORDS[known[key]]}")


def _lists(node: Any, path: str) -> Iterator[Problem]:
    """Entries of merged lists need the key by which they are merged."""
    for key, value in node.items() if isinstance(node, dict) else ():
        yield from _lists(value, f"{path}.{key}")
        for index, item in enumerate(value if isinstance(value, list) else ()):
            where = f"{path}.{key}[{index}]"
            if item == {"$patch": "replace"}:
                if key in ("containers", "volumes"):
                    yield Problem(where, "would drop what the pod needs", "patch single entries by name")
            elif key in MERGE_KEYS and not (
                isinstance(item, dict) and isinstance(item.get(MERGE_KEYS[key]), str | int)
            ):
                yield Problem(where, f"has no {MERGE_KEYS[key]}", "add it: entries are merged by it")
            elif key == "nodeSelectorTerms" and not (
                isinstance(item, dict) and all(isinstance(part, list) for part in item.values())
            ):
                yield Problem(where, "is no node selector term", "give matchExpressions as a list")
            elif key == "env" and not isinstance(item.get("value", ""), str):
                yield Problem(f"{where}.value", "is not text", "put it in quotes")
            else:
                yield from _lists(item, where)


def _affinity(spec: Json) -> Iterator[Problem]:
    """The part that is merged with the card's own."""
    node: Any = spec
    path = f"{_ROOT}.spec"
    for key, known in _AFFINITY:
        node, path = node.get(key), f"{path}.{key}"
        if not isinstance(node, dict):
            return
        yield from _shape({name: value for name, value in node.items() if name != "$patch"}, known, path)


def _metadata(metadata: Json) -> Iterator[Problem]:
    for section, entries in metadata.items():
        for key, value in (entries or {}).items():
            where = f"{_ROOT}.metadata.{section}.{key}"
            if key in _RESERVED_LABELS or key.startswith((f"{labels.GROUP}/", "$")):
                yield Problem(where, "belongs to the operator, which routes traffic by it", "use another key")
            elif value is not None and not isinstance(value, str):
                yield Problem(where, "is not text", "put it in quotes")


def _containers(spec: Json) -> Iterator[Problem]:
    for field in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(field) or []):
            where = f"{_ROOT}.spec.{field}[{index}]"
            yield from _shape(container, _CONTAINER, where)
            if field == "containers" and container["name"] == CONTAINER:
                for key in {"command", "args"} & container.keys():
                    fix = "tune the engine through stages.*.engineArgs"
                    yield Problem(f"{where}.{key}", "would replace the launcher or its command line", fix)
                if "image" in container:
                    yield Problem(f"{where}.image", "has a field of its own", "set spec.image")
            elif not container.get("image"):
                fix = f"give it an image, or name it {CONTAINER!r} to patch the engine's container"
                yield Problem(where, "adds a container that has no image", fix)
