"""Where the weights come from, and the name under which the engine loads them."""

import re

from tts_operator.api.spec import HubSource, ModelSource, Spec
from tts_operator.api.wording import quote
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.result import Download, Source

_WHERE = "spec.model.source"


def check_relative_path(path: str, where: str, findings: Findings) -> None:
    if path.startswith("/") or ".." in path.split("/") or not path.isprintable():
        fix = "write a plain relative path with no `..`"
        findings.refuse(where, f"{quote(path)} is not a path within the volume", fix)


def plan_source(spec: Spec, recipe: Recipe, findings: Findings) -> Source:
    # The user's own names never reach the path, from which some engines guess the variant.
    path = f"/models/{recipe.folder}"
    side_models = [
        Download(repo=it.repo, files=tuple(it.files), in_model_folder=it.in_model_folder) for it in recipe.downloads
    ]
    if recipe.aligner in spec.stages and _is_repository(recipe.aligner_model):
        side_models.append(Download(repo=str(recipe.aligner_model)))
    given = spec.model.source or ModelSource(hub=HubSource())
    _check_source(given, findings)
    hub = given.hub or HubSource()
    repo, argument = hub.repo or recipe.hub_id, path
    if spec.model.source is None and recipe.built_in_path:
        repo, argument = None, recipe.built_in_path
    elif given.hub and repo is None:
        fix = "give a hub.repo, persistentVolumeClaim, s3 or image that holds the checkpoint"
        findings.refuse(_WHERE, f"{recipe.name} has no repository of its own", fix)
    elif given.hub and repo:
        _check_hub_names(repo, hub.revision, findings)
        if recipe.hub_id and repo.lower() == recipe.hub_id.lower():
            repo = recipe.hub_id
            by_path = recipe.loads_from_folder or recipe.writes_to_model_folder or recipe.home_files
            argument = path if by_path else repo
    linked = path if argument == path else None
    return Source(
        argument=argument,
        path=path,
        checkpoint=Download(repo=repo, revision=hub.revision, files=tuple(recipe.files), path=linked) if repo else None,
        side_models=side_models,
        in_folder=given.hub is None,
        writable=bool(linked) and (recipe.writes_to_model_folder or any(it.in_model_folder for it in side_models)),
        home_files=recipe.home_files,
    )


def _check_source(source: ModelSource, findings: Findings) -> None:
    if sum(it is not None for _, it in source) != 1:
        fix = "set exactly one of hub, persistentVolumeClaim, s3 and image"
        findings.refuse(_WHERE, "it must name one source", fix)
    if volume := source.persistent_volume_claim:
        check_relative_path(volume.sub_path or "", f"{_WHERE}.persistentVolumeClaim.subPath", findings)
    if source.image and (path := source.image.path) and (".." in path.split("/") or not path.isprintable()):
        findings.refuse(f"{_WHERE}.image.path", f"{quote(path)} is not a plain path", "write one such as /models")


def _is_repository(model: str | None) -> bool:
    """As opposed to a folder of the image, or a name that the engine knows."""
    return model is not None and "/" in model and not model.startswith("/")


def _check_hub_names(repo: str, revision: str, findings: Findings) -> None:
    if re.search(r"--|\.\.|[-.]$|[-.]/|\.git$", repo):
        findings.refuse(f"{_WHERE}.hub.repo", f"the hub allows no name like {quote(repo)}", "check its spelling")
    if re.search(r"\.\.|//|[./]$", revision):
        cause = f"{quote(revision)} cannot name a branch, tag or commit"
        findings.refuse(f"{_WHERE}.hub.revision", cause, "check its spelling")
