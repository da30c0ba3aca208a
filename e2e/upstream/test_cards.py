"""Every recipe on every card and MIG profile that accepts it, and on shares: upstream's resolver, then the memory."""

import dataclasses

import pytest
from vllm_omni.config import pipeline_registry

from e2e.upstream.oracle import CATALOG, start
from tts_operator.api.allocation import Allocation, SharedAllocation
from tts_operator.resolve.fitting import with_defaults

RECIPES = [it for it in CATALOG.recipes.values() if it.platforms != ["cpu"] and not it.unservable]


def allocations(card):
    yield None
    yield from (Allocation(mig=profile) for profile in card.mig_profiles)
    if card.name in ("L4", "H100", "GB300"):
        yield from (Allocation(shared=SharedAllocation(memory_gib=gib)) for gib in (10, 20, 60, 100))


def taken_gib(recipe, engine_args, visible_gib):
    """From the values that each stage's engine would get. Also asserts that each has room to start."""
    total = recipe.server_gib
    for name, arguments in zip(recipe.chain, engine_args, strict=True):
        needs = recipe.stages[name].memory
        if recipe.stages[name].kind == "diffusion":  # It has no fraction, and takes what it needs.
            total += max(needs.weights_gib, needs.peak_gib) + needs.outside_gib
            continue
        granted = arguments["gpu_memory_utilization"] * visible_gib
        one_sequence = arguments.get("max_model_len", 0) * needs.cache_kib_per_token / 2**20
        cache = (arguments.get("kv_cache_memory_bytes") or 0) / 2**30
        assert (cache or granted - needs.weights_gib) >= one_sequence - 1e-9
        peak = needs.peak_gib + arguments["max_num_seqs"] * needs.peak_mib_per_sequence / 1024
        # A decoder has no cache to fill its fraction with.
        total += (peak or max(granted, needs.weights_gib + cache)) + needs.outside_gib
    return total


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda it: it.name)
def test_what_is_accepted_resolves_and_fits(recipe, tmp_path, monkeypatch):
    # EasyMagpie's plugin is in no package index, so a pipeline of the same shape stands in for it.
    pipelines = pipeline_registry.OMNI_PIPELINES
    monkeypatch.setitem(pipelines, "easymagpie", dataclasses.replace(pipelines["qwen3_tts"], model_type="easymagpie"))
    resolved, kinds = {}, set()
    for card in CATALOG.cards_for(recipe):
        for allocation in allocations(card):
            if not (accepted := with_defaults(recipe, card, CATALOG, allocation)):
                continue
            (engine,) = accepted.engines
            # Many cards give the engine the very same input.
            given = (engine.platform, engine.deploy_config, *engine.argv)
            if given not in resolved:
                resolved[given] = start(engine, tmp_path).engine_args
            device = engine.placement.device
            assert taken_gib(recipe, resolved[given], device.visible_gib) <= device.budget_gib, device.description
            kinds.add(device.kind)
    assert kinds == {"whole", "mig", "shared"}
