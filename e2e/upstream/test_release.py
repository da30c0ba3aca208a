"""The recorded facts of the pinned release, which were read from its source, are those of its running code."""

import re
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import vllm_omni
from vllm import SamplingParams
from vllm_omni.config import omni_config
from vllm_omni.config.pipeline_registry import OMNI_PIPELINES
from vllm_omni.distributed.omni_connectors import OmniConnectorFactory
from vllm_omni.entrypoints.openai.protocol.audio import OpenAICreateSpeechRequest
from vllm_omni.entrypoints.openai.tts_adapters import TTS_ADAPTER_REGISTRY

from e2e.engine_release.connector_keys import ConnectorKeys
from e2e.engine_release.extract import KINDS, extract, pipeline_modules, to_text
from e2e.engine_release.source import Source
from e2e.upstream.oracle import CATALOG
from tts_operator.importer.release import PINNED, pinned_release
from tts_operator.resolve.chunk_limits import chunk_frames, reference_frames

PACKAGES = Path(vllm_omni.__file__).parents[1]
RELEASE = pinned_release()


def test_the_record_is_current():
    assert to_text(extract(PACKAGES)) == PINNED.read_text(), "Run `make generate-engine`."


def test_pipelines():
    assert RELEASE.pipelines.keys() == OMNI_PIPELINES.keys()
    for name, real in OMNI_PIPELINES.items():
        if not callable(real):
            ours = RELEASE.pipelines[name]
            assert ours.default_file == real.default_deploy_config_name
            assert [(at, it.name, it.kind, it.inputs, it.sends_chunks) for at, it in enumerate(ours.stages)] == [
                (
                    it.stage_id,
                    it.model_stage,
                    KINDS[it.execution_type.name],
                    list(it.input_sources),
                    bool(it.async_chunk_process_next_stage_input_func),
                )
                for it in real.stages
            ]


def test_keys_connectors_and_adapters():
    for kind, keys in omni_config._STAGE_ENGINE_FIELDS_BY_EXECUTION_TYPE.items():
        assert set(RELEASE.keys[KINDS[kind.name]]) == keys
    assert set(RELEASE.keys["sampling"]) == {name for name in SamplingParams.__struct_fields__ if name[0] != "_"}
    assert set(RELEASE.keys["request"]) == set(OpenAICreateSpeechRequest.model_fields)
    assert set(RELEASE.connectors) == set(OmniConnectorFactory.list_registered_connectors())
    adapters = {name: sorted(adapter.stage_keys) for name, adapter in TTS_ADAPTER_REGISTRY.items()}
    assert {name: adapter["stages"] for name, adapter in RELEASE.adapters.items()} == adapters


def test_a_key_that_a_pipelines_code_so_much_as_names_is_not_taken_for_dead():
    source = Source(PACKAGES)
    registry = source.value(source.find("vllm_omni.config.pipeline_registry", "OMNI_PIPELINES"))
    pipelines = {recipe.pipeline for recipe in CATALOG.recipes.values()} & registry.keys()
    files = [file.values for file in RELEASE.files.values() if file.pipeline in pipelines]
    connectors = [it for values in files for it in values.get("connectors", {}).values()]
    carried = {key for it in connectors for key in it.get("extra", {})}
    # This one is also a field of the payload.
    keys = {*carried, *CATALOG.engine.connector_keys.dead} - {"codec_streaming"}
    pattern, reader = re.compile(f'"({"|".join(keys)})"'), ConnectorKeys(source)
    for name in pipelines:
        if len(RELEASE.pipelines[name].stages) > 1:
            code = reader.code_of(pipeline_modules(source, source.value(registry[name])))
            named = {key for module in code for key in pattern.findall(source.text(module))}
            assert named <= set(RELEASE.pipelines[name].connector_keys), name


def test_no_code_at_all_names_a_key_that_is_dead_for_every_pipeline():
    dead = re.compile(f"""["']({"|".join(CATALOG.engine.connector_keys.dead)})["']""")
    files = (PACKAGES / "vllm_omni").rglob("*.py")
    assert {key for path in files for key in dead.findall(path.read_text())} == {"codec_streaming"}


def prompts(recipe, extra, output, steps):
    """The tokens of each chunk that the pipeline's own processor sends, as the receiving side counts them."""
    module, _, name = (
        OMNI_PIPELINES[recipe.pipeline].stages[0].async_chunk_process_next_stage_input_func.rpartition(".")
    )
    manager = SimpleNamespace(
        connector=SimpleNamespace(config={"extra": extra}),
        code_prompt_token_ids=defaultdict(list),
        put_req_chunk=defaultdict(int),
        ramp_chunk_count=defaultdict(int),
        request_payload={},
    )
    request = SimpleNamespace(
        external_req_id="r", request_id="r", is_finished=lambda: False, additional_information=None
    )
    sizes = []
    for _ in range(steps):
        if (payload := getattr(import_module(module), name)(manager, output, request)) is not None:
            codes = torch.as_tensor(payload.codes.audio)
            sizes.append(len(codes) if codes.ndim == 1 else 1)
            manager.put_req_chunk["r"] += 1
            manager.ramp_chunk_count["r"] += 1
    return sizes


def frame(cost, **more):
    codes = torch.ones(1, cost.tokens_per_frame, dtype=torch.long)
    return {"codes": {"audio": codes, **more}, "audio_codes": codes}


CHUNKED = {it.pipeline: it for it in CATALOG.recipes.values() if it.chunks.cost and it.chunks.cost.frames}


@pytest.mark.parametrize("pipeline", sorted(CHUNKED))
@pytest.mark.parametrize("tuned", [False, True])
def test_a_chunk_has_the_frames_that_its_recipe_says(pipeline, tuned):
    recipe = CHUNKED[pipeline]
    cost = recipe.chunks.cost
    extra = {key: 7 + 2 * at for at, key in enumerate(cost.frames)} if tuned else {}
    extra |= {cost.ramp: [2, 11]} if tuned and cost.ramp else {}
    # Voxtral puts two counts before the codes.
    largest = max(prompts(recipe, extra, frame(cost), 150))
    assert largest // cost.tokens_per_frame == chunk_frames(cost, extra)


@pytest.mark.parametrize("extra", [{}, {"codec_left_context_frames": 72}, {"ref_code_context_frames": 40}])
def test_a_reference_clip_goes_with_the_first_chunk(extra):
    recipe = CATALOG.recipe("qwen3-tts-1.7b-base")
    cost = recipe.chunks.cost
    output = frame(cost, ref=torch.ones(100, cost.tokens_per_frame, dtype=torch.long))
    first, *_ = prompts(recipe, extra | {"initial_codec_chunk_frames": 1}, output, 2)
    assert first == (reference_frames(cost, extra) + 1) * cost.tokens_per_frame


def test_codes_beside_the_prompt_take_one_token():
    recipe = CATALOG.recipe("fish-s2-pro")
    assert set(prompts(recipe, {recipe.chunks.cost.unless: True}, frame(recipe.chunks.cost), 60)) == {1}
