"""Copies hub repositories into a folder that is laid out for a claim, a bucket or an image.

It never replaces a file, and a folder keeps to the commits that its SHA256SUMS names.
"""

import posixpath
import shutil
from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile

from tts_operator.errors import InputError
from tts_operator.launcher.cache import hub_folder
from tts_operator.launcher.config import excerpt
from tts_operator.launcher.layout import SIDE_MODELS, is_litter, is_selected
from tts_operator.resolve.result import Download
from tts_operator.sources.checksums import CHECKSUMS, Checksums
from tts_operator.sources.contents import some
from tts_operator.sources.files import hex_digest, is_within

TOP = "."
_DRAFTS = ".cache/ttsctl"


def side_folder(model: Download) -> str:
    return f"{SIDE_MODELS}/{model.repo}"


def gather(model: Download, root: Path, folder: str) -> str:
    """Puts one repository into `folder` of `root`, and returns its commit."""
    try:
        return _gather(model, root, folder)
    except InputError:
        raise
    except HfHubHTTPError as error:
        status = error.response.status_code
        fix = "check the name, and set HF_TOKEN if it is private or gated" if status < 429 else "run this again later"
        raise InputError(f"the hub answered HTTP {status} for {model.repo} at {model.revision}; {fix}") from error
    except Exception as error:  # The client's errors have no common base.
        fix = "run this again to go on from the files that are whole"
        raise InputError(f"cannot gather {model.repo} into {root}: {excerpt(error)}; {fix}") from error


def _gather(model: Download, root: Path, folder: str) -> str:
    sums = Checksums.read(root / CHECKSUMS) if (root / CHECKSUMS).exists() else Checksums()
    held, _, commit = sums.origins.get(folder, "").partition("@")
    revision = commit if held == model.repo and model.revision == "main" else model.revision
    info = hub.model_info(model.repo, revision=revision, timeout=30)
    origin, tree = f"{model.repo}@{info.sha}", hub.list_repo_tree(model.repo, revision=info.sha, recursive=True)
    listed = [it for it in tree if isinstance(it, RepoFile) and _is_copied(it.path)]
    if held and sums.origins[folder] != origin:
        raise InputError(f"{root} already holds {sums.origins[folder]}; gather {origin} into another folder")
    wanted = {_join(folder, it.path): it for it in listed if is_selected(it.path, list(model.files))}
    if not wanted:
        raise InputError(f"{origin} has none of the files that the recipe names; correct `files` there")
    present = {name: hex_digest(root / name) for name in wanted if (root / name).exists()}
    done = {name for name, digest in present.items() if held and sums.digests.get(name) == digest}
    todo = {name: it for name, it in wanted.items() if name not in done}
    others = present.keys() - done
    _refuse(root, folder, {name for name in others if (root / name).stat().st_size != todo[name].size})

    drafts = root / _DRAFTS / hub_folder(model.repo)
    digests = {}
    for name, file in todo.items():
        draft = Path(hub.hf_hub_download(model.repo, file.path, revision=info.sha, local_dir=drafts))
        digests[name] = hex_digest(draft)
        if draft.stat().st_size != file.size or (file.lfs and file.lfs.sha256 != digests[name]):
            draft.unlink()
            raise OSError(f"{file.path} arrived damaged")
    _refuse(root, folder, {name for name in others if present[name] != digests[name]})

    for name, file in todo.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (drafts / file.path).replace(root / name)
    Checksums(sums.digests | digests, sums.origins | {folder: origin}).write(root / CHECKSUMS)
    shutil.rmtree(drafts, ignore_errors=True)
    for parent in drafts.parents[:2]:
        with suppress(OSError):
            parent.rmdir()
    return str(info.sha)


def _refuse(root: Path, folder: str, names: set[str]) -> None:
    if names:
        fix = "add --side-models-only to keep your checkpoint, or use an empty folder" if folder == TOP else "move it"
        raise InputError(f"{root} has its own {some(names)}, which would be overwritten; {fix}")


def _is_copied(name: str) -> bool:
    return is_within(name) and not is_litter(name) and name != CHECKSUMS


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(f"{folder}/{name}")
