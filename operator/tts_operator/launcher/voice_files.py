"""Finds a voice library's voices among the files of its folder, and reads them."""

import itertools
import os
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from .config import Failure

MAX_VOICES = 900
"""The engine holds 1,000 uploads, which must leave room for `spec.voices`."""
MAX_FILES = 5000
MAX_CLIP_BYTES = 10 * 2**20
_MAX_NAME, _MAX_TRANSCRIPT = 63, 2000
_DECODED = (".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff")
_NOT_DECODED = (".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr", ".caf", ".3gp")
_SYSTEM_FOLDERS = ("lost+found", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


class BadFile(Exception):
    """Its voice is skipped. The text is the cause and the fix."""


class File(NamedTuple):
    name: str
    modified: float = 0
    version: object = None
    """Differs once the file has been written again."""


class Voice(NamedTuple):
    name: str
    clip: File
    transcript: File | None


def is_litter(name: str) -> bool:
    """What desktops, editors and copying tools leave beside the files."""
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS


def too_many_files(place: str) -> Failure:
    return Failure(f"{place} holds over {MAX_FILES} files; give the library a folder of its own")


def too_large(file: str) -> str:
    return f"{file} is over the engine's limit of 10 MiB; shorten it"


def list_folder(folder: Path, place: str) -> tuple[list[File], list[str]]:
    """Its files, and the names of its folders."""
    with os.scandir(folder) as listing:
        entries = list(itertools.islice((it for it in listing if not is_litter(it.name)), MAX_FILES + 1))
    if len(entries) > MAX_FILES:
        raise too_many_files(place)
    files, folders = [], []
    for entry in entries:
        try:
            if entry.is_dir():
                folders.append(entry.name)
                continue
            found = entry.stat()
            files.append(File(entry.name, found.st_mtime, (found.st_size, found.st_mtime_ns, found.st_ctime_ns)))
        except OSError:  # It is there, so its voice must not be removed. Reading it will give the cause.
            files.append(File(entry.name))
    return files, sorted(folders)


def find_voices(
    files: Collection[File], taken: Mapping[str, str], present: Collection[str]
) -> tuple[dict[str, Voice], dict[str, str]]:
    """The voices by their names in lower case, and the cause for each clip that is left out.

    `taken` has what holds each other name. `present` has the voices that keep their place at the limit.
    """
    texts = {stem: it for it in sorted(files) for stem, suffix in [_split(it.name)] if suffix == ".txt"}
    in_any_case = {stem.lower(): it for stem, it in texts.items()}
    voices: dict[str, Voice] = {}
    skipped = {}
    # The oldest of two clips wins, so that a new file cannot take a voice over, and every pod chooses alike.
    for file in sorted(files, key=lambda it: (it.modified, it.name)):
        name, suffix = _split(file.name)
        key = name.lower()
        if suffix in _NOT_DECODED:
            skipped[file.name] = f"the engine cannot decode {suffix}; convert it to WAV, FLAC, MP3 or Ogg"
        elif suffix not in _DECODED:
            continue
        elif not (name.isprintable() and 0 < len(name) <= _MAX_NAME) or "\\" in name:
            skipped[file.name] = f"a voice's name has up to {_MAX_NAME} printable characters and no \\; rename it"
        elif holder := taken.get(key) or (key in voices and voices[key].clip.name):
            skipped[file.name] = f"{holder} has the same name, in any letter case; rename or remove one"
        else:
            voices[key] = Voice(name, file, texts.get(name) or in_any_case.get(key))
    for key in sorted(voices, key=lambda it: (it not in present, voices[it].clip.modified, it))[MAX_VOICES:]:
        skipped[voices.pop(key).clip.name] = f"a library holds at most {MAX_VOICES} voices; remove some"
    return voices, skipped


def key_of(file: str) -> str:
    return _split(file)[0].lower()


def _split(file: str) -> tuple[str, str]:
    stem, _, suffix = file.rpartition(".")
    # macOS stores é as two characters, and callers send one.
    return unicodedata.normalize("NFC", stem).strip(), f".{suffix.lower()}" if stem else ""


def read(path: Path, volume: Path) -> bytes:
    # Callers can list transcripts, so a link must not lead to a secret of the pod.
    if not Path(os.path.realpath(path, strict=True)).is_relative_to(volume.resolve()) or not path.is_file():
        raise BadFile(f"{path.name} is not a file of this volume; copy the file in")
    with path.open("rb") as file:
        content = file.read(MAX_CLIP_BYTES + 1)
    if len(content) > MAX_CLIP_BYTES:
        raise BadFile(too_large(path.name))
    return content


def transcript(name: str, content: bytes) -> str:
    text = " ".join(content.decode("utf-8-sig", errors="replace").split())
    if text.startswith("{\\rtf") or any(it == "\ufffd" or unicodedata.category(it) == "Cc" for it in text):
        raise BadFile(f"{name} is not plain text in UTF-8, or has control characters; save it as plain UTF-8")
    if len(text) > _MAX_TRANSCRIPT:
        raise BadFile(f"{name} has over {_MAX_TRANSCRIPT} characters; write only what the clip says")
    return unicodedata.normalize("NFC", text)
