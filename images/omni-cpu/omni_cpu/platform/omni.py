"""vLLM-Omni's view of the platform. It has none of its own for a CPU."""

import torch
from vllm_omni.platforms.interface import OmniPlatform, OmniPlatformEnum

from omni_cpu.platform.base import PlainCpuPlatform


class CpuOmniPlatform(OmniPlatform, PlainCpuPlatform):
    _omni_enum = OmniPlatformEnum.OOT

    @classmethod
    def get_omni_ar_worker_cls(cls) -> str:
        return "omni_cpu.platform.workers.AutoregressiveWorker"

    @classmethod
    def get_omni_generation_worker_cls(cls) -> str:
        return "omni_cpu.platform.workers.GenerationWorker"

    @classmethod
    def get_default_stage_config_path(cls) -> str:
        return "vllm_omni/deploy"

    @classmethod
    def supports_torch_inductor(cls) -> bool:
        return False

    @classmethod
    def get_torch_device(cls, local_rank: int | None = None) -> torch.device:
        return torch.device("cpu")

    @classmethod
    def get_device_count(cls) -> int:
        return 1

    @classmethod
    def synchronize(cls) -> None:
        """Nothing on a CPU runs asynchronously."""
