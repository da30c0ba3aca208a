"""A real Traefik on a node of the lab. It reads the files of examples/edge from the API server."""

import json
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests
import yaml

from e2e import lab
from e2e.cluster.volumes import core_object
from e2e.lab.paths import REPO
from e2e.lab.pki import Authority
from e2e.lab.shell import tail
from e2e.stores.server import running
from tts_operator.api.base import Json

EXAMPLES = REPO / "examples" / "edge"
HOST = "localhost"
"""In place of the examples' host, which does not resolve."""
_GROUP = "gateway.networking.k8s.io"
# Traefik routes nothing until it can list each of these.
_PLURALS = {
    "GatewayClass": "gatewayclasses",
    "Gateway": "gateways",
    "HTTPRoute": "httproutes",
    "GRPCRoute": "grpcroutes",
    "TLSRoute": "tlsroutes",
    "ReferenceGrant": "referencegrants",
    "BackendTLSPolicy": "backendtlspolicies",
}


@dataclass(frozen=True)
class Edge:
    url: str
    authority: Path
    """The certificate that a client must trust."""

    @property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.authority)

    def reaches_a_gateway(self) -> bool:
        """Until it has read the route, Traefik answers itself, with a certificate of its own."""
        try:
            return requests.get(f"{self.url}/v1/models", verify=str(self.authority), timeout=10).status_code == 401
        except requests.ConnectionError:
            return False


@contextmanager
def traefik(cluster: lab.Lab, namespace: str, example: str, folder: Path) -> Iterator[Edge]:
    """Puts ingress.yaml or httproute.yaml before the Service `speech`, whose gateway must ask for a key."""
    authority = Authority(folder / "pki")
    authority.create()
    authority.issue(HOST, f"/CN={HOST}", f"DNS:{HOST}")
    pair = {"tls.crt": authority.certificate(HOST).read_text(), "tls.key": authority.key(HOST).read_text()}
    secret = core_object("Secret", "speech-tls", namespace, type="kubernetes.io/tls", stringData=pair)
    routes = list(yaml.safe_load_all((EXAMPLES / example).read_text().replace("speech.example.com", HOST)))
    for route in routes:
        route["metadata"]["namespace"] = namespace

    is_ingress = routes[0]["kind"] == "Ingress"
    provider = "kubernetesIngress" if is_ingress else "kubernetesGateway"
    config = yaml.safe_load((EXAMPLES / "traefik.yaml").read_text())
    config["providers"] = {provider: config["providers"][provider] | {"namespaces": [namespace]}}
    config["global"] = {"checkNewVersion": False}
    (folder / "traefik.yaml").write_text(yaml.safe_dump(config))
    port = int(config["entryPoints"]["websecure"]["address"].removeprefix(":"))
    # With the second variable, Traefik would take itself for a pod.
    environment = ["env", "--unset=KUBERNETES_SERVICE_HOST", f"KUBECONFIG={cluster.inner_kubeconfig}"]
    argv = [*cluster.in_network(), *environment, lab.tool("traefik"), f"--configFile={folder / 'traefik.yaml'}"]

    controller = _ingress_class() if is_ingress else _gateway_class(cluster)
    cluster.apply(controller, secret, *routes)
    try:
        with cluster.relay("127.0.0.1", port) as relayed:
            edge = Edge(relayed.replace("http://127.0.0.1", f"https://{HOST}"), authority.certificate("ca"))
            try:
                with running(argv, folder, edge.reaches_a_gateway):
                    yield edge
            except lab.LabError as error:
                raise lab.LabError(f"{error}\nTraefik's log:\n{tail((folder / 'server.log').read_text())}") from None
    finally:
        applied = {"apiVersion": "v1", "kind": "List", "items": [controller, secret, *routes]}
        cluster.kubectl("delete", "--filename=-", "--wait=false", stdin=json.dumps(applied))


def _ingress_class() -> Json:
    return _class("networking.k8s.io/v1", "IngressClass", controller="traefik.io/ingress-controller")


def _gateway_class(cluster: lab.Lab) -> Json:
    """Its CRDs stay on the lab, which saves the next test the wait."""
    cluster.apply(*map(_crd, _PLURALS))
    cluster.kubectl("wait", "--for=condition=Established", *(f"crd/{it}.{_GROUP}" for it in _PLURALS.values()))
    return _class(f"{_GROUP}/v1", "GatewayClass", controllerName="traefik.io/gateway-controller")


def _class(api_version: str, kind: str, **spec: str) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "traefik"}, "spec": spec}


def _crd(kind: str) -> Json:
    """Stands in for Gateway API's own, which no package ships. It checks nothing and fills in no default."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"served": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{_PLURALS[kind]}.{_GROUP}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
        },
        "spec": {
            "group": _GROUP,
            "scope": "Cluster" if kind == "GatewayClass" else "Namespaced",
            "names": {"kind": kind, "plural": _PLURALS[kind]},
            "versions": [version | {"name": name, "storage": name == "v1"} for name in ("v1", "v1beta1")],
        },
    }
