"""Runs a server for the length of a block."""

import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.server import HTTPServer
from pathlib import Path
from typing import TypeVar

from e2e.lab import LabError, wait_until
from e2e.lab.pki import Authority
from e2e.lab.shell import tail

Server = TypeVar("Server", bound=HTTPServer)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def private_authority(folder: Path) -> Authority:
    """It has signed the certificate `server`, for loopback."""
    authority = Authority(folder / "pki")
    authority.create()
    authority.issue("server", "/CN=server", "IP:127.0.0.1")
    return authority


@contextmanager
def serving(server: Server) -> Iterator[Server]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def running(argv: Sequence[str], folder: Path, is_ready: Callable[[], bool]) -> Iterator[None]:
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(["setpriv", "--pdeathsig=KILL", *argv], cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or is_ready(), f"{argv[0]} to start")
            if process.poll() is not None:
                raise LabError(f"{argv[0]} exited:\n{tail(log.read_text())}")
            yield
        finally:
            process.kill()
