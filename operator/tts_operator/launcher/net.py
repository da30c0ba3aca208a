"""HTTP calls that bypass proxies, and the kernel's table of TCP sockets."""

import contextlib
import http.client
import ipaddress
import struct
from pathlib import Path
from typing import NamedTuple

from .config import api_keys

ESTABLISHED, HANDSHAKE = 1, 3


def call(
    host: str,
    port: int,
    path: str,
    timeout: float,
    body: bytes | None = None,
    kind: str = "application/json",
    method: str = "",
) -> tuple[int, bytes]:
    """The status and body. Status 0 means that no answer came."""
    headers = {"Connection": "close", "Content-Type": kind}
    if path.startswith("/v1") and (keys := api_keys()):
        headers["Authorization"] = f"Bearer {keys[0]}"
    try:
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=timeout)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        return 0, str(error).encode()


class Socket(NamedTuple):
    port: int
    peer: str
    peer_port: int
    state: int
    unsent: int


def sockets() -> list[Socket]:
    found: list[Socket] = []
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            found += map(parse_socket, Path("/proc/net", table).read_text().splitlines()[1:])
    return found


def parse_socket(row: str) -> Socket:
    _, _, port, peer, peer_port, state, unsent = row.replace(":", " ").split()[:7]
    words = struct.unpack(f"!{len(peer) // 8}I", bytes.fromhex(peer))
    address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
    address = getattr(address, "ipv4_mapped", None) or address
    return Socket(int(port, 16), str(address), int(peer_port, 16), int(state, 16), int(unsent, 16))
