"""Mistakes that are cheaper to find before a cold start than after it."""

import contextlib
import os
import re
from importlib import metadata

from .config import Config, Failure

DEVICES = {"cuda": ["nvidia[0-9]*", "dxg"], "rocm": ["kfd"], "npu": ["davinci[0-9]*"]}


def check(config: Config) -> None:
    skipped = os.environ.get("TTS_LAUNCHER_SKIP_CHECKS", "").split(",")
    if "versions" not in skipped:
        vllm, omni = _release("vllm"), _release("vllm-omni")
        if vllm and omni and vllm != omni:
            raise Failure(f"The image has vllm {vllm} and vllm-omni {omni}. Use one in which they match.")
    patterns = DEVICES.get(config.platform) if config.accelerators and "accelerator" not in skipped else None
    if patterns and not any(any(config.root.glob(f"dev/{pattern}")) for pattern in patterns):
        raise Failure(
            f"No {config.platform} accelerator is visible: /dev/{patterns[0]} is missing. "
            "Check the node's driver and device plugin, and the pod's runtimeClassName."
        )


def clear_shared_memory(config: Config) -> None:
    """The volume outlives the engine, and once it is full chunks are dropped without an error."""
    if os.getpid() != 1 and config.root == config.root.parent:
        return  # Not alone in a container: the segments may be another program's.
    for segment in config.root.glob("dev/shm/*"):
        with contextlib.suppress(OSError):
            segment.unlink()


def installed_version(package: str) -> str:
    """Empty if the image lacks the package."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _release(package: str) -> str | None:
    """Major and minor version. A development build's number says nothing about what it matches."""
    version = installed_version(package)
    release = re.match(r"\d+\.\d+", version)
    return release[0] if release and "dev" not in version else None
