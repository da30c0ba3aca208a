"""Makes vLLM-Omni importable on a machine with no accelerator. Run through `make test-upstream`."""

import os

import torch

os.environ.update(
    VLLM_NO_USAGE_STATS="1",
    DO_NOT_TRACK="1",
    HF_HUB_OFFLINE="1",
    VLLM_HOST_IP="127.0.0.1",
    VLLM_LOGGING_LEVEL="WARNING",
)

# torchvision's compiled part does not load beside a CPU build of torch, and its import needs these two.
_TORCHVISION = torch.library.Library("torchvision", "FRAGMENT")
for _operator in ("nms", "qnms"):
    _TORCHVISION.define(f"{_operator}(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
