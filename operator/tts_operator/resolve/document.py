"""From a raw resource to a typed spec, with the checks that the API server would make."""

import copy
import math
import re
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from tts_operator.api import labels
from tts_operator.api.base import Json, Model
from tts_operator.api.gateway_spec import GatewaySpec
from tts_operator.api.spec import Spec
from tts_operator.api.wording import explain, field_path, nearest, quote
from tts_operator.errors import InputError
from tts_operator.resolve.findings import MAX_FINDINGS, Findings
from tts_operator.resolve.kubernetes_schema import SchemaCheck, schema

MAX_SPEC_DEPTH = 24
MAX_SPEC_SIZE = 256 * 1024
"""In characters, about as JSON would count them."""

_FREE_FORM = ("samplingParams", "engineArgs", "extra", "podTemplate")
_TOP_LEVEL = ("apiVersion", "kind", "metadata", "spec", "status")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_Path = tuple[str | int, ...]
_Spec = TypeVar("_Spec", bound=Model)


class _TooLargeError(InputError):
    pass


@dataclass(frozen=True)
class Reading:
    spec: Spec
    skipped: list[str]
    """Fields that were refused and left out, so that the rest could still be checked."""
    null_stages: list[str]
    """Stages that are named with no value, which the API server drops."""


def read_spec(document: Json, findings: Findings) -> Reading | None:
    _check_envelope(document, labels.KIND, findings)
    if not isinstance(document.get("spec"), dict):
        findings.refuse("spec", "it is missing or not a map", "give it model.variant and hardware")
        return None
    stages = document["spec"].get("stages")
    null_stages = [name for name, stage in stages.items() if stage is None] if isinstance(stages, dict) else []
    skipped: list[str] = []
    spec = _read(document["spec"], Spec, skipped, findings)
    return Reading(spec, skipped, null_stages) if spec else None


def read_gateway_spec(document: Json, findings: Findings) -> GatewaySpec | None:
    """Without the fields that were refused."""
    _check_envelope(document, labels.GATEWAY_KIND, findings)
    if not isinstance(given := document.get("spec"), dict | None):
        findings.refuse("spec", "it is not a map", "write `spec: {}` for the defaults")
        return None
    return _read(given or {}, GatewaySpec, [], findings)


def _read(given: Json, model: type[_Spec], skipped: list[str], findings: Findings) -> _Spec | None:
    try:
        raw = _Cleaner(findings).clean(given, ("spec",), free_form=False)
    except _TooLargeError as error:
        findings.refuse("spec", str(error), "make it smaller")
        return None
    while True:
        try:
            return model.model_validate(raw, strict=True, by_name=False)
        except ValidationError as error:
            details = error.errors()
        if not skipped:
            for detail in details[:MAX_FINDINGS]:
                findings.refuse(field_path(("spec", *detail["loc"])), *explain(detail, model))
        raw = copy.deepcopy(raw)
        for detail in details:
            path = _removable(detail["loc"][:-1] if detail["type"] == "missing" else detail["loc"])
            if not path:
                return None
            _remove(raw, path)
            skipped.append(field_path(("spec", *path)))


def _check_envelope(document: Json, kind: str, findings: Findings) -> None:
    for key, served in (("apiVersion", labels.API_VERSION), ("kind", kind)):
        if document.get(key) != served:
            cause = f"{quote(document[key])} is not served" if key in document else "it is required"
            findings.refuse(key, cause, f"use {served}")
    for key in sorted(document.keys() - _TOP_LEVEL)[:MAX_FINDINGS]:
        guess = nearest(key, _TOP_LEVEL)
        fix = f"did you mean {guess}?" if guess else "remove it, or indent it under spec"
        findings.refuse(field_path([key]), "there is no such field", fix)
    metadata = document.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    name, namespace = metadata.get("name"), metadata.get("namespace")
    if not _is_name(name, labels.NAME_PATTERN, labels.MAX_NAME_LENGTH):
        findings.refuse(
            "metadata.name",
            "it is required" if name is None else f"{quote(name)} cannot name a Service and its pods",
            f"use up to {labels.MAX_NAME_LENGTH} lower-case letters, digits and hyphens, a letter first",
        )
    if namespace not in (None, "") and not _is_name(namespace, r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", 63):
        fix = "use up to 63 lower-case letters, digits and hyphens"
        findings.refuse("metadata.namespace", f"{quote(namespace)} cannot name a namespace", fix)
    others = {key: value for key, value in metadata.items() if key not in ("name", "namespace")}
    if metadata.get("uid"):
        # An API server wrote this metadata, and a newer one may write fields that are not known here.
        others = {key: value for key, value in others.items() if key in schema()["ObjectMeta"]}
    SchemaCheck(findings, closed=["ObjectMeta"]).check(others, "ObjectMeta", ("metadata",))


def _is_name(value: Any, pattern: str, longest: int) -> bool:
    return isinstance(value, str) and len(value) <= longest and re.fullmatch(pattern, value) is not None


class _Cleaner:
    """Prunes nulls as the API server does, and refuses what no config file or argument can carry."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._remaining = MAX_SPEC_SIZE

    def clean(self, value: Any, path: _Path, *, free_form: bool) -> Any:
        self._remaining -= 4 + (len(value) if isinstance(value, str) else 0)
        if self._remaining < 0:
            raise _TooLargeError(f"it is larger than the limit of {MAX_SPEC_SIZE // 1024} KiB")
        if len(path) > MAX_SPEC_DEPTH:
            raise _TooLargeError(f"it is nested deeper than the limit of {MAX_SPEC_DEPTH} levels")
        if isinstance(value, dict):
            return self._clean_map(value, path, free_form)
        if isinstance(value, list):
            return [self.clean(item, (*path, at), free_form=free_form) for at, item in enumerate(value)]
        if isinstance(value, str) and _NOT_TEXT.search(value):
            self._findings.refuse(field_path(path), "it holds a NUL or an unpaired surrogate", "remove that character")
            return _NOT_TEXT.sub("", value)
        if isinstance(value, int | float) and (abs(value) >= 2**63 or math.isnan(value)):
            self._findings.refuse(field_path(path), "it is not a number that fits in 64 bits", "write a smaller one")
            return 1
        return value

    def _clean_map(self, value: Json, path: _Path, free_form: bool) -> Json:
        result = {}
        for key, item in value.items():
            name: str = self.clean(str(key), path, free_form=True)
            inner = (*path, name)
            if item is not None or free_form:
                result[name] = self.clean(item, inner, free_form=free_form or key in _FREE_FORM)
        return result


def _removable(path: _Path) -> _Path:
    """A list is removed whole, or later messages would give wrong indexes for its items."""
    return next((path[:at] for at, step in enumerate(path) if isinstance(step, int)), path)


def _remove(value: Any, path: _Path) -> None:
    for step in path[:-1]:
        value = value.get(step, {})
    value.pop(path[-1], None)
