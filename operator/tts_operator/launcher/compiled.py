"""What the engine compiles as it starts, kept on the cache volume for the next start."""

import hashlib
import importlib.util
import os
from importlib import metadata
from pathlib import Path

from .config import Config


def prepare(config: Config, env: dict[str, str]) -> None:
    root = config.root / "cache/compiled"
    for path in env.values():
        if path.startswith(f"{root}/"):
            Path(path).mkdir(parents=True, exist_ok=True)  # CANN does not make its own.
    if "PYTHONPYCACHEPREFIX" not in env and (packages := _uncompiled_packages()):
        # Python trusts bytecode by its source's size and time, which two images can share.
        versions = "\n".join(sorted(path.name for path in packages.glob("*.dist-info")))
        env["PYTHONPYCACHEPREFIX"] = str(root / "bytecode" / hashlib.sha256(os.fsencode(versions)).hexdigest()[:16])
        env.pop("PYTHONDONTWRITEBYTECODE", None)


def _uncompiled_packages() -> Path | None:
    """The folder that holds vLLM, unless the image has its bytecode: a prefix would make Python ignore that."""
    try:
        packages = Path(str(metadata.distribution("vllm").locate_file("")))
    except metadata.PackageNotFoundError:
        return None
    compiled = importlib.util.cache_from_source(str(packages / "vllm/v1/engine/core.py"))
    return None if Path(compiled).exists() else packages
