"""Holds a recipe to the engine's pipeline of that name, where the engine in the pod's image is known."""

from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.spec import Spec
from tts_operator.api.wording import nearest, quote
from tts_operator.catalog.engine import EngineFacts
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.connector import Link
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.placement import image
from tts_operator.resolve.result import Images
from tts_operator.resolve.stages import Stage


def runs_known_engine(
    spec: Spec, recipe: Recipe, stages: list[Stage], links: list[Link], engine: EngineFacts, images: Images
) -> bool:
    containers = _maps(spec.pod_template.get("spec"), "containers")
    variables = [*recipe.env, *(entry.get("name") for container in containers for entry in _maps(container, "env"))]
    if any(name in engine.plugin_variables for name in variables):
        return False
    # A site's registry and mirror hold the same images, and an override may hold any.
    known = {*engine.stock_images, *map(Images().own, engine.images)}
    return any(image(spec, recipe, it.hardware, links, Images(overrides=images.overrides)) in known for it in stages)


def check_pipeline(recipe: Recipe, engine: EngineFacts, findings: Findings) -> None:
    where, theirs = "spec.model.variant", engine.pipelines.get(recipe.pipeline)
    ours = [recipe.stages[name].kind for name in recipe.chain]
    if theirs is None:
        fix = "correct `pipeline` in the recipe, or set its `image` or spec.image to an image that has it"
        findings.refuse(where, f"{recipe.name} cannot start: {unknown_pipeline(recipe.pipeline, engine)}", fix)
    elif not theirs:
        findings.refuse(where, f"the pipeline {recipe.pipeline} gives no audio", "correct `pipeline` in the recipe")
    elif ours != theirs:
        # The engine starts all the same: it ignores a surplus stage, and gives a missing one its own defaults.
        cause = f"the stages of {recipe.name} are {', '.join(ours)}, and {recipe.pipeline} has {', '.join(theirs)}"
        findings.warn(where, cause, "give the recipe those, or its settings may reach the wrong stage")


def unknown_pipeline(name: str, engine: EngineFacts) -> str:
    guess = nearest(name, engine.pipelines)
    return f"{engine.name} {engine.version} has no pipeline {quote(name)}" + (f" (it has {guess})" if guess else "")


def _maps(holder: Any, key: str) -> list[Json]:
    """The pod template's own mistakes are reported elsewhere."""
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
