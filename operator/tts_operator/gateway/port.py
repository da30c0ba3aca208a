"""A listening socket, and the connections that it accepts."""

import asyncio
import logging
import socket
from contextlib import suppress

from tts_operator.errors import CommandError
from tts_operator.gateway.call import Gateway
from tts_operator.gateway.server import Handler, Server

log = logging.getLogger(__name__)

Address = tuple[str, int]

_UNSENT_BYTES = 2**18
_BACKLOG = 4096
_ACCEPTS_AT_ONCE = 128  # Streams wait while the requests of new connections are read.


class Port:
    def __init__(self, handler: Handler, gateway: Gateway, address: Address) -> None:
        self.server = Server(handler, gateway)
        self._connecting: set[asyncio.Task[None]] = set()
        host, port = address
        try:
            if not host and socket.has_dualstack_ipv6():
                self._socket = socket.create_server(address, family=socket.AF_INET6, dualstack_ipv6=True)
            else:
                self._socket = socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]  # Python repeats the address.
            raise CommandError(f"cannot listen on {host}:{port}: {cause}") from None
        # Connections inherit it. Otherwise the kernel keeps megabytes for each slow reader, and hides how slow it is.
        with suppress(OSError):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        host, port = self._socket.getsockname()[:2]
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    async def open(self) -> None:
        self._socket.setblocking(False)
        self._socket.listen(_BACKLOG)
        self._watch()

    def _watch(self) -> None:
        if self._socket.fileno() >= 0:
            asyncio.get_running_loop().add_reader(self._socket.fileno(), self._accept)

    def _accept(self) -> None:
        """uvloop's own server accepts one connection a turn, so a busy gateway would leave callers in the backlog."""
        loop = asyncio.get_running_loop()
        for _ in range(_ACCEPTS_AT_ONCE):
            try:
                connection, _address = self._socket.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:  # Out of descriptors or memory. The socket stays readable, so this would spin.
                log.warning("Cannot accept connections: %s.", error.strerror)
                loop.remove_reader(self._socket.fileno())
                loop.call_later(1, self._watch)
                return
            self._connecting.add(task := loop.create_task(self._connect(connection)))
            task.add_done_callback(self._connecting.discard)

    async def _connect(self, connection: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(self.server, connection)
        except OSError:  # The caller has already gone.
            connection.close()

    def stop_listening(self) -> None:
        if self._socket.fileno() >= 0:
            asyncio.get_running_loop().remove_reader(self._socket.fileno())
            self._socket.close()

    async def close(self) -> None:
        self.stop_listening()
        await asyncio.gather(*self._connecting)
        for connection in self.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self.server.shutdown(0.5)
