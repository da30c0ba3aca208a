"""A bad network between a client and a plain-HTTP store."""

import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_RESUMES = re.compile(rb"range: bytes=[1-9]", re.IGNORECASE)


@dataclass
class Wire:
    """Each `*_at` is a count of bytes that the store has sent on one connection."""

    port: int
    sent: int = 0
    """By the store, in all."""
    cut_at: int | None = None
    blocks_resuming: bool = False
    damage_at: int | None = None
    damages_left: int = 1
    on_request: Callable[[bytes], object] = bool

    @property
    def host(self) -> str:
        return f"127.0.0.1:{self.port}"

    def mend(self) -> None:
        self.cut_at, self.blocks_resuming, self.sent = None, False, 0

    def carry(self, client: socket.socket, port: int) -> None:
        with client, socket.create_connection(("127.0.0.1", port)) as store:
            requests = threading.Thread(target=self._requests, args=(client, store), daemon=True)
            requests.start()
            with suppress(OSError):
                self._responses(store, client)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            requests.join()

    def _requests(self, client: socket.socket, store: socket.socket) -> None:
        with suppress(OSError):
            while (data := client.recv(1 << 16)) and not (self.blocks_resuming and _RESUMES.search(data)):
                self.on_request(data)
                store.sendall(data)
        with suppress(OSError):
            store.shutdown(socket.SHUT_RDWR)

    def _responses(self, store: socket.socket, client: socket.socket) -> None:
        count = 0
        while data := bytearray(store.recv(1 << 16)):
            if self.cut_at is not None:
                del data[self.cut_at - count :]
            if self.damage_at is not None and self.damages_left and count <= self.damage_at < count + len(data):
                data[self.damage_at - count] ^= 0xFF
                self.damages_left -= 1
            count += len(data)
            self.sent += len(data)
            client.sendall(data)
            if count == self.cut_at:
                return


@contextmanager
def wire_to(port: int) -> Iterator[Wire]:
    def serve() -> None:
        with suppress(OSError):  # The listener was shut down.
            while True:
                threading.Thread(target=wire.carry, args=(listener.accept()[0], port), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        wire = Wire(listener.getsockname()[1])
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield wire
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
