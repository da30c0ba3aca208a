"""How what the pods say of the voice library reaches status."""

import json

from tests.rollout.world import World, serving
from tts_operator.api.voice_library import SIDECAR, STATE_PREFIX, LibraryStatus, SkippedClip
from tts_operator.cluster import kinds
from tts_operator.errors import ApiError

SHORT = {"file": "ada.wav", "cause": "too short"}


def say(world, pod, **state):
    """Gives the pod the sidecar, with this at the end of its log. With no state, the log cannot be read."""
    status = world.api.objects[kinds.POD][pod.name]["status"]
    others = [it for it in status["containerStatuses"] if it["name"] != SIDECAR]
    sidecar = {"name": SIDECAR, "state": {"running": {}}}
    world.set_status(kinds.POD, pod.name, **status | {"containerStatuses": [*others, sidecar]})
    earlier = world.api.logs.get(pod.name)

    def log(query):
        if query["container"] != SIDECAR:
            return earlier(query)
        if not state:
            raise ApiError(500, "no route")
        return f"{STATE_PREFIX}{{}}\n{STATE_PREFIX}{json.dumps(state)}\na warning\n".encode()

    world.api.logs[pod.name] = log


def test_status_follows_the_pods_with_nothing_to_announce_it():
    world = serving(replicas=2)
    assert "voiceLibrary" not in world.resource["status"]
    old, new = world.live()
    for pod in (old, new):
        say(world, pod, complete=True, voices=3, later="ignored")
    assert (world.settle().status.voice_library, world.status.warnings) == (LibraryStatus(voices=3), [])

    kept = SHORT | {"cause": "too short. The voice keeps its earlier clip"}
    say(world, old, complete=True, voices=3, skippedCount=1, skipped=[kept], error="it cannot be read")
    say(world, new, complete=True, voices=2, skippedCount=1, skipped=[SHORT])
    status = world.settle(seconds=10).status
    expected = LibraryStatus(voices=2, skipped_count=1, skipped=[SkippedClip(**SHORT)], error="it cannot be read")
    assert (status.phase, status.voice_library) == ("Serving", expected)
    assert status.warnings == [
        "spec.voiceLibrary: it cannot be read",
        "spec.voiceLibrary: skipped ada.wav; status.voiceLibrary has the cause",
    ]

    for pod in (old, new):
        say(world, pod)
    world.restart_operator()
    assert world.settle(seconds=30).status.voice_library == expected


def test_a_pod_that_waits_for_the_library_says_so():
    world = World()
    world.edit("slow-a")
    (pod,) = world.settle().live()
    say(world, pod, complete=False, error="claim clips cannot be read")
    world.reconcile()
    assert world.reason() == "PodBlocked"
    assert "it waits for the voice library: claim clips cannot be read" in world.condition().message
