"""The default chunk sizes by upstream's own arithmetic, against the alert's threshold."""

from itertools import accumulate

import pytest
from vllm_omni.benchmarks.audio_continuity import compute_continuity_stats
from vllm_omni.model_executor.stage_input_processors.chunk_size_utils import parse_chunk_ramp

from e2e.upstream.oracle import rendered, start

FRAME_SECONDS, ALERT_SECONDS = 0.08, 0.25


def longest_gap(tmp_path, variant, real_time_factor, **connector):
    connectors = [{"from": "talker", "to": "codec", "type": "SharedMemory", **connector}]
    (engine,) = rendered({"model": {"variant": variant}, "hardware": "H100", "connectors": connectors}).engines
    extra = start(engine, tmp_path).connector(0).extra
    steady = extra["codec_chunk_frames"]
    sizes = [*(parse_chunk_ramp(extra) or [extra.get("initial_codec_chunk_frames", steady)]), steady, steady]
    arrivals = [frames * FRAME_SECONDS * real_time_factor for frames in accumulate(sizes)]
    return compute_continuity_stats(arrivals, [size * 1920 * 2 for size in sizes], 24000).max_underrun_s


@pytest.mark.parametrize("variant", ["qwen3-tts-1.7b-base", "moss-tts-local-v1.5", "moss-tts-realtime"])
def test_an_engine_twice_as_fast_as_real_time_does_not_fire_the_alert(tmp_path, variant):
    assert longest_gap(tmp_path, variant, 0.5) < ALERT_SECONDS


@pytest.mark.parametrize("variant", ["qwen3-tts-1.7b-base", "moss-tts-local-v1.5"])
def test_upstreams_first_chunk_would(tmp_path, variant):
    assert longest_gap(tmp_path, variant, 0.3, extra={"initial_codec_chunk_frames": 1}) > ALERT_SECONDS
