"""`ttsctl recipes` and `ttsctl hardware`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from tts_operator.cli.context import catalog

if TYPE_CHECKING:
    from tts_operator.api.base import Json
    from tts_operator.catalog.catalog import Catalog
    from tts_operator.catalog.recipe import Recipe

JsonOption = Annotated[bool, typer.Option("--json", help="Print a JSON list.")]


def recipes(ctx: typer.Context, as_json: JsonOption = False) -> None:
    """List the model variants, the hardware that each runs on, and its licence."""
    from tts_operator.resolve.fitting import cards_that_fit

    facts = catalog(ctx)
    listed = sorted(facts.recipes.values(), key=lambda recipe: recipe.name)
    fitting = {recipe.name: [card.name for card in cards_that_fit(recipe, facts)] for recipe in listed}
    if as_json:
        typer.echo(json.dumps([_summary(recipe, fitting[recipe.name]) for recipe in listed], indent=2))
        return
    rows = [["VARIANT", "AUDIO", "STAGES", "HARDWARE", "COMMERCIAL USE", "LICENCE"]]
    for recipe in listed:
        audio = f"{recipe.speech.sample_rate / 1000:g} kHz {'stereo' if recipe.speech.channels == 2 else 'mono'}"
        cards = _briefly(fitting[recipe.name], facts)
        licence = [recipe.licence.commercial_use, recipe.licence.name]
        rows.append(
            [recipe.name, "none" if recipe.unservable else audio, ",".join(recipe.stage_names), cards, *licence]
        )
    _print_columns(rows)


def hardware(ctx: typer.Context, as_json: JsonOption = False) -> None:
    """List the cards that `spec.hardware` can name."""
    cards = sorted(catalog(ctx).hardware.values(), key=lambda card: (card.platform, card.memory_gib or 0, card.name))
    if as_json:
        typer.echo(json.dumps([card.to_json() for card in cards], indent=2))
        return
    rows = [["HARDWARE", "PLATFORM", "RESOURCE", "GIB", "MIG PROFILES"]]
    for card in cards:
        memory = f"{card.memory_gib:g}" if card.memory_gib else "-"
        rows.append([card.name, card.platform, card.resource or "-", memory, ",".join(card.mig_profiles) or "-"])
    _print_columns(rows)


def _print_columns(rows: list[list[str]]) -> None:
    """As kubectl prints: a narrow terminal or a pipe cuts no name short."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _briefly(names: list[str], facts: "Catalog") -> str:
    """For each platform, the shorter of the cards that fit and those that do not."""
    phrases = []
    for platform in sorted({facts.hardware[name].platform for name in names}):
        cards = [card.name for card in facts.hardware.values() if card.platform == platform]
        fit, others = [it for it in cards if it in names], [it for it in cards if it not in names]
        if len(fit) <= len(others) + 2:
            phrases.append(", ".join(fit))
        else:
            phrases.append(f"every {platform} card" + (f" but {', '.join(others)}" if others else ""))
    return "; ".join(phrases) or "-"


def _summary(recipe: "Recipe", cards: list[str]) -> "Json":
    return {
        "name": recipe.name,
        "description": recipe.description,
        "hubId": recipe.hub_id,
        "hardware": cards,
        "stages": recipe.stage_names,
        "speech": recipe.speech.to_json(),
        "licence": recipe.licence.to_json(),
        "languages": recipe.languages,
        "builtInVoices": recipe.built_in_voices,
        "takesVoices": recipe.takes_voices,
        "sideModels": [side.repo for side in recipe.downloads],
    }
