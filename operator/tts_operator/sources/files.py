"""Names and digests of downloaded files."""

import hashlib
from pathlib import Path


def is_within(name: str) -> bool:
    """Whether a relative name stays in its folder, and has only this spelling."""
    return "\0" not in name and not {"", ".", ".."} & set(name.split("/"))


def hex_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
