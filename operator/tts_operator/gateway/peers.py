"""Links the replicas of a gateway, so that one scheduler counts for all of them.

Each replica connects to every other, and sends its requests to the oldest that it reaches. A new replica therefore
changes nothing, and when the oldest ends, the rest tell the next what they have in flight. There is no vote: a
scheduler that some live replica has not joined gives out only its own replicas' share of each limit.
"""

import asyncio
import errno
import ipaddress
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import aiohttp
from aiohttp import web
from pydantic import Field, TypeAdapter
from yarl import URL

from tts_operator.gateway.admission import Admission, Join, Leave, Message, Send
from tts_operator.gateway.scheduler import Decision

log = logging.getLogger(__name__)

PATH = "/peer"
_HEARTBEAT_SECONDS = 1.0
_REDIAL_SECONDS = 0.25
_JOIN_SECONDS = 0.5
"""Nothing is admitted for this long while a replica is expected to join, as its requests are not yet counted."""
_MESSAGE_BYTES = 2**26
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True, order=True)
class _Hello:
    started: float
    replica: str


_HELLO, _DECISION = TypeAdapter(_Hello), TypeAdapter(Decision)
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


@dataclass(slots=True)
class _Link:
    hello: _Hello | None = None
    send: Send | None = None
    gone: bool = False
    """Its port has refused a connection, so no process is there to have requests in flight."""


class Peers:
    def __init__(self, admission: Admission, session: aiohttp.ClientSession) -> None:
        self.missing = 0
        """Replicas that may be alive, and do not use the same scheduler."""
        self._admission = admission
        self._session = session
        self._own = _Hello(time.time(), admission.replica)
        self._links: dict[str, _Link] = {}
        self._dialers: dict[str, asyncio.Task[None]] = {}
        self._followed: _Link | None = None
        self._paused: asyncio.TimerHandle | None = None

    @property
    def linked(self) -> int:
        return sum(link.hello not in (None, self._own) for link in self._links.values())

    @property
    def unreachable(self) -> int:
        return sum(not (link.hello or link.gone) for link in self._links.values())

    def update(self, addresses: Iterable[str]) -> None:
        """Each is `host:port`. This replica's own may be among them."""
        wanted = set(addresses)
        for address in self._links.keys() - wanted:
            del self._links[address]
            self._dialers.pop(address).cancel()
        for address in wanted - self._links.keys():
            self._links[address] = link = _Link()
            self._dialers[address] = asyncio.create_task(self._dial(address, link))
        self._reconsider()

    async def accept(self, request: web.BaseRequest) -> web.StreamResponse:
        if not await self._is_peer(request.remote or ""):
            return web.Response(status=403, text="Only the gateway's own replicas may connect.\n")
        socket = web.WebSocketResponse(heartbeat=_HEARTBEAT_SECONDS, compress=False, max_msg_size=_MESSAGE_BYTES)
        await socket.prepare(request)
        coordinator = self._admission.coordinator
        # Named by the connection, so that the end of a broken one does not undo what a newer one has said.
        name = self._admission.new_id()
        with suppress(ValueError, ConnectionError):
            await socket.send_bytes(_HELLO.dump_json(self._own))
            async with _sender(socket, _DECISION) as coordinator.listeners[name]:
                try:
                    async for frame in socket:
                        self._handle(name, _MESSAGE.validate_json(frame.data))
                finally:
                    self._handle(name, Leave())
                    del coordinator.listeners[name]
        return socket

    def _handle(self, replica: str, message: Message) -> None:
        coordinator = self._admission.coordinator
        if not isinstance(message, Join | Leave):
            coordinator.handle(replica, message)
            return
        coordinator.set_share(0)  # One that leaves may still be running its requests.
        coordinator.handle(replica, message)
        self._reconsider()

    async def _is_peer(self, remote: str) -> bool:
        source = ipaddress.ip_address(remote)
        source = getattr(source, "ipv4_mapped", None) or source
        for address in list(self._links):
            with suppress(OSError):
                found = await asyncio.get_running_loop().getaddrinfo(URL(f"//{address}").host, None)
                listed = [ipaddress.ip_address(it[4][0]) for it in found]
                # A connection to any loopback address comes from the first.
                if any(it == source or (it.is_loopback and source.is_loopback) for it in listed):
                    return True
        return False

    async def _dial(self, address: str, link: _Link) -> None:
        while True:
            try:
                await self._follow(address, link)
            except (aiohttp.ClientError, OSError, ValueError, TypeError) as error:
                link.gone |= getattr(error, "errno", None) == errno.ECONNREFUSED
            was_linked, link.hello, link.send = link.hello, None, None
            self._reconsider()
            await asyncio.sleep(0.02 if was_linked else _REDIAL_SECONDS)

    async def _follow(self, address: str, link: _Link) -> None:
        closing = aiohttp.ClientWSTimeout(ws_close=0.01)
        async with asyncio.timeout(2):
            socket = await self._session.ws_connect(
                f"http://{address}{PATH}", heartbeat=_HEARTBEAT_SECONDS, timeout=closing
            )
        async with socket, _sender(socket, _MESSAGE) as link.send:
            link.hello, link.gone = _HELLO.validate_json(await socket.receive_bytes()), False
            self._reconsider()
            async for frame in socket:
                decision = _DECISION.validate_json(frame.data)
                if self._followed is link:
                    self._admission.decided(decision)

    def _reconsider(self) -> None:
        older = [(link.hello, link) for link in self._links.values() if link.hello and link.hello < self._own]
        self._followed = min(older, key=lambda it: it[0])[1] if older else None
        coordinator = self._admission.coordinator
        coordinator.set_share(0)  # Moving to this scheduler must admit nothing before the share is known.
        self._admission.use(self._followed.send if self._followed else None)

        joined = len(coordinator.scheduler.replicas)
        alive = 1 + self.linked + self.unreachable
        before, self.missing = self.missing, max(0, alive - joined) if joined else 0
        if self._paused and not self.missing:
            self._paused.cancel()
            self._paused = None
        elif self.missing and not before:
            self._paused = asyncio.get_running_loop().call_later(_JOIN_SECONDS, self._go_on_without)
        if joined and not self._paused:
            coordinator.set_share(joined / (joined + self.missing))

    def _go_on_without(self) -> None:
        log.warning("Other replicas out of reach: %d. Only a share of each pod's capacity is used.", self.missing)
        self._paused = None
        self._reconsider()


@asynccontextmanager
async def _sender(
    socket: "web.WebSocketResponse | aiohttp.ClientWebSocketResponse[Any]", kind: TypeAdapter[_T]
) -> AsyncIterator[Callable[[_T], None]]:
    """Gives a function that sends in order and never waits."""
    outbox: asyncio.Queue[_T] = asyncio.Queue()

    async def send() -> None:
        with suppress(ConnectionError):
            while True:
                await socket.send_bytes(kind.dump_json(await outbox.get()))

    task = asyncio.create_task(send())
    try:
        yield outbox.put_nowait
    finally:
        task.cancel()
