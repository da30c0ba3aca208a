"""When the operator reads nodes, and what status makes of them."""

from dataclasses import replace

import pytest

from tests.nodes.samples import H100, L4, node
from tests.nodes.test_passed_over import revision
from tests.rollout.cluster import NO_NODE
from tests.rollout.world import LOOP, OTHER, World
from tts_operator.cluster import kinds
from tts_operator.errors import ApiError


class Waiting(World):
    """Its revision has the pod templates that the operator really renders."""

    def __init__(self, *nodes, target="unschedulable", error=None, **spec):
        self.real, self.listings, self.refusal = revision(**spec), 0, error
        super().__init__()
        self.api.before_read = self.count
        for each in nodes:
            self.api.store(kinds.NODE, each)
        self.edit(target)
        self.settle()

    def count(self, kind):
        self.listings += kind is kinds.NODE
        if kind is kinds.NODE and self.refusal:
            raise self.refusal

    def read_spec(self, document):
        spec = super().read_spec(document)
        return replace(spec, target=spec.target and spec.target.replace(pods=self.real.pods, variant=self.real.variant))


def test_status_follows_the_nodes_and_is_otherwise_still():
    world = Waiting(node("small", L4))
    message, resource, events = world.condition().message, world.resource, world.event_reasons()
    assert "Passed over small: L4; set `hardware: L4`." in message
    assert "Free one" not in message
    world.settle(seconds=240)
    assert (world.resource, world.event_reasons(), world.listings) == (resource, events, 9)

    world.api.store(kinds.NODE, node("full", H100))
    assert world.settle(seconds=30).condition().message.endswith(f"free H100 ({NO_NODE}). Free one or add a node.")


def test_nodes_are_read_only_while_a_pod_waits():
    assert Waiting(target="good").settle(seconds=600).listings == 0
    world = Waiting()
    world.behaviour = lambda pod: "good"
    assert world.settle().settle(seconds=600).status.phase == "Serving"
    assert world.listings == 1


def test_resources_share_one_listing():
    world = Waiting(node("small", L4))
    record = world.spec.target
    assert LOOP.run_until_complete(world.node_reader.listing(OTHER, world.live(), [record], world.now)).groups
    assert world.listings == 1

    # A label that nobody has asked about was not kept.
    pinned = record.replace(pods=revision(podTemplate={"spec": {"nodeSelector": {"pool": "a"}}}).pods)
    world.api.store(kinds.NODE, node("full", H100 | {"pool": "a"}))
    listing = LOOP.run_until_complete(world.node_reader.listing(OTHER, world.live(), [pinned], world.now))
    assert listing.explain(pinned.pods[0], pinned.variant) is None


@pytest.mark.parametrize("status", [403, 500])
def test_without_a_listing_status_gives_the_labels(status):
    world = Waiting(node("small", L4), error=ApiError(status, "no"))
    message = world.condition().message
    assert "nvidia.com/gpu.product" in message
    assert "run `ttsctl doctor`" in message
    assert "No node matches" not in message
    assert world.settle(seconds=29).listings == 1


def test_a_listing_that_fails_changes_nothing():
    world = Waiting(node("small", L4))
    resource, world.refusal = world.resource, ApiError(500, "no")
    assert (world.settle(seconds=30).resource, world.listings) == (resource, 2)


def test_a_parked_replica_keeps_the_explanation():
    world = Waiting(node("small", L4), target="split-partial", topology="Split")
    world.settle(seconds=310)
    assert "is not retried until" in world.condition().message
    assert "`hardware: L4` in stages.codec" in world.condition().message
