"""Fits the stages of one pod on its cards.

A sum of fractions under 1 is not enough: each process allocates outside its fraction, a decoder
takes what it needs whatever its fraction says, and some API servers load a model of their own.
"""

import math
from collections.abc import Callable

from tts_operator.resolve.findings import Findings
from tts_operator.resolve.stages import FRACTION, SEQUENCES, Stage
from tts_operator.resolve.tenant import ACTIVATIONS_GIB, PINNED_CACHE, Tenant

WHOLE_CARD = 0.85


def fit_memory(pod: list[Stage], server_gib: float, findings: Findings, *, whole_pipeline: bool) -> None:
    """Gives each stage that lacks one a fraction, and refuses what cannot fit."""
    device = pod[0].device
    tenants = []
    for stage in pod:
        if device.visible_gib is not None and stage.facts.memory is not None:
            tenants.append(Tenant(stage, stage.facts.memory, device.visible_gib, chosen=FRACTION in stage.settings))
        elif device.visible_gib is None and FRACTION in stage.settings:
            findings.warn(stage.field_of(FRACTION), f"{stage.hardware.name} has no card to share", "remove it")
        elif device.visible_gib is not None and _takes_most_of_a_shared_card(stage, pod):
            cause = "the recipe has no memory figures for it, so it takes most of a card that another stage is on"
            findings.warn(stage.field_of(FRACTION), cause, "set it, or add `memory` to the recipe's stage")
    if not tenants or device.budget_gib is None:
        return
    cards = _Cards(tenants, server_gib, device.budget_gib)
    # The share of a pipeline's only stage was chosen for a card of its own already.
    cards.choose_fractions(grow=not (whole_pipeline and len(pod) == 1))
    fitted = cards.check(findings)
    for tenant in tenants:
        # The sum has said why the recipe's own settings do not fit.
        if fitted or tenant.chosen or not tenant.stage.is_default("max_model_len"):
            _check_enough(tenant, findings)
        _pin_cache(tenant, whole_pipeline=whole_pipeline)


def _takes_most_of_a_shared_card(stage: Stage, pod: list[Stage]) -> bool:
    unbounded = stage.facts.kind != "diffusion" and not stage.settings.keys() & {FRACTION, PINNED_CACHE}
    return unbounded and any(other is not stage and set(other.devices) & set(stage.devices) for other in pod)


def match_streams(talker: Stage, codec: Stage) -> None:
    """For a codec that holds a sequence for each stream, and whose default was lowered to fit."""
    lowered = codec.is_default(SEQUENCES) and codec.settings[SEQUENCES] < codec.defaults.settings[SEQUENCES]
    if lowered and talker.is_default(SEQUENCES):
        _lower_sequences(talker, min(talker.settings[SEQUENCES], codec.settings[SEQUENCES]))


class _Cards:
    def __init__(self, tenants: list[Tenant], server_gib: float, budget_gib: float) -> None:
        self._tenants = tenants
        self._server_gib = server_gib
        self._server_host = [tenant for tenant in tenants if not tenant.stage.aligns][-1]
        self._budget_gib = budget_gib
        devices = sorted({device for tenant in tenants for device in tenant.stage.devices})
        self._on = {at: [tenant for tenant in tenants if at in tenant.stage.devices] for at in devices}

    def _taken_gib(self, device: int) -> dict[str, float]:
        host = self._server_host if device == self._server_host.stage.devices[0] else None
        return {it.stage.name: it.taken_gib(self._server_gib if it is host else 0) for it in self._on[device]}

    def _is_over(self, device: int) -> bool:
        return sum(self._taken_gib(device).values()) > self._budget_gib

    def choose_fractions(self, *, grow: bool) -> None:
        for tenant in self._tenants:
            if not tenant.chosen:
                sharing = {id(other) for at in tenant.stage.devices for other in self._on[at]}
                # When the codec is on another card, the talker's cache can use all the memory that an aligner leaves.
                with_aligner = len(sharing) == 2 and tenant.stage.role == "talker" and tenant.stage.id == 0
                share = WHOLE_CARD if grow and len(sharing) == 1 else tenant.needs.share
                share = max(share, WHOLE_CARD - 0.1) if with_aligner else share
                if self._budget_gib < tenant.card_gib:
                    share = tenant.fraction_for(share * self._budget_gib)
                tenant.stage.settings[FRACTION] = min(1, max(share, tenant.roomy_fraction))
        for device, tenants in self._on.items():
            # What costs least goes first: memory that nothing would use, then concurrency, then the last margin.
            while self._is_over(device) and (
                _shrink(tenants, lambda it: it.roomy_fraction)
                or _halve_sequences(tenants)
                or _shrink(tenants, lambda it: it.least_fraction)
            ):
                pass

    def check(self, findings: Findings) -> bool:
        if (device := next(filter(self._is_over, self._on), None)) is None:
            return True
        findings.refuse(*self._refusal(device))
        return False

    def _refusal(self, device: int) -> tuple[str, str, str]:
        """The field that is most to blame for a card that is over its budget, the cause and the fix."""
        tenants, taken = self._on[device], self._taken_gib(device)
        blamed = max(tenants, key=lambda tenant: (tenant.chosen, tenant.fraction))
        one, total = blamed.stage.device, sum(taken.values())
        parts = " + ".join(f"{name} {gib:.1f}" for name, gib in taken.items())
        need = f"the pod needs {total:.1f} GiB ({parts}), and one {one.description} has {self._budget_gib:g}"
        if pinned := next((it for it in tenants if it.pinned_cache_gib > max(it.spare_gib, 0)), None):
            return pinned.stage.field_of(PINNED_CACHE), f"with this cache {need}", "lower it"
        if blamed.chosen:
            shares = " and ".join(f"{tenant.stage.name} {tenant.fraction:g}" for tenant in tenants)
            whole = blamed.stage.hardware.name if one.kind == "shared" else one.description
            has = "the pod's share is" if one.kind == "shared" else "it has"
            return (
                blamed.stage.field_of(FRACTION),
                f"{shares} ask for {sum(it.fraction for it in tenants):.0%} of the memory of one {whole}, and with what"
                f" the engine allocates outside them need {total:.1f} GiB where {has} {self._budget_gib:g}",
                "lower the fractions or maxNumSeqs, give a stage its own `device`, or use a larger card",
            )
        if busy := next((it for it in tenants if it.chosen_sequences_gib > total - self._budget_gib), None):
            return busy.stage.field_of(SEQUENCES), f"with {busy.sequences} sequences {need}", "lower it"
        fix = "use a larger part of a card" if one.is_part else "use a larger card"
        if len(tenants) > 1 and max(taken.values()) <= self._budget_gib:
            fix += ", or topology Split" if one.is_part else ", or give a stage its own `device`"
        return one.where, f"at its smallest {need}", fix


def _shrink(tenants: list[Tenant], floor: Callable[[Tenant], float]) -> bool:
    """By one step, from the default fraction that is furthest above its floor."""
    if not (giving := [it for it in tenants if not it.chosen and it.fraction > floor(it)]):
        return False
    largest = max(giving, key=lambda it: it.fraction - floor(it))
    largest.stage.settings[FRACTION] = max(floor(largest), round(largest.fraction - 1 / largest.steps, 3))
    return True


def _halve_sequences(tenants: list[Tenant]) -> bool:
    gaining = [it for it in tenants if it.gains_from_fewer_sequences]
    for tenant in gaining:
        _lower_sequences(tenant.stage, tenant.sequences // 2)
    return bool(gaining)


def _lower_sequences(stage: Stage, count: int) -> None:
    stage.settings[SEQUENCES] = count
    # Each graph takes memory, and none is used for a batch that cannot occur.
    config = stage.settings.get("compilation_config", {})
    sizes = [size for size in config.get("cudagraph_capture_sizes", ()) if size <= count]
    if sizes and "compilation_config" not in stage.spec.engine_args:
        stage.settings["compilation_config"] = config | {"cudagraph_capture_sizes": sizes}


def _pin_cache(tenant: Tenant, *, whole_pipeline: bool) -> None:
    """A stage sizes its cache by what the whole card gains while it loads, and fails if too little is left."""
    if tenant.stage.aligns and not whole_pipeline:
        # It starts beside its talker, outside the lock that makes stages measure a card in turn.
        tenant.pin_cache(tenant.spare_gib / 2)
    elif tenant.least_cache_gib:
        tight = not tenant.chosen and tenant.spare_gib < tenant.least_cache_gib + ACTIVATIONS_GIB
        # On a shared card it would count other pods' memory as its own.
        if tight or tenant.stage.device.kind == "shared":
            tenant.pin_cache(ACTIVATIONS_GIB)


def _check_enough(tenant: Tenant, findings: Findings) -> None:
    stage = tenant.stage
    if tenant.pinned_cache_gib:
        where, cache_gib = stage.field_of(PINNED_CACHE), tenant.pinned_cache_gib
    else:
        where, cache_gib = stage.field_of(FRACTION if tenant.chosen else "max_model_len"), tenant.spare_gib
    if cache_gib < tenant.least_cache_gib and not math.isclose(cache_gib, tenant.least_cache_gib, abs_tol=1e-9):
        cached = f" and the cache of one sequence of {tenant.longest} tokens" if tenant.least_cache_gib else ""
        raising = f"use at least {tenant.least_fraction:g}" if tenant.least_fraction < 1 else "use a larger card"
        findings.refuse(
            where,
            f"the {stage.name} gets {tenant.weights_gib + cache_gib:.1f} GiB of the card's memory"
            f" and needs {tenant.least_gib:.1f} for its weights{cached}",
            ("raise it" if tenant.pinned_cache_gib else raising) + (", or lower maxModelLen" if cached else ""),
        )
    elif cache_gib < tenant.roomy_cache_gib and tenant.roomy_cache_gib > tenant.least_cache_gib:
        findings.warn(
            stage.field_of(SEQUENCES),
            f"a cache of {cache_gib:.1f} GiB is small for {tenant.sequences} sequences,"
            " and a request that is preempted may return damaged audio",
            "lower it, or raise gpuMemoryUtilization",
        )
