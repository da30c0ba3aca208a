"""A deploy config resolves to the same settings before and after import and render."""

from pathlib import Path

import pytest
import vllm_omni
import yaml
from typer.testing import CliRunner

from e2e.upstream.oracle import CATALOG, rendered, start, start_command
from tts_operator.cli.main import app

BUNDLED = Path(vllm_omni.__file__).parent / "deploy"
QWEN = "qwen3-tts-1.7b-base"
KEPT = [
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


def run_import(name, variant, hardware):
    return CliRunner().invoke(app, ["import", str(BUNDLED / name), "--variant", variant, "--hardware", hardware])


def acting(started, recipe):
    stages = [
        {
            "engine": {key: repr(value) if "_config" in key else value for key, value in arguments.items()}
            | dict.fromkeys(NOT_FROM_THE_FILE),
            "sampling": started.sampling(stage.stage_id),
            "devices": (stage.runtime_config.devices, stage.runtime_config.num_replicas),
        }
        for stage, arguments in zip(started.stages, started.engine_args, strict=True)
    ]
    dead = {*CATALOG.engine.connector_keys.dead, *recipe.chunks.dead_when_chunked}
    connectors = {
        edge: (spec.name, {key: value for key, value in spec.extra.items() if key not in dead})
        for edge, spec in started.transfer.connectors.items()
    }
    return stages, connectors


def test_no_bundled_file_is_left_out():
    files = {path.name for pattern in ("qwen3_tts*", "moss*") for path in BUNDLED.glob(pattern)}
    assert files == {name for name, *_ in KEPT + REFUSED if "/" not in name}


@pytest.mark.parametrize(("name", "variant", "hardware"), KEPT, ids=lambda value: Path(value).name)
def test_round_trip(tmp_path, name, variant, hardware):
    recipe = CATALOG.recipe(variant)
    result = run_import(name, variant, hardware)
    assert result.exit_code == 0, result.output
    (engine,) = rendered(yaml.safe_load(result.stdout)["spec"]).engines
    # The original learns its pipeline from the checkpoint, which is not here.
    original = tmp_path / "original.yaml"
    original.write_text(yaml.safe_dump({"base_config": str(BUNDLED / name), "pipeline": recipe.pipeline}))
    argv = ["vllm", "serve", recipe.hub_id, "--omni", "--trust-remote-code", "--deploy-config", str(original)]
    assert acting(start(engine, tmp_path), recipe) == acting(start_command(argv, engine.platform, tmp_path), recipe)


@pytest.mark.parametrize(("name", "variant", "hardware", "reason"), REFUSED)
def test_rightly_refused(name, variant, hardware, reason):
    result = run_import(name, variant, hardware)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr
