import pytest

from tests.importer.running import printed, run_import, spec

OLD = """
stage_args:
  - stage_id: 0
    stage_type: llm
    is_comprehension: true
    runtime: {devices: "2", max_batch_size: 6}
    engine_args:
      model_stage: qwen3_tts
      model_arch: SomeTalker
      worker_type: ar
      worker_cls: vllm_omni.worker.gpu_ar_worker.GPUARWorker
      scheduler_cls: vllm_omni.core.sched.omni_ar_scheduler.OmniARScheduler
      gpu_memory_utilization: 0.4
    default_sampling_params: {max_tokens: 900}
    output_connectors: {to_stage_1: memory}
  - stage_id: 1
    runtime: {devices: "3", max_batch_size: 1}
    engine_args: {model_stage: code2wav, worker_type: generation, max_num_seqs: 2, async_chunk: true}
    engine_input_source: [0]
    final_output: true
    tts_args: {max_instructions_length: 100}
runtime:
  enabled: true
  connectors:
    memory: {name: SharedMemoryConnector, extra: {codec_chunk_frames: 12}}
"""
VARIANT = ("--variant", "qwen3-tts-1.7b-base", "--hardware", "H100")


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        (tmp_path / "old.yaml").write_text(text)
        return run_import(tmp_path / "old.yaml", *options)

    return run


def test_settings_placement_and_connector_carry_over(run):
    result = run(f"async_chunk: true\n{OLD}", *VARIANT)
    talker, codec = spec(result)["stages"].values()
    assert (talker["maxNumSeqs"], talker["gpuMemoryUtilization"]) == (6, 0.4)
    assert (talker["samplingParams"], "engineArgs" in talker) == ({"max_tokens": 900}, False)
    assert (codec["maxNumSeqs"], codec["device"]) == (2, 1)
    assert spec(result)["connectors"][0]["extra"] == {"codec_chunk_frames": 12}
    assert "asyncChunk" not in spec(result)
    assert "stage 1 keeps its max_num_seqs" in result.stderr
    assert "left out tts_args of stage 1" in result.stderr


def test_chunks_were_off_unless_the_top_of_the_file_asked(run):
    assert spec(run(OLD, *VARIANT))["asyncChunk"] is False


def test_the_stages_names_tell_the_pipeline(run):
    assert printed(run(OLD, "--recipe", "own"))["pipeline"] == "qwen3_tts"
    assert "choose another --variant" in run(OLD, "--variant", "moss-tts", "--hardware", "H100").stderr


def test_the_workers_tell_the_kinds_of_a_plugins_stages(run):
    text = OLD.replace("worker_type: generation", "worker_type: ar")
    result = run(text, "--recipe", "own", "--pipeline", "theirs", "--image", "example/theirs:1")
    assert [stage["kind"] for stage in printed(result)["stages"].values()] == ["autoregressive"] * 2
    assert "kind: assumed" not in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("stage_args: []", "no stages"),
        ("stage_args: {a: 1}", "write a list"),
        ("stage_args: [{stage_id: 0, engine_args: 3}]", "write a map"),
        ("stage_args: [{stage_id: 0}]\nruntime: {connectors: [a]}", "write a map"),
    ],
)
def test_refusals(run, text, words):
    result = run(text, *VARIANT)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
