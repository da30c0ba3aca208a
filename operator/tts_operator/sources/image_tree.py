"""An image's file system, put together in memory from its layers. Links are followed here, and never on disk."""

from collections.abc import Iterator
from pathlib import Path

from tts_operator.launcher.config import Failure, Reason
from tts_operator.launcher.layout import is_litter
from tts_operator.sources.layers import Entry, rooted

MAX_FILES = 20_000
_MAX_LINKS = 40
_MAX_DEPTH = 64
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"

Folder = dict[str, "Folder | Path | str"]
"""A Path is a stored file, and a str is the target of a symbolic link."""


class ImageTree:
    def __init__(self, where: str) -> None:
        self._where = where
        self._root: Folder = {}

    def add(self, entries: list[Entry], stored: Path, file_name: str | None = None) -> None:
        """Lays a layer over the earlier ones. `file_name` is for an artifact's layer that is one bare file."""
        placed = [(_parts(rooted(file_name) if file_name else it.name), it) for it in entries]
        placed = [(parts, it) for parts, it in placed if parts]
        # A whiteout hides only what earlier layers have, wherever in the archive it comes.
        for (*parents, name), _ in placed:
            if name == _OPAQUE:
                self._folder(parents).clear()
            elif name.startswith(_WHITEOUT):
                self._folder(parents).pop(name.removeprefix(_WHITEOUT), None)
        for (*parents, name), entry in placed:
            if name.startswith(_WHITEOUT):
                continue
            if entry.kind == "folder":
                self._folder([*parents, name])
            elif entry.kind == "hardlink":
                *others, other = _parts(entry.target) or [""]
                self._folder(parents)[name] = _unless_folder(self._folder(others).get(other), entry.target)
            else:
                self._folder(parents)[name] = stored / entry.target if entry.kind == "file" else entry.target

    def files(self, path: str) -> dict[str, Path]:
        """Those under `path`, by their names from there."""
        top, found = self._resolve(_parts(path))
        if not isinstance(found, dict):
            there = ", ".join(sorted(self._root)[:10]) or "nothing"
            raise Failure(f"{self._where} has no folder {path}. Its root holds {there}.", Reason.MODEL_NOT_FOUND)
        files = {}
        for count, (name, file) in enumerate(self._walk(top, found, [])):
            if count == MAX_FILES:
                raise self._too_much(f"over {MAX_FILES} files and folders")
            if file:
                files[name] = file
        return files

    def _walk(self, place: list[str], folder: Folder, names: list[str]) -> Iterator[tuple[str, Path | None]]:
        if len(names) > _MAX_DEPTH:
            raise self._too_much("folders or links that nest without end")
        for name, node in sorted(folder.items()):
            if is_litter(name):
                continue
            there, found = self._resolve([*place, name])
            relative = "/".join([*names, name])
            if found is None:
                message = (
                    f"{relative} in {self._where} is a link to {node}, which the image lacks. "
                    "Copy the file itself into the image, or name the model's folder in path."
                )
                raise Failure(message, Reason.MODEL_NOT_FOUND)
            yield relative, found if isinstance(found, Path) else None
            if isinstance(found, dict):
                yield from self._walk(there, found, [*names, name])

    def _too_much(self, what: str) -> Failure:
        return Failure(f"{self._where} has {what}. Name the model's folder in path.", Reason.MODEL_NOT_FOUND)

    def _folder(self, parts: list[str]) -> Folder:
        """It takes the place of a file or a link of its name, as in an overlay file system."""
        folder = self._root
        for part in parts:
            if not isinstance(inner := folder.get(part), dict):
                inner = folder[part] = {}
            folder = inner
        return folder

    def _resolve(self, parts: list[str]) -> tuple[list[str], Folder | Path | None]:
        """The real place that a path leads to, and what is there."""
        place: list[str] = []
        todo, links = parts[::-1], 0
        while todo:
            part = todo.pop()
            node = self._folder(place).get(part)
            if part == "..":
                del place[-1:]
            elif isinstance(node, dict):
                place.append(part)
            elif isinstance(node, str) and links < _MAX_LINKS:
                links += 1
                place = [] if node.startswith("/") else place
                todo += _parts(node)[::-1]
            else:
                return [*place, part], node if isinstance(node, Path) and not todo else None
        return place, self._folder(place)


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def _unless_folder(node: Folder | Path | str | None, otherwise: str) -> Path | str:
    return node if isinstance(node, Path | str) else otherwise
