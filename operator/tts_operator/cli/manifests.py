"""The commands that need no cluster: validate, render, import, recipes and hardware."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_operator.cli.context import USAGE_ERROR, catalog
from tts_operator.cli.importing import import_config
from tts_operator.cli.recipes import hardware, recipes

if TYPE_CHECKING:
    from tts_operator.api.base import Json
    from tts_operator.api.gateway_spec import GatewaySpec
    from tts_operator.catalog.catalog import Catalog
    from tts_operator.manifests import Manifest
    from tts_operator.render.routes import Routing
    from tts_operator.resolve.findings import Problem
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

    checked = validate_files(ctx, files, Images(), gateways=True)
    for manifest, resolved in checked.models:
        pods = ", ".join(_describe(engine) for engine in resolved.engines)
        typer.echo(f"{manifest.title}: valid ({resolved.variant}; {pods})")
        for model in resolved.source.side_models if resolved.on_claim else ():
            note = f"{model.repo} comes from the hub unless the claim has {SIDE_MODELS}/{model.repo}. {GATHER}"
            typer.echo(f"note: {manifest.origin}: {manifest.title}: spec.model.source: {note}", err=True)
    for manifest, spec, routing in checked.gateways:
        models = ", ".join(it.name for it in routing.models) or "no model of these files"
        clients = ", ".join(it.name for it in spec.clients) or "anyone, with no key"
        typer.echo(f"{manifest.title}: valid (gateway to {models}; for {clients})")
    if not checked.all_valid:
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
    from tts_operator.api.labels import GATEWAY_KIND
    from tts_operator.manifests import to_yaml
    from tts_operator.render.gateway import gateway_objects
    from tts_operator.render.owner import Owner
    from tts_operator.render.promoted import promoted_objects
    from tts_operator.resolve.result import Images

    images = Images(registry=registry.rstrip("/")) if registry else Images()
    checked = validate_files(ctx, files, images, gateways=True)
    valid = checked.models
    if not checked.all_valid:
        raise typer.Exit(USAGE_ERROR)
    if engine:
        pods = [_engine_json(each) for _, resolved in valid for each in resolved.engines]
        typer.echo(json.dumps(pods, indent=2))
        return
    objects = [item for manifest, resolved in valid for item in promoted_objects(manifest.document, resolved, images)]
    for manifest, spec, routing in checked.gateways:
        owner = Owner(manifest.metadata("name"), manifest.metadata("namespace"), kind=GATEWAY_KIND)
        objects += gateway_objects(owner, spec, routing, images)
    typer.echo(to_yaml(objects), nl=False)


@dataclass
class Checked:
    """The manifests that can be used."""

    models: list[tuple["Manifest", "Resolved"]] = field(default_factory=list)
    gateways: list[tuple["Manifest", "GatewaySpec", "Routing"]] = field(default_factory=list)
    all_valid: bool = True

    def report(self, manifest: "Manifest", problems: list["Problem"], warnings: list["Problem"]) -> None:
        self.all_valid &= not problems
        for level, findings in (("error", problems), ("warning", warnings)):
            for finding in findings:
                typer.echo(f"{level}: {manifest.origin}: {manifest.title}: {finding}", err=True)


def validate_files(ctx: typer.Context, files: list[Path], images: "Images", *, gateways: bool = False) -> Checked:
    """Reasons go to standard error."""
    from tts_operator.manifests import find_manifests
    from tts_operator.render.validate import validate as validate_manifest

    facts = catalog(ctx)
    found = find_manifests(files, gateways=gateways)
    for error in found.errors:
        typer.echo(f"error: {error}", err=True)
    checked = Checked(all_valid=not found.errors)
    for manifest in found.manifests:
        resolution = validate_manifest(manifest.document, facts, images)
        checked.report(manifest, resolution.problems, resolution.warnings)
        if resolution.resolved:
            checked.models.append((manifest, resolution.resolved))
    for manifest in found.gateways:
        _check_gateway(manifest, checked, facts, images)
    return checked


def _check_gateway(manifest: "Manifest", checked: Checked, facts: "Catalog", images: "Images") -> None:
    """Its models are those in the same files."""
    from tts_operator.render.gateway_checks import validate_gateway
    from tts_operator.render.promoted import promoted_model
    from tts_operator.render.routes import plan_routes

    spec, findings = validate_gateway(manifest.document)
    name, namespace = manifest.metadata("name"), manifest.metadata("namespace")
    beside = {
        it.metadata("name"): (it.document, resolved)
        for it, resolved in checked.models
        if it.metadata("namespace") == namespace
    }
    if name in beside:
        findings.refuse(
            "metadata.name", "a TTSDeployment has it too, and each needs a Service of that name", "rename one"
        )
    elif spec:
        routing = plan_routes(name, spec, [promoted_model(*it, images) for it in beside.values()], facts)
        # With no model in these files, they are somewhere else.
        findings.warnings += routing.warnings if beside else []
        checked.gateways.append((manifest, spec, routing))
    checked.report(manifest, findings.problems, findings.warnings)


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
