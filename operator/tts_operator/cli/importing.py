"""`ttsctl import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tts_operator.cli.context import catalog, fail

if TYPE_CHECKING:
    from tts_operator.api.base import Json
    from tts_operator.catalog.catalog import Catalog
    from tts_operator.catalog.hardware import Hardware
    from tts_operator.importer.draft import Given
    from tts_operator.resolve.result import Resolution

_RECIPE = "With --recipe"


def import_config(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="DEPLOY.yaml", help="A deploy config, or - for standard input.")],
    variant: Annotated[
        str | None, typer.Option(help="Print a TTSDeployment of this recipe, by name or hub id.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME", help="Print a new recipe of this name.")] = None,
    hardware: Annotated[
        str | None,
        typer.Option(help="The accelerator that the file is for. It picks the file's `platforms` block."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The resource's name. The default is the variant's.")] = None,
    allow_key: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Keep this key, though it cannot be checked.")
    ] = None,
    hub_id: Annotated[str | None, typer.Option(help="The model's repository.", rich_help_panel=_RECIPE)] = None,
    sample_rate: Annotated[int | None, typer.Option(min=1, help="Of its audio.", rich_help_panel=_RECIPE)] = None,
    channels: Annotated[int | None, typer.Option(min=1, max=2, help="Of its audio.", rich_help_panel=_RECIPE)] = None,
    reference: Annotated[
        Literal["never", "optional", "required"] | None,
        typer.Option(help="Whether requests carry a clip of the voice.", rich_help_panel=_RECIPE),
    ] = None,
    pipeline: Annotated[
        str | None, typer.Option(help="The engine's pipeline, if the file names none.", rich_help_panel=_RECIPE)
    ] = None,
    image: Annotated[
        str | None, typer.Option(help="An image with a newer engine or a plugin.", rich_help_panel=_RECIPE)
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            help="For each stage of that image's pipeline: autoregressive, generation or diffusion.",
            rich_help_panel=_RECIPE,
        ),
    ] = None,
) -> None:
    """Print an existing vLLM-Omni deploy config as a TTSDeployment, or as a recipe for a new model."""
    from tts_operator.errors import CatalogError, DocumentError, UnknownHardwareError, UnknownVariantError
    from tts_operator.importer.draft import Given

    if (variant is None) == (recipe is None):
        fail("give either --variant, for a model that has a recipe, or --recipe, for one that has none")
    facts = catalog(ctx)
    try:
        card = None if hardware is None else facts.card(hardware)
        if recipe is not None:
            if name:
                fail("--name: it names a TTSDeployment; remove it, as --recipe names the recipe")
            speech = {"sampleRate": sample_rate, "channels": channels, "reference": reference}
            speech = {key: value for key, value in speech.items() if value}
            _print_recipe(
                file, Given(recipe, card, pipeline, kind or [], hub_id, image, speech, allow_key or []), facts
            )
        elif any((hub_id, sample_rate, channels, reference, pipeline, image, kind)):
            fail("--variant takes the model's facts from its recipe; remove the options that go with --recipe")
        elif card is None:
            fail("--hardware: --variant needs it; `ttsctl hardware` lists the cards")
        else:
            _print_deployment(file, variant or "", card, name, allow_key or [], facts)
    except UnknownHardwareError as error:
        fail(f"--hardware: {error}")
    except UnknownVariantError as error:
        fail(f"--variant: {error}")
    except (DocumentError, CatalogError) as error:
        fail(*str(error).splitlines())


def _print_deployment(
    file: Path, variant: str, card: "Hardware", name: str | None, allowed_keys: list[str], facts: "Catalog"
) -> None:
    from tts_operator.importer.convert import Conversion
    from tts_operator.importer.deploy_file import read_deploy_config
    from tts_operator.manifests import to_yaml
    from tts_operator.resolve.resolver import resolve
    from tts_operator.resolve.result import Images

    recipe, config = facts.recipe(variant), read_deploy_config(file)
    conversion = Conversion(config.on(card.platform), recipe, card, facts.engine, allowed_keys, config.bundled)
    document = _document(name or recipe.name.replace(".", "-"), conversion.spec())
    _report([*config.notes, *conversion.notes], resolve(document, facts, Images()))
    typer.echo(to_yaml([document]), nl=False)


def _print_recipe(file: Path, given: "Given", facts: "Catalog") -> None:
    from tts_operator.catalog.load import with_recipe
    from tts_operator.importer.deploy_file import read_deploy_config
    from tts_operator.importer.draft import Draft
    from tts_operator.manifests import to_yaml
    from tts_operator.resolve.resolver import resolve
    from tts_operator.resolve.result import Images

    if given.name in facts.engine.first_recipes:
        # A file with that name would be merged into the recipe that has it.
        fail(f"--recipe: {given.name} exists; choose another name, or import for that one with --variant")
    config = read_deploy_config(file)
    draft = Draft(config, given, facts)
    recipe = draft.recipe()
    if given.name in facts.recipes:
        draft.notes.append(f"{given.name} exists, and this recipe will take its place")
    facts = with_recipe(facts, recipe, Path("the recipe"))
    # With no card named, the roomiest shows what is wrong on any.
    cards = [card for card in facts.cards_for(facts.recipe(given.name)) if card.platform == recipe["platforms"][0]]
    card = given.hardware or max(cards, key=lambda it: (it.most_per_node, it.memory_gib or 0))
    model = {"variant": given.name, "source": None if given.hub_id else {"persistentVolumeClaim": {"claimName": "any"}}}
    trial = resolve(_document("trial", {"model": model, "hardware": card.name}), facts, Images())
    _report([*config.notes, *draft.notes], trial, {"spec.stages.": "stages.", ".engineArgs.": ".settings."})
    for check in draft.checks:
        typer.echo(f"check: {check}", err=True)
        typer.echo(f"# CHECK {check}")
    typer.echo(to_yaml([recipe]), nl=False)


def _document(name: str, spec: "Json") -> "Json":
    from tts_operator.api import labels

    return {"apiVersion": labels.API_VERSION, "kind": labels.KIND, "metadata": {"name": name}, "spec": spec}


def _report(notes: list[str], resolution: "Resolution", renamed: dict[str, str] | None = None) -> None:
    def worded(finding: object) -> str:
        text = str(finding)
        for old, new in (renamed or {}).items():
            text = text.replace(old, new, 1)
        return text

    for note in dict.fromkeys(notes):
        typer.echo(f"note: {note}", err=True)
    for warning in resolution.warnings:
        typer.echo(f"warning: {worded(warning)}", err=True)
    if resolution.problems:
        fail(*map(worded, resolution.problems))
