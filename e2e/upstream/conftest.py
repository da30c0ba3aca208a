"""Makes vLLM-Omni importable on a machine with no accelerator. Run through `make test-upstream`."""

import os

import omni_cpu.platform.vision  # noqa: F401

os.environ.update(
    VLLM_NO_USAGE_STATS="1",
    DO_NOT_TRACK="1",
    HF_HUB_OFFLINE="1",
    VLLM_HOST_IP="127.0.0.1",
    VLLM_LOGGING_LEVEL="WARNING",
)
