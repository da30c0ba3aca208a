import pytest
import yaml

from tests.importer.running import run_import, spec

BASE = """
dtype: float16
connectors:
  link: {name: SharedMemoryConnector, extra: {codec_chunk_frames: 10, codec_streaming: true, made_up: 1}}
stages:
  - stage_id: 0
    devices: "4"
    max_num_seqs: 8
    default_sampling_params: {temperature: 0.5, top_k: 9, max_tokens: 99}
    output_connectors: {to_stage_1: link}
  - {stage_id: 1, devices: "4", enforce_eager: false}
platforms:
  rocm:
    stages: [{stage_id: 1, enforce_eager: true, max_num_seqs: 2}]
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "base.yaml").write_text(BASE)

    def run(overlay, *options, hardware="H100"):
        (tmp_path / "own.yaml").write_text(f"base_config: base.yaml\n{overlay}")
        return run_import(tmp_path / "own.yaml", "--variant", "qwen3-tts-1.7b-base", "--hardware", hardware, *options)

    return run


def test_an_overlay_merges_and_the_platform_block_wins(run):
    overlay = "stages: [{stage_id: 0, default_sampling_params: {top_k: 3}}, {stage_id: 1, max_num_seqs: 5}]"
    on_cuda, on_rocm = spec(run(overlay)), spec(run(overlay, hardware="mi300x"))
    assert on_cuda["stages"]["talker"]["samplingParams"] == {"temperature": 0.5, "top_k": 3, "max_tokens": 99}
    assert [it["stages"]["codec"]["maxNumSeqs"] for it in (on_cuda, on_rocm)] == [5, 2]
    assert on_rocm["stages"]["codec"]["engineArgs"] == {"dtype": "float16", "enforce_eager": True}


def test_defaults_that_the_file_lacks_are_unset_and_dead_keys_are_named(run):
    result = run("max_num_seqs: 3")
    imported = spec(result)
    assert imported["modelRunner"] == "v1"
    assert "default_sampling_params.min_tokens" in imported["stages"]["talker"]["unset"]
    assert imported["connectors"][0]["extra"] == {"codec_chunk_frames": 10}
    assert "codec_left_context_frames" in imported["connectors"][0]["unset"]
    for key in ("codec_streaming", "made_up", "left out max_num_seqs"):
        assert key in result.stderr


def test_devices_are_counted_from_the_pods_first(run):
    stages = spec(run('stages: [{stage_id: 1, runtime: {devices: "6,7", num_replicas: 2}}]'))["stages"]
    assert ("device" in stages["talker"], stages["codec"]["device"], stages["codec"]["replicas"]) == (False, 1, 2)


def test_escaped_text_is_text_again(run):
    imported = spec(run(r"stages: [{stage_id: 0, engine_extras: {hf_overrides: {a: '\${b}'}}}]"))
    assert imported["stages"]["talker"]["engineArgs"]["hf_overrides"] == {"a": "${b}"}


def test_a_key_can_be_let_through(run):
    overlay = "stages: [{stage_id: 0, newer: 1}]"
    assert run(overlay).exit_code == 2
    assert spec(run(overlay, "--allow-key", "newer"))["stages"]["talker"]["engineArgs"]["newer"] == 1


@pytest.mark.parametrize(
    ("overlay", "words"),
    [
        ("pipeline: moss_tts_delay", "choose another --variant"),
        ("stage_args: []", "keep one layout"),
        ("stages: [{stage_id: '0'}]", "with no quotes"),
        ("connectors: {link: {name: null}}", "has no `name`"),
        ("stages: 3", "write a list"),
        ("stages: [{devices: '0'}]", "stage_id"),
        ("stages: [{stage_id: 0, default_sampling_params: 3}]", "write a map"),
        ("stages: [{stage_id: 1, async_chunk: false}]", "disagree"),
        ("stages: [{stage_id: 1, devices: '0,0', num_replicas: 2}]", "successive cards"),
        ("stages: [{stage_id: 1, devices: '1,2'}]", "lists 2 and the stage needs 1"),
        ("stages: [{stage_id: 1, input_connectors: {from_stage_0: other}}]", "not defined"),
        ("stages: [{stage_id: 0, max_num_seqs: '${oc.env:N}'}]", "write the value itself"),
        ("stages: [{stage_id: 0, max_num_seqs: 0}]", "spec.stages.talker.maxNumSeqs"),
        ("connectors: {link: {name: Pigeon}}", "no class is named"),
    ],
)
def test_refusals(run, overlay, words):
    result = run(overlay)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("base", "words"), [("base_config: own.yaml", "a cycle"), ("base_config: gone", "No such file")]
)
def test_a_broken_chain(run, tmp_path, base, words):
    (tmp_path / "base.yaml").write_text(base)
    assert words in run("").stderr


@pytest.mark.parametrize(
    "base",
    [
        "/opt/venv/vllm_omni/deploy/qwen3_tts.yaml",
        "qwen3_tts.yaml",
        "../deploy/qwen3_tts_mrv2.yaml",
        r"C:\omni\qwen3_tts.yaml",
    ],
)
def test_a_base_that_is_upstreams_need_not_be_here(run, tmp_path, base):
    (tmp_path / "base.yaml").write_text(f"base_config: {base}")
    result = run("stages: [{stage_id: 0, max_num_seqs: 3}]")
    stages = spec(result)["stages"]
    assert (stages["talker"]["maxNumSeqs"], stages["codec"]["maxModelLen"]) == (3, 65536)
    assert "vLLM-Omni 0.30.0 was used" in result.stderr


def test_a_base_that_is_here_wins_over_upstreams(run, tmp_path):
    (tmp_path / "qwen3_tts.yaml").write_text(BASE)
    (tmp_path / "base.yaml").write_text("base_config: qwen3_tts.yaml")
    assert spec(run(""))["stages"]["talker"]["maxNumSeqs"] == 8


def test_codec_limits_that_cannot_hold_a_chunk_are_refused(run):
    result = run("stages: [{stage_id: 1, max_num_batched_tokens: 150}]")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "a chunk takes 160 tokens" in result.stderr


@pytest.mark.parametrize(
    ("variant", "kept", "unchecked"),
    [
        # Its code is known: it reads the first, and upstream's own file has the second.
        ("cosyvoice3", ["codec_pre_lookahead_frames", "codec_left_context_frames"], ["codec_left_context_frames"]),
        # A plugin may read any key.
        ("easymagpie", ["codec_pre_lookahead_frames", "codec_left_context_frames", "codec_streaming", "made_up"], None),
        ("thin", ["codec_pre_lookahead_frames", "codec_left_context_frames"], None),
    ],
)
def test_a_key_is_dead_only_where_that_is_known(tmp_path, variant, kept, unchecked):
    extra = {"codec_pre_lookahead_frames": 2, "codec_left_context_frames": 9, "codec_streaming": True, "made_up": 1}
    link = {"name": "SharedMemoryConnector", "extra": extra}
    file = {"stages": [{"stage_id": 0, "output_connectors": {"to_stage_1": link}}]}
    (tmp_path / "own.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
    thin = {
        "kind": "Recipe",
        "name": "thin",
        "pipeline": "cosyvoice3",
        "platforms": ["cuda"],
        "speech": {"sampleRate": 24000, "channels": 1},
        "stages": {"talker": {}, "codec": {}},
    }
    result = spec(run_import(tmp_path / "own.yaml", "--variant", variant, "--hardware", "H100", recipe=thin))
    assert list(result["connectors"][0]["extra"]) == kept
    assert result.get("allowUnknownKeys", []) == (kept if unchecked is None else unchecked)
