from pathlib import Path

import pytest
import yaml

from tests.importer.running import printed, run_import
from tests.resolve.specs import CATALOG, config, document
from tts_operator.catalog.load import load_catalog, with_recipe
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

NEXT = """
pipeline: next_month
connectors:
  link: {name: SharedMemoryConnector, extra: {hop: 0.5, sizes: [2, 4], codec_streaming: true}}
stages:
  - {stage_id: 0, devices: "0", gpu_memory_utilization: 0.5, novel_knob: 3}
  - stage_id: 1
    devices: "1,2"
    num_replicas: 2
    gpu_memory_utilization: 0.25
    compilation_config: {mode: 3, custom_ops: [all]}
    output_connectors: {to_stage_2: link}
  - {stage_id: 2, devices: "0", gpu_memory_utilization: 0.125, flow_shift: 3.0, default_sampling_params: {steps: 8}}
platforms:
  rocm:
    stages: [{stage_id: 1, compilation_config: {mode: 0}}]
"""
OWN = ("--image", "example/next:1")


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        (tmp_path / "deploy.yaml").write_text(text)
        return run_import(tmp_path / "deploy.yaml", "--recipe", "own", *options)

    return run


def resolution(result, hardware, **spec):
    catalog = with_recipe(CATALOG, printed(result), Path())
    return resolve(document("own", hardware, **spec), catalog, Images())


def test_the_printed_file_loads_and_gives_the_engine_the_same_settings(run, tmp_path):
    options = ("--hub-id", "acme/next", "--hardware", "H100", "--sample-rate", "32000", "--channels", "2")
    (tmp_path / "own.yaml").write_text(run(NEXT, *OWN, *options).stdout)
    resolved = resolve(document("acme/next"), load_catalog(tmp_path / "own.yaml"), Images()).resolved
    (engine,) = resolved.engines
    given, rendered = yaml.safe_load(NEXT), config(engine)
    wiring = {"input_connectors": None, "output_connectors": None}
    assert [stage | wiring for stage in rendered["stages"]] == [stage | wiring for stage in given["stages"]]
    assert list(rendered["connectors"].values()) == [given["connectors"]["link"]]
    assert "output_connectors" not in rendered["stages"][0]
    assert (engine.image, engine.placement.accelerators) == ("example/next:1", 3)
    assert (resolved.speech.sample_rate, resolved.speech.channels) == (32000, 2)


def test_what_the_file_cannot_say_is_marked(run):
    result = run(NEXT, *OWN)
    marked = [line.split()[2].rstrip(":") for line in result.stdout.splitlines() if line.startswith("# CHECK")]
    assert {"hubId", "platforms", "speech.sampleRate", "speech.channels", "speech.reference", "stages.*.kind"} < {
        *marked
    }
    assert "stages.stage0.memory" in marked
    assert [it["kind"] for it in printed(result)["stages"].values()] == [
        "autoregressive",
        "autoregressive",
        "diffusion",
    ]


def test_options_leave_only_the_weights_to_check(run):
    kinds = ("--kind", "autoregressive", "--kind", "generation", "--kind", "diffusion")
    facts = (
        "--hub-id",
        "a/b",
        "--hardware",
        "H100",
        "--sample-rate",
        "8000",
        "--channels",
        "1",
        "--reference",
        "never",
    )
    result = run(NEXT, *OWN, *kinds, *facts)
    assert list(printed(result)["stages"]) == ["talker", "codec", "stage2"]
    assert {line.split()[2].rpartition(".")[2] for line in result.stdout.splitlines() if "# CHECK" in line} == {
        "weightsGiB:"
    }


def test_fractions_of_the_named_card_become_memory_on_others(run):
    result = run(NEXT, *OWN, "--hub-id", "a/b", "--hardware", "L40S")
    card = CATALOG.card("L40S").memory_gib
    assert printed(result)["stages"]["stage0"]["memory"]["weightsGiB"] == pytest.approx(card / 2, abs=0.11)
    assert "use a larger card" in str(resolution(result, "L4").problems[0])
    assert resolution(result, "H100").problems == []


def test_a_platforms_block_replaces_a_map_as_it_did(run):
    (engine,) = resolution(run(NEXT, *OWN, "--hub-id", "a/b"), "MI300X").resolved.engines
    assert config(engine)["stages"][1]["compilation_config"] == {"mode": 0}


def test_the_named_cards_defaults_do_not_replace_the_files_settings(run):
    text = "pipeline: next_month\nstages: [{stage_id: 0, enforce_eager: false}]"
    (engine,) = resolution(
        run(text, *OWN, "--hub-id", "a/b", "--hardware", "Ascend310P"), "Ascend310P"
    ).resolved.engines
    assert config(engine)["stages"][0]["enforce_eager"] is False


def test_a_spec_can_move_the_stages_and_join_them(run):
    moved = {
        "stages": {"stage1": {"device": 1, "replicas": 1}},
        "connectors": [{"from": "stage0", "to": "stage1", "type": "SharedMemory"}],
    }
    (engine,) = resolution(run(NEXT, *OWN, "--hub-id", "a/b"), "H100", **moved).resolved.engines
    assert (engine.placement.accelerators, len(config(engine)["connectors"])) == (2, 2)


def test_a_known_pipeline_keeps_its_live_keys_and_takes_the_catalogs_facts(run):
    result = run("base_config: /elsewhere/cosyvoice3.yaml")
    recipe = printed(result)
    assert recipe["chunks"]["settings"] == {
        "codec_chunk_frames": 15,
        "codec_left_context_frames": 25,
        "codec_vocab_size": 6561,
    }
    assert (recipe["speech"]["reference"], recipe["trustRemoteCode"]) == ("required", True)
    assert "codec_streaming, a dead key" in result.stderr
    assert "copied from cosyvoice3" in result.stdout


def test_a_token_is_not_printed(run):
    result = run("pipeline: gepard\nstages: [{stage_id: 0, hf_token: hf_secret}]")
    assert result.exit_code == 0
    assert "hf_secret" not in result.output


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (NEXT, (), 'has no pipeline "next_month"; correct it, or name an image'),
        ("stages: [{stage_id: 0}]", (), "--pipeline"),
        ("pipeline: [a]", (), "write its name"),
        ("pipeline: bagel", (), "gives no audio"),
        ("pipeline: gepard", ("--kind", "diffusion"), "stages are autoregressive"),
        (NEXT, (*OWN, "--kind", "diffusion"), "once for each"),
        (NEXT, (*OWN, "--kind", "aligner"), "not a kind of stage"),
        ("pipeline: x\nstages: [{stage_id: 1}]", OWN, "ids from 0"),
        ("pipeline: gepard\nstages: [{stage_id: 0, max_num_seq: 1}]", (), "did you mean max_num_seqs?"),
        ("pipeline: gepard\nstages: [{stage_id: 0, max_num_seqs: 0}]", (), "talker.settings.max_num_seqs"),
        (
            "pipeline: gepard\nstages: [{stage_id: 0, gpu_memory_utilization: a}]",
            ("--hardware", "L4"),
            "write a number",
        ),
        ("pipeline: gepard\nstages: [{stage_id: 0, seed: .nan}]", (), "not a finite number"),
        ("pipeline: gepard", ("--hub-id", "no id"), "hubId"),
        ("pipeline: gepard", ("--recipe", "moss-tts"), "choose another name"),
        ("pipeline: gepard", ("--variant", "moss-tts"), "give either"),
        ("base_config: qwen3_tts.yaml\nstages: [{stage_id: 1, async_chunk: false}]", (), "disagree"),
        ("base_config: qwen3_tts.yaml\nstages: [{stage_id: 1, max_model_len: 256}]", (), "a chunk takes 400 tokens"),
    ],
)
def test_refusals(run, text, options, words):
    result = run(text, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def overlay(tmp_path, base):
    (tmp_path / "own.yaml").write_text(f"base_config: {base}")
    return tmp_path / "own.yaml"


def test_a_recipe_for_a_built_in_model_has_its_facts_and_says_that_it_takes_the_id(tmp_path):
    known = CATALOG.recipe("ming-flash-omni-tts")
    result = run_import(overlay(tmp_path, "ming_flash_omni_tts.yaml"), "--recipe=own", f"--hub-id={known.hub_id}")
    assert (printed(result)["files"], printed(result)["languages"]) == (known.files, known.languages)
    assert "# CHECK hubId: ming-flash-omni-tts has it too" in result.stdout


def test_remote_code_that_a_file_leaves_to_the_command_line_is_marked(tmp_path):
    assert "# CHECK trustRemoteCode" in run_import(overlay(tmp_path, "moss_tts_local.yaml"), "--recipe=own").stdout


@pytest.mark.parametrize(("variant", "noted"), [("gepard-1.0", True), ("voxcpm2", False)])
def test_a_file_that_is_named_after_another_model_gets_a_note(tmp_path, variant, noted):
    result = run_import(overlay(tmp_path, "voxcpm2.yaml"), f"--variant={variant}", "--hardware=H100")
    assert ('the file is for "voxcpm2"' in result.stderr) == noted
