"""Each recipe resolves as the deploy file that upstream ships for its model, but for what docs/models.md lists."""

from dataclasses import replace

import pytest
import yaml
from vllm_omni.config.pipeline_registry import OMNI_PIPELINES
from vllm_omni.config.stage_config import resolve_deploy_yaml

from e2e.upstream.families import ON_THE_HUB, SOURCE
from e2e.upstream.oracle import CATALOG, rendered, start

# test_variants.py has the values of the others, which depart in many places.
COMPARED = {name: it for name, it in ON_THE_HUB.items() if not it.pipeline.startswith(("qwen3_tts", "moss_tts"))}
FILES = {"audex-30b-a3b": "audex_tts_30b.yaml"}
CARDS = {"cuda": "H100", "rocm": "MI300X", "npu": "Ascend910B"}
DEPARTURES = {
    "cosyvoice3": {"0.max_model_len": 4096},
    "fish-s2-pro": {"0.max_tokens": 4096},
    "higgs-audio-v3": {"0.max_tokens": 4096, "initial_codec_chunk_frames": 8},
    # The default, which the file spells out.
    "ming-omni-tts-16.8b-a3b": {"0.tensor_parallel_size": None},
}


def settings(started, recipe):
    values = {}
    for index, (stage, arguments) in enumerate(zip(started.stages, started.engine_args, strict=True)):
        sampling = stage.model_config.default_sampling_params or {}
        own = {key: value for key, value in (arguments | sampling).items() if key != "default_sampling_params"}
        values |= {f"{index}.{key}": value for key, value in own.items() if key != "seed"}
    if len(recipe.chain) > 1 and not recipe.chunks.unsupported:
        values |= {key: value for key, value in started.connector(1).extra.items() if key in recipe.chunks.rules}
    return values


@pytest.mark.parametrize(("name", "platform"), [(name, on) for name, it in COMPARED.items() for on in it.platforms])
def test_it_departs_from_upstreams_file_only_where_we_say(name, platform, tmp_path):
    recipe = CATALOG.recipe(name)
    (engine,) = rendered({"model": {"variant": name}, "hardware": CARDS[platform]}).engines
    file = SOURCE / "deploy" / FILES.get(name, OMNI_PIPELINES[recipe.pipeline].default_deploy_config_name)
    bundled = yaml.safe_dump({"pipeline": recipe.pipeline} | resolve_deploy_yaml(file))
    ours = settings(start(engine, tmp_path), recipe)
    theirs = settings(start(replace(engine, deploy_config=bundled), tmp_path), recipe)
    different = {key: ours.get(key) for key in ours | theirs if ours.get(key) != theirs.get(key)}
    assert different == DEPARTURES.get(name, {})
