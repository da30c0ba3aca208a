"""Runs vLLM-Omni's own code for each package that the cuda-models image adds, and prints the results as JSON."""

import json
import os
import sys
from importlib import import_module
from typing import Any

_MODELS = "vllm_omni.model_executor.models"
_CODEC_PARTS = "nemo.collections.tts.modules.audio_codec_modules"


def forbid(event: str, args: tuple[Any, ...]) -> None:
    """As in a pod: no network, and no writing to the installed packages."""
    writes = event == "open" and str(args[0]).startswith(sys.prefix) and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event == "socket.getaddrinfo":
        raise PermissionError(f"{event} {args[0]}")


def decoded_samples() -> int:
    """Of 100 frames, by a small codec with random weights and the option that makes NeMo download a model."""
    torch, omegaconf = import_module("torch"), import_module("omegaconf")
    sizes = {"base_channels": 8, "activation": "half_snake"}
    config = {
        "sample_rate": 22050,
        "samples_per_frame": 4,
        "use_scl_loss": True,
        "commit_loss_scale": 0,
        "loss_resolutions": [[32, 8, 32]],
        "mel_loss_dims": [5],
        "audio_encoder": {"_target_": f"{_CODEC_PARTS}.HiFiGANEncoder", "down_sample_rates": [2, 2], "encoded_dim": 8},
        "audio_decoder": {"_target_": f"{_CODEC_PARTS}.HiFiGANDecoder", "up_sample_rates": [2, 2], "input_dim": 8},
        "vector_quantizer": {
            "_target_": f"{_CODEC_PARTS}.GroupFiniteScalarQuantizer",
            "num_groups": 2,
            "num_levels_per_group": [8, 7, 6, 6],
        },
        "discriminator": {"_target_": f"{_CODEC_PARTS}.Discriminator", "discriminators": []},
        "generator_loss": {"_target_": "nemo.collections.tts.losses.audio_codec_loss.GeneratorSquaredLoss"},
        "discriminator_loss": {"_target_": "nemo.collections.tts.losses.audio_codec_loss.DiscriminatorSquaredLoss"},
    }
    settings = omegaconf.OmegaConf.merge(config, {"audio_encoder": sizes, "audio_decoder": sizes})
    codec = import_module(f"{_MODELS}.gepard.nanocodec")._make_unfolded_codec_cls()(settings)
    audio, _ = codec.decode_from_codes(torch.zeros(1, 8, 100), torch.tensor([100]))
    return int(audio.shape[-1])


def main() -> None:
    import_module("omni_cpu.platform.vision")
    sys.addaudithook(forbid)
    glm = import_module(f"{_MODELS}.glm_tts.text_frontend").GLMTTSTextFrontend()
    index = import_module(f"{_MODELS}.indextts2.text_processing_v2_5")
    results = {
        "voxcpm2": import_module(f"{_MODELS}.voxcpm2.voxcpm2_import_utils").import_voxcpm2_core().__name__,
        "gepard": decoded_samples(),
        "glm": [glm.text_normalize(text) for text in ("We have 12 pears.", "我有12个梨")],
        "index": [index._normalize_zh_or_en(text) for text in ("We have 12 pears.", "我有12个梨")],
        "japanese": [word.surface for word in index._load_japanese_tagger()("梨を食べる")],
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
