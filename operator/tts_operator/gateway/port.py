"""A listening socket, and the connections that it accepts."""

import asyncio
import socket
from contextlib import suppress

from tts_operator.errors import CommandError
from tts_operator.gateway.call import Gateway
from tts_operator.gateway.server import Handler, Server

Address = tuple[str, int]

_UNSENT_BYTES = 2**18
_BACKLOG = 4096
_BACKLOG_SECONDS = 0.005
_ACCEPTS_AT_ONCE = 128  # Streams wait while the requests of new connections are read.


class Port:
    def __init__(self, handler: Handler, gateway: Gateway, address: Address) -> None:
        self.server = Server(handler, gateway)
        self._connecting: set[asyncio.Task[None]] = set()
        self._looking = False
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
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(self._accepted, sock=self._socket.dup(), backlog=_BACKLOG)

    def _accepted(self) -> asyncio.Protocol:
        if not self._looking:
            self._looking = True
            asyncio.get_running_loop().call_later(_BACKLOG_SECONDS, self._accept_waiting)
        return self.server()

    def _accept_waiting(self) -> None:
        """uvloop accepts one connection a turn, so a busy gateway would leave callers unseen in the backlog."""
        self._looking = False
        with suppress(OSError):  # None is waiting, or no more can be opened.
            for _ in range(_ACCEPTS_AT_ONCE):
                connection, _address = self._socket.accept()
                self._connecting.add(task := asyncio.create_task(self._connect(connection)))
                task.add_done_callback(self._connecting.discard)

    async def _connect(self, connection: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(self.server, connection)
        except OSError:  # The caller has already gone.
            connection.close()

    def stop_listening(self) -> None:
        self._listener.close()
        self._socket.close()

    async def close(self) -> None:
        self.stop_listening()
        await asyncio.gather(*self._connecting)
        for connection in self.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self.server.shutdown(0.5)
