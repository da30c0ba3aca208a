"""Renders the Helm chart and kustomizations. Run as a module, it writes the kustomize base from the chart."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from e2e.lab import tool
from e2e.lab.cluster import NAMESPACE, RELEASE
from e2e.lab.paths import CHART, REPO
from e2e.lab.shell import run

BASE = REPO / "deploy" / "base" / "operator.yaml"


def template(values: Mapping[str, Any], release: str = RELEASE, namespace: str = NAMESPACE) -> str:
    options = (f"--namespace={namespace}", "--kube-version=1.34.0", "--values=-")
    return run(tool("helm"), "template", release, CHART, *options, stdin=json.dumps(values))


def kustomize(folder: Path) -> str:
    return run(tool("kustomize"), "build", folder)


def objects(text: str) -> list[dict[str, Any]]:
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def base_text() -> str:
    rendered = template({"registry": "registry.invalid", "crds": {"install": False}})
    without_helm = re.sub(r"(?m)^(# Source: .*| *app\.kubernetes\.io/managed-by: Helm|)\n", "", rendered)
    return f"# Written from the Helm chart by `make kustomize-base`.\n{without_helm}"


if __name__ == "__main__":
    BASE.write_text(base_text())
