"""The lab proper: a control plane, DNS and two real nodes, with what tests can do only there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from e2e.lab import hub, relay
from e2e.lab.images import IMAGES, Image
from e2e.lab.node import Node
from e2e.lab.shell import step, together, wait_until


@dataclass
class Lab(hub.ControlPlane):
    nodes = ("node-1", "node-2")

    def node(self, name: str) -> Node:
        return Node(self.folder / name)

    def is_running(self) -> bool:
        hosts = [self.hub, *map(self.node, self.nodes)]
        return (self.folder / "started").exists() and all(host.pid for host in hosts)

    def start(self) -> None:
        self.start_control_plane(real_nodes=True)
        zone = f"kubernetes cluster.local {{\n kubeconfig {self.inner_kubeconfig} tts-lab\n}}"
        corefile = self.hub.write_config("Corefile", f".:53 {{\nbind {hub.ADDRESS}\nerrors\n{zone}\n}}\n")
        self.hub.start_service("coredns", ["-conf", corefile])
        nodes = [self.node(name) for name in self.nodes]
        together(*(partial(node.start, self, nodes, IMAGES["pause"].reference) for node in nodes))
        wait_until(self._nodes_are_ready, "the nodes to be Ready", 180)
        (self.folder / "started").touch()

    def load(self, image: Image) -> None:
        with image.held():
            nodes = map(self.node, self.nodes)
            if behind := [node for node in nodes if not node.has(image.reference, image.export.digest)]:
                with step(f"loading the {image.name} image"):
                    together(*(partial(node.load, image.export, image.reference) for node in behind))

    def drop_old_images(self) -> None:
        in_use = self.kubectl("get", "pods,replicasets", "--all-namespaces", "-ojsonpath={..image} {..imageID}")
        for name in self.nodes:
            self.node(name).drop_old_images(in_use)

    def chart_values(self) -> dict[str, Any]:
        # The tag never changes here, so it is the digest that rolls a rebuilt operator.
        operator = IMAGES["operator"]
        pinned = f"{operator.reference}@{operator.digest()}"
        return {**super().chart_values(), "images": {"operator": pinned}}

    def in_network(self, node: str = nodes[0]) -> list[str]:
        """The prefix of a command that is to reach pods and Services as that node does."""
        return self.node(node).enter("--net")

    @contextmanager
    def relay(self, address: str, port: int) -> Iterator[str]:
        """A loopback URL for a pod's or Service's address. A refused or cut connection is reset."""
        with relay.relay(self.node(self.nodes[0]).network, (address, port)) as local_port:
            yield f"http://127.0.0.1:{local_port}"

    @contextmanager
    def expose(self, port: int) -> Iterator[str]:
        """The host and port at which pods reach a port of this machine's loopback."""
        with relay.expose(self.hub.network, hub.ADDRESS, port) as exposed:
            yield f"{hub.ADDRESS}:{exposed}"

    @contextmanager
    def service(self, namespace: str, name: str, port: int = 8000) -> Iterator[str]:
        """A loopback URL for a Service. kube-proxy picks the pod, anew for each connection."""
        address = self.get(f"--namespace={namespace}", f"service/{name}")["spec"]["clusterIP"]
        with self.relay(address, port) as url:
            yield url

    @contextmanager
    def accelerators(
        self, node: str, resources: Mapping[str, int], labels: Mapping[str, str] | None = None
    ) -> Iterator[None]:
        """Have a real node advertise cards that it lacks, so that pods which ask for them run there."""
        self._advertise(node, resources, labels or {})
        try:
            yield
        finally:
            self._advertise(node, dict.fromkeys(resources), dict.fromkeys(labels or {}))

    def _advertise(self, node: str, resources: Mapping[str, int | None], labels: Mapping[str, str | None]) -> None:
        patch = {"metadata": {"labels": labels}, "status": {"capacity": resources, "allocatable": resources}}
        self.kubectl("patch", f"node/{node}", "--subresource=status", "--type=merge", "-p", json.dumps(patch))

    def _nodes_are_ready(self) -> bool:
        # A node's not-ready taint is lifted a moment after its condition turns true.
        nodes = self.get("nodes")["items"]
        return len(nodes) == len(self.nodes) and not any(node["spec"].get("taints") for node in nodes)
