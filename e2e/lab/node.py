"""A real node: containerd, kubelet and kube-proxy on a host of their own."""

import io
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2e.lab import cgroups, hub
from e2e.lab.errors import LabError
from e2e.lab.host import Host
from e2e.lab.oci import Export
from e2e.lab.paths import STATE
from e2e.lab.shell import wait_until
from e2e.lab.tools import tool

PROGRAMS = ("containerd", "ctr", "runc", "host-local", "iptables", "conntrack", "kubelet", "kube-proxy")

# Kubelet insists on these machine-wide settings. It is shown copies, and the real ones stay as they are.
_MASKED_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


@dataclass(frozen=True)
class Node(Host):
    @property
    def number(self) -> int:
        return int(self.name.removeprefix("node-"))

    @property
    def address(self) -> str:
        return f"10.77.0.{10 + self.number}"

    @property
    def pod_subnet(self) -> str:
        return f"10.244.{self.number}.0/24"

    def start(self, plane: hub.ControlPlane, peers: list["Node"], sandbox_image: str) -> None:
        self.boot(own_cgroups=True)
        self._plug_into(plane.hub, peers)
        self._mount()
        self.start_service("containerd", ["--config", self._containerd_config(sandbox_image)])
        wait_until(lambda: "Server:" in self._ctr("version", check=False), f"containerd on {self.name}")

        plane.authority.issue(self.name, f"/O=system:nodes/CN=system:node:{self.name}", f"IP:{self.address}")
        identity = plane.authority.write_kubeconfig(self.folder / "kubelet.conf", self.name, hub.API_URL)
        config = self.write_config("kubelet.json", self._kubelet_config(plane))
        self.start_service("kubelet", ["--config", config, "--kubeconfig", identity, "--node-ip", self.address])
        self.start_service("kube-proxy", ["--config", self.write_config("proxy.json", _proxy_config(plane))])

    def has(self, reference: str, digest: str) -> bool:
        return digest in self._ctr("images", "list", f'name=="{reference}"')

    def load(self, export: Export, reference: str) -> None:
        """Import an image under its tag and its digest."""
        argv = [*self.enter(), tool("ctr"), "--namespace=k8s.io", "images", "import", "-"]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as ctr:
            assert isinstance(ctr.stdin, io.BufferedWriter)
            try:
                export.write_archive(ctr.stdin, reference)
            except BrokenPipeError:
                ctr.wait()  # Its own message, below, says why.
            _, errors = ctr.communicate()
        if ctr.returncode:
            raise LabError(f"cannot import {reference} on {self.name}: {errors.decode().strip()}")
        # They are unpacked now, and keeping them would double the memory that images take.
        self._ctr("content", "remove", *export.layers)

    def drop_old_images(self, in_use: str) -> None:
        """Free the memory of builds that have lost their tag, unless `in_use` mentions their digest."""
        rows = [line.split() for line in self._ctr("images", "list").splitlines()[1:]]
        digests = {reference: digest for reference, _, digest, *_ in rows}
        tagged = {digest for reference, digest in digests.items() if "sha256:" not in reference}
        if old := [reference for reference, digest in digests.items() if digest not in tagged and digest not in in_use]:
            self._ctr("images", "remove", *old)

    def _ctr(self, *args: str, check: bool = True) -> str:
        return self.run(tool("ctr"), "--namespace=k8s.io", "--connect-timeout=1s", *args, check=check)

    def _plug_into(self, switch: Host, peers: list["Node"]) -> None:
        switch.ip(
            f"link add {self.name} type veth peer name eth0 netns {self.pid}",
            f"link set {self.name} master br0 up",
            f"route add {self.pod_subnet} via {self.address}",
        )
        self.ip(
            f"address add {self.address}/24 dev eth0",
            "link set eth0 up",
            f"route add default via {hub.ADDRESS}",
            *(f"route add {peer.pod_subnet} via {peer.address}" for peer in peers if peer != self),
        )
        self.write_kernel_file("/proc/sys/net/ipv4/ip_forward", "1")  # Each network namespace has its own.

    def _mount(self) -> None:
        masks = [
            f"mount --bind {self.write_config(f'sysctl/{Path(key).name}', value)} /proc/sys/{key}"
            for key, value in _MASKED_SYSCTLS.items()
        ]
        script = [
            f"cd {self.folder}; mkdir run log",
            "mount -t sysfs -o ro sysfs /sys",
            cgroups.mount_script(),
            # Images and volumes live in memory: on disk, they take longer to delete than to load.
            "mount -t tmpfs -o mode=755 tmpfs /var/lib",
            "mount --bind log /var/log",
            f"mount -t tmpfs -o mode=755 tmpfs run; mkdir run/{STATE.name}",
            f"mount --bind {STATE} run/{STATE.name}; mount --rbind run /run",
            *(f"mount --bind -o ro /proc/sys/{part} /proc/sys/{part}" for part in ("vm", "kernel", "fs")),
            *masks,
            # Kubelet wants shared mounts. These were private first, so nothing reaches the real machine.
            "mount --make-rshared /",
        ]
        self.run("bash", "-e", stdin="\n".join(script))
        cgroups.delegate(self.folder / "cgroups")

    def _containerd_config(self, sandbox_image: str) -> Path:
        # Routed pods, unlike bridged ones, meet kube-proxy's rules without the module br_netfilter.
        ipam = {"type": "host-local", "subnet": self.pod_subnet, "routes": [{"dst": "0.0.0.0/0"}]}
        network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": ipam}]}
        cni_folder = self.write_config("cni/pods.conflist", network).parent
        return self.write_config(
            "containerd.toml",
            f"""
            version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{sandbox_image}"
            restrict_oom_score_adj = true  # Root may lack CAP_SYS_RESOURCE.
            disable_apparmor = true
            disable_hugetlb_controller = true
            [plugins."io.containerd.grpc.v1.cri".cni]
            bin_dir = {json.dumps(str(Path(tool("host-local")).parent))}
            conf_dir = "{cni_folder}"
            """,
        )

    def _kubelet_config(self, plane: hub.ControlPlane) -> dict[str, Any]:
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(plane.authority.certificate("ca"))}},
            "tlsCertFile": str(plane.authority.certificate(self.name)),
            "tlsPrivateKeyFile": str(plane.authority.key(self.name)),
            "cgroupDriver": "cgroupfs",
            "failCgroupV1": False,
            "failSwapOn": False,
            "protectKernelDefaults": True,
            "oomScoreAdj": 0,
            "maxOpenFiles": 20_000,
            "resolvConf": "",
            "clusterDNS": [hub.ADDRESS],
            "clusterDomain": "cluster.local",
            "volumePluginDir": "/var/lib/kubelet/flex",
            "imageGCHighThresholdPercent": 100,  # A collected image could not be pulled again.
            "evictionHard": {"memory.available": "100Mi", "nodefs.available": "100Mi"},
        }


def _proxy_config(plane: hub.ControlPlane) -> dict[str, Any]:
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(plane.inner_kubeconfig)},
        "mode": "iptables",
        "clusterCIDR": "10.244.0.0/16",
        "oomScoreAdj": 0,
        # Zero leaves the machine's connection tracking settings alone.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }
