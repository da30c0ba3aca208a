"""`ttsctl recipes`."""

import json
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from tts_operator.cli.context import catalog

if TYPE_CHECKING:
    from tts_operator.api.base import Json
    from tts_operator.catalog.recipe import Recipe


def recipes(
    ctx: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False
) -> None:
    """List the model variants and the hardware that each runs on."""
    facts = catalog(ctx)
    listed = sorted(facts.recipes.values(), key=lambda recipe: recipe.name)
    if as_json:
        typer.echo(json.dumps([_summary(recipe) for recipe in listed], indent=2))
        return
    from tts_operator.api.spec import HardwareName

    cards = get_args(HardwareName)
    rows = [["VARIANT", "AUDIO", *cards, "STAGES"]]
    for recipe in listed:
        audio = f"{recipe.speech.sample_rate / 1000:g} kHz {'stereo' if recipe.speech.channels == 2 else 'mono'}"
        runs = ["yes" if card in recipe.hardware and not recipe.unservable else "-" for card in cards]
        rows.append([recipe.name, "none" if recipe.unservable else audio, *runs, ",".join(recipe.stages)])
    # Plain columns, as kubectl prints: a narrow terminal or a pipe cuts no name short.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _summary(recipe: "Recipe") -> "Json":
    return {
        "name": recipe.name,
        "description": recipe.description,
        "hubId": recipe.hub_id,
        "hardware": [] if recipe.unservable else recipe.hardware,
        "stages": list(recipe.stages),
        "speech": recipe.speech.to_json(),
    }
