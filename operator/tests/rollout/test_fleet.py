from dataclasses import replace
from datetime import timedelta

from tests.rollout.world import STARTUP_SECONDS, World, serving


def stop_scheduling(world):
    """No new pod finds a node from here on."""
    world._fate = lambda pod: {}
    run = world.run_kubelet

    def run_kubelet(*args):
        run(*args)
        for pod in world.live(("engine", "talker", "codec")):
            if not pod.ready:
                world.pods[pod.name] = replace(pod, scheduled=None, unschedulable="0/3 nodes are available")

    world.run_kubelet = run_kubelet


def test_more_codec_pods_restart_no_talker_and_need_no_canary():
    world = serving("good-split", replicas=2)
    talkers = world.live()
    world.edit(codec_pods=3)
    world.settle()
    assert (world.live(), len(world.orders)) == (talkers, 1)
    assert [(it.role, it.ready) for it in world.status.stages] == [("talker", 2), ("codec", 6)]


def test_scaling_down_takes_the_replica_that_does_not_serve():
    world = serving("good-split", replicas=2)
    broken, healthy = sorted(world.live(), key=lambda pod: pod.slot)
    world.pods[broken.name] = replace(broken, ready=False)
    world.edit(replicas=1)
    world.reconcile()
    world.run_controllers()
    assert world.live() == [healthy]


def test_the_service_is_touched_shortly_before_a_long_drain_ends():
    def label():
        world.reconcile()
        return world.objects[0]["metadata"]["labels"].get("tts-operator.io/draining")

    world = serving()
    (pod,) = world.live()
    world.delete_pod(pod.name)
    assert label() is None
    world.now = world.plan.wake_at
    assert (label(), world.pods[pod.name].grace_ends - world.now) == (pod.uid, timedelta(seconds=60))
    world.settle()
    assert label() is None


def test_a_partly_scheduled_replica_gives_its_cards_back_and_is_tried_again():
    world = World()
    world.edit("lame-split")
    world.settle(seconds=STARTUP_SECONDS / 2)
    assert world.pods == {}
    assert (world.reason(), world.status.rejection) == ("Unschedulable", None)
    assert "the codec pod waits for a node with a free H100" in world.status.condition("Ready").message
    world.wait(STARTUP_SECONDS)
    assert len(world.settle().live()) == 1


def test_the_disruption_budget_stops_waiting_for_a_replica_that_has_no_node():
    def allowed():
        return next(it for it in world.objects if it["kind"] == "PodDisruptionBudget")["spec"]["maxUnavailable"]

    world = serving(replicas=2)
    stop_scheduling(world)
    world.delete_pod(world.live()[0].name)
    world.settle(seconds=299)
    assert allowed() == 1
    world.settle(seconds=300)
    assert allowed() == 2


def test_a_new_spec_does_not_wait_for_a_shift_that_is_stuck():
    world = serving(replicas=4)
    world.edit("good-b")
    world.settle(until=lambda: world.status.phase == "Shifting")
    stop_scheduling(world)
    world.edit("good-c")
    world.settle(seconds=2 * 300 + 100)  # Stuck one way, and then the other.
    assert (world.status.stable_revision, world.status.candidate_revision) == ("good-a", "good-c")


def test_a_pod_on_a_lost_node_does_not_hold_a_rollout_for_ever():
    world = serving(max_surge=0)
    (pod,) = world.live()
    world.edit("good-b")
    world.reconcile()
    world.run_controllers()
    world.pods[pod.name] = replace(pod, ready=False, grace_ends=world.now + timedelta(seconds=150))
    world.reconcile()
    assert world.reason() == "WaitingForRoom"
    world.wait(150 + 60)
    world.reconcile()
    assert world.asked() == {"good-b": 1}


def test_a_stuck_shift_is_undone_with_no_loss_of_capacity_where_the_old_revision_can_start():
    world = serving(replicas=6)
    world.edit("good-b")
    world.settle(until=lambda: world.status.updated_replicas == 3)
    fate = world._fate
    world._fate = lambda pod: {} if pod.revision == "good-b" else fate(pod)
    world.edit("good-c")
    served = []
    world.settle(seconds=3600, until=lambda: served.append(sum(it.ready for it in world.selected())))
    assert (world.status.stable_revision, min(served)) == ("good-c", 6)
