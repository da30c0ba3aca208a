"""Changes a line of an installed package, and fails the build once that package no longer has the line."""

import sys
from pathlib import Path


def replace(path: Path, old: str, new: str) -> None:
    source = path.read_text(encoding="utf-8")
    if old not in source:
        sys.exit(f"{path} no longer has `{old}`: see whether this step is still needed")
    path.write_text(source.replace(old, new), encoding="utf-8")
