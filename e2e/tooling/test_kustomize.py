import json
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.lab.paths import REPO
from e2e.tooling import health
from e2e.tooling.chart import BASE, base_text, kustomize, objects

FLEET = REPO / "examples" / "fleet"
CARDS = {"us-h100": "nvidia.com/gpu", "eu-mi300x": "amd.com/gpu", "cn-310p": "huawei.com/Ascend310P"}


def ttsctl(*args, stdin):
    result = subprocess.run(
        [Path(sys.executable).with_name("ttsctl"), *args, "-f", "-"], input=stdin, text=True, capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_base_is_what_the_chart_renders():
    assert BASE.read_text() == base_text(), "run `make kustomize-base`"


def test_the_example_overlay_leaves_no_placeholder_and_protects_the_crd():
    text = kustomize(FLEET / "operator")
    assert "registry.invalid" not in text
    assert "--registry=registry.example.com/tts" in text
    crds = [item["metadata"] for item in objects(text) if item["kind"] == "CustomResourceDefinition"]
    pruning = {it["name"]: it["annotations"]["kustomize.toolkit.fluxcd.io/prune"] for it in crds}
    assert pruning == {"ttsdeployments.tts-operator.io": "disabled", "ttsgateways.tts-operator.io": "disabled"}


@pytest.mark.parametrize("cluster", sorted(path.name for path in (FLEET / "clusters").iterdir()))
def test_each_cluster_of_the_fleet_is_valid_and_asks_for_its_own_card(cluster):
    manifests = kustomize(FLEET / "clusters" / cluster)
    ttsctl("validate", stdin=manifests)
    (workload,) = [item for item in objects(ttsctl("render", stdin=manifests)) if item["kind"] == "ReplicaSet"]
    limits = workload["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert workload["metadata"]["namespace"] == "speech"
    assert set(limits) & set(CARDS.values()) == {CARDS[cluster]}


def test_the_argo_cd_component_adds_the_script_to_its_settings(tmp_path):
    (tmp_path / "health").symlink_to(health.SCRIPT.parent)
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "x"}}
    (tmp_path / "argocd.yaml").write_text(json.dumps(settings))
    (tmp_path / "kustomization.yaml").write_text("{resources: [argocd.yaml], components: [health]}")
    keys = [f"resource.customizations.health.tts-operator.io_{kind}" for kind in ("TTSDeployment", "TTSGateway")]
    assert objects(kustomize(tmp_path)) == [
        settings | {"data": {"url": "x"} | dict.fromkeys(keys, health.SCRIPT.read_text())}
    ]
