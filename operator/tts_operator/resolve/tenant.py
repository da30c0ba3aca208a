"""What one stage takes of a card's memory."""

import math
from dataclasses import dataclass

from tts_operator.catalog.recipe import CardMemory
from tts_operator.resolve.stage_checks import dtype_of
from tts_operator.resolve.stages import FRACTION, SEQUENCES, Stage

PINNED_CACHE = "kv_cache_memory_bytes"
ACTIVATIONS_GIB = 1
"""What a step takes of the stage's fraction, besides the weights and the cache."""
_ROOMY_SEQUENCE = 1024
"""Tokens of cache for each sequence, below which long requests preempt each other."""


@dataclass(frozen=True)
class Tenant:
    stage: Stage
    needs: CardMemory
    card_gib: float
    """The total that the engine sees, which on a shared card is more than the pod may use."""
    chosen: bool
    """The user gave the fraction."""

    @property
    def fraction(self) -> float:
        return float(self.stage.settings[FRACTION])

    @property
    def steps(self) -> int:
        """Default fractions are multiples of one in this many. A hundredth of a large card is much of a share."""
        return 1000 if self.stage.device.kind == "shared" else 100

    def fraction_for(self, gib: float) -> float:
        return math.ceil(self.steps * gib / self.card_gib) / self.steps

    @property
    def sequences(self) -> int:
        return int(self.stage.settings.get(SEQUENCES, 1))

    @property
    def weights_gib(self) -> float:
        scale = 0.5 if "quantization" in self.stage.settings else 1
        if dtype_of(self.stage) == "float32" and self.stage.defaults.settings.get("dtype") != "float32":
            scale *= 2
        return self.needs.weights_gib * scale / self.stage.width

    def _cache_gib(self, tokens: int) -> float:
        scale = 0.5 if self.stage.settings.get("kv_cache_dtype", "").startswith("fp8") else 1
        return tokens * self.needs.cache_kib_per_token * scale / 2**20 / self.stage.width

    @property
    def longest(self) -> int:
        return int(self.stage.settings.get("max_model_len", 0))

    @property
    def least_cache_gib(self) -> float:
        """For one longest sequence, without which vLLM does not start."""
        return self._cache_gib(self.longest)

    @property
    def roomy_cache_gib(self) -> float:
        return max(self.least_cache_gib, self._cache_gib(self.sequences * min(self.longest, _ROOMY_SEQUENCE)))

    @property
    def pinned_cache_gib(self) -> float:
        return float(self.stage.settings.get(PINNED_CACHE, 0) / 2**30)

    @property
    def spare_gib(self) -> float:
        return self.fraction * self.card_gib - self.weights_gib

    @property
    def least_gib(self) -> float:
        return self.weights_gib + self.least_cache_gib

    @property
    def least_fraction(self) -> float:
        return self.fraction_for(self.least_gib)

    @property
    def roomy_fraction(self) -> float:
        """With a cache for the recipe's number of sequences. A number that the user set gets a warning instead."""
        if not (self.least_cache_gib and self.stage.is_default(SEQUENCES)):
            return self.least_fraction
        return self.fraction_for(self.weights_gib + ACTIVATIONS_GIB + self.roomy_cache_gib)

    @property
    def gains_from_fewer_sequences(self) -> bool:
        cached = not self.chosen and self.roomy_cache_gib > self.least_cache_gib
        costly = cached or self.needs.peak_mib_per_sequence > 0
        return costly and self.sequences > 1 and self.stage.is_default(SEQUENCES)

    @property
    def chosen_sequences_gib(self) -> float:
        """What the user could save by running one sequence."""
        return 0 if self.stage.is_default(SEQUENCES) else self.needs.peak_mib_per_sequence * (self.sequences - 1) / 1024

    def taken_gib(self, server_gib: float) -> float:
        """The server's model may use what this stage leaves of its fraction, unless a cache fills that."""
        peak = self.needs.peak_gib + self.needs.peak_mib_per_sequence * self.sequences / 1024
        filled = min(self.fraction * self.card_gib, self.needs.most_gib or math.inf)
        budget = max(filled, self.weights_gib + self.pinned_cache_gib)
        # A default fraction stops at 1, however much more the stage needs.
        budget = budget if self.chosen else max(budget, self.least_gib)
        within = max(budget, peak + server_gib) if peak else budget + server_gib
        return float(within + self.needs.outside_gib)

    def pin_cache(self, for_activations_gib: float) -> None:
        """With a fixed cache, the stage does not measure the card as it starts."""
        cache_gib = max(self.spare_gib - for_activations_gib, self.least_cache_gib)
        self.stage.settings.setdefault(PINNED_CACHE, math.ceil(cache_gib * 1024 + 1) * 2**20)
