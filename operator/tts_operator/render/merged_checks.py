"""Checks the pods that result when `podTemplate` is merged with the operator's own template."""

import math
import re

from tts_operator.api.access import MODEL_STORE
from tts_operator.api.base import Json
from tts_operator.api.quantity import parse_quantity
from tts_operator.api.voice_library import SIDECAR
from tts_operator.api.wording import either, nearest, quote
from tts_operator.render import fetch, voice_library
from tts_operator.render.accelerator import swapped_resource
from tts_operator.render.merge import merge_pod_template
from tts_operator.render.patch_checks import patch_entries, refuse
from tts_operator.render.pod import CONTAINER, engine_container, grace_seconds, pod_template
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.kubernetes_schema import FieldPath, is_object_name, is_qualified_name, schema
from tts_operator.resolve.result import Images, Resolved

_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_PROBE_HANDLERS = ("httpGet", "exec", "tcpSocket", "grpc")


def check_merged_pods(resolved: Resolved, images: Images, findings: Findings) -> None:
    """The patch must have passed `check_patch`."""
    patch = resolved.spec.pod_template.get("spec", {})
    check_grace_period(patch, grace_seconds(resolved), "rollout.drainTimeout", findings)
    _check_names(patch, resolved, findings)
    check_entries(patch, findings)
    if resolved.spec.voice_library:
        _check_room_for_library(patch, findings)
    for engine in resolved.engines:
        ours = pod_template("name", "revision", resolved, engine, images, "config", "launcher")
        pod = merge_pod_template(ours["spec"], patch)
        if resource := swapped_resource(engine_container({"spec": pod}), engine.placement):
            cause = f"it changes {resource}, but memory is still budgeted for one {engine.placement.device.description}"
            findings.warn("spec.podTemplate.spec.containers", cause, "remove that, and set spec.allocation")
        check_containers(pod, patch, findings)


def check_containers(pod: Json, patch: Json, findings: Findings) -> None:
    """`pod` is the spec with `patch` merged in."""
    volumes = {volume["name"] for volume in pod["volumes"]}
    for field in ("containers", "initContainers"):
        written = {it["name"]: (("spec", field, index), it) for index, it in patch_entries(patch, field)}
        for container in pod.get(field, []):
            # A container that the patch does not name can only be broken by deleting one of its volumes.
            path, own = written.get(container["name"], (("spec",), {}))
            _check_mounts(container, volumes, (*path, "volumeMounts" if own else "volumes"), findings)
            _check_probes(container, path, findings)
            if own.get("resources"):
                _check_resources(container.get("resources", {}), own["resources"], (*path, "resources"), findings)
    if "resources" in pod:
        _check_resources(pod["resources"], patch["resources"], ("spec", "resources"), findings)


def check_grace_period(patch: Json, needed: int, setting: str, findings: Findings) -> None:
    key = "terminationGracePeriodSeconds"
    period = patch.get(key, needed)
    if not isinstance(period, int | float) or period < needed:
        cause = f"it is under the {needed} s that a drain may take, so streams would be cut"
        refuse(findings, ("spec", key), cause, f"remove it, and set {setting}")


def _check_names(patch: Json, resolved: Resolved, findings: Findings) -> None:
    fetch_step = {fetch.CONTAINER} if resolved.fetches and not resolved.spec.cache else set()
    source = resolved.spec.model.source
    access = {f"{MODEL_STORE}-access"} if source and (source.s3 or source.image) else set()
    containers = {CONTAINER, *(it["name"] for _, it in patch_entries(patch, "containers"))}
    for field, taken in (("containers", fetch_step), ("initContainers", containers | fetch_step), ("volumes", access)):
        for index, entry in patch_entries(patch, field):
            name, path = entry["name"], ("spec", field, index, "name")
            if not _DNS_LABEL.fullmatch(name):
                fix = "use up to 63 lower-case letters, digits and hyphens"
                refuse(findings, path, f"{quote(name)} is not a valid name", fix)
            elif name in taken:
                what = "volume" if field == "volumes" else "container"
                refuse(findings, path, f"the pod already has a {what} named {quote(name)}", "use another name")
    for key in ("serviceAccountName", "priorityClassName", "runtimeClassName"):
        if isinstance(name := patch.get(key), str) and name and not is_object_name(name):
            fix = "use lower-case letters, digits, hyphens and dots"
            refuse(findings, ("spec", key), f"{quote(name)} is not a valid name", fix)


def _check_room_for_library(patch: Json, findings: Findings) -> None:
    def reserve(parent: Json, path: FieldPath, field: str, key: str, taken: tuple[str, ...]) -> None:
        for index, entry in patch_entries(parent, field):
            if entry.get(key) in taken:
                refuse(findings, (*path, field, index, key), "spec.voiceLibrary needs it", "use another")

    for field, names in (
        ("containers", (SIDECAR,)),
        ("initContainers", (SIDECAR,)),
        ("volumes", voice_library.VOLUMES),
    ):
        reserve(patch, ("spec",), field, "name", names)
    for index, container in patch_entries(patch, "containers"):
        if container["name"] == CONTAINER:
            reserve(container, ("spec", "containers", index), "volumeMounts", "mountPath", voice_library.MOUNT_PATHS)


def check_entries(patch: Json, findings: Findings) -> None:
    for index, volume in patch_entries(patch, "volumes"):
        sources = [key for key in merge_pod_template({}, volume) if key != "name" and key in schema()["Volume"]]
        if len(sources) > 1:
            refuse(findings, ("spec", "volumes", index), f"it has both {sources[0]} and {sources[1]}", "keep one")
    for field in ("containers", "initContainers"):
        for index, container in patch_entries(patch, field):
            path = ("spec", field, index)
            for at, variable in patch_entries(container, "env"):
                name = variable["name"]
                if not (name and name.isascii() and name.isprintable()) or "=" in name:
                    fix = "use letters, digits and underscores, and put the value under `value`"
                    refuse(findings, (*path, "env", at, "name"), f"{quote(name)} is not a valid name", fix)
                elif variable.get("value") and "valueFrom" in merge_pod_template({}, variable):
                    refuse(findings, (*path, "env", at), "it has both value and valueFrom", "keep one")
            for at, port in patch_entries(container, "ports"):
                if not 0 < port["containerPort"] < 2**16:
                    cause = f"{port['containerPort']} is out of bounds"
                    refuse(findings, (*path, "ports", at, "containerPort"), cause, "use 1 to 65535")


def _check_mounts(container: Json, volumes: set[str], path: FieldPath, findings: Findings) -> None:
    for mount in container.get("volumeMounts", []):
        if mount.get("name") not in volumes:
            cause = f"the pod has no volume {quote(mount.get('name', ''))} to mount at {quote(mount['mountPath'])}"
            refuse(findings, path, cause, "add it to volumes, or remove the mount")


def _check_probes(container: Json, path: FieldPath, findings: Findings) -> None:
    for probe in _PROBES:
        handlers = [handler for handler in _PROBE_HANDLERS if handler in container.get(probe, {})]
        if len(handlers) > 1:
            cause = f"once merged, it has both {handlers[0]} and {handlers[1]}"
            refuse(findings, (*path, probe), cause, f"keep one, for example with `{handlers[0]}: null`")


def _check_resources(merged: Json, written: Json, path: FieldPath, findings: Findings) -> None:
    requests, limits = merged.get("requests", {}), merged.get("limits", {})
    for name in requests | limits:
        given = [side for side in ("requests", "limits") if name in (written.get(side) or {})]
        where = (*path, given[0], name) if given else path
        request, limit = (_millis(side[name]) if name in side else None for side in (requests, limits))
        extended = "/" in name and "kubernetes.io/" not in name
        huge_pages = name.startswith("hugepages-")
        if not is_qualified_name(name) or not ("/" in name or huge_pages or name in _STANDARD_RESOURCES):
            guess = nearest(name, ("memory", "ephemeral-storage"))
            fix = f"use {either(_STANDARD_RESOURCES)}, or a full name such as nvidia.com/gpu"
            refuse(findings, where, "there is no such resource", f"did you mean {guess}?" if guess else fix)
        elif extended and any(amount and amount % 1000 for amount in (request, limit)):
            refuse(findings, where, "an extended resource cannot be divided", "write a whole number")
        elif request is not None:
            asked, allowed = (
                quote(amounts[name]) + ("" if side in given else " (which the operator sets)")
                if name in amounts
                else "not set"
                for side, amounts in (("requests", requests), ("limits", limits))
            )
            cause = f"the request is {asked} and the limit is {allowed}"
            if (extended or huge_pages) and request != limit:
                refuse(findings, where, cause, f"make them equal, since {name} cannot be overcommitted")
            elif limit is not None and request > limit:
                refuse(findings, where, cause, "raise the limit, or lower the request")


def _millis(quantity: object) -> int:
    """The API server rounds up to thousandths before it compares. The cap keeps `1e999999` cheap."""
    return math.ceil(min(parse_quantity(quantity) or 0, 2**63) * 1000)
