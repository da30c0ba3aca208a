"""Runs the unchanged vLLM and vLLM-Omni wheels on a CPU, through their three plugin entry points.

`platform` supplies what the wheels lack for a CPU. `models` extends upstream's model classes so that they speak
with `piper`. Every process of the engine imports this file, so it names those modules and does not import them.
"""

_MODELS = {
    "Qwen3TTSTalkerForConditionalGeneration": "qwen3_talker:Talker",
    "Qwen3TTSCode2Wav": "qwen3_codec:Codec",
    "MossTTSLocalModel": "moss_talker:Talker",
    "MossTTSCodecDecoder": "moss_codec:Codec",
    "Qwen3ASRForcedAlignerForTokenClassification": "aligner:Aligner",
}


def vllm_platform() -> str:
    import omni_cpu.platform.vision  # noqa: F401  This is the first entry point that vLLM calls.

    return "omni_cpu.platform.base.PlainCpuPlatform"


def omni_platform() -> str:
    return "omni_cpu.platform.omni.CpuOmniPlatform"


def register_models() -> None:
    from vllm_omni.model_executor.models.registry import OmniModelRegistry

    for architecture, model in _MODELS.items():
        OmniModelRegistry.register_model(architecture, f"omni_cpu.models.{model}")
