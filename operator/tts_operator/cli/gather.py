"""`ttsctl gather`."""

import posixpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_operator.cli.context import USAGE_ERROR, fail
from tts_operator.cli.manifests import validate_files
from tts_operator.cli.operate import image_settings

if TYPE_CHECKING:
    from tts_operator.resolve.result import Resolved


def register(app: typer.Typer) -> None:
    app.command()(gather)


def gather(
    ctx: typer.Context,
    manifests: Annotated[
        list[Path] | None, typer.Argument(metavar="MANIFEST...", help="Files, folders, or - for standard input.")
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Option("--filename", "-f", metavar="FILE", help="A manifest, as in other commands.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder to fill. Several resources get a subfolder each. Without it, only list."
        ),
    ] = None,
    side_models_only: Annotated[
        bool, typer.Option("--side-models-only", help="Leave out the checkpoint, for a folder that has your own.")
    ] = False,
    registry: Annotated[str, typer.Option(help="The chart's `registry`.")] = "localhost/tts-operator",
    image: Annotated[list[str] | None, typer.Option(metavar="NAME=REF", help="One of the chart's `images`.")] = None,
    mirror: Annotated[str, typer.Option(help="The chart's `mirror`.")] = "",
) -> None:
    """Download a manifest's models into a folder for a claim, a bucket or an image, and print its container images."""
    from tts_operator.render.needed_images import needed_images

    if not (paths := [*(manifests or []), *(files or [])]):
        fail("no manifest was given; name a file, such as `ttsctl gather narrator.yaml --to narrator`")
    images = image_settings(registry, image, mirror)
    checked = validate_files(ctx, paths, images)
    valid = checked.models
    if not checked.all_valid:
        raise typer.Exit(USAGE_ERROR)
    metadata = [manifest.document["metadata"] for manifest, _ in valid]
    names = [it["name"] for it in metadata]
    if len(set(names)) < len(names):
        names = [f"{it.get('namespace') or 'default'}/{it['name']}" for it in metadata]
    if to and (twice := [name for name in names if names.count(name) > 1]):
        fail(f"two manifests are named {twice[0]}, and would share a folder; gather them one at a time")
    for name, (_, resolved) in zip(names, valid, strict=True):
        _models(name, resolved, to / name if to and len(valid) > 1 else to, side_models_only)
        _recogniser(name, resolved)
    for reference in sorted({it for _, resolved in valid for it in needed_images(resolved, images)}):
        typer.echo(reference)


def _models(name: str, resolved: "Resolved", root: Path | None, side_models_only: bool) -> None:
    from tts_operator.errors import InputError
    from tts_operator.sources import gather as copying

    source = resolved.source
    places = {copying.side_folder(it): it for it in source.side_models}
    if source.checkpoint and not side_models_only:
        places = {copying.TOP: source.checkpoint} | places
        if source.in_folder:
            _note(name, f"the checkpoint will be {source.checkpoint.repo}. For a fine-tune, add --side-models-only")
    elif not side_models_only:
        own = "has no hub repository: copy your checkpoint into the folder"
        _note(name, f"{resolved.variant} {own if source.in_folder else 'is in its image'}")
    for folder, model in places.items():
        if root is None:
            _note(name, f"needs {model.repo} at {model.revision}")
            continue
        try:
            commit = copying.gather(model, root, folder)
        except InputError as error:
            fail(f"{name}: {error}")
        _note(name, f"{model.repo} at {commit[:12]} is in {root / folder}")
    for voice in resolved.spec.voices:
        if (clip := voice.audio.path) and not (root and (root / clip).is_file()):
            _note(name, f"add the clip of voice {voice.name} as {posixpath.normpath(clip)}")


def _recogniser(name: str, resolved: "Resolved") -> None:
    from tts_operator.api.canary import IMAGE_RECOGNISERS

    recogniser = resolved.spec.canary.recogniser
    if recogniser.url:
        _note(name, f"the canary calls {recogniser.url}, which pods must reach")
    elif recogniser.model and recogniser.model not in IMAGE_RECOGNISERS:
        argument = f'--build-arg RECOGNISERS="{IMAGE_RECOGNISERS[-1]} {recogniser.model}"'
        _note(name, f"the canary downloads {recogniser.model} from the hub, unless its image is built with {argument}")


def _note(name: str, text: str) -> None:
    typer.echo(f"{name}: {text}", err=True)
