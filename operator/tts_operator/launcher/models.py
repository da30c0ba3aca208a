"""The models as the engine sees them."""

import hashlib
import os
import shutil
from pathlib import Path

from . import layout
from .cache import Cached, hub_folder, link
from .config import Config, Failure, Reason


def environment(config: Config) -> dict[str, str]:
    """The engine's variables, with a private hub cache in which each name leads to its pinned files."""
    view = config.scratch / "hub"
    shutil.rmtree(view, ignore_errors=True)
    checkpoint, path = layout.source_folder(config), config.model_path
    added: dict[str, Path] = {}
    for model in config.models:
        cached = Cached(config, model)
        if snapshot := layout.side_model_folder(config, model):
            commit = hashlib.sha256(str(snapshot).encode()).hexdigest()[:40]  # The hub client expects this form.
        else:
            commit = cached.whole_commit()
            snapshot = cached.snapshot(commit)
        folder = view / hub_folder(cached.repo)
        link(folder / "snapshots" / commit, snapshot)
        for branch in ("main", cached.asked):
            (folder / "refs" / branch).parent.mkdir(parents=True, exist_ok=True)
            (folder / "refs" / branch).write_text(commit)
        if model.get("path"):
            checkpoint, path = snapshot, model["path"]
        if model.get("inModelFolder"):
            added |= {name: snapshot / name for name in layout.files_in(snapshot, cached.files)}
    if checkpoint and path:
        target = config.root / path.lstrip("/")
        if config.writable_model:
            checkpoint = _writable_copy(checkpoint, added, config.scratch / "model" / target.name)
        link(target, checkpoint)
    for name, file in config.home_files.items():
        _copy_to_home(config.root / file.lstrip("/"), Path.home() / name)
    env = {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", **os.environ}
    return {**env, "HF_HUB_CACHE": str(view)} if config.models else env


def _copy_to_home(file: Path, copy: Path) -> None:
    """Not a link: a library that doubts the file would download over it, and so into the shared cache."""
    if not file.is_file():
        raise Failure(f"The checkpoint has no {file.name}, which the engine needs.", Reason.MODEL_NOT_FOUND)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)


def _writable_copy(checkpoint: Path, added: dict[str, Path], copy: Path) -> Path:
    """Real folders, with a link for each file. The checkpoint's own file wins over a side model's."""
    shutil.rmtree(copy, ignore_errors=True)
    own = {str(it.relative_to(checkpoint)): it for it in checkpoint.rglob("*") if it.is_file() or it.is_symlink()}
    for name, file in (added | own).items():
        link(copy / name, file)
    return copy
