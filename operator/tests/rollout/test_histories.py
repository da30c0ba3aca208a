"""Random histories of edits, verdicts, pod losses, stale reads and kills, with the guarantees checked at each write."""

import os
import random
from collections import Counter
from dataclasses import replace

from tests.rollout.world import ENGINES, World, revision
from tts_operator.rollout.capacity import surge, unavailable

HISTORIES = int(os.environ.get("PLANNER_HISTORIES", "150"))
GOOD = ["good-a", "good-b", "good-c", "good-split", "good-cached"]
BAD = {
    "wrong": "CanaryFailed",
    "wrong-split": "CanaryFailed",
    "crash": "Crashed",
    "slow": "StartupTimeout",
    "unpullable": "ImagePullFailed",
}
UNPLACEABLE = ["homeless", "lame-split"]


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.world = World()
        self.lost = set()
        self.reasons = set()

    def run(self):
        self.world.edit(self.random.choice(GOOD), replicas=self.random.randint(1, 3), **self.limits())
        moves = [self.edit, self.mishap, self.wait, self.progress]
        for move in self.random.choices(moves, weights=[3, 2, 1, 12], k=self.random.randint(6, 30)):
            move()
        self.check_that_it_settles()

    def limits(self):
        return {"max_surge": self.random.choice([0, 1, 1, 2, "50%"]), "max_unavailable": self.random.choice([0, 0, 1])}

    def edit(self):
        world, pick = self.world, self.random.choice
        pick(
            [
                lambda: world.edit(pick(GOOD)),
                lambda: world.edit(pick(GOOD)),
                lambda: world.edit(pick([*BAD, *UNPLACEABLE, None])),
                lambda: world.edit(world.status.retiring_revision or world.status.stable_revision or ""),
                lambda: world.edit(replicas=pick([0, 1, 2, 4])),
                lambda: world.edit(**self.limits(), codec_pods=pick([1, 2])),
                lambda: world.edit(paused=pick([True, False]), approval=pick(["Manual", "Automatic"])),
                lambda: world.edit(retry=str(self.random.random()), promote=world.status.candidate_revision or ""),
                lambda: world.edit(canary={"stress": pick([True, False])}),
            ]
        )()

    def mishap(self):
        world, dice = self.world, self.random.random()
        if dice < 0.6 and (pods := world.live(ENGINES)):
            name = self.random.choice(pods).name
            self.lost.add(name)
            world.delete_pod(name)
        elif dice < 0.8:
            world.run_jobs(inconclusive=True)
        elif target := world.intent.target:
            world.intent = replace(world.intent, target=revision(target.name, release=2))  # An operator upgrade.

    def wait(self):
        self.world.wait(self.random.choice([5, 30, 400]))

    def progress(self):
        world, chance = self.world, self.random.random
        self.operate(killed_after=self.random.randint(1, 4) if chance() < 0.15 else None)
        if chance() < 0.9:
            world.run_controllers()
        world.run_kubelet(lambda: chance() < 0.8)
        if chance() < 0.8:
            world.run_jobs()
        self.check_gate()
        world.wait(1)

    def operate(self, killed_after):
        world, chance = self.world, self.random.random
        observed = world.observe(stale_pods=chance() < 0.2, stale_jobs=chance() < 0.2, may_start=chance() < 0.9)
        informed = world.seen_pods == world.pods
        asked, capacity, events = world.asked(), self.capacity(), len(world.events)
        for count, _ in enumerate(world.writes(observed), 1):
            self.check_gate()
            if count == killed_after:
                world.observe()  # A new process lists everything.
                return
        self.reasons.add(world.reason())
        self.check_budget(asked, informed)
        if informed and not any(event.reason == "ShiftAbandoned" for event in world.events[events:]):
            assert self.capacity() >= min(capacity, world.intent.replicas - unavailable(world.intent))

    def capacity(self):
        """Replicas that take traffic, and will still once the workloads' controller has acted."""
        world = self.world
        ready = Counter((it.revision, it.role, it.slot) for it in world.live(ENGINES) if it.ready)
        kept = Counter({(it.revision, it.role, it.slot): it.replicas for it in world.workloads.values()}) & ready
        admitted = {pod.revision for pod in world.selected()}
        return sum(
            count
            for (name, role, slot), count in kept.items()
            if name in admitted and (role == "engine" or (role == "talker" and kept[name, "codec", slot]))
        )

    def check_gate(self):
        world = self.world
        for pod in world.selected():
            assert pod.revision in world.heard, "the Service selects a revision that no canary has passed"
            assert pod.name not in world.stressed, "the Service selects a pod that was stressed"

    def check_budget(self, before, informed):
        world, status = self.world, self.world.status
        asked, ceiling = world.asked(), world.intent.replicas + surge(world.intent)
        assert sum(asked.values()) <= ceiling
        assert set(asked) <= {status.stable_revision, status.retiring_revision, status.candidate_revision}
        assert asked.get(status.candidate_revision, 0) <= 1
        # A rollout takes an accelerator only when those before it have really been given back.
        newcomer = status.candidate_revision or (status.retiring_revision and status.stable_revision)
        if (
            informed
            and not self.lost
            and not world.intent.rollout.paused
            and asked.get(newcomer, 0) > before.get(newcomer, 0)
        ):
            others = [it for it in world.pods.values() if it.role in ENGINES and it.revision != newcomer]
            held = {(it.revision, it.name if it.slot is None else it.slot) for it in others}
            assert len(held) + asked[newcomer] <= ceiling or self.was_launched_earlier()

    def was_launched_earlier(self):
        """The process that found room was killed before it could use it, and the spec has changed since."""
        trial = self.world.status.trial
        return trial and trial.since < self.world.now

    def check_that_it_settles(self):
        world = self.world
        world.edit(paused=False, approval="Automatic")
        target, replicas = world.intent.target and world.intent.target.name, world.intent.replicas
        world.settle(seconds=0 if target in UNPLACEABLE else 3600)
        self.check_gate()
        status = world.status
        self.reasons.add(world.reason())
        if target is None:
            assert world.reason() == "InvalidSpec"
        elif replicas == 0:
            assert not world.live()
        elif status.rejection:
            assert status.rejection.reason in (BAD.get(target), "CanaryUnavailable", "Unschedulable")
        elif target in UNPLACEABLE:
            assert world.reason() == "Unschedulable"
            return
        else:
            assert (target in GOOD, status.phase, status.stable_revision) == (True, "Serving", target)
        expected = [status.stable_revision] * replicas if status.stable_revision else []
        assert [pod.revision for pod in world.selected() if pod.ready] == expected
        assert [pod.revision for pod in world.live()] == expected
        assert status.ready_replicas == len(expected)
        assert {it.revision for it in world.workloads.values()} <= {status.stable_revision}
        assert len(world.records) <= 6


def test_guarantees_hold_and_every_history_settles():
    reasons = Counter()
    for seed in range(HISTORIES):
        history = History(seed)
        try:
            history.run()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        reasons.update(history.reasons)
    # The histories are worth something only if they reach these.
    assert {"Serving", "Shifting", "CanaryFailed", "WaitingForRoom", "Paused", "InvalidSpec"} <= set(reasons)
