"""Asks a scheduler for places on pods, and answers such requests with this replica's own scheduler.

Both sides speak in messages, so it is all the same to them whether the other is in this process. `peers` carries them.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Literal

from tts_operator.gateway.scheduler import Decision, Pods, Scheduler, Ticket

_ANSWER_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Join:
    pods: Pods
    running: list[tuple[Ticket, str]]
    type: Literal["join"] = "join"


@dataclass(frozen=True, slots=True)
class Leave:
    type: Literal["leave"] = "leave"


@dataclass(frozen=True, slots=True)
class SetPods:
    pods: Pods
    type: Literal["pods"] = "pods"


@dataclass(frozen=True, slots=True)
class Submit:
    ticket: Ticket
    type: Literal["submit"] = "submit"


@dataclass(frozen=True, slots=True)
class Expire:
    ticket: str
    type: Literal["expire"] = "expire"


@dataclass(frozen=True, slots=True)
class Release:
    ticket: str
    finished: bool
    type: Literal["release"] = "release"


Message = Join | Leave | SetPods | Submit | Expire | Release
Send = Callable[[Message], None]


class Coordinator:
    """Runs a scheduler for whichever replicas send to it."""

    def __init__(self) -> None:
        self.scheduler = Scheduler()
        self.listeners: dict[str, Callable[[Decision], None]] = {}

    def handle(self, replica: str, message: Message) -> None:
        scheduler, now = self.scheduler, time.monotonic()
        match message:
            case Submit(ticket):
                self._tell(scheduler.submit(replica, ticket, now))
            case Release(ticket, finished):
                self._tell(scheduler.release(ticket, finished, now))
            case Expire(ticket):
                self._tell(scheduler.expire(ticket, now))
            case SetPods(pods):
                self._tell(scheduler.set_pods(replica, pods, now))
            case Join(pods, running):
                self._tell(scheduler.join(replica, pods, running, now))
            case Leave():
                self._tell(scheduler.leave(replica, now))

    def set_share(self, share: float) -> None:
        self._tell(self.scheduler.set_share(share, time.monotonic()))

    def _tell(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            self.listeners[decision.replica](decision)


class Admission:
    def __init__(self) -> None:
        self.replica = secrets.token_hex(6)
        self.coordinator = Coordinator()
        self.coordinator.listeners[self.replica] = self.decided
        self.waiting: dict[str, tuple[Ticket, asyncio.Future[Decision]]] = {}
        self.running: dict[str, tuple[Ticket, str]] = {}
        self._pods: Pods = {}
        self._numbers = count()
        self._send: Send = self._send_here
        self._send(Join({}, []))

    def use(self, send: Send | None) -> None:
        """Moves to another replica's scheduler, or with None to this one's, with all that is in flight."""
        send = send or self._send_here
        if send == self._send:
            return
        self._send(Leave())
        self._send = send
        send(Join(self._pods, list(self.running.values())))
        for ticket, _ in list(self.waiting.values()):
            send(Submit(ticket))

    def set_pods(self, pods: Pods) -> None:
        self._pods = pods
        self._send(SetPods(pods))

    def new_id(self) -> str:
        return f"{self.replica}-{next(self._numbers)}"

    async def acquire(self, ticket: Ticket, timeout: float, keep_waiting: Callable[[], bool]) -> Decision:
        """`keep_waiting` is asked at each timeout. The caller must `release` the ticket, however this ends."""
        answer: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self.waiting[ticket.id] = ticket, answer
        self._send(Submit(ticket))
        while not answer.done():
            await asyncio.wait([answer], timeout=max(timeout, 0.01))
            if not answer.done() and not keep_waiting():
                self._send(Expire(ticket.id))
                await asyncio.wait([answer], timeout=_ANSWER_SECONDS)
                break
        return answer.result() if answer.done() else Decision(self.replica, ticket.id, refused="capacity")

    def release(self, ticket: str, *, finished: bool = False) -> None:
        if self.running.pop(ticket, None) or self.waiting.pop(ticket, None):
            self._send(Release(ticket, finished))

    def decided(self, decision: Decision) -> None:
        if decision.ticket in self.waiting:
            ticket, answer = self.waiting.pop(decision.ticket)
            if decision.pod:
                self.running[ticket.id] = ticket, decision.pod
            answer.set_result(decision)

    def _send_here(self, message: Message) -> None:
        self.coordinator.handle(self.replica, message)
