import json
from dataclasses import replace

import pytest

from tests.rollout.world import World, serving
from tts_operator.cluster import kinds


@pytest.mark.parametrize(("commit", "warned"), [("abc", True), ("claim", False)])
def test_a_side_model_that_a_claim_lacks_is_named(commit, warned):
    class OnClaim(World):
        def read_spec(self, document):
            return replace(super().read_spec(document), on_claim=True)

    world = OnClaim()
    world.commits = {"acme/codec": commit}
    world.edit("good-cached")
    assert world.settle().status.phase == "Serving"
    assert any("no side-models/acme/codec" in warning for warning in world.status.warnings) == warned


@pytest.mark.parametrize(("versions", "reason"), [("11", None), ("12", "SourceChanged")])
def test_the_pods_of_a_split_candidate_must_have_fetched_the_same(versions, reason):
    world = World()
    world.edit("good-split")
    world.settle(until=lambda: world.status.phase == "Verifying")
    for pod, version in zip(world.live(("talker", "codec")), versions, strict=True):
        ended = {"exitCode": 0, "message": json.dumps({"commits": {"s3://models/a": version}})}
        status = world.api.objects[kinds.POD][pod.name]["status"]
        world.set_status(
            kinds.POD, pod.name, **status, initContainerStatuses=[{"name": "fetch", "state": {"terminated": ended}}]
        )
    rejection = world.settle().status.rejection
    assert (rejection and rejection.reason) == reason


def test_a_later_pod_that_refuses_changed_files_is_named_with_that_reason():
    world = serving()
    world.edit(replicas=2)
    world.reconcile()
    world.run_controllers()
    (pod,) = (it for it in world.live() if not it.ready)
    ended = {"exitCode": 1, "message": json.dumps({"reason": "SourceChanged", "message": "Other files."})}
    world.set_status(kinds.POD, pod.name, initContainerStatuses=[{"name": "fetch", "state": {"terminated": ended}}])
    world.reconcile()
    assert (world.reason(), "Other files" in world.condition().message) == ("SourceChanged", True)
    assert world.condition("Available").status == "True"
