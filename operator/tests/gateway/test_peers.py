"""Replicas linked over real sockets."""

import asyncio
import socket
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from tests.gateway.servers import until
from tts_operator.gateway import peers
from tts_operator.gateway.admission import Admission
from tts_operator.gateway.scheduler import Pod, Ticket

CAPACITY = 6


class Replica:
    def __init__(self):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.admission, self.session = Admission(), aiohttp.ClientSession()
        self.admission.set_pods({"m": [Pod("a", CAPACITY)]})
        self.peers = peers.Peers(self.admission, self.session)
        self.server, self.listener, self.tasks = web.Server(self.peers.accept, handler_cancellation=True), None, []

    async def start(self, replicas):
        self.listener = await asyncio.get_running_loop().create_server(self.server, sock=self.socket)
        self.peers.update(it.address for it in replicas)

    async def die(self):
        if self.listener:
            self.listener.close()
        self.socket.close()
        for task in self.tasks:
            task.cancel()
        self.admission.waiting.clear()
        self.admission.running.clear()
        self.peers.update([])
        for connection in self.server.connections:
            connection.force_close()
        await self.session.close()

    def ask(self, times, **limits):
        for _ in range(times):
            ticket = Ticket(
                id=self.admission.new_id(), model="m", client="c", stream=True, size=9, max_queue=99, **limits
            )
            self.tasks.append(asyncio.create_task(self.admission.acquire(ticket, 600, lambda: True)))

    @property
    def joined(self):
        return len(self.admission.coordinator.scheduler.replicas)

    @property
    def running(self):
        return len(self.admission.running)

    async def settled(self):
        """A refusal comes back behind every decision that was made before it."""
        await asyncio.sleep(0)
        ticket = Ticket(id=self.admission.new_id(), model="none", client="c", stream=True, size=9)
        assert (await self.admission.acquire(ticket, 600, lambda: True)).refused == "queue_full"


@pytest.fixture
async def three(monkeypatch):
    # So that a loaded machine is not taken for a partition.
    monkeypatch.setattr(peers, "_HEARTBEAT_SECONDS", 600)
    monkeypatch.setattr(peers, "_JOIN_SECONDS", 600)
    async with AsyncExitStack() as stack:
        replicas = [Replica() for _ in range(3)]
        for replica in replicas:
            stack.push_async_callback(replica.die)
        yield replicas


async def linked(replicas):
    for replica in replicas:
        await replica.start(replicas)
    await until(lambda: replicas[0].joined == len(replicas) == 1 + min(it.peers.linked for it in replicas))


async def running(replicas):
    for replica in (*replicas, *replicas):
        await replica.settled()
    return sum(it.running for it in replicas)


async def test_one_replica_can_use_the_whole_capacity_and_all_together_no_more(three):
    await linked(three)
    three[2].ask(CAPACITY)
    assert await running(three) == CAPACITY
    three[0].ask(2)
    three[1].ask(2)
    assert await running(three) == CAPACITY
    for ticket in list(three[2].admission.running):
        three[2].admission.release(ticket)
    assert await running(three) == 4


async def test_a_clients_limit_holds_over_all_replicas(three):
    await linked(three)
    for replica in three:
        replica.ask(2, max_concurrency=2)
    assert await running(three) == 2


async def test_the_next_oldest_takes_over_with_what_is_running_and_waiting(three):
    oldest, second, third = three
    await linked(three)
    oldest.ask(2)
    third.ask(4)
    assert await running(three) == CAPACITY
    second.ask(5)
    await second.settled()
    await oldest.die()
    await until(lambda: second.joined == 2 and second.running)
    assert await running([second, third]) == CAPACITY
    assert (second.running, third.running) == (2, 4)


async def test_a_replica_that_dies_gives_its_places_back(three):
    await linked(three)
    three[2].ask(CAPACITY)
    await three[2].settled()
    three[1].ask(CAPACITY)
    await three[2].die()
    await until(lambda: three[1].running == CAPACITY)


async def test_a_broken_link_frees_none_of_a_live_replicas_places(three):
    oldest, second, third = three
    await linked(three)
    third.ask(CAPACITY)
    await third.settled()
    second.ask(2)
    await second.settled()
    before = set(oldest.admission.coordinator.scheduler.replicas)
    third.peers.update([second.address])
    third.peers.update(it.address for it in three)
    await until(lambda: oldest.joined == 3 and set(oldest.admission.coordinator.scheduler.replicas) != before)
    assert await running(three) == CAPACITY


async def test_a_replica_that_does_not_answer_keeps_its_share(three, monkeypatch):
    monkeypatch.setattr(peers, "_JOIN_SECONDS", 0.01)
    first, second, frozen = three
    for replica in (first, second):
        await replica.start(three)
    await until(lambda: first.joined == 2 and first.peers.unreachable == 1)
    second.ask(CAPACITY)
    await until(lambda: second.running)
    assert await running([first, second]) == CAPACITY * 2 // 3
    await frozen.die()
    await until(lambda: second.running == CAPACITY)


async def test_a_linked_replica_that_freezes_is_noticed(three, monkeypatch):
    monkeypatch.setattr(peers, "_HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(peers, "_JOIN_SECONDS", 0.01)
    oldest, second, _ = three
    greeted = []

    async def greet_once_and_freeze(request):
        if not greeted:
            socket = web.WebSocketResponse(autoping=False)
            await socket.prepare(request)
            await socket.send_bytes(b'{"started": 0, "replica": "frozen"}')
            greeted.append(await socket.receive_bytes())  # It has joined.
        await asyncio.Event().wait()

    oldest.server.request_handler = greet_once_and_freeze
    await oldest.start([])
    await second.start([oldest])
    await until(lambda: greeted)
    second.ask(CAPACITY)
    await until(lambda: second.running)
    assert (second.running, second.peers.unreachable) == (CAPACITY // 2, 1)


@pytest.mark.parametrize(
    ("source", "known"), [("192.0.2.7", True), ("::ffff:192.0.2.7", True), ("192.0.2.8", False), ("127.0.0.6", False)]
)
async def test_only_a_listed_address_may_join(three, monkeypatch, source, known):
    monkeypatch.setattr(three[0].peers, "_links", {"192.0.2.7:8001": None})  # Never dialled.
    assert await three[0].peers._is_peer(source) == known
    monkeypatch.undo()
