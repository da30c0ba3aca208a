"""The model cache.

The hub client takes any snapshot folder for a whole model. Here a snapshot counts only once it has a
receipt, which is written last and lists its files.
"""

import contextlib
import errno
import fcntl
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from .config import Config, Failure, Json, Reason, excerpt


def pins(config: Config) -> dict[str, str]:
    """What the canary checked. The first pod of a revision is older than that, and has what it fetched itself."""
    text = os.environ.get("TTS_PINNED_COMMITS")
    if not text and _own_pins(config).exists():
        text = _own_pins(config).read_text()
    try:
        return {**json.loads(text or "{}")}
    except (ValueError, TypeError) as error:
        raise Failure("TTS_PINNED_COMMITS must be a JSON map of repositories to commits.") from error


def keep_pins(config: Config, commits: dict[str, str]) -> None:
    """After a node's reboot, a pod's init container runs again. It must not follow a branch or a tag then."""
    if config.fetches_in_pod:
        write_whole(_own_pins(config), json.dumps(commits))


def _own_pins(config: Config) -> Path:
    return config.scratch / "commits.json"


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    draft.write_text(text)
    draft.replace(path)


def link(path: Path, target: Path | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def hub_folder(repo: str) -> str:
    return f"models--{repo.replace('/', '--')}"


class Cached:
    """One hub repository, folder of a bucket or image, at the revision that this pod should use."""

    def __init__(self, config: Config, model: Json) -> None:
        self.repo: str = model["repo"]
        self.asked: str = model.get("revision") or "main"
        self.pin = pins(config).get(self.repo)
        self.revision = self.pin or self.asked
        self.files: list[str] = model.get("files") or []
        self.folder: Path = config.root / "cache" / (model.get("cacheFolder") or f"hub/{hub_folder(self.repo)}")
        self._receipts = config.root / "cache/receipts/v1" / self.folder.name

    def _receipt(self, revision: str) -> Path:
        # A receipt for some of a commit's files must not pass for one of all.
        selection = f"+{hashlib.sha256(json.dumps(self.files).encode()).hexdigest()[:12]}" if self.files else ""
        return self._receipts / f"{quote(revision, safe='')}{selection}.json"

    def snapshot(self, commit: str) -> Path:
        return self.folder / "snapshots" / commit.removeprefix("sha256:")

    def missing(self, commit: str, sizes: dict[str, int]) -> dict[str, int]:
        files = {name: self.snapshot(commit) / name for name in sizes}
        return {n: size for n, size in sizes.items() if not files[n].is_file() or files[n].stat().st_size != size}

    def commit(self) -> str | None:
        """The revision's commit, if all of it is here."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            receipt = json.loads(self._receipt(self.revision).read_bytes())
            return None if self.missing(receipt["commit"], receipt["sizes"]) else str(receipt["commit"])
        return None

    def whole_commit(self) -> str:
        if not (commit := self.commit()):
            raise Failure(f"{self.repo} at {self.revision} is missing from the model cache, or incomplete.")
        return commit

    def record(self, commit: str, sizes: dict[str, int]) -> None:
        for revision in (commit, self.revision):
            write_whole(self._receipt(revision), json.dumps({"commit": commit, "sizes": sizes}))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "fetch.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def volume_failure(self, what: str, error: BaseException) -> Failure | None:
        number = getattr(error, "errno", None)
        if number in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            size = shutil.disk_usage(next(p for p in self.folder.parents if p.exists())).total
            return Failure(f"{what} does not fit in the cache volume ({size / 2**30:.1f} GiB).", Reason.CACHE_FULL)
        if number in (errno.EACCES, errno.EROFS) and getattr(error, "filename", None):
            return Failure(f"The cache volume cannot be written to: {excerpt(error)}", Reason.FETCH_FAILED)
        return None
