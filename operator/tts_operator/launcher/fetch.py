"""Downloads models into the cache, with the hub client that the engine's image has."""

import os

from . import layout
from .cache import Cached
from .config import Config, Failure, Reason, excerpt, log

_TOKEN = "Check the name, the token in model.source.hub.tokenSecretRef, and that its account has access."


def fetch(config: Config) -> dict[str, str]:
    commits = {}
    for model in config.models:
        if layout.side_model_folder(config, model):
            commits[model["repo"]] = layout.ON_CLAIM
            continue
        try:
            commits[model["repo"]] = _commit(Cached(config, model))
        except Failure as failure:
            if not config.claim_path:
                raise
            why = f"The hub was asked because the claim has no {layout.SIDE_MODELS}/{model['repo']}."
            raise Failure(f"{why} {layout.GATHER} {failure}", failure.reason) from failure
    return commits


def _commit(cached: Cached) -> str:
    try:
        return cached.revision if cached.commit() == cached.revision else _download(cached)
    except Failure:
        raise
    except Exception as error:  # The client's exceptions differ from version to version.
        raise _explain(cached, error) from error


def _download(cached: Cached) -> str:
    os.environ["HF_HUB_OFFLINE"] = "0"
    # In the client's store for all repositories, a file would stay when its model's folder is deleted.
    os.environ["HF_HUB_DISABLE_SHARED_BLOBS"] = "1"
    import huggingface_hub as hub

    info = hub.model_info(cached.repo, revision=cached.revision, files_metadata=True, timeout=30)
    commit = str(info.sha)
    listed = {it.rfilename: it.size for it in info.siblings or [] if layout.is_selected(it.rfilename, cached.files)}
    sizes = {name: size for name, size in listed.items() if size is not None}  # Some mirrors give none.
    if cached.files and not listed:
        message = f"{cached.repo} at {cached.revision} has none of the recipe's files: {', '.join(cached.files)}."
        raise Failure(message, Reason.MODEL_NOT_FOUND)
    log(f"fetching {cached.repo} at {commit}")
    with cached.locked():
        for partial in cached.folder.glob("blobs/*.incomplete"):
            partial.unlink()  # Not every client resumes them, and they would fill the volume.
        for name in cached.missing(commit, sizes):
            if (file := cached.snapshot(commit) / name).exists():
                file.resolve().unlink()  # Of the wrong size, yet the client would trust it.
        hub.snapshot_download(
            cached.repo, revision=commit, cache_dir=cached.folder.parent, allow_patterns=cached.files or None
        )
        sizes = {name: (cached.snapshot(commit) / name).stat().st_size for name in listed.keys() - sizes.keys()} | sizes
        if missing := cached.missing(commit, sizes):
            raise OSError(f"{min(missing)} did not arrive whole")
        cached.record(commit, sizes)
    return commit


def _explain(cached: Cached, error: BaseException) -> Failure:
    what = f"{cached.repo} at {cached.revision}"
    cause: BaseException | None = error
    while cause:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403):
            return Failure(f"The hub refused {what} with HTTP {status}. {_TOKEN}", Reason.HUB_UNAUTHORIZED)
        if status == 404 or type(cause).__name__ == "HFValidationError":
            return Failure(f"The hub has no {what}. {_TOKEN}", Reason.MODEL_NOT_FOUND)
        if failure := cached.volume_failure(what, cause):
            return failure
        cause = cause.__cause__ or cause.__context__
    return Failure(f"Cannot download {what}: {excerpt(error)}", Reason.HUB_UNREACHABLE)
