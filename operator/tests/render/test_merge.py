import pytest


def engine(**fields):
    return {"spec": {"containers": [{"name": "engine", **fields}]}}


def test_lists_merge_by_key_and_maps_by_depth(pod):
    patch = engine(
        env=[{"name": "POD_IP", "value": "fixed"}, {"name": "USER", "$patch": "delete"}],
        resources={"limits": {"memory": "99Gi"}},
        livenessProbe=None,
    )
    patch["spec"]["containers"].append({"name": "proxy", "image": "envoy"})
    ours, proxy = pod(podTemplate=patch)["containers"]
    assert ours["env"][0] == {"name": "POD_IP", "value": "fixed"}
    assert {"HOME", "USER"} & {it["name"] for it in ours["env"]} == {"HOME"}
    assert ours["resources"]["limits"]["memory"] == "99Gi"
    assert int(ours["resources"]["limits"]["nvidia.com/gpu"]) == 1
    assert "livenessProbe" not in ours
    assert proxy == {"name": "proxy", "image": "envoy"}


def test_a_patch_narrows_the_choice_of_node_and_never_loses_the_card(pod):
    def terms(spec):
        return spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]

    zone = {"key": "zone", "operator": "In", "values": ["a"]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}}
    spot = {"key": "spot", "operator": "Exists"}
    patched, plain = pod(podTemplate={"spec": {"affinity": {"nodeAffinity": required}, "tolerations": [spot]}}), pod()
    assert terms(patched) == [{"matchExpressions": [*it["matchExpressions"], zone]} for it in terms(plain)]
    assert patched["tolerations"] == [*plain["tolerations"], spot]


@pytest.mark.parametrize(
    ("patch", "field", "advice"),
    [
        ({"nodeSelector": {}}, "nodeSelector", "remove it"),
        ({"spec": None}, "spec", "remove the key"),
        ({"spec": {"nodeSelecter": {}}}, "spec.nodeSelecter", "nodeSelector"),
        ({"spec": {"containers": {"name": "engine"}}}, "spec.containers", "a list"),
        ({"spec": {"containers": [{"image": "x"}]}}, "spec.containers[0]", "merged by it"),
        ({"spec": {"containers": [{"name": "vllm", "env": []}]}}, "spec.containers[0]", "'engine'"),
        ({"spec": {"containers": [{"$patch": "replace"}]}}, "spec.containers[0]", "by name"),
        (engine(args=["--x"]), "spec.containers[0].args", "engineArgs"),
        (engine(env=[{"name": "A", "value": 1}]), "spec.containers[0].env[0].value", "quotes"),
        (engine(**{"$patch": "delete"}), "spec.containers[0].$patch", "remove it"),
        (
            {"metadata": {"labels": {"tts-operator.io/revision": "x"}}},
            "metadata.labels.tts-operator.io/revision",
            "another",
        ),
    ],
)
def test_mistakes_are_refused_with_field_and_fix(resolution, patch, field, advice):
    result = resolution(podTemplate=patch)
    (problem,) = result.problems
    assert (result.resolved, problem.field) == (None, f"spec.podTemplate.{field}")
    assert advice in problem.fix
