from tests.rollout.world import World
from tts_operator.controller.cache import Key
from tts_operator.controller.metrics import Metrics

KEY = Key("speech", "narrator")


def test_series_follow_the_rollouts_and_go_with_the_resource():
    metrics, world = Metrics(), World()

    def value(name, **labels):
        own = {"resource_namespace": "speech", "resource_name": "narrator"}
        return metrics.registry.get_sample_value(f"tts_operator_{name}", own | labels)

    for target in ("good-a", "wrong", "good-b"):
        world.edit(target)
        for _ in range(10):
            before = world.status
            world.step()
            metrics.report(KEY, before, world.status, desired=1)

    assert [value("rollouts_total", result=it) for it in ("promoted", "rejected")] == [2, 1]
    assert [value("canary_verdicts_total", kind="gate", verdict=it) for it in ("pass", "fail")] == [2, 1]
    assert [value("phase", phase=it) for it in ("Serving", "Rejected")] == [1, None]
    assert metrics.registry.get_sample_value("tts_operator_canary_duration_seconds_count") == 3

    metrics.forget(KEY)
    assert [sample for family in metrics.collect() for sample in family.samples] == []
