"""Qwen3-TTS, MOSS and EasyMagpie on the cards that their defaults were written for, by upstream's values."""

import dataclasses

import pytest
from vllm_omni.config import pipeline_registry

from e2e.upstream.oracle import CATALOG, rendered, start
from e2e.upstream.test_bundled import COMPARED

CARDS = ["H100", "H200", "B200", "MI300X"]
QWEN = [
    f"qwen3-tts-{name}"
    for name in ("1.7b-customvoice", "1.7b-base", "1.7b-voicedesign", "0.6b-customvoice", "0.6b-base")
]
# Architecture, then the talker's and the codec's fraction and sequences, then the chunk's frames.
MOSS = {
    "moss-tts": ("MossTTSDelayModel", [(0.6, 4), (0.12, 1)], 25),
    "moss-tts-v1.5": ("MossTTSDelayModel", [(0.6, 4), (0.12, 1)], 25),
    "moss-ttsd-v1.0": ("MossTTSDelayModel", [(0.6, 4), (0.12, 1)], 25),
    "moss-soundeffect": ("MossTTSDelayModel", [(0.6, 4), (0.12, 1)], 25),
    "moss-voicegenerator": ("MossTTSDelayModel", [(0.6, 8), (0.12, 1)], 25),
    "moss-tts-realtime": ("MossTTSRealtime", [(0.6, 8), (0.12, 8)], 15),
    "moss-tts-local-v1.5": ("MossTTSLocalModel", [(0.6, 64), (0.3, 64)], 15),
}


@pytest.fixture
def run(tmp_path):
    def run(variant, hardware, **spec):
        (engine,) = rendered({"model": {"variant": variant}, "hardware": hardware, **spec}).engines
        return start(engine, tmp_path)

    return run


def each(started, key):
    return [arguments.get(key) for arguments in started.engine_args]


def test_no_recipe_for_an_accelerator_is_left_out():
    tested = {*QWEN, *MOSS, "moss-tts-nano", "easymagpie", *COMPARED}
    served = {name for name, it in CATALOG.recipes.items() if it.platforms != ["cpu"] and not it.unservable}
    assert served == tested


@pytest.mark.parametrize("aligner", [False, True])
@pytest.mark.parametrize("hardware", [*CARDS, "Ascend310P", "Ascend910B"])
@pytest.mark.parametrize("variant", QWEN)
def test_qwen(run, variant, hardware, aligner):
    started = run(variant, hardware, stages={"aligner": {}} if aligner else {})
    count = 3 if aligner else 2
    assert each(started, "model_stage") == ["qwen3_tts", "code2wav", "forced_aligner"][:count]
    assert each(started, "async_chunk") == [True, True, False][:count]
    dtypes = ["float16"] * 3 if hardware == "Ascend310P" else ["auto", "bfloat16", "bfloat16"]
    assert each(started, "dtype") == dtypes[:count]
    assert each(started, "use_v2_model_runner") == [hardware in ("H100", "H200", "B200") and not aligner] * count
    assert each(started, "enforce_eager")[:2] == [hardware == "Ascend310P", hardware in ("MI300X", "Ascend310P")]
    assert each(started, "gpu_memory_utilization")[:2] == [0.3, 0.3]
    assert sum(each(started, "gpu_memory_utilization")) < 0.75
    assert [stage.runtime_config.devices for stage in started.stages] == ["0"] * count
    assert (started.sampling(0).min_tokens, started.sampling(0).seed) == (2, None)
    connector = started.connector(1)
    assert connector.name == "SharedMemoryConnector"
    assert (connector.extra["codec_chunk_frames"], connector.extra["codec_left_context_frames"]) == (25, 72)
    if hardware == "Ascend910B":
        assert [stage.compilation_config.cudagraph_mode.name for stage in started.stages[:2]] == ["PIECEWISE"] * 2


@pytest.mark.parametrize("hardware", CARDS)
@pytest.mark.parametrize("variant", MOSS)
def test_moss(run, variant, hardware):
    started = run(variant, hardware)
    architecture, budgets, frames = MOSS[variant]
    assert each(started, "model_arch") == [architecture, "MossTTSCodecDecoder"]
    assert list(zip(each(started, "gpu_memory_utilization"), each(started, "max_num_seqs"), strict=True)) == budgets
    assert each(started, "async_chunk") == each(started, "trust_remote_code") == [True, True]
    assert each(started, "use_v2_model_runner") == [False, False]
    assert each(started, "enforce_eager")[1] == (hardware == "MI300X" or "local" not in variant)
    assert started.connector(1).extra["codec_chunk_frames"] == frames


@pytest.mark.parametrize("hardware", CARDS)
def test_moss_nano(run, hardware):
    started = run("moss-tts-nano", hardware)
    assert each(started, "model_stage") == ["moss_tts_nano"]
    assert (each(started, "max_num_seqs"), each(started, "async_chunk")) == ([1], [False])
    assert each(started, "enforce_eager") == [True]


@pytest.mark.parametrize("hardware", ["H100", "H200", "B200"])
def test_easymagpie_on_a_pipeline_of_its_shape(run, monkeypatch, hardware):
    """The plugin is in no package index and needs vLLM-Omni 0.24, so this holds only the keys and their values."""
    with pytest.raises(Exception, match="easymagpie"):
        run("easymagpie", hardware, **CONVERTED)
    pipelines = pipeline_registry.OMNI_PIPELINES
    monkeypatch.setitem(pipelines, "easymagpie", dataclasses.replace(pipelines["qwen3_tts"], model_type="easymagpie"))
    started = run("easymagpie", hardware, **CONVERTED)
    assert each(started, "dtype") == ["float16", "float32"]
    assert each(started, "gpu_memory_utilization") == [0.5, 0.35]
    assert each(started, "worker_cls") == ["easymagpie_vllm_omni.runner.EasyMagpieGPUARWorker", None]
    assert each(started, "enable_chunked_prefill") == [True, False]
    assert started.connector(1).extra["codec_startup_chunk_frames"] == [6, 6]


CONVERTED = {"model": {"variant": "easymagpie", "source": {"persistentVolumeClaim": {"claimName": "converted"}}}}
