"""The control plane, on a host whose bridge joins the nodes. It has no link to the outside."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2e.lab import relay
from e2e.lab.cluster import Cluster
from e2e.lab.host import Host
from e2e.lab.pki import Authority
from e2e.lab.shell import wait_until

PROGRAMS = ("ip", "openssl", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")

ADDRESS = "10.77.0.1"
API_PORT = 6443
API_URL = f"https://{ADDRESS}:{API_PORT}"


def node_object(
    name: str, labels: Mapping[str, str], resources: Mapping[str, int | str], taints: Sequence[Mapping[str, str]] = ()
) -> dict[str, Any]:
    """A Node with no kubelet behind it. The scheduler places pods on it; they never start."""
    capacity = {"cpu": 256, "memory": "2Ti", "ephemeral-storage": "10Ti", "pods": 110, **resources}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}},
        "spec": {"taints": list(taints)},
        "status": {"capacity": capacity, "allocatable": capacity},
    }


@dataclass
class ControlPlane(Cluster):
    folder: Path

    @property
    def hub(self) -> Host:
        return Host(self.folder / "hub")

    @property
    def authority(self) -> Authority:
        return Authority(self.folder / "pki")

    @property
    def inner_kubeconfig(self) -> Path:
        """For programs inside the lab's network, which need no relay."""
        return self.folder / "admin.conf"

    @property
    def client_cache(self) -> Path:
        return self.folder / "kube"

    def start_control_plane(self, *, real_nodes: bool, controllers: bool = True) -> None:
        self.authority.create()
        self.authority.issue("admin", "/O=system:masters/CN=admin")
        names = (f"IP:{ADDRESS}", "IP:10.96.0.1", "IP:127.0.0.1", "DNS:kubernetes.default.svc")
        self.authority.issue("api", "/CN=kube-apiserver", *names)
        self.authority.write_kubeconfig(self.inner_kubeconfig, "admin", API_URL)
        self.hub.boot()
        self.hub.ip("link add br0 type bridge", f"address add {ADDRESS}/24 dev br0", "link set br0 up")
        self._start_etcd()
        self._start_api_server(real_nodes)
        self._relay_api()
        self._wait_for_api()
        if controllers:
            self._start_controllers(real_nodes)

    def write_kubeconfig(self) -> None:
        self.kubeconfig.parent.mkdir(exist_ok=True)
        port = (self.folder / "port").read_text()
        self.authority.write_kubeconfig(self.kubeconfig, "admin", f"https://127.0.0.1:{port}")

    def api_is_ready(self) -> bool:
        return self.kubectl("get", "--raw=/readyz", "--request-timeout=10s", check=False) == "ok"

    def restart_api_server(self) -> None:
        """Kill the API server, which cuts every watch, and return when its successor is ready."""
        self.hub.restart_service("kube-apiserver")
        self._wait_for_api()

    @contextmanager
    def api_server_stopped(self) -> Iterator[None]:
        try:
            with self.hub.service_stopped("kube-apiserver"):
                yield
        finally:
            self._wait_for_api()

    def _start_etcd(self) -> None:
        data = self.hub.folder / "etcd"
        data.mkdir()
        self.hub.run("mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", data)
        client_url = "http://127.0.0.1:2379"
        urls = [f"--listen-client-urls={client_url}", f"--advertise-client-urls={client_url}"]
        self.hub.start_service("etcd", [f"--data-dir={data}", *urls])

    def _start_api_server(self, real_nodes: bool) -> None:
        certificate, key = self.authority.certificate, self.authority.key
        args = [
            "--etcd-servers=http://127.0.0.1:2379",
            f"--bind-address={ADDRESS}",
            f"--advertise-address={ADDRESS}",
            f"--secure-port={API_PORT}",
            f"--tls-cert-file={certificate('api')}",
            f"--tls-private-key-file={key('api')}",
            f"--client-ca-file={certificate('ca')}",
            "--authorization-mode=Node,RBAC",
            f"--service-account-key-file={key('tokens')}",
            f"--service-account-signing-key-file={key('tokens')}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-client-certificate={certificate('admin')}",
            f"--kubelet-client-key={key('admin')}",
            f"--kubelet-certificate-authority={certificate('ca')}",
        ]
        if not real_nodes:
            args.append("--disable-admission-plugins=TaintNodesByCondition")
        self.hub.start_service("kube-apiserver", args)

    def _start_controllers(self, real_nodes: bool) -> None:
        common = [f"--kubeconfig={self.inner_kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        manager = [
            f"--root-ca-file={self.authority.certificate('ca')}",
            f"--service-account-private-key-file={self.authority.key('tokens')}",
            f"--flex-volume-plugin-dir={self.hub.folder / 'flex'}",
            # Both are 15 s by default, which tests would spend waiting.
            "--horizontal-pod-autoscaler-sync-period=2s",
            "--pvclaimbinder-sync-period=2s",
            "--controllers=*" if real_nodes else "--controllers=*,-nodelifecycle",
        ]
        self.hub.start_service("kube-controller-manager", common + manager)
        self.hub.start_service("kube-scheduler", common)
        wait_until(lambda: self.kubectl("get", "serviceaccount/default", check=False), "the controllers")

    def _relay_api(self) -> None:
        """The socket is opened out here and served from inside, by a process that ends with the hub."""
        with relay.listen() as listener:
            script = (Path(sys.executable).resolve(), "-I", relay.__file__)
            target = (str(listener.fileno()), ADDRESS, str(API_PORT))
            subprocess.run(
                [*self.hub.enter(), "setsid", "--fork", *script, *target],
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                check=True,
            )
            (self.folder / "port").write_text(str(listener.getsockname()[1]))
        self.write_kubeconfig()

    def _wait_for_api(self) -> None:
        wait_until(self.api_is_ready, "the API server", 180)
