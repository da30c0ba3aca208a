"""Refuses a pipeline that the engine in the pod's image is known to lack."""

from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.spec import Spec
from tts_operator.api.wording import nearest, quote
from tts_operator.catalog.engine import EngineFacts
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.result import Images
from tts_operator.resolve.stages import Stage


def check_pipeline(
    spec: Spec, recipe: Recipe, stages: list[Stage], engine: EngineFacts, images: Images, findings: Findings
) -> None:
    if recipe.pipeline in engine.pipelines:
        return
    containers = _maps(spec.pod_template.get("spec"), "containers")
    variables = [*recipe.env, *(entry.get("name") for container in containers for entry in _maps(container, "env"))]
    if any(name in engine.plugin_variables for name in variables):
        return
    names = {recipe.image or stage.hardware.image for stage in stages} - images.overrides.keys()
    if not spec.image and names.intersection(engine.images):
        cause = f"{recipe.name} cannot start: {unknown_pipeline(recipe.pipeline, engine)}"
        fix = "correct `pipeline` in the recipe, or set its `image` or spec.image to an image that has it"
        findings.refuse("spec.model.variant", cause, fix)


def unknown_pipeline(name: str, engine: EngineFacts) -> str:
    guess = nearest(name, engine.pipelines)
    return f"{engine.name} {engine.version} has no pipeline {quote(name)}" + (f" (it has {guess})" if guess else "")


def _maps(holder: Any, key: str) -> list[Json]:
    """The pod template's own mistakes are reported elsewhere."""
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
