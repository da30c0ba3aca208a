"""Reads the built-in recipe files, and merges an admin's folders into them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from tts_operator.api.base import Json, Model
from tts_operator.api.documents import MAX_BYTES, parse_documents
from tts_operator.api.wording import either, explain, field_path, quote
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.defaults import hardware_faults, recipe_faults
from tts_operator.catalog.engine import EngineFacts
from tts_operator.catalog.hardware import Hardware, card_key
from tts_operator.catalog.merge import merged
from tts_operator.catalog.recipe import Recipe
from tts_operator.errors import CatalogError, DocumentError

_KINDS = ("Recipe", "Hardware", "Engine")
# What tells one card from another, and so is wrong for a card that has other labels.
_IDENTITY = ("nodeLabels", "deviceNames", "migProfiles", "migProfilesOf", "cardsPerInstance")
_LATER_LABELS = {
    "gpu.nvidia.com/class",
    "gpu.nvidia.com/model",
    "crusoe.ai/accelerator",
    "doks.digitalocean.com/gpu-model",
}
_WHOLE_RECIPE = {"pipeline", "speech", "stages"}
_Key = tuple[str, str]
_M = TypeVar("_M", bound=Model)


@dataclass(frozen=True)
class _Entry:
    path: Path
    facts: Json


def built_in_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "recipes"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "recipes"


def load_catalog(*extra_dirs: Path) -> Catalog:
    """Raises CatalogError. An entry with the name of an earlier one is a merge patch on that one alone."""
    entries = _laid_over({}, _read_folder(built_in_folder()))
    (first,) = (entry.facts["firstRecipes"] for (kind, _), entry in entries.items() if kind == "Engine")
    later = {key: entry for key, entry in entries.items() if key[0] == "Recipe" and key[1] not in first}
    for folder in extra_dirs:
        entries = _with_own(entries, _read_folder(folder), later)

    def build(kind: str, model: type[_M]) -> dict[str, _M]:
        return {entry.facts["name"]: _validate(entry, model) for (of, _), entry in entries.items() if of == kind}

    engine, *others = build("Engine", EngineFacts).values()
    if others:
        path = entries["Engine", others[0].name].path
        raise CatalogError(f"{path}: name: there is one Engine; name it {engine.name} to change that one")
    entries |= {key: _with_usual_stages(entry, engine) for key, entry in entries.items() if key[0] == "Recipe"}
    recipes = {name: _with_engine_defaults(recipe, engine) for name, recipe in build("Recipe", Recipe).items()}
    hardware = build("Hardware", Hardware)
    catalog = Catalog(recipes, hardware, engine)
    faults = {_key("Recipe", name): recipe_faults(recipe, catalog) for name, recipe in recipes.items()}
    faults |= {_key("Hardware", name): hardware_faults(card, catalog) for name, card in hardware.items()}
    if lines := [f"{entries[key].path}: {fault}" for key, found in faults.items() for fault in found]:
        raise CatalogError("\n".join(lines))
    return catalog


def with_recipe(catalog: Catalog, facts: Json, origin: Path) -> Catalog:
    """With one more recipe, which extends none. Raises CatalogError where a file that held it would."""
    entry = _with_usual_stages(_Entry(origin, _without(facts, ("kind",))), catalog.engine)
    recipe = _with_engine_defaults(_validate(entry, Recipe), catalog.engine)
    if faults := [f"{origin}: {fault}" for fault in recipe_faults(recipe, catalog)]:
        raise CatalogError("\n".join(faults))
    return Catalog({**catalog.recipes, recipe.name: recipe}, catalog.hardware, catalog.engine)


def _key(kind: str, name: str) -> _Key:
    return kind, card_key(name) if kind == "Hardware" else name


def _laid_over(below: dict[_Key, _Entry], layer: dict[_Key, _Entry]) -> dict[_Key, _Entry]:
    return below | {key: _Entry(entry.path, _complete(key, layer, below)) for key, entry in layer.items()}


def _with_own(below: dict[_Key, _Entry], own: dict[_Key, _Entry], later: dict[_Key, _Entry]) -> dict[_Key, _Entry]:
    """An admin may have written a recipe for a model before it was built in. Theirs keeps its name and its hub id."""
    built_in = {key: entry for key, entry in later.items() if below.get(key) is entry}
    replaced = {key for key in built_in.keys() & own.keys() if own[key].facts.keys() >= _WHOLE_RECIPE}
    entries = _laid_over({key: entry for key, entry in below.items() if key not in replaced}, own)
    claimed = {str(entry.facts["hubId"]).lower() for entry in own.values() if entry.facts.get("hubId")}
    for key, entry in built_in.items():
        if key not in own and str(entry.facts.get("hubId")).lower() in claimed:
            entries[key] = entries.pop(key)  # A hub id names the first recipe that has it.
    return entries


def _with_usual_stages(entry: _Entry, engine: EngineFacts) -> _Entry:
    stages = entry.facts.get("stages")
    if not isinstance(stages, dict):
        return entry
    usual = {name: stage.to_json() for name, stage in engine.usual_stages.items()}
    completed = {name: usual.get(name, {}) | own for name, own in stages.items() if isinstance(own, dict)}
    return _Entry(entry.path, entry.facts | {"stages": stages | completed})


def _with_engine_defaults(recipe: Recipe, engine: EngineFacts) -> Recipe:
    """Applied after `extends`, so that a recipe which changes its request does not inherit its parent's default."""
    speech = recipe.speech
    default = next((it for it in engine.without_transcript if it.when.items() <= speech.request.items()), None)
    if default is None or speech.without_transcript is not None:
        return recipe
    return recipe.model_copy(update={"speech": speech.model_copy(update={"without_transcript": default.request})})


def _read_folder(folder: Path) -> dict[_Key, _Entry]:
    layer: dict[_Key, _Entry] = {}
    for path, document in _documents(folder):
        if not isinstance(document, dict) or document.get("kind") not in _KINDS:
            raise CatalogError(f"{path}: kind: it is missing or unknown; use {either(_KINDS)}")
        if not isinstance(document.get("name"), str):
            cause = "it is not text; put it in quotes" if document.get("name") else "it is required; add it"
            raise CatalogError(f"{path}: name: {cause}")
        key = _key(document["kind"], document["name"])
        if key in layer:
            raise CatalogError(f"{path}: name: {quote(document['name'])} is also in {layer[key].path.name}; keep one")
        layer[key] = _Entry(path, document)
    return layer


def _documents(folder: Path) -> Iterator[tuple[Path, object]]:
    path = folder
    try:
        # A mounted ConfigMap keeps its own bookkeeping under names that start with a dot.
        for path in [folder] if folder.is_file() else sorted(folder.iterdir()):
            if path == folder or (path.suffix.lower() in (".yaml", ".yml", ".json") and not path.name.startswith(".")):
                with path.open("rb") as file:
                    yield from ((path, document) for document in parse_documents(file.read(MAX_BYTES + 1)))
    except OSError as error:
        raise CatalogError(f"{path}: {error.strerror}") from None
    except DocumentError as error:
        raise CatalogError(f"{path}: {error}") from None


def _complete(key: _Key, layer: dict[_Key, _Entry], below: dict[_Key, _Entry], trail: tuple[_Key, ...] = ()) -> Json:
    if key not in layer:
        return below[key].facts
    entry = layer[key]
    own = {name: value for name, value in entry.facts.items() if name not in ("kind", "extends")}
    if key[0] == "Hardware":
        # The first spelling stays, since revisions are named by it.
        own["name"] = below[key].facts["name"] if key in below else "-".join(own["name"].split())
    if "extends" not in entry.facts:
        # Given other labels, the entry may now stand for another card, which preflight must not refuse by its name.
        base = below[key].facts if key in below else {}
        return _patched(_without(base, ("deviceNames",)) if "nodeLabels" in own else base, own)
    named = str(entry.facts["extends"])
    parent = _key(key[0], named)
    if parent in (*trail, key):
        raise CatalogError(f"{entry.path}: extends: it leads back to {quote(named)}; remove the cycle")
    if parent not in layer and parent not in below:
        raise CatalogError(f"{entry.path}: extends: no {key[0]} is named {quote(named)}; correct the name")
    base, labels = _complete(parent, layer, below, (*trail, key)), own.get("nodeLabels", {})
    relabelled = not isinstance(labels, dict) or any(labels.values())
    return _patched(_without(base, _IDENTITY) if relabelled else base, own)


def _patched(base: Json, own: Json) -> Json:
    facts, labels = merged(base, own), own.get("nodeLabels")
    # A file written for 52fed04 that removes every label which that release had means any node.
    if isinstance(labels, dict) and labels and not any(labels.values()) and facts["nodeLabels"].keys() <= _LATER_LABELS:
        return _without(facts, ("nodeLabels", "deviceNames"))
    return facts


def _without(facts: Json, fields: tuple[str, ...]) -> Json:
    return {name: value for name, value in facts.items() if name not in fields}


def _validate(entry: _Entry, model: type[_M]) -> _M:
    try:
        return model.model_validate(entry.facts, strict=True, by_name=False)
    except ValidationError as error:
        faults = ((field_path(it["loc"]) or entry.facts["name"], *explain(it, model)) for it in error.errors())
        lines = (f"{entry.path}: {where}: {cause}; {fix}" for where, cause, fix in faults)
        raise CatalogError("\n".join(lines)) from None
