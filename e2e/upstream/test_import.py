"""A deploy config resolves to the same settings before and after import and render."""

from functools import partial
from pathlib import Path

import pytest
import vllm_omni
import yaml
from typer.testing import CliRunner

from e2e.upstream.oracle import CATALOG, start, start_command
from tts_operator.api import labels
from tts_operator.catalog.load import with_recipe
from tts_operator.cli import importing
from tts_operator.cli.main import app
from tts_operator.importer.release import pinned_release
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

BUNDLED = Path(vllm_omni.__file__).parent / "deploy"
RELEASE = pinned_release()
QWEN = "qwen3-tts-1.7b-base"
KEPT = [
    ("audex_tts.yaml", "audex-2b", "H100"),
    ("audex_tts_30b.yaml", "audex-30b-a3b", "H200"),
    ("audio8_tts.yaml", "audio8-tts-0.6b", "H100"),
    ("breeze_tts.yaml", "breeze-tts-2", "H100"),
    ("breeze_tts_2.yaml", "breeze-tts-2", "H100"),
    ("breeze_tts_2_throughput.yaml", "breeze-tts-2", "H100"),
    ("breeze_tts_throughput.yaml", "breeze-tts-2", "H200"),
    ("cosyvoice3.yaml", "cosyvoice3", "H100"),
    ("fish_qwen3_omni.yaml", "fish-s2-pro", "H100"),
    ("fish_qwen3_omni_2gpu.yaml", "fish-s2-pro", "H100"),
    ("fish_qwen3_omni_high_concurrency_dual_gpu.yaml", "fish-s2-pro", "H100"),
    ("fish_qwen3_omni_high_concurrency_single_gpu.yaml", "fish-s2-pro", "H100"),
    ("gepard.yaml", "gepard-1.0", "H100"),
    ("glm_tts.yaml", "glm-tts", "H100"),
    ("higgs_audio_v2.yaml", "higgs-audio-v2", "H100"),
    ("higgs_multimodal_qwen3.yaml", "higgs-audio-v3", "H100"),
    ("higgs_multimodal_qwen3_high_throughput.yaml", "higgs-audio-v3", "H100"),
    ("higgs_multimodal_qwen3_low_latency.yaml", "higgs-audio-v3", "H100"),
    ("indextts2.yaml", "indextts-2", "H100"),
    ("indextts2_5.yaml", "indextts-2.5", "H100"),
    ("indextts2_low_latency.yaml", "indextts-2", "H100"),
    ("ming_flash_omni_tts.yaml", "ming-flash-omni-tts", "H100"),
    ("ming_tts.yaml", "ming-omni-tts-0.5b", "H100"),
    ("ming_tts_moe.yaml", "ming-omni-tts-16.8b-a3b", "H100"),
    ("omnivoice.yaml", "omnivoice", "H100"),
    ("voxcpm2.yaml", "voxcpm2", "H100"),
    ("voxtral_tts.yaml", "voxtral-4b-tts", "H100"),
    ("qwen3_tts.yaml", QWEN, "H100"),
    ("qwen3_tts.yaml", "qwen3-tts-0.6b-customvoice", "MI300X"),
    ("qwen3_tts_mrv2.yaml", QWEN, "B200"),
    ("qwen3_tts_mrv2.yaml", QWEN, "MI300X"),
    ("qwen3_tts_high_concurrency.yaml", QWEN, "H100"),
    ("qwen3_tts_high_concurrency_mrv2.yaml", QWEN, "H100"),
    ("qwen3_tts_high_concurrency_mrv2_b4.yaml", QWEN, "H200"),
    ("qwen3_tts_high_concurrency_mrv2_single_gpu.yaml", QWEN, "H200"),
    ("moss_tts.yaml", "moss-tts", "MI300X"),
    ("moss_tts_80gb.yaml", "moss-tts", "H100"),
    ("moss_ttsd.yaml", "moss-ttsd-v1.0", "MI300X"),
    ("moss_sound_effect.yaml", "moss-soundeffect", "MI300X"),
    ("moss_voice_generator.yaml", "moss-voicegenerator", "H100"),
    ("moss_tts_realtime.yaml", "moss-tts-realtime", "H100"),
    ("moss_tts_nano.yaml", "moss-tts-nano", "H100"),
    ("moss_tts_local.yaml", "moss-tts-local-v1.5", "H100"),
    ("moss_tts_local_h200.yaml", "moss-tts-local-v1.5", "H200"),
    ("moss_tts_local_2npu.yaml", "moss-tts-local-v1.5", "H100"),
    ("moss_tts_local_3npu.yaml", "moss-tts-local-v1.5", "H100"),
    (str(Path(__file__).with_name("deploy-0.24-ascend.yaml")), QWEN, "Ascend310P"),
]
# One card for each file. A recipe knows only the file's fractions, so moss_tts.yaml is taken for an H100.
AS_RECIPES = {name: (CATALOG.recipe(variant).pipeline, card) for name, variant, card in KEPT[-2::-1]} | {
    "fish_qwen3_omni.yaml": ("fish_qwen3_omni", "Ascend910B"),
    "moss_tts.yaml": ("moss_tts_delay", "H100"),
    # Pipelines with no recipe: a diffusion stage after another, a stage with a model of its own, one on two cards,
    "auk.yaml": ("auk", "H100"),
    "audex_tta.yaml": ("audex_tta", "H100"),
    "step_audio_2.yaml": ("step_audio_2", "H100"),
    # and three stages: with no connector, with one, and with two.
    "qwen2_5_omni.yaml": ("qwen2_5_omni", "H100"),
    "minicpmo_4_5_turn.yaml": ("minicpmo_4_5", "H100"),
    "joyai_vl_interaction.yaml": ("joyai_vl_interaction", "H100"),
    "nemotron_labs_voicechat_streaming.yaml": ("nemotron_voicechat", "H100"),
}
REFUSED = [
    ("qwen3_tts_forced_aligner.yaml", QWEN, "H100", "not a deploy config"),
    ("qwen3_tts.yaml", QWEN, "Ascend310P", 'cannot run a stage in "bfloat16"'),
    ("moss_tts.yaml", "moss-tts", "H100", "97% of the memory of one H100"),
    ("moss_ttsd.yaml", "moss-ttsd-v1.0", "H200", "97% of the memory of one H200"),
    ("moss_sound_effect.yaml", "moss-soundeffect", "B200", "97% of the memory of one B200"),
    ("moss_tts_local_h200.yaml", "moss-tts-local-v1.5", "H100", "90% of the memory of one H100"),
    ("moss_tts_local_2npu.yaml", "moss-tts-local-v1.5", "Ascend310P", "does not run on Ascend310P"),
]
# These come from the spec's other fields, by the command line.
NOT_FROM_THE_FILE = ("model", "served_model_name", "allowed_media_domains")
each = partial(pytest.mark.parametrize, ids=lambda value: Path(value or "any").name)


@pytest.fixture(autouse=True)
def _one_catalog(monkeypatch):
    monkeypatch.setattr(importing, "catalog", lambda _: CATALOG)


def run_import(name, *options):
    return CliRunner().invoke(app, ["import", str(BUNDLED / name), *options], catch_exceptions=False)


def printed(name, *options):
    result = run_import(name, *options)
    assert result.exit_code == 0, result.output
    return yaml.safe_load(result.stdout)


def acting(started, dead):
    stages = [
        {
            "engine": {key: repr(value) if "_config" in key else value for key, value in arguments.items()}
            | dict.fromkeys(NOT_FROM_THE_FILE),
            "sampling": stage.model_config.default_sampling_params or {},
            "devices": (stage.runtime_config.devices, stage.runtime_config.num_replicas),
        }
        for stage, arguments in zip(started.stages, started.engine_args, strict=True)
    ]
    connectors = {
        edge: (spec.name, {key: value for key, value in spec.extra.items() if key not in dead})
        for edge, spec in started.transfer.connectors.items()
    }
    return stages, connectors


def assert_alike(name, spec, catalog, folder):
    recipe = catalog.recipe(spec["model"]["variant"])
    document = {"apiVersion": labels.API_VERSION, "kind": labels.KIND, "metadata": {"name": "tts"}, "spec": spec}
    resolution = resolve(document, catalog, Images())
    assert resolution.problems == []
    (engine,) = resolution.resolved.engines
    # The original learns its pipeline from the checkpoint, which is not here.
    original = folder / "original.yaml"
    original.write_text(yaml.safe_dump({"base_config": str(BUNDLED / name), "pipeline": recipe.pipeline}))
    trust = ["--trust-remote-code"] if recipe.trust_remote_code else []
    argv = ["vllm", "serve", recipe.hub_id, "--omni", *trust, "--deploy-config", str(original)]
    dead = {*CATALOG.engine.connector_keys.dead, *recipe.chunks.dead_when_chunked}
    assert acting(start(engine, folder), dead) == acting(start_command(argv, engine.platform, folder), dead)


def test_no_bundled_file_of_a_recipes_pipeline_is_left_out():
    pipelines = {None, *(recipe.pipeline for recipe in CATALOG.recipes.values())}
    files = {name for name, file in RELEASE.files.items() if file.pipeline in pipelines}
    assert files == {name for name, *_ in KEPT if "/" not in name}
    assert files <= AS_RECIPES.keys()


@each(("name", "variant", "hardware"), KEPT)
def test_round_trip_as_a_deployment(tmp_path, name, variant, hardware):
    assert_alike(name, printed(name, "--variant", variant, "--hardware", hardware)["spec"], CATALOG, tmp_path)


@each(("name", "pipeline", "hardware"), [(name, *rest) for name, rest in AS_RECIPES.items()])
def test_round_trip_as_a_recipe(tmp_path, name, pipeline, hardware):
    recipe = printed(name, "--recipe", "new", "--pipeline", pipeline, "--hub-id", "own/new", "--hardware", hardware)
    spec = {"model": {"variant": "new"}, "hardware": hardware}
    assert_alike(name, spec, with_recipe(CATALOG, recipe, Path()), tmp_path)


@pytest.mark.parametrize(("name", "variant", "hardware", "reason"), REFUSED)
def test_rightly_refused(name, variant, hardware, reason):
    result = run_import(name, "--variant", variant, "--hardware", hardware)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr
