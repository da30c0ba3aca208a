"""What binds the pods of one Split replica together, and keeps others out."""

from collections.abc import Mapping, Sequence

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.render.owner import Owner
from tts_operator.render.record import RenderedRevision

_LAST_PORT = 65535


def head_service_name(owner: Owner, revision: str, index: int) -> str:
    return f"{owner.name}-{revision}-head-{index}"


def head_service(owner: Owner, revision: str, index: int) -> Json:
    own = {labels.REVISION: revision, labels.REPLICA_INDEX: str(index), labels.COMPONENT: "talker"}
    spec = {
        "clusterIP": "None",
        # A talker serves only once a codec has registered, so codecs must find it before it is Ready.
        "publishNotReadyAddresses": True,
        "selector": labels.for_children(owner.name) | own,
    }
    return owner.child("v1", "Service", head_service_name(owner, revision, index), own, spec=spec)


def matches(selector: Json, pod_labels: Mapping[str, str]) -> bool:
    """Whether a label selector selects a pod with these labels."""

    def holds(expression: Json) -> bool:
        key, operator = expression["key"], expression["operator"]
        found = pod_labels.get(key) in expression["values"] if operator in ("In", "NotIn") else key in pod_labels
        return found == (operator in ("In", "Exists"))

    equal = (selector.get("matchLabels") or {}).items() <= pod_labels.items()
    return equal and all(map(holds, selector.get("matchExpressions") or []))


def replica_policy(owner: Owner, revision: RenderedRevision, index: int, isolating: Sequence[Json] = ()) -> Json:
    """The control sockets have no authentication, so only the replica's own pods may reach them.

    A policy closes every port that it does not open, and policies add up. So this one must open the API where it is
    the only policy, and must not where the user has one. `isolating` has the pod selectors of the user's policies.
    """
    own = {labels.REVISION: revision.name, labels.REPLICA_INDEX: str(index)}
    resource = labels.for_children(owner.name)
    members = {"matchLabels": resource | own}
    templates = [kind.fresh_template() for kind in revision.pods]
    private = [(labels.PROBE_PORT, labels.PROBE_PORT), *revision.private_ports]
    # Connectors such as Mooncake's move data on random ports, between all engines that share a store.
    data_ports = _all_ports_but([(labels.API_PORT, labels.API_PORT), *private])
    engines = [{"key": labels.COMPONENT, "operator": "In", "values": list(labels.ENGINE_ROLES)}]
    api: list[Json] = [{"protocol": "TCP", "port": labels.API_PORT}]

    head_isolated, *codec_isolated = (
        any(matches(selector, it["metadata"]["labels"] | resource | own) for selector in isolating) for it in templates
    )
    peers: Json = {"podSelector": {"matchLabels": resource, "matchExpressions": engines}}
    if not (head_isolated or any(codec_isolated)):
        any_engine = {"matchLabels": {labels.MANAGED_BY: labels.MANAGER}, "matchExpressions": engines}
        peers = {"namespaceSelector": {}, "podSelector": any_engine}
    canary = {"podSelector": {"matchLabels": resource | {labels.COMPONENT: "canary"}}}
    rules = [
        {"from": [{"podSelector": members}]},
        {"from": [peers], "ports": data_ports},
        {"from": [canary], "ports": api} if head_isolated else {"ports": api + _sidecar_ports(templates[0], private)},
    ]
    probes = [{"protocol": "TCP", "port": labels.PROBE_PORT}]
    if revision.takes_checker:
        # A talker that fails a check asks the other replicas whether they pass.
        talkers = {"podSelector": {"matchLabels": resource | {labels.SERVES_API: "true"}}}
        rules.append({"from": [talkers], "ports": probes})
    # A gateway of this namespace asks the launcher whether the pod is ready, and then calls the API.
    gateways = {"matchLabels": {labels.MANAGED_BY: labels.MANAGER, labels.COMPONENT: labels.GATEWAY_ROLE}}
    rules.append({"from": [{"podSelector": gateways}], "ports": api + probes})
    spec = {"podSelector": members, "policyTypes": ["Ingress"], "ingress": rules}
    return owner.child("networking.k8s.io/v1", "NetworkPolicy", f"{owner.name}-{revision.name}-{index}", own, spec=spec)


def _all_ports_but(ranges: list[tuple[int, int]]) -> list[Json]:
    ports, start = [], 1
    for first, last in [*sorted(ranges), (_LAST_PORT + 1, _LAST_PORT + 1)]:
        if start < first:
            ports.append({"protocol": "TCP", "port": start, "endPort": first - 1})
        start = max(start, last + 1)
    return ports


def _sidecar_ports(template: Json, private: list[tuple[int, int]]) -> list[Json]:
    """Those that podTemplate declares."""
    containers = [*template["spec"]["containers"], *template["spec"].get("initContainers", [])]
    taken = [(labels.API_PORT, labels.API_PORT), *private]
    return [
        {"protocol": port.get("protocol", "TCP"), "port": port["containerPort"]}
        for container in containers
        for port in container.get("ports", [])
        if not any(first <= port["containerPort"] <= last for first, last in taken)
    ]
