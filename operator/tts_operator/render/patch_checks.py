"""Checks `podTemplate` as the user wrote it. `merged_checks` then checks the merged result."""

from typing import Any

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.wording import field_path
from tts_operator.launcher.config import CHECK_MODE
from tts_operator.render import checker
from tts_operator.render.merge import MERGE_KEYS
from tts_operator.render.pod import CONTAINER
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.kubernetes_schema import FieldPath, SchemaCheck

ROOT: FieldPath = ("spec", "podTemplate")
_CLOSED_TYPES = ("PodTemplateSpec", "PodSpec", "Container", "Affinity", "NodeAffinity", "NodeSelector")
_REQUIRED_AFFINITY = ("spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_NEEDED = (
    ("metadata",),
    ("metadata", "labels"),
    ("spec",),
    ("spec", "containers"),
    ("spec", "volumes"),
    (*_REQUIRED_AFFINITY, "nodeSelectorTerms"),
)
_NOT_FOR_REPLICA_SETS = ("activeDeadlineSeconds", "ephemeralContainers", "restartPolicy")
_RESERVED_LABELS = {labels.NAME, labels.INSTANCE, labels.COMPONENT, labels.MANAGED_BY}


def check_patch(patch: Json, findings: Findings) -> None:
    """A patch in which this finds no problem can be merged."""
    if check_any_patch(patch, findings):
        _check_engine_pod(patch.get("spec") or {}, findings)
        _check_room_for_checker(patch.get("spec") or {}, findings)


def check_any_patch(patch: Json, findings: Findings) -> bool:
    """What holds for engines and gateways alike. False unless its types and merge keys can be relied on."""
    before = len(findings.problems)
    SchemaCheck(findings, _CLOSED_TYPES).check(_without_directives(patch, ()), "PodTemplateSpec", ROOT)
    _check_deletions(patch, findings)
    if len(findings.problems) == before and not findings.full:
        _check_lists(patch.get("spec"), ("spec",), findings)
    # These rely on the types and merge keys that were checked above.
    if len(findings.problems) > before or findings.full:
        return False
    _check_metadata(patch.get("metadata") or {}, findings)
    _check_pod(patch.get("spec") or {}, findings)
    return True


def refuse(findings: Findings, path: FieldPath, cause: str, fix: str) -> None:
    findings.refuse(field_path((*ROOT, *path)), cause, fix)


def patch_entries(patch: Json, field: str) -> list[tuple[int, Json]]:
    entries = patch.get(field)
    return [(at, it) for at, it in enumerate(entries if isinstance(entries, list) else ()) if "$patch" not in it]


def _is_deletion(value: Any) -> bool:
    return isinstance(value, dict) and value.get("$patch") == "delete"


def _without_directives(value: Any, path: FieldPath) -> Any:
    """What the merge will take from the patch. A directive in a list becomes null, so that indexes stay the same."""
    if isinstance(value, dict):
        return {
            key: _without_directives(item, (*path, key))
            for key, item in value.items()
            if key != "$patch" and item is not None and not _is_deletion(item)
        }
    if not isinstance(value, list):
        return value
    items = [None if item == {"$patch": "replace"} else item for item in value]
    if path[-1] not in MERGE_KEYS:
        return items
    return [None if _is_deletion(item) else _without_directives(item, (*path, at)) for at, item in enumerate(items)]


def _check_deletions(patch: Json, findings: Findings) -> None:
    for path in ((), *_NEEDED):
        value: Any = patch
        for key in path:
            value = value.get(key, {}) if isinstance(value, dict) else {}
        if value is None:
            refuse(findings, path, "it is empty, which would delete what the pod needs", "remove the key")
        elif isinstance(value, dict) and "$patch" in value:
            refuse(findings, (*path, "$patch"), "it would delete what the pod needs", "remove it")


def _check_lists(node: Any, path: FieldPath, findings: Findings) -> None:
    """Entries of merged lists need the key by which they are merged."""
    for key, value in node.items() if isinstance(node, dict) else ():
        _check_lists(value, (*path, key), findings)
        for index, item in enumerate(value if isinstance(value, list) else ()):
            where = (*path, key, index)
            if item == {"$patch": "replace"}:
                if key in ("containers", "volumes"):
                    refuse(findings, where, "it would delete what the pod needs", "patch single entries by name")
            elif key in MERGE_KEYS and not (
                isinstance(item, dict) and isinstance(item.get(MERGE_KEYS[key]), str | int)
            ):
                refuse(findings, where, f"it has no {MERGE_KEYS[key]}", "add it: entries are merged by it")
            elif key == "nodeSelectorTerms" and not (
                isinstance(item, dict) and all(isinstance(part, list) for part in item.values())
            ):
                refuse(findings, where, "it is not a node selector term", "give matchExpressions as a list")
            elif key == "env" and not isinstance(item.get("value", ""), str):
                refuse(findings, (*where, "value"), "it is not text", "put it in quotes")
            else:
                _check_lists(item, where, findings)


def _check_metadata(metadata: Json, findings: Findings) -> None:
    for section, entries in metadata.items():
        if section not in ("labels", "annotations"):
            refuse(findings, ("metadata", section), "only labels and annotations can be set here", "remove it")
            continue
        for key in entries or {}:
            if key in _RESERVED_LABELS or key.startswith((f"{labels.GROUP}/", "$")):
                cause = "the operator reserves this key, to route traffic"
                refuse(findings, ("metadata", section, key), cause, "use another key")


def _check_pod(spec: Json, findings: Findings) -> None:
    for key in _NOT_FOR_REPLICA_SETS:
        if key in spec:
            refuse(findings, ("spec", key), "it cannot be changed for the pods of a ReplicaSet", "remove it")
    for field in ("containers", "initContainers"):
        containers = spec.get(field)
        for index, container in enumerate(containers if isinstance(containers, list) else ()):
            if "$patch" in container:
                refuse(
                    findings, ("spec", field, index, "$patch"), "containers cannot be deleted or replaced", "remove it"
                )


def _check_engine_pod(spec: Json, findings: Findings) -> None:
    for field in ("containers", "initContainers"):
        for index, container in patch_entries(spec, field):
            where = ("spec", field, index)
            if field == "containers" and container["name"] == CONTAINER:
                for key in sorted({"command", "args"} & container.keys()):
                    fix = "tune the engine through stages.*.engineArgs"
                    refuse(findings, (*where, key), "it would replace the launcher or its command line", fix)
                if "image" in container:
                    refuse(findings, (*where, "image"), "the engine's image has its own field", "set spec.image")
            elif container["name"] == checker.CONTAINER:
                fix = "use another name, or set canary.resources to size that sidecar"
                refuse(findings, (*where, "name"), "the operator reserves it for the sidecar that checks the pod", fix)
            elif not container.get("image"):
                fix = f"give it an image, or name it {CONTAINER!r} to patch the engine's container"
                refuse(findings, where, "it adds a container that has no image", fix)


def _check_room_for_checker(spec: Json, findings: Findings) -> None:
    """These are added after the merge. `canary.everyPod` makes no new revision, so they are reserved without it too."""

    def reserve(parent: Json, path: FieldPath, field: str, key: str, taken: list[str], fix: str) -> None:
        for index, entry in patch_entries(parent, field):
            if entry.get(key) in taken:
                refuse(findings, (*path, field, index, key), "the operator reserves it, to check the pod's speech", fix)

    reserve(spec, ("spec",), "volumes", "name", [it["name"] for it in checker.MOUNTS], "use another name")
    for index, container in patch_entries(spec, "containers"):
        where = ("spec", "containers", index)
        reserve(container, where, "env", "name", [CHECK_MODE], "remove it; canary.everyPod turns the check off")
        if container["name"] == CONTAINER:
            paths = [it["mountPath"] for it in checker.MOUNTS]
            reserve(container, where, "volumeMounts", "mountPath", paths, "use another path")
