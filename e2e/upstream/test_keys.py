"""Our lists of keys and values are upstream's."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import pytest
import vllm
import vllm_omni
from vllm import SamplingParams
from vllm.config import CompilationConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.model_executor.layers.quantization import QUANTIZATION_METHODS
from vllm.v1.attention.backends.registry import AttentionBackendEnum
from vllm_omni.config import omni_config, stage_config
from vllm_omni.distributed.omni_connectors import OmniConnectorFactory
from vllm_omni.distributed.omni_connectors.utils import initialization
from vllm_omni.distributed.omni_connectors.utils.config import TRANSFER_ENGINE_CONNECTOR_NAMES
from vllm_omni.inputs.data import OmniDiffusionSamplingParams

from e2e.upstream.oracle import CATALOG
from tts_operator.resolve import ports

SOURCE = Path(vllm_omni.__file__).parent
ENGINE = CATALOG.engine
READ_KEY = re.compile(
    r"""(?:\b(?:config|cfg|extra|\w+_cfg|connector_extra)\.get|_config|_connector_int)\(\s*"(\w+)\""""
)


def listed(keys):
    names = [*keys.rules, *keys.managed, *(key for group in keys.unchecked for key in group.keys)]
    assert len(names) == len(set(names))
    return set(names)


def keys_read_in(*paths):
    return {key for path in paths for key in READ_KEY.findall((SOURCE / path).read_text())}


@pytest.mark.parametrize("kind", ["LLM_AR", "LLM_GENERATION"])
def test_stage_keys_equal_upstreams(kind):
    allowed = omni_config._STAGE_ENGINE_FIELDS_BY_EXECUTION_TYPE[stage_config.StageExecutionType[kind]]
    layout = stage_config._STAGE_RESERVED_KEYS - {"default_pooling_params"}
    assert listed(ENGINE.stage_keys) == allowed | layout


def test_a_diffusion_stage_takes_upstreams_keys_and_no_other():
    allowed, keys = omni_config._DIFFUSION_OWNED_STAGE_ENGINE_FIELDS, ENGINE.keys_of("diffusion")
    assert keys.rules.keys() <= allowed <= listed(keys)
    assert not allowed & set(ENGINE.diffusion_keys.lacks)
    assert ENGINE.diffusion_keys.sampling.rules.keys() <= OmniDiffusionSamplingParams.__dataclass_fields__.keys()


def test_recipes_add_no_stage_key_that_upstream_lacks():
    stages = [stage for recipe in CATALOG.recipes.values() for stage in recipe.stages.values()]
    added = {key for stage in stages if stage.kind != "diffusion" for key in stage.rules}
    assert added and added <= omni_config._LLM_STAGE_ENGINE_FIELDS | {"default_sampling_params"}


def test_sampling_keys_equal_upstreams():
    assert listed(ENGINE.sampling_keys) == {name for name in SamplingParams.__struct_fields__ if name[0] != "_"}


def test_choices_are_among_upstreams():
    rules = ENGINE.stage_keys.rules
    compared = set()
    for field in dataclasses.fields(EngineArgs):
        if field.name in rules and typing.get_origin(field.type) is typing.Literal:
            assert set(rules[field.name].one_of) <= set(typing.get_args(field.type)), field.name
            compared.add(field.name)
    assert {"dtype", "kv_cache_dtype", "scheduling_policy"} <= compared
    assert set(rules["attention_backend"].one_of) <= set(AttentionBackendEnum.__members__)
    assert set(rules["compilation_config"].keys) <= set(inspect.signature(CompilationConfig).parameters)


def test_quantizations_exist_on_their_platform():
    # The ROCm platform cannot be imported without its driver.
    rocm = (Path(vllm.__file__).parent / "platforms/rocm.py").read_text()
    on_rocm = re.findall(r'"([-\w]+)"', re.search(r"supported_quantization: .*? = \[(.*?)\]", rocm, re.DOTALL)[1])
    assert set(CATALOG.hardware["MI300X"].quantizations) <= set(on_rocm)
    assert {method for card in CATALOG.hardware.values() for method in card.quantizations} <= set(QUANTIZATION_METHODS)


def test_connector_classes_equal_upstreams():
    transports = ENGINE.connectors.values()
    names = {name for transport in transports for name in (transport.class_name, *transport.aliases)}
    assert names == set(OmniConnectorFactory.list_registered_connectors())
    assert {each.class_name for each in transports if each.reach == "peer"} == TRANSFER_ENGINE_CONNECTOR_NAMES
    assert ports.REPLICA_STRIDE == initialization.KV_REPLICA_PORT_STRIDE


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("SharedMemory", "distributed/omni_connectors/connectors/shm_connector.py"),
        ("Nixl", "distributed/omni_connectors/connectors/nixl_connector.py"),
        ("MooncakeStore", "distributed/omni_connectors/connectors/mooncake_store_connector.py"),
        ("MooncakeTransferEngine", "distributed/omni_connectors/connectors/mooncake_transfer_engine_connector.py"),
        ("Mori", "distributed/omni_connectors/connectors/mori_transfer_engine_connector.py"),
        ("Yuanrong", "distributed/omni_connectors/connectors/yuanrong_connector.py"),
        ("YuanrongTransferEngine", "platforms/npu/omni_connectors/yuanrong_transfer_engine_connector.py"),
    ],
)
def test_connector_keys_equal_those_that_its_class_reads(kind, path):
    assert listed(ENGINE.connectors[kind].keys) == keys_read_in(path) - set(ENGINE.connector_keys.managed)


def test_chunk_keys_equal_those_that_the_models_read():
    qwen = keys_read_in(
        "model_executor/models/qwen3_tts/qwen3_tts_code2wav.py",
        "model_executor/models/qwen3_tts/qwen3_tts_talker.py",
        "model_executor/models/common/qwen3_code_predictor.py",
        "model_executor/stage_input_processors/qwen3_tts.py",
        "model_executor/stage_input_processors/chunk_size_utils.py",
    )
    moss = keys_read_in(
        "model_executor/models/moss_tts/modeling_moss_tts_codec.py", "model_executor/stage_input_processors/moss_tts.py"
    )
    assert set(CATALOG.recipe("qwen3-tts-1.7b-base").chunks.rules) == qwen - {"extra"}
    assert set(CATALOG.recipe("moss-tts").chunks.rules) - {"codec_left_context_frames"} == moss - {"extra"}
    assert not (qwen | moss) & set(ENGINE.connector_keys.dead)
