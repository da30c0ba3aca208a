"""A model's folder on a claim, in a bucket or in an image: the checkpoint, and side-models/REPO/ beside it."""

from fnmatch import fnmatchcase
from pathlib import Path

from .cache import Cached, pins
from .config import Config, Failure, Json, Reason

SIDE_MODELS = "side-models"
ON_CLAIM = "claim"
"""In place of a commit, for a side model that was found on the checkpoint's claim."""
GATHER = "`ttsctl gather MANIFEST --to FOLDER --side-models-only` puts it there."

_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", ".git", ".cache", "lost+found"}


def is_litter(name: str) -> bool:
    """What file managers, git and the hub client leave in a folder."""
    return any(part.lower() in _LITTER or part.startswith("._") for part in name.split("/"))


def is_selected(name: str, globs: list[str]) -> bool:
    """By the hub client's rules: `*` matches slashes too, and `folder/` is all that is in it."""
    return not globs or any(fnmatchcase(name, f"{glob}*" if glob.endswith("/") else glob) for glob in globs)


def files_in(folder: Path, globs: list[str]) -> list[str]:
    names = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return [name for name in names if is_selected(name, globs) and not is_litter(name)]


def source_folder(config: Config) -> Path | None:
    if config.source:
        cached = Cached(config, config.source)
        return cached.snapshot(cached.whole_commit())
    return config.root / config.claim_path.lstrip("/") if config.claim_path else None


def side_model_folder(config: Config, model: Json) -> Path | None:
    """None for a model that comes from the hub, as one does that a claim lacks."""
    if not (source := source_folder(config)):
        return None
    folder: Path = source / SIDE_MODELS / model["repo"]
    pin = pins(config).get(model["repo"])
    if config.source or (pin in (None, ON_CLAIM) and files_in(folder, model.get("files") or [])):
        return folder
    if pin == ON_CLAIM:
        message = f"The claim no longer has {SIDE_MODELS}/{model['repo']}, which the canary checked. {GATHER}"
        raise Failure(message, Reason.SOURCE_CHANGED)
    return None
