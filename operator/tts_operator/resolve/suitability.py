"""Warnings that a model, though it would run, may not be the one to use."""

from tts_operator.api.spec import Spec
from tts_operator.api.wording import either
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.findings import Findings


def check_suitability(spec: Spec, recipe: Recipe, findings: Findings) -> None:
    if recipe.licence.commercial_use == "forbidden":
        findings.warn(
            "spec.model.variant",
            f"the licence of {recipe.name}, {recipe.licence.name}, forbids commercial use",
            "check that your use is allowed; `ttsctl recipes` lists each model's licence",
        )
    # Not a refusal: a fine-tune may have learnt the language.
    if recipe.languages and spec.canary.language not in recipe.languages:
        findings.warn(
            "spec.canary.language",
            f"{recipe.name} is not known to speak {spec.canary.language}, so its canary is likely to fail",
            f"use {either(recipe.languages)}",
        )
