"""Where the weights come from, and the name under which the engine loads them."""

import re
from dataclasses import dataclass

from tts_operator.api.spec import HubSource, Spec
from tts_operator.api.wording import quote
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.result import Download

_WHERE = "spec.model.source"


@dataclass(frozen=True)
class Source:
    argument: str
    path: str
    downloads: list[Download]


def check_relative_path(path: str, where: str, findings: Findings) -> None:
    if path.startswith("/") or ".." in path.split("/") or not path.isprintable():
        fix = "write a plain relative path with no `..`"
        findings.refuse(where, f"{quote(path)} is not a path within the volume", fix)


def plan_source(spec: Spec, recipe: Recipe, findings: Findings) -> Source:
    # The user's own names never reach the path, from which some engines guess the variant.
    path = f"/models/{recipe.folder}"
    others = [it.repo for it in recipe.downloads]
    if recipe.aligner in spec.stages and _is_repository(recipe.aligner_model):
        others.append(str(recipe.aligner_model))
    downloads = [Download(repo=repo) for repo in others]
    source = spec.model.source
    if source is None and recipe.built_in_path:
        return Source(recipe.built_in_path, path, downloads)
    if source and (source.hub is None) == (source.persistent_volume_claim is None):
        findings.refuse(_WHERE, "it must name one source", "set exactly one of hub and persistentVolumeClaim")
    if source and (volume := source.persistent_volume_claim):
        check_relative_path(volume.sub_path or "", f"{_WHERE}.persistentVolumeClaim.subPath", findings)
        return Source(path, path, downloads)
    hub = source.hub if source and source.hub else HubSource()
    repo = hub.repo or recipe.hub_id
    if repo is None:
        fix = "give a persistentVolumeClaim or a hub.repo that holds the checkpoint"
        findings.refuse(_WHERE, f"{recipe.name} has no repository of its own", fix)
        return Source(path, path, downloads)
    _check_hub_names(repo, hub.revision, findings)
    if recipe.hub_id and repo.lower() == recipe.hub_id.lower():
        return Source(recipe.hub_id, path, [Download(repo=recipe.hub_id, revision=hub.revision), *downloads])
    return Source(path, path, [Download(repo=repo, revision=hub.revision, path=path), *downloads])


def _is_repository(model: str | None) -> bool:
    """As opposed to a folder of the image, or a name that the engine knows."""
    return model is not None and "/" in model and not model.startswith("/")


def _check_hub_names(repo: str, revision: str, findings: Findings) -> None:
    if re.search(r"--|\.\.|[-.]$|[-.]/|\.git$", repo):
        findings.refuse(f"{_WHERE}.hub.repo", f"the hub allows no name like {quote(repo)}", "check its spelling")
    if re.search(r"\.\.|//|[./]$", revision):
        cause = f"{quote(revision)} cannot name a branch, tag or commit"
        findings.refuse(f"{_WHERE}.hub.revision", cause, "check its spelling")
