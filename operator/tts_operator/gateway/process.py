"""The gateway's life: listening, following its routes, and draining."""

import asyncio
import gc
import logging
import resource
import signal
import socket
import time
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
import uvloop

from tts_operator.api.fields import seconds
from tts_operator.api.routes import Routes
from tts_operator.errors import CommandError
from tts_operator.gateway.call import Gateway
from tts_operator.gateway.directory import Endpoint
from tts_operator.gateway.server import Front, Handler, Server

log = logging.getLogger(__name__)

Address = tuple[str, int]
Update = Callable[[Routes, Iterable[Endpoint], Iterable[str]], None]
"""Takes the routes, the engines' endpoints and the replicas' addresses."""

_ENGINE_KEEP_ALIVE_SECONDS = 3  # uvicorn closes an idle connection after 5 s.
_UNSENT_BYTES = 2**18
_BACKLOG = 4096
_ACCEPTS_AT_ONCE = 128  # Streams wait while the requests of new connections are read.
_KEEP_SERIES_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Settings:
    listen: Address
    admin: Address | None
    """For other replicas, and for metrics."""
    public_metrics: bool
    settle_seconds: float
    follow: Callable[[Update], Coroutine[Any, Any, None]]


def run(settings: Settings) -> None:
    with suppress(ValueError, OSError):  # A stream takes two sockets.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()  # A full collection pauses every stream, and would spend most of that time on imported modules.
    uvloop.run(serve(settings))


def engine_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_ENGINE_KEEP_ALIVE_SECONDS),
        timeout=aiohttp.ClientTimeout(sock_connect=2),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=["Accept-Encoding"],
        read_bufsize=2**16,
    )


async def serve(settings: Settings, stop: asyncio.Event | None = None) -> None:
    """Until SIGTERM or SIGINT, or until `stop` is set. A second signal ends the drain."""
    if stop is None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with engine_session() as session:
        gateway = Gateway(session)
        front = Front(gateway)
        api = _Port(front.api_and_metrics if settings.public_metrics else front.api, gateway, settings.listen)
        ports = [api, _Port(front.admin, gateway, settings.admin)] if settings.admin else [api]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(it) for it in (settings.follow(_updater(gateway)), gateway.directory.run())]
            for port in reversed(ports):
                await port.open()
            log.info("Listening on http://%s.", api.address)
            await stop.wait()
            stop.clear()
            log.info("Draining %d requests.", front.in_flight)
            gateway.draining = True
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds(gateway.directory.routes.drain_timeout)):
                    await _drain(front, api, settings.settle_seconds, stop)
            for task in tasks:
                task.cancel()
        for port in ports:
            await port.close()
        gateway.peers.update([])


def _updater(gateway: Gateway) -> Update:
    def revisions() -> set[tuple[str, str | None]]:
        """And each model with None."""
        models = gateway.directory.routes.models
        return {(model.name, name) for model in models for name in (None, *(it.name for it in model.revisions))}

    def forget(revision: tuple[str, str | None]) -> None:
        if revision not in revisions():
            gateway.metrics.forget(*revision)

    def update(routes: Routes, endpoints: Iterable[Endpoint], peers: Iterable[str]) -> None:
        before = revisions()
        gateway.peers.update(peers)
        gateway.directory.update(routes, endpoints)
        for revision in before - revisions():
            asyncio.get_running_loop().call_later(_KEEP_SERIES_SECONDS, forget, revision)

    return update


async def _drain(front: Front, api: "_Port", settle_seconds: float, hurry: asyncio.Event) -> None:
    front.last_call = time.monotonic()
    if not settle_seconds:
        api.stop_listening()
    while (front.in_flight or time.monotonic() - front.last_call < settle_seconds) and not hurry.is_set():
        await asyncio.sleep(0.05)
    api.stop_listening()
    for connection in api.server.connections:
        connection.force_close()  # It first sends what is left of the last response.
    while api.server.connections and not hurry.is_set():
        await asyncio.sleep(0.05)


class _Port:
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
