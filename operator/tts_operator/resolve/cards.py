"""The pod that each stage runs in, its card, and the part of that card."""

from tts_operator.api.spec import Spec, StageSpec
from tts_operator.api.wording import either
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.hardware import Hardware, card_key
from tts_operator.catalog.recipe import Recipe
from tts_operator.errors import UnknownNameError
from tts_operator.resolve.allocation import Device, allocated, whole_card
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.result import Role

_MOST_NAMED = 3


def role_of(spec: Spec, recipe: Recipe, name: str) -> Role:
    """A Split replica's head pod has the first stage and the aligner, and its worker pods have the second."""
    if spec.topology == "Colocated":
        return "engine"
    return "codec" if name in recipe.chain[1:] else "talker"


def card_of(spec: Spec, recipe: Recipe, name: str, catalog: Catalog, findings: Findings) -> tuple[Hardware, Device]:
    _check_own_fields(spec, recipe, name, findings)
    hardware_at, chosen = "spec.hardware", spec.hardware
    allocation_at, allocation = "spec.allocation", spec.allocation
    role = role_of(spec, recipe, name)
    pod = name if role == "codec" else recipe.chain[0]
    if role != "engine" and (given := spec.stages.get(pod)):
        if given.hardware is not None and role == "codec":
            hardware_at, chosen = f"spec.stages.{pod}.hardware", given.hardware
        if given.allocation is not None:
            allocation_at, allocation = f"spec.stages.{pod}.allocation", given.allocation

    hardware = known_card(chosen, hardware_at, catalog, findings)
    if hardware and (lack := recipe.lack_of(hardware)) is not None:
        able = [card.name for card in catalog.cards_for(recipe)]
        cause = f"{recipe.name} does not run on {hardware.name}" + (f", which has no {lack}" if lack else "")
        fix = f"use {either(able)}" if 0 < len(able) <= _MOST_NAMED else "`ttsctl recipes` lists the cards that it fits"
        findings.refuse(hardware_at, cause, fix)
        hardware = None
    if hardware is None:
        substitute = _substitute(recipe, catalog)
        return substitute, whole_card(substitute, hardware_at)
    refusals = Findings(warnings=findings.warnings)
    device = allocated(hardware, allocation, allocation_at, refusals) if allocation else None
    inherited = hardware_at != "spec.hardware" and allocation_at == "spec.allocation"
    for it in refusals.problems:
        fix = f"give the {name} its own, such as `allocation: {{}}`" if inherited else it.fix
        findings.refuse(it.field, it.cause, fix)
    return hardware, device or whole_card(hardware, hardware_at)


def known_card(name: str, where: str, catalog: Catalog, findings: Findings) -> Hardware | None:
    try:
        return catalog.card(name)
    except UnknownNameError as error:
        findings.refuse(where, error.cause, error.fix)
        return None


def _check_own_fields(spec: Spec, recipe: Recipe, name: str, findings: Findings) -> None:
    given = spec.stages.get(name) or StageSpec()
    where, role, head = f"spec.stages.{name}", role_of(spec, recipe, name), recipe.chain[0]
    if role == "engine":
        if given.hardware is not None:
            fix = "remove it, or use topology Split"
            findings.refuse(f"{where}.hardware", "stages in one pod share its hardware", fix)
        if given.allocation is not None:
            fix = "set spec.allocation, or use topology Split"
            findings.refuse(f"{where}.allocation", "stages in one pod share its allocation", fix)
        return
    if role == "talker" and given.hardware is not None and card_key(given.hardware) != card_key(spec.hardware):
        fix = "remove it, and set spec.hardware"
        findings.refuse(f"{where}.hardware", f"the {head}'s pod runs on spec.hardware", fix)
    if name == recipe.aligner and given.allocation is not None:
        findings.refuse(f"{where}.allocation", f"the {name} runs in the {head}'s pod", f"set the {head}'s allocation")


def _substitute(recipe: Recipe, catalog: Catalog) -> Hardware:
    """The most capable card that suits the recipe, so that the other checks report no follow-on errors."""
    cards = catalog.cards_for(recipe) or list(catalog.hardware.values())
    return max(cards, key=lambda card: (len(card.runners), len(card.quantizations), card.memory_gib or 0))
