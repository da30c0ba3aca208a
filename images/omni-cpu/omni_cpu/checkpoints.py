"""Writes tiny checkpoints in the shape of the real ones: `python -m omni_cpu.checkpoints VOICES FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers.convert_slow_tokenizer import bytes_to_unicode

from cpu_engine.voices import find_voices

Files = dict[str, Any]

# A token is a byte or one of these. Qwen3-TTS's prompt builder counts on "assistant" being one token.
_WORDS = [
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "assistant", "<tts_pad>", "<tts_bos>", "<tts_eos>"),
    *("<|audio_start|>", "<|audio_pad|>", "<|audio_end|>", "<timestamp>"),
]
_IDS = {word: 256 + index for index, word in enumerate(_WORDS)}
_VOCABULARY = 320
_LANGUAGES = "chinese english french german italian japanese korean portuguese russian spanish"
_WIDTH = 64
_TRANSFORMER = {
    "hidden_size": _WIDTH,
    "intermediate_size": _WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 32,
}


def _qwen3_tts(speakers: list[str]) -> Files:
    """It names no `tts_model_type`, so upstream accepts both built-in voices and cloning."""
    marks = ("pad_id", "bos_id", "eos_token_id", "think_id", "nothink_id", "think_bos_id", "think_eos_id")
    talker = _TRANSFORMER | {
        **{f"codec_{mark}": 2148 + index for index, mark in enumerate(marks)},
        "num_code_groups": 16,
        "text_hidden_size": _WIDTH,
        "text_vocab_size": _VOCABULARY,
        "position_id_per_seconds": 13,
        "code_predictor_config": _TRANSFORMER | {"num_code_groups": 16},
        "codec_language_id": {name: 2050 + index for index, name in enumerate(_LANGUAGES.split())},
        "spk_id": {name: 3000 + index for index, name in enumerate(speakers)},
        "spk_is_dialect": dict.fromkeys(speakers, False),
    }
    quantizer = {"codebook_dim": 8, "vector_quantization_hidden_dimension": 8, "num_quantizers": 16}
    return {
        "config.json": {
            "architectures": ["Qwen3TTSForConditionalGeneration"],
            "model_type": "qwen3_tts",
            "im_start_token_id": _IDS["<|im_start|>"],
            "im_end_token_id": _IDS["<|im_end|>"],
            **{f"tts_{mark}_token_id": _IDS[f"<tts_{mark}>"] for mark in ("pad", "bos", "eos")},
            "talker_config": talker,
            "speaker_encoder_config": {"enc_dim": _WIDTH, "enc_channels": [16, 16, 16, 16, 48]},
        },
        "speech_tokenizer/config.json": {
            "model_type": "qwen3_tts_tokenizer_12hz",
            "output_sample_rate": 24000,
            "encode_downsample_rate": 1920,
            "encoder_config": _TRANSFORMER | quantizer | {"num_filters": 2, "upsample_groups": _WIDTH},
            "decoder_config": _TRANSFORMER | {"latent_dim": _WIDTH, "codebook_dim": 16, "decoder_dim": 32},
        },
        "speech_tokenizer/preprocessor_config.json": {
            "feature_extractor_type": "EncodecFeatureExtractor",
            "sampling_rate": 24000,
        },
    }


def _moss_tts_local() -> Files:
    end_token = 151645  # Upstream's pipeline stops on this id, whatever the checkpoint says.
    return {
        "config.json": {
            "architectures": ["MossTTSLocalModel"],
            "model_type": "moss_tts_local",
            "qwen3_config": _TRANSFORMER | {"vocab_size": end_token + 1},
            "gpt2_config": {"n_embd": _WIDTH, "n_head": 2, "n_layer": 1, "n_inner": _WIDTH},
            "pad_token_id": _IDS["<|endoftext|>"],
            "im_end_token_id": end_token,
            "audio_assistant_slot_token_id": _IDS["<|audio_pad|>"],
        },
        "processor_config.json": {"auto_map": {"AutoProcessor": "processing.Processor"}},
        "processing.py": "from omni_cpu.models.moss_processor import Processor\n",
    }


def _aligner() -> Files:
    audio = {"encoder_layers": 1, "encoder_attention_heads": 2, "downsample_hidden_size": 8, "n_window": 50}
    rotary = {"rope_type": "default", "mrope_section": [6, 5, 5], "mrope_interleaved": True}
    return {
        "config.json": {
            "architectures": ["Qwen3ASRForConditionalGeneration"],
            "model_type": "qwen3_asr",
            "timestamp_token_id": _IDS["<timestamp>"],
            "timestamp_segment_time": 80,
            "thinker_config": {
                "audio_config": audio | dict.fromkeys(("d_model", "encoder_ffn_dim", "output_dim"), _WIDTH),
                "text_config": _TRANSFORMER | {"vocab_size": _VOCABULARY, "rope_scaling": rotary},
                "audio_start_token_id": _IDS["<|audio_start|>"],
                "audio_token_id": _IDS["<|audio_pad|>"],
                "classify_num": 5000,
            },
        },
        "preprocessor_config.json": {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": 128},
    }


def _tokenizer() -> Files:
    tokenizer = Tokenizer(models.BPE({letter: byte for byte, letter in bytes_to_unicode().items()}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(_WORDS)
    audio = {"audio_bos_token": "<|audio_start|>", "audio_token": "<|audio_pad|>", "audio_eos_token": "<|audio_end|>"}
    return {
        "tokenizer.json": tokenizer.to_str(),
        "tokenizer_config.json": {
            "tokenizer_class": "Qwen2Tokenizer",
            "eos_token": "<|im_end|>",
            "pad_token": "<|endoftext|>",
            "extra_special_tokens": audio,
        },
    }


def write(voices: Path, folder: Path) -> None:
    checkpoints = {
        "qwen3-tts": _qwen3_tts(list(find_voices(str(voices)))),
        "moss-tts-local": _moss_tts_local(),  # Upstream tells MOSS variants apart by the folder's name.
        "aligner": _aligner(),
    }
    for name, files in checkpoints.items():
        for file, content in (files | _tokenizer()).items():
            path = folder / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), "utf-8")
        # The loader wants a file of weights, though the model classes read none.
        (folder / name / "model.safetensors").write_bytes(save({"unused": np.zeros(1, np.float32)}))
        for voice_file in voices.iterdir():
            (folder / name / voice_file.name).symlink_to(voice_file.absolute())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python -m omni_cpu.checkpoints VOICES FOLDER")
    write(Path(sys.argv[1]), Path(sys.argv[2]))
