"""Writes the files that are derived from the API models and Kubernetes' types. Run from the repository's root."""

import json
import re
from pathlib import Path

import yaml
from kubernetes import client

from tts_operator.api.crd import RESOURCES, custom_resource_definition, json_schema
from tts_operator.api.reference import api_reference

_SCALARS = {"str": "string", "datetime": "string", "object": "any"}
# The client declares these as plain text, or as any value.
_SPECIAL_FIELDS = {
    "EmptyDirVolumeSource.sizeLimit": "Quantity",
    "HTTPGetAction.port": "IntOrString",
    "LabelSelector.matchLabels": "Labels",
    "ObjectMeta.annotations": "Annotations",
    "ObjectMeta.labels": "Labels",
    "PodSpec.nodeSelector": "Labels",
    "PodSpec.overhead": "map[string]Quantity",
    "ResourceFieldSelector.divisor": "Quantity",
    "ResourceRequirements.limits": "map[string]Quantity",
    "ResourceRequirements.requests": "map[string]Quantity",
    "TCPSocketAction.port": "IntOrString",
    "VolumeResourceRequirements.limits": "map[string]Quantity",
    "VolumeResourceRequirements.requests": "map[string]Quantity",
}


def kubernetes_schema() -> dict[str, dict[str, str]]:
    """Every type that a pod template can hold, in the form that `resolve.kubernetes_schema` reads."""
    types: dict[str, dict[str, str]] = {}

    def add(declared: str) -> str:
        if found := re.fullmatch(r"List\[(.+)\]", declared):
            return "[]" + add(found[1])
        if found := re.fullmatch(r"Dict\[str, (.+)\]", declared):
            return "map[string]" + add(found[1])
        if "V1" not in declared:
            return _SCALARS.get(declared, declared)
        name, model = declared.partition("V1")[2], getattr(client, declared)
        if name not in types:
            types[name] = {}
            for attribute, field in model.attribute_map.items():
                types[name][field] = _SPECIAL_FIELDS.get(f"{name}.{field}") or add(model.openapi_types[attribute])
        return name

    add("V1PodTemplateSpec")
    return types


def generated_files() -> dict[str, str]:
    pod_types = json.dumps(kubernetes_schema(), indent=1, sort_keys=True) + "\n"
    files = {"docs/api.md": api_reference(), "operator/tts_operator/resolve/kubernetes_schema.json": pod_types}
    for resource in RESOURCES:
        crd = "# Generated from the API models by `make generate`.\n" + yaml.safe_dump(
            json.loads(json.dumps(custom_resource_definition(resource))), sort_keys=False, width=110
        )
        files[f"crds/{resource.plural}.yaml"] = crd
        files[f"schema/{resource.kind.lower()}.json"] = json.dumps(json_schema(resource), indent=2) + "\n"
        # Helm reads nothing outside a chart's folder.
        files[f"charts/tts-operator/files/{resource.plural}.yaml"] = crd
    return files


if __name__ == "__main__":
    for name, text in generated_files().items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
