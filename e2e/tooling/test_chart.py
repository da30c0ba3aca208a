import json
import re

import pytest
import yaml

from e2e.lab import LabError, tool
from e2e.lab.paths import CHART, REPO
from e2e.lab.shell import run
from e2e.tooling import queries
from e2e.tooling.chart import objects, template
from tts_operator import __version__
from tts_operator.api.resources import Resources
from tts_operator.catalog.load import load_catalog
from tts_operator.cluster import kinds

DIGEST = "sha256:" + "ab" * 32
MONITORING = {"monitors": True, "alerts": True, "dashboard": True, "labels": {"release": "metrics"}}


def render(**values):
    return objects(template({"registry": "registry.example.com/tts", **values}))


def of_kind(rendered, *kinds):
    return [item for item in rendered if item["kind"] in kinds]


def pod(rendered):
    (deployment,) = of_kind(rendered, "Deployment")
    return deployment["spec"]["template"]


@pytest.fixture(scope="module")
def default():
    return render()


def test_helm_finds_nothing_to_lint():
    values = json.dumps({"registry": "example.com", "monitoring": MONITORING})
    assert "0 chart(s) failed" in run(tool("helm"), "lint", "--strict", CHART, "--values=-", stdin=values)


def test_the_chart_has_the_version_of_the_package(default):
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == __version__
    assert pod(default)["spec"]["containers"][0]["image"] == f"registry.example.com/tts/operator:{__version__}"


def test_without_a_registry_it_says_how_to_fill_one():
    with pytest.raises(LabError, match="make images push REGISTRY="):
        template({})


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 2}, "replica"),
        ({"registry": "https://example.com"}, "registry"),
        ({"images": {"cude": "a/b:1"}}, "cude"),
        ({"images": {"cpu": "a/b@sha256:12"}}, "cpu"),
        ({"watchNamespaces": ["Speech"]}, "watchNamespaces"),
        ({"imagePullSecrets": ["bare-name"]}, "imagePullSecrets"),
        ({"maxTrials": 0}, "maxTrials"),
        ({"canary": {"resources": {"limits": {"memory": "2GB"}}}}, "memory"),
    ],
)
def test_the_schema_refuses_a_mistake_and_names_it(values, named):
    with pytest.raises(LabError, match=f"(?s)schema.*{named}"):
        render(**values)


@pytest.mark.parametrize("plural", ["ttsdeployments", "ttsgateways"])
def test_each_crd_is_the_generated_one_and_outlives_the_release(default, plural):
    (crd,) = [it for it in of_kind(default, "CustomResourceDefinition") if it["spec"]["names"]["plural"] == plural]
    assert crd["spec"] == objects((REPO / "crds" / f"{plural}.yaml").read_text())[0]["spec"]
    assert crd["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


def bound_roles(rendered):
    return {binding["roleRef"]["name"] for binding in of_kind(rendered, "RoleBinding", "ClusterRoleBinding")}


def test_no_role_reaches_secrets_or_a_spec_or_uses_a_wildcard(default):
    roles = [
        role for role in of_kind(default, "Role", "ClusterRole") if role["metadata"]["name"] in bound_roles(default)
    ]
    rights = {
        (noun, verb) for r in roles for rule in r["rules"] for noun in rule["resources"] for verb in rule["verbs"]
    }
    assert len(roles) == 2
    assert not {"secrets", "*"} & {word for right in rights for word in right}
    assert not {"bind", "escalate", "impersonate"} & {verb for _, verb in rights}
    assert {verb for noun, verb in rights if noun in ("ttsdeployments", "ttsgateways")} == {"get", "list", "watch"}


def test_a_namespaced_release_needs_nothing_cluster_wide():
    rendered = render(watchNamespaces=["a", "123"], crds={"install": False}, rbac={"aggregate": False})
    assert {item["metadata"]["namespace"] for item in rendered} == {"a", "123", "tts-system"}
    assert {"--namespace=a", "--namespace=123"} <= set(pod(rendered)["spec"]["containers"][0]["args"])


def test_only_a_cluster_wide_release_reads_nodes(default):
    def on_nodes(rendered):
        rules = [rule for role in of_kind(rendered, "Role", "ClusterRole") for rule in role["rules"]]
        return [rule["verbs"] for rule in rules if "nodes" in rule["resources"]]

    assert on_nodes(default) == [["list"]]
    assert on_nodes(render(watchNamespaces=["a"])) == []


def test_the_rights_for_gateways_can_be_left_out_and_are_there_when_the_value_is_unset(default):
    def nouns(rendered):
        roles = [it for it in of_kind(rendered, "ClusterRole") if it["metadata"]["name"] in bound_roles(rendered)]
        return {noun for role in roles for rule in role["rules"] for noun in rule["resources"]}

    watched = {kind.plural for kind in (kinds.GATEWAY, *kinds.GATEWAY_ONLY)}
    assert nouns(default) - nouns(render(rbac={"gateways": False})) == watched | {
        "ttsgateways/status",
        "endpointslices",
    }
    assert pod(render(rbac={"gateways": False})) != pod(default), "the operator must restart to see the change"
    assert nouns(render(rbac={"gateways": None})) == nouns(default)


def test_two_releases_of_one_name_share_no_object():
    values = {"registry": "example.com", "crds": {"install": False}}
    first, second = (
        {(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in objects(text)}
        for text in (template(values, namespace="a"), template(values, namespace="b"))
    )
    assert not first & second


def test_an_air_gapped_site_can_name_every_image():
    spec = pod(
        render(
            registry="inside:5000/tts/",
            mirror="inside:5000/hub",
            images={"operator": f"inside:5000/op@{DIGEST}", "ascend-310p": f"inside:5000/npu@{DIGEST}"},
            imagePullSecrets=[{"name": "pull"}],
        )
    )["spec"]
    assert spec["imagePullSecrets"] == [{"name": "pull"}]
    assert spec["containers"][0]["image"] == f"inside:5000/op@{DIGEST}"
    assert spec["containers"][0]["args"][:5] == [
        "--registry=inside:5000/tts",
        f"--image=ascend-310p=inside:5000/npu@{DIGEST}",
        f"--image=operator=inside:5000/op@{DIGEST}",
        "--mirror=inside:5000/hub",
        "--pull-secret=pull",
    ]


def test_recipes_in_values_load_as_a_catalog_and_restart_the_operator(tmp_path):
    as_map = {"kind": "Hardware", "name": "Ascend310P", "runtimeClass": "ascend"}
    as_text = "kind: Recipe\nname: ours\nextends: piper-24k-mono\ndescription: '{{ .Values }} ${stays}'\n"
    rendered = render(recipes={"hami": as_map, "ours.yaml": as_text})
    (config_map,) = of_kind(rendered, "ConfigMap")
    for name, text in config_map["data"].items():
        (tmp_path / name).write_text(text)
    catalog = load_catalog(tmp_path)
    assert catalog.recipe("ours").description == "{{ .Values }} ${stays}"
    assert catalog.hardware["Ascend310P"].runtime_class == "ascend"
    assert pod(rendered)["metadata"] != pod(render(recipes={"hami": as_map}))["metadata"]


def test_monitoring_ships_the_tested_rules_dashboard_and_labelling(default):
    rendered = render(monitoring=MONITORING)
    new = [item for item in rendered if item not in default]
    added = {item["kind"]: item for item in new}
    assert [item["metadata"]["labels"]["release"] for item in new] == ["metrics"] * 5
    assert added["PrometheusRule"]["spec"] == yaml.safe_load(queries.ALERTS.read_text())
    assert added["ConfigMap"]["data"] == {"tts-operator.json": queries.DASHBOARD.read_text()}

    # The lab's Prometheus runs the plain scrape config, so the monitors must say the same.
    jobs = yaml.safe_load(queries.SCRAPE_CONFIG.read_text())["scrape_configs"]
    keys = {"PodMonitor": "podMetricsEndpoints", "ServiceMonitor": "endpoints"}
    monitors = sorted(of_kind(new, *keys), key=lambda item: item["metadata"]["name"])
    for job, monitor in zip(jobs, monitors, strict=True):
        (endpoint,) = monitor["spec"][keys[monitor["kind"]]]
        port, _, *relabelings = job["relabel_configs"]
        label, value = job["kubernetes_sd_configs"][0]["selectors"][0]["label"].split("=")
        assert monitor["spec"]["selector"]["matchLabels"][label] == value
        assert endpoint["port"] == port["regex"]
        assert json.dumps(endpoint["relabelings"]) == json.dumps(relabelings).replace('_label"', 'Label"').replace(
            "source_labels", "sourceLabels"
        )


def test_the_canarys_default_resources_reach_the_operator():
    resources = {"limits": {"cpu": 1, "memory": "1500Mi"}}
    arguments = pod(render(canary={"resources": resources}))["spec"]["containers"][0]["args"]
    (given,) = [it.removeprefix("--canary-resources=") for it in arguments if it.startswith("--canary-resources=")]
    assert Resources.model_validate_json(given) == Resources.model_validate(resources)


def test_the_security_page_lists_every_right_and_no_other(default):
    (role,) = [it for it in of_kind(default, "ClusterRole") if it["metadata"]["name"] in bound_roles(default)]
    granted = {(noun, verb) for rule in role["rules"] for noun in rule["resources"] for verb in rule["verbs"]}
    rows = re.findall(r"^\| (`.*`) \| ([a-z, ]+) \|", (REPO / "docs/security.md").read_text(), re.MULTILINE)
    listed = {
        (noun.strip("`"), verb) for nouns, verbs in rows for noun in nouns.split(", ") for verb in verbs.split(", ")
    }
    assert listed == granted
    assert ("ttsdeployments/status", "patch") not in granted
