"""Checks the defaults in recipe files against the same rules as a spec's settings."""

from collections.abc import Iterator
from typing import get_args

from tts_operator.api.base import Json
from tts_operator.api.wording import either, field_path, nearest, quote
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.hardware import Hardware, Platform
from tts_operator.catalog.recipe import Recipe
from tts_operator.catalog.rules import Rule
from tts_operator.errors import UnknownHardwareError


def recipe_faults(recipe: Recipe, catalog: Catalog) -> Iterator[str]:
    engine = catalog.engine
    for card in recipe.hardware or ():
        yield from _unknown(card, catalog, "hardware")
    for name, stage in recipe.stages.items():
        rules = engine.stage_rules(stage.kind, stage.rules)
        yield from _faults(stage.settings, rules, f"stages.{name}.settings")
        for place, tuning in stage.per.items():
            if place not in get_args(Platform):
                yield from _unknown(place, catalog, f"stages.{name}.per")
            yield from _faults(tuning.settings, rules, f"stages.{name}.per.{place}.settings")
    yield from _faults(recipe.chunks.settings, recipe.chunks.rules, "chunks.settings")
    if gapless := recipe.chunks.gapless:
        yield from _faults(gapless.settings, recipe.chunks.rules, "chunks.gapless.settings")


def hardware_faults(hardware: Hardware, catalog: Catalog) -> Iterator[str]:
    kinds = {name: stage.kind for recipe in catalog.recipes.values() for name, stage in recipe.stages.items()}
    kinds |= {name: stage.kind for name, stage in catalog.engine.usual_stages.items()}
    for name, tuning in hardware.stages.items():
        if name in kinds:
            yield from _faults(tuning.settings, catalog.engine.stage_rules(kinds[name], {}), f"stages.{name}.settings")
        else:
            yield f"stages.{name}: no recipe has such a stage; use {either(sorted(kinds))}"


def _unknown(card: str, catalog: Catalog, where: str) -> Iterator[str]:
    try:
        catalog.card(card)
    except UnknownHardwareError as error:
        yield f"{where}: {error}"


def _faults(settings: Json, rules: dict[str, Rule], parent: str) -> Iterator[str]:
    for key, value in settings.items():
        where = f"{parent}.{field_path([key])}"
        if key not in rules:
            guess = nearest(key, rules)
            yield f"{where}: no rule describes this key; {f'did you mean {guess}?' if guess else 'add one to `rules`'}"
        elif fault := rules[key].fault(value):
            yield f"{where}: {quote(value)} {fault[0]}; {fault[1]}"
        elif (inner := rules[key].keys) is not None:
            yield from _faults(value, inner, where)
        elif item_rule := rules[key].items:
            items = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
            yield from _faults(items, dict.fromkeys(items, item_rule), where)
