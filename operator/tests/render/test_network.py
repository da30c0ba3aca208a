import pytest

SPLIT = {"topology": "Split", "replicas": 2, "stages": {"codec": {"replicas": 3}}}


def selects(selector, workload):
    return selector.items() <= workload["spec"]["template"]["metadata"]["labels"].items()


def test_codecs_are_bound_to_the_talker_of_their_own_replica(rendered):
    workloads = {it["metadata"]["name"]: it for it in rendered("ReplicaSet", **SPLIT)}
    services = {it["metadata"]["name"]: it["spec"] for it in rendered("Service", **SPLIT)}
    codecs = [name for name in workloads if "-codec-" in name]
    assert len(codecs) == 2
    for name in codecs:
        assert workloads[name]["spec"]["replicas"] == 3
        host = workloads[name]["spec"]["template"]["spec"]["containers"][0]["env"][0]
        head = services[host["value"]]
        assert head["publishNotReadyAddresses"]
        assert [it for it in workloads if selects(head["selector"], workloads[it])] == [name.replace("codec", "talker")]
    assert all(selects(services["narrator"]["selector"], it) != (name in codecs) for name, it in workloads.items())


@pytest.mark.parametrize("connector", ["Nixl", "MooncakeTransferEngine"])
def test_only_the_replicas_own_pods_reach_its_control_ports(rendered, connector):
    spec = SPLIT | {"connectors": [{"from": "talker", "to": "codec", "type": connector}]}
    workloads = rendered("ReplicaSet", **spec)
    policy = rendered("NetworkPolicy", **spec)[1]["spec"]
    members, anybody = policy["ingress"]
    assert members == {"from": [{"podSelector": policy["podSelector"]}]}
    assert [selects(policy["podSelector"]["matchLabels"], it) for it in workloads] == [False, False, True, True]

    arguments = workloads[0]["spec"]["template"]["spec"]["containers"][0]["args"]
    registration = int(arguments[arguments.index("--omni-master-port") + 1])
    ports = {8000, 8001, registration, 32768, 60999}
    assert {port for port in ports for it in anybody["ports"] if it["port"] <= port <= it["endPort"]} == {8000}
