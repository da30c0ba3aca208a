"""Carries TCP connections from a loopback port into the lab's network.

Run as a script, it serves an inherited socket for good: `relay.py FD ADDRESS PORT`.
It then imports nothing of the project, so that it can outlive the checkout that started it.
"""

import ctypes
import os
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

Address = tuple[str, int]

_CLONE_NEWNET = 0x40000000


def listen() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0), backlog=1024)


@contextmanager
def relay(network: Path, target: Address) -> Iterator[int]:
    """A loopback port whose every connection is made anew to `target`, from a network namespace."""

    inside = ThreadPoolExecutor(1, initializer=_enter, initargs=(network,))
    with inside, _serving(listen(), target, inside) as port:
        yield port


@contextmanager
def expose(network: Path, address: str, port: int) -> Iterator[int]:
    """The other way: a port at `address` in a network namespace, which leads to a port of this machine's loopback."""
    with ThreadPoolExecutor(1, initializer=_enter, initargs=(network,)) as inside:
        listener = inside.submit(socket.create_server, (address, 0)).result()
    with ThreadPoolExecutor(1) as outside, _serving(listener, ("127.0.0.1", port), outside) as exposed:
        yield exposed


def _enter(network: Path) -> None:
    # A network namespace is the thread's own, and the threads that it starts inherit it.
    with network.open() as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _serving(listener: socket.socket, target: Address, thread: ThreadPoolExecutor) -> Iterator[int]:
    with listener:
        serving = thread.submit(_serve, listener, target)
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            serving.result()


def _serve(listener: socket.socket, target: Address) -> None:
    with suppress(OSError):  # The listener was shut down.
        while True:
            client, _ = listener.accept()
            threading.Thread(target=_carry, args=(client, target), daemon=True).start()


def _carry(client: socket.socket, target: Address) -> None:
    with client, socket.socket() as server:
        try:
            server.connect(target)
        except OSError:
            _abort(client)
            return
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        upward = threading.Thread(target=_copy, args=(client, server), daemon=True)
        upward.start()
        _copy(server, client)
        upward.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        _abort(source)
        _abort(sink)


def _abort(end: socket.socket) -> None:
    """Make the close a reset, so that a refused or cut connection never looks like a finished one."""
    with suppress(OSError):
        end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        end.shutdown(socket.SHUT_RD)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), (sys.argv[2], int(sys.argv[3])))
