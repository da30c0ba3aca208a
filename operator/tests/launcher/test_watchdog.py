import pytest

from tts_operator.launcher.watchdog import Sample, Watchdog, read_sample

METRICS = """\
# HELP vllm_omni:num_requests_running Requests.
vllm_omni:num_requests_running{model_name="a b} 9"} 3.0
vllm_omni:num_requests_waiting{model_name="m"} 4.0
vllm_omni:requests_success_total{finished_reason="stop",model_name="m"} 10.0
vllm_omni:requests_success_total{finished_reason="abort",model_name="m"} 500.0
vllm_omni:requests_success_created{finished_reason="stop",model_name="m"} 1.7e+09
vllm_omni:audio_frames_total{model_name="m",replica="0",stage="1"} 1e+03
vllm:iteration_tokens_total_count{model_name="m",replica="0",stage="0"} 70000.0
vllm:iteration_tokens_total_count{model_name="m",replica="0",stage="1"} 100.0
vllm:generation_tokens_total{model_name="m",replica="0",stage="0"} 42.0
"""


def test_aborts_and_talker_steps_are_not_audio():
    assert read_sample(200, METRICS) == Sample(health=200, in_flight=7, tokens=42, audio=1110)


def first_verdict(sample_at, answers_tests=False):
    """Watches for an hour, and returns when the engine was condemned and why."""
    watchdog = Watchdog(stall=60, now=0)
    for now in range(0, 3600, 2):
        watchdog.observe(sample_at(now), now)
        if answers_tests and watchdog.doubtful(now):
            watchdog.heard()
        if verdict := watchdog.verdict(now, dead_after=3):
            return now, f"{verdict.reason.value}: {verdict}"
    return None


@pytest.mark.parametrize(
    "sample_at",
    [
        pytest.param(lambda t: Sample(200), id="idle"),
        pytest.param(lambda t: Sample(200, 900, tokens=t, audio=t // 30), id="overloaded"),
        pytest.param(lambda t: Sample(200, 8, tokens=t, audio=t // 500), id="long requests that do not stream"),
        pytest.param(lambda t: Sample(0 if t % 100 else 200, 900, t, t), id="too busy for most polls"),
        pytest.param(lambda t: Sample(503 if t == 100 else 200), id="one bad answer"),
    ],
)
def test_a_working_engine_is_left_alone(sample_at):
    assert first_verdict(sample_at) is None


def test_one_lost_request_does_not_condemn_an_engine_that_still_speaks():
    assert first_verdict(lambda t: Sample(200, in_flight=1), answers_tests=True) is None
    assert first_verdict(lambda t: Sample(200, arrived=t), answers_tests=True) is None


@pytest.mark.parametrize(
    ("sample_at", "when", "words"),
    [
        pytest.param(lambda t: Sample(503 if t > 10 else 200), 14, "Crashed: A stage", id="dead stage"),
        pytest.param(lambda t: Sample(0), 122, "Wedged: The engine has not answered", id="frozen"),
        pytest.param(lambda t: Sample(200, 5), 122, "The talker makes no progress", id="nothing moves"),
        pytest.param(lambda t: Sample(200, arrived=t >= 100), 222, "Wedged", id="gauges that miss arrivals"),
        pytest.param(lambda t: Sample(200, t % 20 < 10), 122, "wedged", id="callers give up"),
        pytest.param(lambda t: Sample(200, 5, tokens=t), 602, "a later stage is stuck", id="only the talker moves"),
    ],
)
def test_a_broken_engine_is_condemned(sample_at, when, words):
    now, verdict = first_verdict(sample_at)
    assert now == when
    assert words in verdict
