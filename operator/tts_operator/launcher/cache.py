"""The model cache as the engine sees it.

The hub client takes any snapshot folder for a whole model. Here a snapshot counts only once it has a
receipt, which is written last and lists its files.
"""

import contextlib
import json
import os
import shutil
import uuid
from pathlib import Path
from urllib.parse import quote

from .config import Config, Failure, Json


class Cached:
    """One repository at the revision that this pod should use."""

    def __init__(self, config: Config, model: Json) -> None:
        self.repo: str = model["repo"]
        self.asked: str = model.get("revision") or "main"
        try:
            self.revision: str = json.loads(os.environ.get("TTS_PINNED_COMMITS") or "{}").get(self.repo, self.asked)
        except (ValueError, AttributeError) as error:
            raise Failure("TTS_PINNED_COMMITS must be a JSON map of repositories to commits.") from error
        self.folder = config.root / "cache/hub" / f"models--{self.repo.replace('/', '--')}"
        self._receipts = config.root / "cache/receipts/v1" / self.folder.name

    def _receipt(self, revision: str) -> Path:
        return self._receipts / f"{quote(revision, safe='')}.json"

    def missing(self, commit: str, sizes: dict[str, int]) -> dict[str, int]:
        files = {name: self.folder / "snapshots" / commit / name for name in sizes}
        return {n: size for n, size in sizes.items() if not files[n].is_file() or files[n].stat().st_size != size}

    def commit(self) -> str | None:
        """The revision's commit, if all of it is here."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            receipt = json.loads(self._receipt(self.revision).read_bytes())
            return None if self.missing(receipt["commit"], receipt["sizes"]) else str(receipt["commit"])
        return None

    def record(self, commit: str, sizes: dict[str, int]) -> None:
        self._receipts.mkdir(parents=True, exist_ok=True)
        for revision in (commit, self.revision):
            draft = self._receipts / f"{uuid.uuid4().hex}.tmp"
            draft.write_text(json.dumps({"commit": commit, "sizes": sizes}))
            draft.replace(self._receipt(revision))


def environment(config: Config) -> dict[str, str]:
    """The engine's variables, with a private hub cache in which each name leads to its pinned commit."""
    view = config.scratch / "hub"
    shutil.rmtree(view, ignore_errors=True)
    for model in config.models:
        cached = Cached(config, model)
        if not (commit := cached.commit()):
            raise Failure(f"{cached.repo} at {cached.revision} is missing from the model cache, or incomplete.")
        folder, snapshot = view / cached.folder.name, cached.folder / "snapshots" / commit
        _link(folder / "snapshots" / commit, snapshot)
        for branch in ("main", cached.asked):
            (folder / "refs" / branch).parent.mkdir(parents=True, exist_ok=True)
            (folder / "refs" / branch).write_text(commit)
        if model.get("path"):
            _link(config.root / model["path"].lstrip("/"), snapshot)
    env = {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", **os.environ}
    return {**env, "HF_HUB_CACHE": str(view)} if config.models else env


def _link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)
