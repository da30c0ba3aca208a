"""A claim that every pod of the lab can write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from e2e import lab
from tts_operator.api.base import Json


def core_object(kind: str, name: str, namespace: str | None, **body: object) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **body}


@contextmanager
def host_claim(cluster: lab.Lab, namespace: str, folder: Path) -> Iterator[str]:
    """The lab's nodes share this machine's files, so a host path is a volume for all of them."""
    folder.chmod(0o777)
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": namespace}
    size = {"storage": "1Gi"}
    volume = common | {"capacity": size, "hostPath": {"path": str(folder)}}
    cluster.apply(
        core_object("PersistentVolume", namespace, None, spec=volume),
        core_object("PersistentVolumeClaim", "models", namespace, spec=common | {"resources": {"requests": size}}),
    )
    try:
        yield "models"
    finally:
        cluster.kubectl("delete", f"persistentvolume/{namespace}", "--wait=false")
