"""A chunk of codes from a talker's namespace to a codec's, over TCP, in host memory."""

import ctypes.util

import pytest

from e2e.upstream.oracle import rendered
from e2e.upstream.split import mooncake, stages

CODES = list(range(25 * 16))
# A late joiner: its id must not move the port at which it looks for the talker.
CODEC_REPLICA = 3
# Pods on different nodes share no memory, but these share a kernel.
TCP_ONLY = {"UCX_TLS": "tcp"}

needs_mooncake = pytest.mark.skipif(not ctypes.util.find_library("ibverbs"), reason="Mooncake needs libibverbs1")


def carry(start_pod, kind, runner, extra=None):
    """What arrived, and the ports that the pods opened outside the NetworkPolicy's private ranges."""
    connector = {"from": "talker", "to": "codec", "type": kind, "extra": extra or {}}
    spec = {"model": {"variant": "qwen3-tts-1.7b-customvoice"}, "hardware": "H100", "topology": "Split"}
    resolved = rendered({**spec, "modelRunner": runner, "connectors": [connector]})
    talker, codec = resolved.engines
    head = start_pod(talker, **TCP_ONLY)
    worker = start_pod(codec, head, **TCP_ONLY)
    for pod, replica_id in ((head, 0), (worker, CODEC_REPLICA)):
        if kind == "MooncakeTransferEngine":
            pod.call(mooncake.unpin_memory)
        pod.begin(stages.open_connector, replica_id)
    for pod in (head, worker):
        pod.result()
    source = head.call(stages.send_chunk, CODES)
    # The v2 runner passes no address with a chunk, so the codec has only its config to go by.
    codes = worker.call(stages.receive_chunk, source if runner == "v1" else None)
    ports = head.call(stages.listening_ports) | worker.call(stages.listening_ports)
    return codes, {port for port in ports if not any(low <= port <= high for low, high in resolved.private_ports)}


@pytest.mark.parametrize("runner", ["v1", "v2"])
def test_nixl(start_pod, runner):
    assert carry(start_pod, "Nixl", runner) == (CODES, set())


@needs_mooncake
@pytest.mark.parametrize("runner", ["v1", "v2"])
def test_mooncake_transfer_engine(start_pod, runner):
    assert carry(start_pod, "MooncakeTransferEngine", runner) == (CODES, set())


@needs_mooncake
def test_mooncake_store(network, start_pod):
    servers = network.add_pod().call(mooncake.start_master)
    codes, public_ports = carry(start_pod, "MooncakeStore", "v2", servers)
    assert codes == CODES
    assert public_ports, "a store places chunks in any client's memory, so other replicas must reach these pods"
