"""Makes downloaded files count as a version of a model."""

import os
from collections.abc import Mapping
from pathlib import Path

from tts_operator.launcher.cache import Cached, link


def publish(cached: Cached, version: str, files: Mapping[str, Path]) -> str:
    sizes = {name: file.stat().st_size for name, file in files.items()}
    for name in cached.missing(version, sizes):  # Only those, since a pod may be reading the others.
        path = cached.snapshot(version) / name
        link(path, os.path.relpath(files[name], path.parent))
    # A receipt that outlived its files in a power cut would pass them for whole.
    for file in set(files.values()):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
    cached.record(version, sizes)
    return version
