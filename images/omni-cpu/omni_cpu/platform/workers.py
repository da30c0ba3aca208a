"""vLLM's CPU worker around vLLM-Omni's own GPU model runners, as upstream does for XPU."""

import omni_cpu.platform.kernels  # noqa: F401  The runners keep references to what this replaces.

# isort: split
import torch
from vllm.v1.worker.cpu_model_runner import CPUModelRunner
from vllm.v1.worker.cpu_worker import CPUWorker
from vllm.v1.worker.gpu_worker import init_worker_distributed_environment
from vllm_omni.worker.gpu_ar_model_runner import GPUARModelRunner
from vllm_omni.worker.gpu_generation_model_runner import GPUGenerationModelRunner
from vllm_omni.worker.mixins import OmniWorkerMixin


class _OnCpu:
    _init_device_properties = CPUModelRunner._init_device_properties
    _sync_device = CPUModelRunner._sync_device
    _zero_block_ids = CPUModelRunner._zero_block_ids
    _to_list = CPUModelRunner._to_list


class AutoregressiveRunner(_OnCpu, GPUARModelRunner):
    pass


class GenerationRunner(_OnCpu, GPUGenerationModelRunner):
    pass


class _Worker(OmniWorkerMixin, CPUWorker):
    def init_device(self) -> None:
        if self.model_config.use_v2_model_runner:
            raise ValueError("Model runner v2 needs Triton. Set model_runner: v1 in the deploy config.")
        self.device, self.use_v2_model_runner = torch.device("cpu"), False
        self.compilation_config.max_cudagraph_capture_size = 0  # The runner compares it, so it cannot stay None.
        init_worker_distributed_environment(
            self.vllm_config, self.rank, self.distributed_init_method, self.local_rank, "gloo"
        )
        self.model_runner = self.model_runner_cls(self.vllm_config, self.device)


class AutoregressiveWorker(_Worker):
    model_runner_cls = AutoregressiveRunner


class GenerationWorker(_Worker):
    model_runner_cls = GenerationRunner
