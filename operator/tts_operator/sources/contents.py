"""Whether a folder holds all that the engine will ask for, so that a gap is named before an accelerator is taken."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tts_operator.launcher.config import Config, Failure, Reason
from tts_operator.launcher.layout import GATHER, SIDE_MODELS, is_selected
from tts_operator.sources.checksums import CHECKSUMS

_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Needs:
    where: str
    side_models: Mapping[str, list[str]]
    """The globs of each."""
    clips: list[str]
    completes_itself: bool
    """The engine adds files to the folder, so an index may name some that are not there yet."""

    @classmethod
    def of(cls, config: Config) -> Self:
        side_models = {it["repo"]: it.get("files", []) for it in config.models}
        clips = [posixpath.normpath(it) for it in config.source["clips"]]
        return cls(config.source["repo"], side_models, clips, config.writable_model)

    def wants(self, name: str) -> bool:
        """All but the side models that this revision does not load."""
        return not name.startswith(f"{SIDE_MODELS}/") or any(self._of(repo, name) for repo in self.side_models)

    def check_names(self, names: Collection[str], setting: str) -> None:
        if not names:
            raise _missing(f"There is no file in {self.where}. Check {setting}.")
        if not any("/" not in name and name != CHECKSUMS for name in names):
            folders = some({name.partition("/")[0] for name in names})
            raise _missing(f"{self.where} has no checkpoint at its top, only {folders}. Name its folder in {setting}.")
        for repo in self.side_models:
            if not any(self._of(repo, name) for name in names):
                raise _missing(f"{self.where} lacks {SIDE_MODELS}/{repo}, which the engine loads too. {GATHER}")
        if clips := [clip for clip in self.clips if clip not in names]:
            raise _missing(f"{self.where} lacks {some(clips)}, which spec.voices names.")

    def check_listed(self, names: Collection[str], listed: Iterable[str]) -> None:
        if lost := [name for name in listed if self.wants(name) and name not in names]:
            raise _missing(f"{self.where} lacks {some(lost)}, which its {CHECKSUMS} lists. Upload what is missing.")

    def check_files(self, files: Mapping[str, Path]) -> None:
        for name, file in files.items():
            if re.search(r"\.(safetensors|bin|pt|pth|onnx|ckpt|nemo)$", name) and _is_pointer(file):
                message = f"{name} in {self.where} is only a Git LFS pointer. Run `git lfs pull`, and upload it again."
                raise Failure(message, Reason.DOWNLOAD_CORRUPT)
            if name.endswith(".index.json") and not self.completes_itself:
                shards = _shards(name, file)
                # With none of its shards there, it is the index of a format that was left out.
                if shards & files.keys() and (lost := shards - files.keys()):
                    raise _missing(f"{self.where} lacks {some(lost)}, which {name} lists. Upload what is missing.")

    def _of(self, repo: str, name: str) -> bool:
        folder = f"{SIDE_MODELS}/{repo}/"
        return name.startswith(folder) and is_selected(name.removeprefix(folder), self.side_models[repo])


def some(names: Collection[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(sorted(names)[:3]) + more


def _missing(message: str) -> Failure:
    return Failure(message, Reason.MODEL_NOT_FOUND)


def _is_pointer(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER


def _shards(name: str, index: Path) -> set[str]:
    try:
        return {
            posixpath.join(posixpath.dirname(name), it) for it in json.loads(index.read_bytes())["weight_map"].values()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        return set()  # Another kind of index.
