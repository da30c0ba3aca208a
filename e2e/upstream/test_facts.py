"""What each recipe says of its model, against upstream's own pipelines, constants and code."""

import ast
import importlib
import re
from fnmatch import fnmatch
from functools import cache

import pytest
import torch
from vllm_omni.config.pipeline_registry import OMNI_PIPELINES
from vllm_omni.entrypoints.openai.tts_adapters import all_tts_model_types, detect_tts_model_type
from vllm_omni.model_executor.models.audex import checkpoint as audex

from e2e.upstream.families import MODELS, ON_THE_HUB, SOURCE, code_of
from e2e.upstream.oracle import CATALOG
from tts_operator.api.canary import BUILT_IN_LANGUAGES
from tts_operator.canary.client.bank import passage
from tts_operator.canary.client.plan import holds_passage

each_recipe = pytest.mark.parametrize("recipe", ON_THE_HUB.values(), ids=list(ON_THE_HUB))
KINDS = {"LLM_AR": "autoregressive", "LLM_GENERATION": "generation", "DIFFUSION": "diffusion"}
NOT_TEXT_TO_SPEECH = {"audex_tta", "covo_audio", "minimax_music3", "step_audio2"}


def test_every_speech_adapter_has_a_recipe():
    stages = [(it, OMNI_PIPELINES[it.pipeline].stages[0]) for it in ON_THE_HUB.values()]
    served = {detect_tts_model_type(stage.model_stage, OMNI_PIPELINES[it.pipeline].model_arch) for it, stage in stages}
    # The server chooses OmniVoice's way of serving for any pipeline of diffusion stages.
    assert (served - {None}) | {"omnivoice"} == all_tts_model_types() - NOT_TEXT_TO_SPEECH
    assert [it.name for it, stage in stages if stage.execution_type.name == "DIFFUSION"] == ["omnivoice"]


@each_recipe
def test_its_stages_are_its_pipelines(recipe):
    theirs = [(stage.stage_id, KINDS[stage.execution_type.name]) for stage in OMNI_PIPELINES[recipe.pipeline].stages]
    assert [(recipe.stages[name].id, recipe.stages[name].kind) for name in recipe.chain] == theirs


@pytest.mark.parametrize("name", [name for name, recipe in ON_THE_HUB.items() if len(recipe.chain) == 2])
def test_it_offers_only_the_hand_overs_that_its_pipeline_has(name):
    chunks, pipeline = ON_THE_HUB[name].chunks, ON_THE_HUB[name].pipeline
    talker, codec = OMNI_PIPELINES[pipeline].stages
    assert talker.async_chunk_process_next_stage_input_func or chunks.unsupported
    assert codec.sync_process_input_func or chunks.required
    # This pipeline's codec gets a whole utterance at once, so it holds its sequence only briefly.
    assert chunks.slot_for_each_stream == (codec.retains_state_across_chunks and pipeline != "moss_tts_delay")


def load(path):
    module, _, name = path.partition(":")
    prefix = "vllm_omni.transformers_utils." if module.startswith("configs.") else "vllm_omni.model_executor.models."
    return getattr(importlib.import_module(prefix + module), name)


def number(path, pattern):
    """For a figure that has no name, or whose module needs a package that only its image has."""
    (found,) = set(re.findall(pattern, (MODELS / path).read_text()))
    return int(found)


def ming():
    rate, hop, patch = (load(f"ming_tts.constants:{it}") for it in ("SAMPLE_RATE", "AUDIO_FRAME_HOP", "PATCH_SIZE"))
    return rate, rate / hop / patch / load("ming_tts.constants:VAE_PATCH_SIZE")


def from_config(path, sample_rate, token_rate):
    config = load(path)()
    return getattr(config, sample_rate), getattr(config, token_rate)


def from_hop(sample_rate, hop):
    return sample_rate, sample_rate / hop


def audex_rates():
    config = load("audex.speech_decoder.configuration_audex_causal_speech_decoder:AudexCausalSpeechDecoderConfig")()
    return from_hop(config.sample_rate, config.hop_length)


HIGGS = "higgs_audio_v2.configuration_higgs_audio_v2:HiggsAudioV2Config"
# The sample rate, and the talker's tokens a second. Plain figures are the makers', where upstream reads a checkpoint.
RATES = {
    "arktts": lambda: from_hop(load("audio8_tts.configuration_audio8_tts:ARKTTS_CODEC_SAMPLE_RATE"), 2048),
    "audex_tts": audex_rates,
    "breeze": lambda: from_hop(
        *(load(f"breeze_tts_2.prompt:{it}") for it in ("SAMPLE_RATE", "ENCODE_DOWNSAMPLE_RATE"))
    ),
    "cosyvoice3": lambda: from_config("configs.cosyvoice3:CosyVoice3Config", "sample_rate", "token_frame_rate"),
    "fish_qwen3_omni": lambda: from_hop(
        *(load(f"fish_speech.dac_utils:DAC_{it}") for it in ("SAMPLE_RATE", "HOP_LENGTH"))
    ),
    "gepard": lambda: from_config(
        "gepard.configuration_gepard:GepardConfig", "codec_sample_rate", "codec_frame_rate_hz"
    ),
    "glm_tts": lambda: (
        number("glm_tts/glm_tts_dit_wrapper.py", r'"sample_rate": (\d+)'),
        load("configs.glm_tts:GLMTTSConfig")().input_frame_rate,
    ),
    "higgs_audio_v2": lambda: from_config(HIGGS, "sample_rate", "frame_rate"),
    "higgs_multimodal_qwen3": lambda: from_config(HIGGS, "sample_rate", "frame_rate"),
    "indextts2": lambda: (number("indextts2/indextts2_s2mel_decoder.py", r'"sr": torch.tensor\((\d+)'), 50),
    "indextts2_5": lambda: (number("indextts2/indextts2_s2mel_decoder.py", r'"sr": torch.tensor\((\d+)'), 50),
    "ming_flash_omni_tts": ming,
    "ming_tts": ming,
    "ming_tts_moe": ming,
    "omnivoice": lambda: from_config("configs.omnivoice:OmniVoiceConfig", "sample_rate", "frame_rate"),
    "voxcpm2": lambda: (number("voxcpm2/voxcpm2_talker.py", r'"sample_rate", (\d+)'), 6.25),
    "voxtral_tts": lambda: (24000, 12.5),
}
# Upstream reads the audio format of these from the checkpoint. test_keys.py has their chunk keys.
FIRST_FAMILIES = ("qwen3_tts", "moss_tts")


@pytest.mark.parametrize(
    "name", [name for name, it in ON_THE_HUB.items() if not it.pipeline.startswith(FIRST_FAMILIES)]
)
def test_its_sample_rate_is_upstreams(name):
    recipe = ON_THE_HUB[name]
    assert recipe.speech.sample_rate == RATES[recipe.pipeline]()[0]


TALKERS = {
    name: recipe
    for name, recipe in CATALOG.recipes.items()
    if (recipe.hub_id or name == "easymagpie") and recipe.stages[recipe.chain[0]].kind == "autoregressive"
}


@pytest.mark.parametrize("recipe", TALKERS.values(), ids=list(TALKERS))
def test_its_token_limits_hold_the_speech_that_it_claims(recipe):
    rate = RATES[recipe.pipeline]()[1] if recipe.pipeline in RATES else 12.5
    talker, *others = (recipe.stages[name].settings for name in recipe.chain)
    seconds = recipe.speech.longest_seconds or 120
    steps = load("ming_tts.constants:MAX_DECODE_STEPS") if recipe.pipeline.startswith("ming") else None
    assert (steps or talker["default_sampling_params"]["max_tokens"]) >= seconds * rate
    languages = set(BUILT_IN_LANGUAGES) & set(recipe.languages or BUILT_IN_LANGUAGES)
    # No tokenizer makes more tokens than there are bytes, and no reference is over 30 s.
    text, reference = max(len(passage(code).encode()) for code in languages) * min(seconds / 60, 1), 30 * rate
    if talker["max_model_len"] <= 2048:
        text, reference = text / 3, 10 * rate  # A context this short holds a usual request, and not the worst.
    if recipe.pipeline.startswith("indextts"):
        reference = number("indextts2/prompt_utils.py", r"_V2_CONDITIONING_PREFIX_TOKENS = (\d+)")
    if recipe.pipeline == "audex_tts":
        reference = 0  # It refuses one.
    assert talker["max_model_len"] >= text + reference + seconds * rate
    assert all(stage["max_model_len"] >= seconds * rate for stage in others)
    assert holds_passage(recipe.speech) == (recipe.speech.longest_seconds is None)


REPOSITORY = re.compile(r"[A-Za-z0-9][-\w]+/[A-Za-z][-\w.]{3,}")
FILE = re.compile(r".*\.(json|pt|ckpt|safetensors|onnx|py|wav)|talker/\w+|.*/fp16")
# Named in a model's code, and not loaded with the recipe's settings.
NOT_LOADED = {
    "hf-audio/xcodec-hubert-general-balanced": "the codec for sound effects, which is another pipeline",
    "yuekai/Fun-CosyVoice3-0.5B-2512-FP16-ONNX": "only for TensorRT",
}
NOT_LOADED_BY = {
    "higgs-audio-v3": {"bosonai/higgs-audio-v2-tokenizer": "only for a checkpoint that lacks the codec"},
    "indextts-2.5": {"amphion/MaskGCT": "2.5 has a semantic codec of its own"},
}
# Loaded by code that lies elsewhere.
LOADED_TOO = {"higgs-audio-v3": {"k2-fsa/OmniVoice"}, "indextts-2": {"gpt2"}}


@cache
def literals(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


@each_recipe
def test_its_side_models_are_the_repositories_that_its_code_names(recipe):
    texts = {text for path in code_of(recipe) for text in literals(path)}
    named = {text for text in texts if REPOSITORY.fullmatch(text) and not FILE.fullmatch(text)}
    named -= {*NOT_LOADED, *NOT_LOADED_BY.get(recipe.name, ()), recipe.hub_id}
    ours = {side.repo for side in recipe.downloads}
    if recipe.pipeline.startswith("moss_tts") and len(recipe.chain) == 2:
        # One package serves them all, and a checkpoint's config says which of its codecs it takes.
        assert len(ours) == 1 and ours <= named
    else:
        assert ours == named | LOADED_TOO.get(recipe.name, set())


def test_cosyvoice_is_told_not_to_use_tensorrt():
    (variable,) = re.findall(
        r'environ.get\("(\w+)", "1"\) not in \("0"', (MODELS / "cosyvoice3/cosyvoice3.py").read_text()
    )
    assert CATALOG.recipe("cosyvoice3").env[variable] == "0"


@pytest.mark.parametrize("name", ["audex-2b", "audex-30b-a3b"])
def test_audex_fetches_all_that_upstream_would(name):
    # With no index in the cache, upstream asks for every shard that the index could name.
    wanted = [*audex._SNAPSHOT_PROFILE_PATTERNS["tts"], *audex._dedup_shard_patterns("absent/absent")]
    assert sorted(ON_THE_HUB[name].files) == sorted(wanted)


def test_audex_writes_to_its_folder(tmp_path):
    talker, full = tmp_path / "checkpoint_folder_audiogen", tmp_path / "checkpoint_folder_full"
    talker.mkdir()
    full.mkdir()
    (talker / "model.safetensors.index.json").write_text('{"weight_map": {"weight": "shard"}}')
    (full / "shard").touch()
    audex.ensure_audiogen_weights(str(talker))
    assert (talker / "shard").is_symlink()
    assert ON_THE_HUB["audex-2b"].writes_to_model_folder and ON_THE_HUB["audex-30b-a3b"].writes_to_model_folder


@pytest.mark.parametrize("name", ["indextts-2", "indextts-2.5"])
def test_indextts_finds_its_speaker_encoder_only_in_its_own_folder(name, tmp_path):
    load_campplus = load("indextts2.preprocess_utils:load_campplus")
    with pytest.raises(FileNotFoundError, match="missing from local bundle"):
        load_campplus(str(tmp_path), torch.device("cpu"))
    for side in ON_THE_HUB[name].downloads:
        for file in side.files if side.in_model_folder else ():
            torch.save({}, tmp_path / file)
    assert load_campplus(str(tmp_path), torch.device("cpu"))


def test_the_files_that_upstream_asks_of_a_side_model_are_fetched():
    call = re.compile(r'(?:hf_hub_download|cached_file)\("([^"]+)", (?:filename=)?"([^"]+)"\)')
    checked = set()
    for recipe in ON_THE_HUB.values():
        asked = {repo: file for path in code_of(recipe) for repo, file in call.findall(path.read_text())}
        for side in (side for side in recipe.downloads if side.repo in asked):
            assert any(fnmatch(asked[side.repo], glob) for glob in side.files or ["*"]), side.repo
            checked.add(side.repo)
    assert checked == {"amphion/MaskGCT", "funasr/campplus", "FunAudioLLM/CosyVoice-300M"}


READ_KEY = re.compile(
    r"""\b(?:cfg|extra|extra_cfg)\.get\(\s*"(\w+)"|_cfg_\w+\(\s*cfg,\s*"(\w+)"|_get_\w+_config\(\s*"(\w+)\""""
)
READ_BY_ANY_NAME = re.compile(r"_get_int_config\(\s*extra_cfg,\s*0,([^)]*)\)")
OWN_CHUNKS = [
    name for name, it in ON_THE_HUB.items() if len(it.chain) == 2 and not it.pipeline.startswith(FIRST_FAMILIES)
]


@pytest.mark.parametrize("name", OWN_CHUNKS)
def test_its_chunk_keys_are_those_that_its_code_reads(name):
    recipe = ON_THE_HUB[name]
    paths = code_of(recipe)
    if recipe.pipeline == "breeze":
        paths.append(SOURCE / "model_executor/models/qwen3_tts/qwen3_tts_code2wav.py")  # Its codec's base class.
    texts = [text for path in paths if re.search(r"stage_connector_config|transfer_manager", text := path.read_text())]
    read = {key for text in texts for keys in READ_KEY.findall(text) for key in keys if key}
    read |= {key for text in texts for names in READ_BY_ANY_NAME.findall(text) for key in re.findall(r'"(\w+)"', names)}
    assert set(recipe.chunks.rules) == read - {"extra"}
    assert not read & set(CATALOG.engine.connector_keys.dead)


@each_recipe
def test_its_memory_figures_say_where_they_are_from(recipe):
    assert all(stage.memory.basis for stage in recipe.stages.values())
