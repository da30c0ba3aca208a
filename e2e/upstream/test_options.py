"""Each option of the spec reaches the engine, and users' text arrives as it was written."""

import pytest
from vllm.multimodal.media import MediaConnector
from vllm_omni.engine.stage_init_utils import split_devices_for_replicas

from e2e.upstream.oracle import rendered, start

QWEN = {"model": {"variant": "qwen3-tts-1.7b-base"}, "hardware": "H100"}
TEXTS = [
    "${oc.env:HOME}",
    "${missing}",
    r"\${a}",
    r"\\${a} \\ ${",
    "$(POD_IP)",
    "1e5",
    "no",
    "???",
    "a: b # c",
    "é 日本 😀",
]


@pytest.fixture
def run(tmp_path):
    return lambda **spec: start(rendered(QWEN | spec).engines[0], tmp_path)


def test_stage_tuning_is_laid_over_the_recipe(run):
    talker = {
        "gpuMemoryUtilization": 0.5,
        "maxNumSeqs": 32,
        "maxModelLen": 8192,
        "samplingParams": {"temperature": 1, "min_p": 1e-5},
        "engineArgs": {"kv_cache_dtype": "fp8", "subtalker_sampling_params": {"top_k": 10}, "env": {"A": "1"}},
        "unset": ["default_sampling_params.top_k"],
    }
    started = run(stages={"talker": talker}, dtype="float16")
    arguments, sampling = started.engine_args[0], started.sampling(0)
    assert [arguments[key] for key in ("gpu_memory_utilization", "max_num_seqs", "max_model_len")] == [0.5, 32, 8192]
    assert arguments["kv_cache_dtype"] == "fp8"
    assert arguments["subtalker_sampling_params"] == {"do_sample": True, "temperature": 0.9, "top_k": 10, "top_p": 1}
    assert (sampling.temperature, sampling.min_p, sampling.top_k, sampling.repetition_penalty) == (1, 1e-5, 0, 1.05)
    assert started.stages[0].runtime_config.env == {"A": "1"}
    assert [each["dtype"] for each in started.engine_args] == ["float16", "float16"]
    assert started.engine_args[1]["max_num_seqs"] == 64


def test_chunking_can_be_tuned_or_turned_off(run):
    joined = {"from": "talker", "to": "codec", "type": "SharedMemory", "extra": {"codec_chunk_frames": 12}}
    extra = run(connectors=[joined]).connector(1).extra
    assert (extra["codec_chunk_frames"], extra["codec_left_context_frames"]) == (12, 72)
    assert [each["async_chunk"] for each in run(asyncChunk=False).engine_args] == [False, False]


def test_quantization_reaches_only_its_stage(run):
    started = run(stages={"talker": {"engineArgs": {"quantization": "fp8"}}, "aligner": {}})
    assert [each.get("quantization") for each in started.engine_args] == ["fp8", None, None]


def test_the_aligner_is_tuned_though_the_file_cannot_do_it(run):
    started = run(stages={"aligner": {"gpuMemoryUtilization": 0.2, "maxNumSeqs": 7, "maxModelLen": 2048, "device": 1}})
    aligner = started.engine_args[2]
    assert [aligner[key] for key in ("gpu_memory_utilization", "max_num_seqs", "max_model_len")] == [0.2, 7, 2048]
    assert (aligner["model"], started.stages[2].runtime_config.devices) == ("Qwen/Qwen3-ForcedAligner-0.6B", "1")


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ({"codec": {"device": 1}}, [["0"], ["1"]]),
        ({"codec": {"replicas": 2}}, [["0"], ["0", "1"]]),
        ({"codec": {"device": 1, "replicas": 2}}, [["0"], ["1", "2"]]),
        ({"talker": {"engineArgs": {"tensor_parallel_size": 2}}}, [["0,1"], ["0"]]),
        (
            {"talker": {"replicas": 2, "engineArgs": {"tensor_parallel_size": 2}}, "codec": {"device": 4}},
            [["0,1", "2,3"], ["4"]],
        ),
        ({"aligner": {"device": 1, "replicas": 2}}, [["0"], ["0"], ["1", "2"]]),
    ],
)
def test_the_pod_asks_for_the_cards_that_upstream_will_use(tmp_path, stages, expected):
    (engine,) = rendered(QWEN | {"stages": stages}).engines
    used = [
        split_devices_for_replicas(
            stage.runtime_config.devices,
            stage.runtime_config.num_replicas,
            stage.parallel_config.tensor_parallel_size,
            stage.stage_id,
        )
        for stage in start(engine, tmp_path).stages
    ]
    assert used == expected
    cards = {card for stage in used for replica in stage for card in replica.split(",")}
    assert engine.placement.resources["limits"]["nvidia.com/gpu"] == str(len(cards))


def test_one_setting_gives_both_start_up_timeouts(run):
    args = run(rollout={"startupTimeout": "45m"}).args
    assert (args.init_timeout, args.stage_init_timeout, args.port, args.disable_log_stats) == (2700, 2700, 8000, False)


@pytest.mark.parametrize(("allowed", "open_hosts"), [([], []), (["clips.invalid"], ["clips.invalid"])])
def test_urls_are_fetched_only_from_allowed_domains(run, allowed, open_hosts):
    domains = run(server={"allowedMediaDomains": allowed}).engine_args[0]["allowed_media_domains"]
    connector = MediaConnector(allowed_media_domains=domains)

    def is_open(host):
        try:
            connector._assert_url_in_allowed_media_domains(type("Url", (), {"hostname": host}))
        except ValueError:
            return False
        return True

    assert [host for host in ("clips.invalid", "other.invalid") if is_open(host)] == open_hosts


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(run, text):
    tuned = {"engineArgs": {"hf_overrides": {"note": text, text: [text]}}}
    started = run(server={"modelName": text}, stages={"talker": tuned, "aligner": tuned})
    assert started.args.served_model_name == started.engine_args[0]["served_model_name"] == [text]
    assert started.engine_args[0]["hf_overrides"] == {"note": text, text: [text]}
    assert started.engine_args[2]["hf_overrides"].items() >= {"note": text, text: [text]}.items()
