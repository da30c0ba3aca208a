"""What the serving engine reads: its keys and its connectors."""

from typing import Literal

from tts_operator.api.base import Json, Model
from tts_operator.api.spec import ConnectorType
from tts_operator.catalog.hardware import Platform
from tts_operator.catalog.rules import KeySet


class Transport(Model):
    """One type of connector."""

    class_name: str
    aliases: list[str] = []
    reach: Literal["pod", "peer", "store"]
    """Within one pod, straight from the sender to the receiver, or through a server."""
    platforms: list[Platform]
    keys: KeySet = KeySet()
    defaults: Json = {}
    required: dict[str, str] = {}
    """Keys that have no useful default, each with an example."""
    rdma_when: Json = {}
    """Settings with which it needs an RDMA device."""
    one_pod_when: Json = {}
    """Settings with which it cannot leave a pod."""
    needs_when_in_one_pod: Json = {}
    """Settings that must go with `onePodWhen`."""
    data_ports: list[int] = []
    """The first and last of the ports that its library picks from, unless they are ephemeral ones."""
    risk: str | None = None


class EngineFacts(Model):
    """One release of the engine."""

    name: str
    env: dict[str, str] = {}
    stage_keys: KeySet
    sampling_keys: KeySet
    connector_keys: KeySet
    connectors: dict[ConnectorType, Transport]
