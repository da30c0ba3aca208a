"""The serving images' pins exist, and agree with each other's published metadata."""

import subprocess

import pytest

from e2e.images.sources import UV_COMPILE
from e2e.lab.paths import REPO


def resolve(requirements, processor):
    """Resolves for the images' Python and processor. Only metadata is downloaded."""
    target = [f"--python-platform={processor}-manylinux_2_39", "--python-version=3.12"]
    argv = [*UV_COMPILE, "--quiet", *target]
    return subprocess.run(argv, input="\n".join(requirements), text=True, capture_output=True)


def pins(image):
    """All but those that the vendor builds from source, whose namesakes on the index are for CUDA."""
    lines = [line for path in (REPO / "images" / image).glob("*.txt") for line in path.read_text().splitlines()]
    return [line for line in lines if "vendor's build" not in line]


@pytest.mark.parametrize(
    ("image", "processor"),
    [
        ("cuda", "x86_64"),
        ("cuda", "aarch64"),
        ("cuda-models", "x86_64"),
        ("cuda-models", "aarch64"),
        ("rocm", "x86_64"),
        # On x86-64, torch-npu wants a build of torch that is only on PyTorch's own index.
        ("ascend-310p", "aarch64"),
        ("ascend-910b", "aarch64"),
        ("easymagpie", "x86_64"),
        ("easymagpie", "aarch64"),
    ],
)
def test_pins_resolve_together(image, processor):
    result = resolve(pins(image), processor)
    assert result.returncode == 0, result.stderr


def test_a_torch_that_vllm_was_not_built_for_would_be_noticed():
    others = [pin for pin in pins("cuda") if not pin.startswith("torch==")]
    assert "No solution" in resolve([*others, "torch==2.12.0"], "x86_64").stderr
