"""What Mooncake needs around it. Each function runs inside a Pod."""

import os
import socket
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import torch

from e2e.speech.client import wait_until

MASTER_PORT, METADATA_PORT = 50051, 8080


def start_master(pod: SimpleNamespace) -> dict[str, str]:
    """With its built-in metadata server. Returns the connector's `extra`."""
    host = os.environ["POD_IP"]
    program = Path(sysconfig.get_path("scripts"), "mooncake_master")
    flags = [
        f"--rpc_port={MASTER_PORT}",
        "--enable_http_metadata_server",
        f"--http_metadata_server_port={METADATA_PORT}",
    ]
    pod.master = subprocess.Popen([program, *flags])
    wait_until(lambda: _listening(host, MASTER_PORT) and _listening(host, METADATA_PORT))
    return {"master": f"{host}:{MASTER_PORT}", "metadata_server": f"http://{host}:{METADATA_PORT}/metadata"}


def unpin_memory(_: SimpleNamespace) -> None:
    """The transfer engine's connector pins its pool, which takes an accelerator. TCP does not need that."""
    torch.Tensor.pin_memory = lambda tensor: tensor


def _listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
