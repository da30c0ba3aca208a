"""Unpacks one layer of an image.

Each file is stored under a number, and an index has the names. No name or link in an archive ever reaches the file
system from here, so no archive can write outside the layer's folder.
"""

import gzip
import json
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple, cast

import zstandard

from tts_operator.launcher.cache import write_whole
from tts_operator.launcher.config import Failure, Reason, excerpt
from tts_operator.sources.registry import Layer

MAX_ENTRIES = 200_000
_INDEX = "index.json"


class Entry(NamedTuple):
    name: str
    """From the image's root, with a slash first."""
    kind: Literal["file", "folder", "symlink", "hardlink"]
    target: str = ""
    """A link's target, or a file's number."""
    size: int = 0


def entries(folder: Path) -> list[Entry] | None:
    """None unless the whole layer is there."""
    with suppress(OSError, ValueError):
        found = [Entry(*it) for it in json.loads((folder / _INDEX).read_bytes())]
        if all((folder / it.target).stat().st_size == it.size for it in found if it.kind == "file"):
            return found
    return None


def unpack(archive: Path, folder: Path, layer: Layer) -> None:
    """It uses up the archive."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if layer.file_name:
        found = [Entry("/", "file", archive.replace(folder / "0").name, layer.size)]
    else:
        try:
            with archive.open("rb") as raw, tarfile.open(fileobj=_plain(raw, layer), mode="r|*") as tar:
                found = list(_store(tar, folder, layer))
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError, EOFError) as error:
            archive.unlink()
            message = f"Layer {layer.digest} ({layer.media_type}) is no tar archive that can be read: {excerpt(error)}"
            raise Failure(message, Reason.DOWNLOAD_CORRUPT) from error
    write_whole(folder / _INDEX, json.dumps(found))
    archive.unlink(missing_ok=True)


def _plain(raw: IO[bytes], layer: Layer) -> IO[bytes]:
    # tarfile would stop after the first of a gzip file's members, and eStargz layers have many.
    if layer.media_type.endswith("gzip"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=raw))
    if layer.media_type.endswith("zstd"):
        return zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
    return raw


def _store(tar: tarfile.TarFile, folder: Path, layer: Layer) -> Iterator[Entry]:
    for number, member in enumerate(tar):
        if number == MAX_ENTRIES:
            raise Failure(f"Layer {layer.digest} has over {MAX_ENTRIES} files.", Reason.FETCH_FAILED)
        name = rooted(member.name)
        if member.isreg() and (content := tar.extractfile(member)):
            with (folder / str(number)).open("wb") as file:
                shutil.copyfileobj(content, file)
            yield Entry(name, "file", str(number), member.size)
        elif member.isdir():
            yield Entry(name, "folder")
        elif member.issym():
            yield Entry(name, "symlink", member.linkname)
        elif member.islnk():
            yield Entry(name, "hardlink", rooted(member.linkname))


def rooted(name: str) -> str:
    """As a container runtime reads it: `..` stops at the root."""
    return posixpath.normpath(f"/{name.lstrip('/')}")
