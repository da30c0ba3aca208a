"""vLLM's CPU platform without its compiled kernels, which the published wheel lacks."""

from typing import Any

from vllm.platforms.cpu import CpuPlatform

_CACHE_BYTES = 64 << 20


class PlainCpuPlatform(CpuPlatform):
    simple_compile_backend = "eager"
    device_control_env_var = "OMNI_CPU_VISIBLE_DEVICES"

    @classmethod
    def import_kernels(cls) -> None:
        """There are none."""

    @classmethod
    def get_attn_backend_cls(cls, *args: Any, **kwargs: Any) -> str:
        return "omni_cpu.platform.attention.Backend"

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        """Unlike the parent's, this keeps one process for each stage and async scheduling, as on a GPU."""
        # This module loads while vllm is half imported.
        from vllm.config import CompilationMode, CUDAGraphMode

        compilation, cache = vllm_config.compilation_config, vllm_config.cache_config
        compilation.mode, compilation.cudagraph_mode = CompilationMode.NONE, CUDAGraphMode.NONE
        compilation.cudagraph_capture_sizes, compilation.custom_ops = [], ["none"]
        # Left unset, the cache would take most of the node's memory.
        cache.kv_cache_memory_bytes = cache.kv_cache_memory_bytes or _CACHE_BYTES
        if not cache.user_specified_block_size:
            cache.block_size = 32
        if vllm_config.model_config:
            vllm_config.model_config.disable_cascade_attn = True
