"""Puts the launcher's own modules where the engine can import them."""

import os
from pathlib import Path

from .config import Config, Failure, log
from .preflight import installed_version

PATCHED_RELEASE = "0.30."
PATCHES = (
    "single_connector",
    "connector_fields",
    "mooncake_pin",
    "nixl_connections",
    "nixl_last_chunk",
    "request_checks",
)


def share(config: Config, module: str, env: dict[str, str]) -> Path:
    """Copies a module into a folder of its own, so that the engine can import none of the others."""
    folder = config.scratch / module
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{module}.py").write_bytes(Path(__file__).with_name(f"{module}.py").read_bytes())
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(folder)]))
    return folder


def install_patches(config: Config, env: dict[str, str]) -> None:
    """Declares them as plugins, which vLLM finds by entry point."""
    skipped = {name.strip() for name in env.get("TTS_LAUNCHER_SKIP_PATCHES", "").split(",")} - {""}
    if unknown := skipped.difference(PATCHES):
        raise Failure(f"TTS_LAUNCHER_SKIP_PATCHES names {min(unknown)!r}. The patches are {', '.join(PATCHES)}.")
    if not installed_version("vllm-omni").startswith(PATCHED_RELEASE):
        return
    wanted = [name for name in PATCHES if name not in skipped]
    info = share(config, "tts_patches", env) / "tts_patches-0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: tts-patches\nVersion: 0\n")
    entries = "".join(f"tts_{name} = tts_patches:{name}\n" for name in wanted)
    (info / "entry_points.txt").write_text(f"[vllm.general_plugins]\n{entries}")
    if "VLLM_PLUGINS" in env:  # Then only the plugins that it lists are loaded.
        env["VLLM_PLUGINS"] = ",".join([env["VLLM_PLUGINS"], *(f"tts_{name}" for name in wanted)])
    log(f"patches for vLLM-Omni: {', '.join(wanted) or 'none'}")
