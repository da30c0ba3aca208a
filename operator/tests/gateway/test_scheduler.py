from collections import Counter
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tts_operator.gateway.scheduler import Pod, Scheduler, Ticket


class Fleet:
    """One replica's scheduler, with a clock and a record of its decisions."""

    def __init__(self, *pods):
        self.scheduler, self.now, self.decisions, self._ids = Scheduler(), 0.0, {}, count()
        self.scheduler.join("r", {"m": list(pods)}, [], 0)

    def note(self, decisions):
        self.decisions |= {it.ticket: it for it in decisions}
        return [it.ticket for it in decisions]

    def submit(self, client="c", size=100, **more):
        fields = {"model": "m", "stream": True, "max_queue": 100} | more
        ticket = Ticket(id=f"{client}{next(self._ids)}", client=client, size=size, **fields)
        self.note(self.scheduler.submit("r", ticket, self.now))
        return ticket.id

    def release(self, ticket):
        return self.note(self.scheduler.release(ticket, True, self.now))

    def pod_of(self, ticket):
        return self.decisions[ticket].pod

    def order_after(self, ticket):
        order = []
        while granted := self.release(ticket):
            (ticket,) = granted
            order.append(ticket)
        return order


def test_one_long_text_outweighs_several_short_ones():
    fleet = Fleet(Pod("a", 8), Pod("b", 8))
    busy = fleet.pod_of(fleet.submit(size=2000))
    assert busy not in {fleet.pod_of(fleet.submit(size=50)) for _ in range(5)}


def test_work_that_is_nearly_done_counts_little():
    fleet = Fleet(Pod("a", 8), Pod("b", 8))
    nearly_done = fleet.pod_of(fleet.submit(size=1000))
    fleet.now = 49
    fleet.submit(size=200)
    assert fleet.pod_of(fleet.submit()) == nearly_done


def test_the_pace_of_a_model_is_learnt_from_finished_requests():
    fleet = Fleet(Pod("a", 8), Pod("b", 8))
    first = fleet.submit(size=100)
    fleet.now = 100
    fleet.release(first)
    slow = fleet.pod_of(fleet.submit(size=100))
    fleet.now = 150
    fleet.submit(size=10)
    assert fleet.pod_of(fleet.submit()) != slow


@pytest.mark.parametrize(("weights", "shares"), [((1, 1), (200, 200)), ((3, 1), (300, 100)), ((5, 95), (20, 380))])
def test_calls_one_after_another_are_shared_by_weight(weights, shares):
    fleet, got = Fleet(Pod("a", 4, weights[0]), Pod("b", 4, weights[1])), Counter()
    for _ in range(400):
        ticket = fleet.submit()
        got[fleet.pod_of(ticket)] += 1
        fleet.release(ticket)
    assert (got["a"], got["b"]) == pytest.approx(shares, abs=2)


def test_a_pod_that_was_long_busy_gets_no_run_of_turns():
    fleet, got = Fleet(Pod("a", 4), Pod("b", 4)), []
    long = fleet.submit()
    for _ in range(50):
        fleet.release(fleet.submit())
    fleet.release(long)
    for _ in range(10):
        got.append(fleet.pod_of(ticket := fleet.submit()))
        fleet.release(ticket)
    assert 4 <= got.count("a") <= 6


def test_clients_take_turns_however_many_one_has_queued():
    fleet = Fleet(Pod("a", 1))
    running, *_ = (fleet.submit("flood") for _ in range(6))
    for _ in range(2):
        fleet.submit("quiet")
    assert [it[0] for it in fleet.order_after(running)] == list("qfqffff")


def test_a_client_with_fewer_running_goes_first():
    fleet = Fleet(Pod("a", 3))
    running = [fleet.submit("flood") for _ in range(4)]
    whole = fleet.submit("quiet", stream=False)
    assert fleet.release(running[0]) == [whole]


def test_streams_go_ahead_of_whole_files_and_a_retry_ahead_of_both():
    fleet = Fleet(Pod("a", 1))
    running, whole, stream, retry = (fleet.submit(**it) for it in ({}, {"stream": False}, {}, {"resumed": True}))
    assert fleet.order_after(running) == [retry, stream, whole]


def test_a_long_text_gives_way_to_short_ones_for_a_second_at_most():
    fleet = Fleet(Pod("a", 1))
    running, long = fleet.submit(), fleet.submit(size=50_000)
    fleet.now = 0.5
    soon = fleet.submit(size=30)
    fleet.now = 1
    later = fleet.submit(size=30)
    assert fleet.order_after(running) == [soon, long, later]


def test_a_client_at_its_limit_does_not_starve_its_other_model():
    fleet = Fleet()
    fleet.scheduler.set_pods("r", {"m": [Pod("a", 9)], "n": [Pod("b", 9)]}, 0)
    running, *_ = (fleet.submit(stream=False, max_concurrency=1) for _ in range(3))
    stream = fleet.submit(model="n", max_concurrency=1)
    assert fleet.release(running) == [stream]


def test_a_full_queue_refuses_the_client_that_fills_it():
    fleet = Fleet(Pod("a", 1))
    *_, newest = (fleet.submit("flood", max_queue=3) for _ in range(4))
    quiet = fleet.submit("quiet", max_queue=3)
    assert quiet not in fleet.decisions
    assert fleet.decisions[newest].refused == "queue_full"


@pytest.mark.parametrize(
    ("pods", "limit", "reason"),
    [([Pod("a", 1)], None, "capacity"), ([Pod("a", 9)], 1, "client_concurrency"), ([], None, "no_pod")],
)
def test_a_refusal_names_what_was_waited_for(pods, limit, reason):
    fleet = Fleet(*pods)
    fleet.submit(max_concurrency=limit)
    (decision,) = fleet.scheduler.expire(fleet.submit(max_concurrency=limit), 2)
    assert decision.refused == reason


def test_characters_come_back_at_their_rate_and_retry_after_says_when():
    fleet, rate = Fleet(Pod("a", 9)), {"characters_per_minute": 600}
    assert fleet.pod_of(fleet.submit(characters=600, **rate))
    refused = fleet.decisions[fleet.submit(characters=100, **rate)]
    assert (refused.refused, refused.retry_after) == ("client_characters", 10)
    fleet.now = 9.9
    assert not fleet.pod_of(fleet.submit(characters=100, **rate))
    fleet.now = 10
    assert fleet.pod_of(fleet.submit(characters=100, **rate))


def test_a_request_that_got_no_pod_costs_no_characters():
    fleet, whole_minute = Fleet(Pod("a", 1)), {"characters_per_minute": 600, "characters": 600}
    running = fleet.submit("other")
    fleet.scheduler.expire(fleet.submit(**whole_minute), 0)
    fleet.release(running)
    assert fleet.pod_of(fleet.submit(**whole_minute))


@pytest.mark.parametrize(("share", "admitted"), [(0, 0), (1 / 3, 2), (0.5, 3), (0.01, 1), (1, 6)])
def test_a_scheduler_gives_out_only_its_share(share, admitted):
    fleet = Fleet(Pod("a", 6))
    fleet.scheduler.set_share(share, 0)
    for _ in range(9):
        fleet.submit()
    assert len(fleet.decisions) == admitted


def test_a_request_that_is_reported_again_under_a_new_name_counts_once():
    fleet, pods = Fleet(Pod("a", 1)), {"m": [Pod("a", 1)]}
    ticket = Ticket(id="moved", model="m", client="c", stream=True, size=9)
    for name in ("old", "new"):
        fleet.scheduler.join(name, pods, [(ticket, "a")], 0)
    waiting = fleet.submit()
    assert not fleet.scheduler.leave("old", 0)
    assert fleet.release("moved") == [waiting]


CAPACITY = {"m": {"a": 1, "b": 2, "c": 3}, "n": {"d": 2}}
LIMITS = {"one": 1, "three": 3, "free": None}
PER_MINUTE = 600
replicas = st.sampled_from(["r", "s"])
urls = st.frozensets(st.sampled_from("abcd"))


class Histories(RuleBasedStateMachine):
    """Keeps its own books from the decisions alone, and holds the scheduler to them."""

    def __init__(self):
        super().__init__()
        self.scheduler, self.now, self.ids = Scheduler(), 0.0, count()
        self.waiting, self.running, self.charged = {}, {}, []
        self.views = {replica: set("abcd") for replica in "rs"}
        for replica in self.views:
            self.scheduler.join(replica, self.pods(replica), [], 0)

    def pods(self, replica):
        return {
            model: [Pod(url, capacity) for url, capacity in pods.items() if url in self.views[replica]]
            for model, pods in CAPACITY.items()
        }

    def allowed(self, replica, ticket):
        pods = self.views[replica] & CAPACITY[ticket.model].keys()
        return pods if ticket.only is None else pods & ticket.only

    def note(self, decisions):
        for decision in decisions:
            replica, ticket, since = self.waiting.pop(decision.ticket)  # Fails on a second decision.
            assert decision.replica == replica
            assert bool(decision.pod) != bool(decision.refused)
            if decision.pod:
                assert decision.pod in self.allowed(replica, ticket)
                self.running[ticket.id] = replica, ticket, decision.pod
                self.charged.append((since, ticket))

    @rule(
        replica=replicas,
        model=st.sampled_from("mmn"),
        client=st.sampled_from(list(LIMITS)),
        stream=st.booleans(),
        size=st.integers(1, 400),
        only=st.none() | urls,
        times=st.integers(1, 4),
    )
    def submit(self, replica, model, client, stream, size, only, times):
        for _ in range(times):
            ticket = Ticket(
                id=str(next(self.ids)),
                model=model,
                client=client,
                stream=stream,
                size=size,
                characters=size,
                only=only,
                max_concurrency=LIMITS[client],
                characters_per_minute=PER_MINUTE if client == "three" else None,
                max_queue=4,
            )
            self.waiting[ticket.id] = replica, ticket, self.now
            self.note(self.scheduler.submit(replica, ticket, self.now))

    @precondition(lambda self: self.running or self.waiting)
    @rule(data=st.data(), finished=st.booleans())
    def release(self, data, finished):
        ticket = data.draw(st.sampled_from([*self.running, *self.waiting]))
        _ = self.running.pop(ticket, None) or self.waiting.pop(ticket)
        self.note(self.scheduler.release(ticket, finished, self.now))

    @precondition(lambda self: self.running or self.waiting)
    @rule(data=st.data())
    def expire(self, data):
        ticket = data.draw(st.sampled_from([*self.waiting, *self.running]))
        self.note(self.scheduler.expire(ticket, self.now))
        assert ticket not in self.waiting

    @rule(seconds=st.floats(0, 20))
    def wait(self, seconds):
        self.now += seconds

    @rule(replica=replicas, view=urls)
    def pods_change(self, replica, view):
        self.views[replica] = view
        self.note(self.scheduler.set_pods(replica, self.pods(replica), self.now))

    @rule(replica=replicas)
    def replica_restarts(self, replica):
        self.waiting = {key: it for key, it in self.waiting.items() if it[0] != replica}
        self.running = {key: it for key, it in self.running.items() if it[0] != replica}
        self.note(self.scheduler.leave(replica, self.now))
        self.note(self.scheduler.join(replica, self.pods(replica), [], self.now))

    @rule()
    def another_takes_over(self):
        self.scheduler, self.charged = Scheduler(), []
        self.scheduler.set_share(0, self.now)
        for replica in self.views:
            running = [(ticket, pod) for of, ticket, pod in self.running.values() if of == replica]
            self.note(self.scheduler.join(replica, self.pods(replica), running, self.now))
            for of, ticket, _ in list(self.waiting.values()):
                if of == replica:
                    self.waiting[ticket.id] = of, ticket, self.now
                    self.note(self.scheduler.submit(replica, ticket, self.now))
        self.note(self.scheduler.set_share(1, self.now))

    def room(self):
        load = Counter(pod for *_, pod in self.running.values())
        return {url: capacity - load[url] for pods in CAPACITY.values() for url, capacity in pods.items()}

    def room_of(self, client):
        return (LIMITS[client] or 99) - sum(ticket.client == client for _, ticket, _ in self.running.values())

    @invariant()
    def no_pod_or_client_is_over_its_limit(self):
        assert min(self.room().values()) >= 0
        assert min(map(self.room_of, LIMITS)) >= 0

    @invariant()
    def nothing_waits_that_could_run(self):
        room = self.room()
        for replica, ticket, _ in self.waiting.values():
            assert not (self.room_of(ticket.client) and any(room[pod] for pod in self.allowed(replica, ticket)))

    @invariant()
    def no_queue_is_too_long(self):
        assert max(Counter(ticket.model for _, ticket, _ in self.waiting.values()).values(), default=0) <= 4

    @invariant()
    def no_client_outruns_its_rate(self):
        spent = sum(ticket.characters for _, ticket in self.charged if ticket.client == "three")
        began = min((since for since, _ in self.charged), default=0)
        assert spent <= PER_MINUTE + (self.now - began) * PER_MINUTE / 60 + 1e-6


TestHistories = Histories.TestCase
TestHistories.settings = settings(max_examples=60, stateful_step_count=40)
