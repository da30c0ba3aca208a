"""The commands that need no cluster: validate, render, import, recipes and hardware."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_operator.cli.context import USAGE_ERROR, catalog
from tts_operator.cli.importing import import_config
from tts_operator.cli.recipes import hardware, recipes

if TYPE_CHECKING:
    from tts_operator.api.base import Json
    from tts_operator.manifests import Manifest
    from tts_operator.resolve.result import Engine, Images, Resolved

Files = Annotated[
    list[Path],
    typer.Option("--filename", "-f", metavar="FILE", help="A file, a folder, or - for standard input."),
]


def register(app: typer.Typer) -> None:
    app.command()(validate)
    app.command()(render)
    app.command("import")(import_config)
    app.command()(recipes)
    app.command()(hardware)


def validate(ctx: typer.Context, files: Files) -> None:
    """Make every check that the operator would make, with no cluster."""
    from tts_operator.launcher.layout import GATHER, SIDE_MODELS
    from tts_operator.resolve.result import Images

    valid, all_valid = validate_files(ctx, files, Images())
    for manifest, resolved in valid:
        pods = ", ".join(_describe(engine) for engine in resolved.engines)
        typer.echo(f"{manifest.title}: valid ({resolved.variant}; {pods})")
        for model in resolved.source.side_models if resolved.on_claim else ():
            note = f"{model.repo} comes from the hub unless the claim has {SIDE_MODELS}/{model.repo}. {GATHER}"
            typer.echo(f"note: {manifest.origin}: {manifest.title}: spec.model.source: {note}", err=True)
    if not all_valid:
        raise typer.Exit(USAGE_ERROR)


def render(
    ctx: typer.Context,
    files: Files,
    engine: Annotated[
        bool, typer.Option("--engine", help="Print each engine's command and deploy config, as JSON.")
    ] = False,
    registry: Annotated[str | None, typer.Option(help="The registry that holds this project's images.")] = None,
) -> None:
    """Print the Kubernetes objects as they are after promotion."""
    from tts_operator.manifests import to_yaml
    from tts_operator.render.promoted import promoted_objects
    from tts_operator.resolve.result import Images

    images = Images(registry=registry.rstrip("/")) if registry else Images()
    valid, all_valid = validate_files(ctx, files, images)
    if not all_valid:
        raise typer.Exit(USAGE_ERROR)
    if engine:
        pods = [_engine_json(each) for _, resolved in valid for each in resolved.engines]
        typer.echo(json.dumps(pods, indent=2))
        return
    objects = [item for manifest, resolved in valid for item in promoted_objects(manifest.document, resolved, images)]
    typer.echo(to_yaml(objects), nl=False)


def validate_files(
    ctx: typer.Context, files: list[Path], images: "Images"
) -> tuple[list[tuple["Manifest", "Resolved"]], bool]:
    """The manifests that can be used, and whether that is all of them. Reasons go to standard error."""
    from tts_operator.manifests import find_manifests
    from tts_operator.render.validate import validate as validate_manifest

    facts = catalog(ctx)
    found = find_manifests(files)
    for error in found.errors:
        typer.echo(f"error: {error}", err=True)
    valid = []
    for manifest in found.manifests:
        resolution = validate_manifest(manifest.document, facts, images)
        for level, findings in (("error", resolution.problems), ("warning", resolution.warnings)):
            for finding in findings:
                typer.echo(f"{level}: {manifest.origin}: {manifest.title}: {finding}", err=True)
        if resolution.resolved:
            valid.append((manifest, resolution.resolved))
    return valid, not found.errors and len(valid) == len(found.manifests)


def _describe(engine: "Engine") -> str:
    place = engine.placement
    return f"{engine.role} pod on {f'{place.accelerators} x ' if place.accelerators else ''}{place.device.description}"


def _engine_json(engine: "Engine") -> "Json":
    return {
        "role": engine.role,
        "platform": engine.platform,
        "argv": engine.argv,
        **({"alignerArgv": engine.aligner_argv} if engine.aligner_argv else {}),
        "env": engine.env,
        "deployConfig": engine.deploy_config,
    }
