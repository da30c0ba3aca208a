"""What we accept, upstream accepts, and with the values that were asked for."""

import os
import random
from collections import Counter

from e2e.upstream.oracle import CATALOG, resolution, start

SEED = int(os.environ.get("UPSTREAM_SEED", "1"))
ACCEPTED = int(os.environ.get("UPSTREAM_SPECS", "200"))
RECIPES = [recipe for recipe in CATALOG.recipes.values() if recipe.hub_id]
ENGINE = CATALOG.engine
ANYTHING = [True, -1, 0, 3, 0.5, 10**9, "", "fp8", "${x}", [], [1], {}, {"a": 1}]


def value(rng, rule):
    """Mostly within the rule and often at its edge. Now and then, anything."""
    if rng.random() < 0.03:
        return rng.choice(ANYTHING)
    if rule.one_of:
        return rng.choice(rule.one_of)
    if rule.keys:
        return entries(rng, rule.keys, 2)
    edges = [edge for edge in (rule.min, rule.max) if edge is not None]
    choices = {
        "boolean": lambda: [True, False],
        "integer": lambda: [*map(int, edges), 1, 2, 64, 4096, 2**32],
        "number": lambda: [*edges, 1e-5, 0.25, 1],
        "string": lambda: ["fp8", "awq", "/data", "1e5"],
        "address": lambda: ["store:50051", "http://store:8080/metadata"],
        "list": lambda: [[value(rng, rule.items) for _ in range(rng.randrange(4))]],
        "map": lambda: [{}, {"NOTE": "${oc.env:HOME}"}],
    }
    return rng.choice(choices[rule.type]())


def entries(rng, rules, most):
    return {key: value(rng, rules[key]) for key in rng.sample(sorted(rules), rng.randint(0, min(most, len(rules))))}


def sometimes(rng, chance, **options):
    return {key: rng.choice(choices) for key, choices in options.items() if rng.random() < chance}


def stage(rng, name, facts):
    drawn = {"engineArgs": entries(rng, ENGINE.keys_of(facts.kind).rules | facts.rules, 4)}
    if name != "aligner":
        drawn["samplingParams"] = entries(rng, ENGINE.sampling_keys_of(facts.kind).rules, 2)
    return drawn | sometimes(
        rng,
        0.12,
        gpuMemoryUtilization=[0.01, 0.2, 0.5, 1],
        maxNumSeqs=[1, 16, 513, 4096],
        maxModelLen=[1, 2048, 32768],
        device=[0, 1, 2],
        replicas=[1, 2, 3],
        unset=[[key] for key in facts.settings],
    )


def card(rng, recipe):
    """By platform first, or the many CUDA cards would crowd out the others."""
    cards = CATALOG.cards_for(recipe)
    platform = rng.choice(sorted({it.platform for it in cards}))
    return rng.choice([it.name for it in cards if it.platform == platform])


def spec(rng):
    recipe = rng.choice(RECIPES)
    kind, transport = rng.choice(list(ENGINE.connectors.items()))
    required = {key: value(rng, transport.keys.rules[key]) for key in transport.required}
    extra = required | entries(rng, transport.keys.rules | recipe.chunks.rules, 3)
    return {
        "model": {"variant": recipe.name},
        "hardware": card(rng, recipe),
        "stages": {name: stage(rng, name, facts) for name, facts in recipe.stages.items() if rng.random() < 0.75},
    } | sometimes(
        rng,
        0.3,
        topology=["Split"],
        dtype=["float16", "bfloat16", "half", "auto"],
        asyncChunk=[True, False],
        modelRunner=["v1", "v2"],
        connectors=[[{"from": "talker", "to": "codec", "type": kind, "extra": extra}]],
    )


def lost_settings(drawn, started):
    for index, name in enumerate(CATALOG.recipe(drawn["model"]["variant"]).stage_names):
        for key, asked in drawn["stages"].get(name, {}).get("engineArgs", {}).items():
            arguments = started.engine_args[index]
            # A diffusion stage keeps its sizes of parallelism in a config of their own.
            got = arguments.get(key, getattr(started.stages[index].parallel_config, key, None))
            # vLLM turns this one off by itself on a platform with no accelerator.
            if key == "disable_custom_all_reduce":
                continue
            if not isinstance(asked, dict) and getattr(got, "name", got) != asked:
                yield f"{name}.{key}: asked {asked!r}, got {got!r}"


def test_what_we_accept_upstream_accepts(tmp_path):
    rng, seen, failures = random.Random(SEED), Counter(), []
    while seen["accepted"] < ACCEPTED:
        drawn = spec(rng)
        resolved = resolution(drawn).resolved
        platform = CATALOG.card(drawn["hardware"]).platform
        seen.update(["accepted", platform, drawn.get("topology", "Colocated")] if resolved else ["refused"])
        for engine in resolved.engines if resolved else []:
            try:
                failures += [(lost, drawn) for lost in lost_settings(drawn, start(engine, tmp_path))]
            except (Exception, SystemExit) as error:
                failures.append((repr(error), drawn))
    assert not failures, "\n".join(f"{reason}\n    {drawn}" for reason, drawn in failures)
    assert seen.keys() >= {"refused", "Split", "Colocated", "cuda", "rocm", "npu"}
