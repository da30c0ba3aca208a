"""Upstream's real speech handler over a recipe's resolved stages, as far as the call that would start the engine."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm_omni.entrypoints.openai.serving_speech import OmniOpenAIServingSpeech
from vllm_omni.model_executor.models.breeze_tts_2.configuration_breeze import BreezeConfig
from vllm_omni.transformers_utils.configs.cosyvoice3 import CosyVoice3Config
from vllm_omni.transformers_utils.configs.glm_tts import GLMTTSConfig
from vllm_omni.transformers_utils.configs.voxcpm2 import VoxCPM2Config

from e2e.upstream.families import code_of
from e2e.upstream.oracle import CATALOG, rendered, start
from tts_operator.api.base import Json
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.result import Resolved

# The adapters of these read their model's config class, whose defaults stand in for the checkpoint's.
_CONFIGS: dict[str, Callable[[], Any]] = {
    "breeze": BreezeConfig,
    "cosyvoice3": CosyVoice3Config,
    "glm_tts": GLMTTSConfig,
    "voxcpm2": lambda: VoxCPM2Config(audio_vae_config={"sample_rate": 16000, "encoder_rates": [2, 5, 8, 8]}),
}


class Reached(BaseException):
    """The request got as far as the engine. The server catches every Exception."""


@dataclass
class Engine:
    """Stands where the engine's client would, and keeps what it was asked to generate."""

    model_config: Any
    stage_configs: list[Any]
    default_sampling_params_list: list[Any]
    asked: list[Json] = field(default_factory=list)
    errored = False
    renderer = input_processor = None

    def generate(self, **arguments: Any) -> None:
        self.asked.append(arguments)
        raise Reached


def serve(variant: str, folder: Path, source: Json | None = None, *, tokenizer: bool = False) -> tuple[Resolved, Any]:
    """With `tokenizer`, the model is a folder that has one. Otherwise it is what the pod's command names."""
    recipe = CATALOG.recipe(variant)
    resolved = rendered({"model": {"variant": variant, "source": source}, "hardware": "H100"})
    started = start(resolved.engines[0], folder)
    model = started.args.model_tag if tokenizer else resolved.engines[0].argv[2]
    if tokenizer:
        _save_tokenizer(recipe, Path(model))
    domains = started.args.allowed_media_domains
    config = SimpleNamespace(
        model=model,
        hf_config=_hf_config(recipe),
        max_model_len=started.engine_args[0].get("max_model_len"),
        async_chunk=started.engine_args[0].get("async_chunk"),
        allowed_local_media_path="",
        allowed_media_domains=domains,
    )
    engine = Engine(config, started.stages, [started.sampling(stage.stage_id) for stage in started.stages])
    if recipe.stages[recipe.chain[0]].kind == "diffusion":
        server = OmniOpenAIServingSpeech.for_diffusion(engine, resolved.model_name, allowed_media_domains=domains)
        server.engine_client = engine
    else:
        listed = SimpleNamespace(is_base_model=resolved.model_name.__eq__, lora_requests={})
        server = OmniOpenAIServingSpeech(engine_client=engine, models=listed, request_logger=None)
    return resolved, server


def _hf_config(recipe: Recipe) -> Any:
    if recipe.pipeline in _CONFIGS:
        return _CONFIGS[recipe.pipeline]()
    # Only these two families list their speakers in the checkpoint.
    listed = recipe.built_in_voices if recipe.pipeline in ("qwen3_tts", "voxtral_tts") else []
    speakers = {name: index for index, name in enumerate(listed)}
    return SimpleNamespace(talker_config={"spk_id": speakers}, audio_config={"speaker_id": speakers})


def _save_tokenizer(recipe: Recipe, folder: Path) -> None:
    """A tokenizer of single bytes, with every special token that the model's code spells out."""
    core = Tokenizer(
        models.BPE({it: index for index, it in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
    )
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.add_special_tokens(sorted({token for path in code_of(recipe) for token in _special_tokens(path)}))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>")
    tokenizer.save_pretrained(folder)
    if subfolder := getattr(_hf_config(recipe), "qwen_pretrain_path", None):
        tokenizer.save_pretrained(folder / subfolder)
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen2"}))


@cache
def _special_tokens(path: Path) -> list[str]:
    return re.findall(r"<\|?[\w/:]+\|?>", path.read_text())
