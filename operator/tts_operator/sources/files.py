"""Files as users save and copy them."""

import codecs
import hashlib
from pathlib import Path


def is_within(name: str) -> bool:
    """Whether a relative name stays in its folder, and has only this spelling."""
    return "\0" not in name and not {"", ".", ".."} & set(name.split("/"))


def read_text(path: Path) -> str:
    """With any editor's byte order mark and line ends."""
    data = path.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")


def hex_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
