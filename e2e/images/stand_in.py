"""What stands in for a vendor's image: the packages that its Dockerfile installs, as names and versions only.

vLLM, vllm-ascend and a preinstalled vLLM-Omni also get their real Python sources. pip sees what it would see in the
real image, and downloads only what our own steps add.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from e2e.images.sources import UV_COMPILE, package, pinned
from e2e.lab.shell import run

SITE = "opt/venv/lib/python3.11/site-packages"
# These are real, since the build runs them.
_REAL = ("pip", "setuptools", "packaging")


@dataclass(frozen=True)
class Vendor:
    requirements: tuple[str, ...]
    """`-r NAME` is a list in vLLM's release."""
    sources: tuple[str, ...] = ("vllm",)
    own_builds: tuple[tuple[str, str, str], ...] = ()
    """What the index does not have as the vendor builds it: the name, the version and the folder that it owns."""
    removed: tuple[str, ...] = ()
    setup: str = "true"


_ASCEND = (
    *("-r common.txt", "torch==2.10.0", "torchaudio==2.10.0", "torchvision==0.25.0", "transformers==5.14.1"),
    *("numba", "scipy", "pandas", "modelscope<1.38", "ray>=2.47.1,<=2.48.0"),
)
_TORCH_NPU = ("torch-npu", "2.10.0.post7", "torch_npu")
# Folders that several packages of the index would each install.
_FOLDERS = {"mooncake-": "mooncake", "opencv-python-headless": "cv2"}
_CUDA_ONLY = ("nvidia-", "cuda-")

_OMNI_ON_CUDA = Vendor(
    ("vllm==0.30.0", "vllm-omni==0.30.0", "nixl==1.4.1", "mooncake-transfer-engine-cuda13>=0.3.12"),
    sources=("vllm", "vllm-omni"),
)

VENDORS = {
    "cuda": _OMNI_ON_CUDA,
    "cuda-models": _OMNI_ON_CUDA,
    "rocm": Vendor(
        ("-r rocm.txt", "torch==2.12.*", "torchvision", "torchaudio"),
        own_builds=(("amd-mori", "1.1.0", "mori"),),
        removed=_CUDA_ONLY,
    ),
    "ascend-310p": Vendor(
        _ASCEND,
        sources=("vllm", "vllm-ascend"),
        own_builds=(_TORCH_NPU,),
        removed=(*_CUDA_ONLY, "triton"),
        setup="useradd --uid 1000 --user-group HwHiAiUser",
    ),
    "ascend-910b": Vendor(
        (*_ASCEND, "mooncake-transfer-engine-npu==0.3.11.post1"),
        sources=("vllm", "vllm-ascend"),
        own_builds=(_TORCH_NPU, ("triton-ascend", "3.6.0", "triton")),
        removed=(*_CUDA_ONLY, "triton"),
    ),
    "easymagpie": Vendor(("vllm==0.24.0",)),
}


def write(image: str, context: Path) -> None:
    """Fills a build context. Its Dockerfile takes a Debian with Python as BASE."""
    vendor, site = VENDORS[image], context / "site"
    lists = package(image, "vllm").parent / "requirements"
    wanted = "\n".join(line.replace("-r ", f"-r {lists}/") for line in vendor.requirements)
    resolved = run(*UV_COMPILE, "--no-annotate", "--no-header", "--python-version=3.11", stdin=wanted)
    for name, _, version in (line.partition("==") for line in resolved.split()):
        if name not in (*_REAL, *vendor.sources) and not name.startswith(vendor.removed):
            _register(site, name, version, next((f for start, f in _FOLDERS.items() if name.startswith(start)), None))
    for name, version, folder in vendor.own_builds:
        _register(site, name, version, folder)
    for name in vendor.sources:
        source = package(image, name)
        shutil.copytree(source, site / source.name)
        lines = (line.partition("#")[0].strip() for line in (lists / "common.txt").read_text().splitlines())
        _register(site, name, pinned(image, name), needs=filter(None, lines) if name == "vllm" else ())
    (context / "Dockerfile").write_text(
        "ARG BASE\nFROM ${BASE}\nENV PATH=/opt/venv/bin:$PATH\n"
        f"RUN python3 -m venv /opt/venv && pip install --upgrade pip 'setuptools>=77,<80' packaging && {vendor.setup}\n"
        f"COPY site /{SITE}\n"
    )


def _register(site: Path, name: str, version: str, folder: str | None = None, needs: Iterable[str] = ()) -> None:
    """Makes a package count as installed. With `folder` it owns a file there, so that an overwrite shows."""
    info = site / f"{name.replace('-', '_')}-{version}.dist-info"
    info.mkdir(parents=True)
    head = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    (info / "METADATA").write_text("\n".join([*head, *(f"Requires-Dist: {need}" for need in needs), ""]))
    files = [f"{info.name}/METADATA", f"{info.name}/RECORD"]
    if folder:
        (site / folder).mkdir()
        (site / folder / "__init__.py").touch()
        files.append(f"{folder}/__init__.py")
    (info / "RECORD").write_text("".join(f"{file},,\n" for file in files))
