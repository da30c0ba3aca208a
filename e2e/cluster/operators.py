"""Does to the lab's operator what happens to operators."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from e2e import lab
from e2e.cluster.subject import kill_container
from e2e.lab.cluster import NAMESPACE, RELEASE
from e2e.lab.paths import CHART
from tts_operator.api.base import Json


def operator_pods(cluster: lab.Cluster) -> list[Json]:
    selector = "--selector=app.kubernetes.io/name=tts-operator"
    pods: list[Json] = cluster.get(f"--namespace={NAMESPACE}", "pods", selector)["items"]
    return pods


def leader(cluster: lab.Cluster) -> str:
    (lease,) = cluster.get(f"--namespace={NAMESPACE}", "leases")["items"]
    return str(lease["spec"].get("holderIdentity", ""))


def kill_leader(cluster: lab.Lab) -> None:
    """SIGKILL, through the node's runtime. The pod is then deleted, so that restarts never back off."""

    def running_leader() -> Json | None:
        name = leader(cluster)
        return next((pod for pod in operator_pods(cluster) if pod["metadata"]["name"] == name), None)

    pod = lab.wait_until(running_leader, "a leader")
    kill_container(cluster, pod, "operator")
    cluster.kubectl(f"--namespace={NAMESPACE}", "delete", "pod", pod["metadata"]["name"], "--force")


@contextmanager
def stopped(cluster: lab.Lab) -> Iterator[None]:
    deployment = (f"--namespace={NAMESPACE}", f"deployment/{RELEASE}")
    replicas = cluster.get(*deployment)["spec"]["replicas"]
    # As Helm, whose next upgrade would otherwise conflict over the field.
    scale = ("patch", *deployment, "--field-manager=helm", "--type=merge", "--patch")
    cluster.kubectl(*scale, '{"spec": {"replicas": 0}}')
    try:
        lab.wait_until(lambda: not operator_pods(cluster), "the operator to stop")
        yield
    finally:
        cluster.kubectl(*scale, f'{{"spec": {{"replicas": {replicas}}}}}')
        cluster.kubectl("rollout", "status", *deployment)


@contextmanager
def configured(cluster: lab.Lab, values: Json, chart: Path = CHART) -> Iterator[None]:
    """Installs this chart with these values, and afterwards upgrades to the working tree's with the lab's values."""
    try:
        _upgrade(cluster, values, chart)
        yield
    finally:
        _upgrade(cluster, {}, CHART)


@contextmanager
def cards_on_cpu(cluster: lab.Lab, variant: str) -> Iterator[None]:
    """H200s on one node and H100s on the other, on which a CPU variant is scheduled as a GPU variant would be."""
    recipes = {card.lower(): {"kind": "Hardware", "name": card, "platform": "cpu"} for card in ("H100", "H200")}
    variants = {variant: {"kind": "Recipe", "name": variant, "hardware": ["CPU", "H100", "H200"]}}
    with (
        cluster.accelerators("node-1", {"nvidia.com/gpu": 4}, {"nvidia.com/gpu.product": "NVIDIA-H200"}),
        cluster.accelerators("node-2", {"nvidia.com/gpu": 8}, {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}),
        configured(cluster, {"recipes": recipes | variants}),
    ):
        yield


def _upgrade(cluster: lab.Lab, values: Json, chart: Path) -> None:
    cluster.install_chart(values, chart)
    lab.wait_until(
        lambda: not any("deletionTimestamp" in pod["metadata"] for pod in operator_pods(cluster)),
        "the earlier operator to end",
    )
