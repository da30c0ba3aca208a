"""The least of a card that each recipe runs on."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cache

import yaml

from tts_operator.api.allocation import Allocation, SharedAllocation
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.hardware import Hardware
from tts_operator.catalog.recipe import Recipe
from tts_operator.nodes.card import Offer
from tts_operator.resolve.fitting import with_defaults
from tts_operator.resolve.result import Resolved
from tts_operator.resolve.stages import SEQUENCES

HEADERS = ("SMALLEST SLICE", "SMALLEST SHARE", "WHOLE CARD", "SMALLEST ON OFFER")


class Smallest:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._last_share: dict[str, int] = {}
        """By recipe. It needs about as much of any card, so the search on the next starts there."""

    def rows(self, card: Hardware, offers: Sequence[Offer], profiles: Collection[str]) -> Iterator[tuple[str, ...]]:
        """A recipe's name and a cell for each of `HEADERS`, for the recipes that fit the card."""
        by_size = sorted(profiles, key=lambda it: (card.mig_profiles[it], it))
        for recipe in self._catalog.recipes.values():
            if recipe.lack_of(card) is None and (whole := with_defaults(recipe, card, self._catalog)):
                yield self._row(recipe, card, whole, offers, by_size)

    def _row(
        self, recipe: Recipe, card: Hardware, whole: Resolved, offers: Sequence[Offer], profiles: Sequence[str]
    ) -> tuple[str, ...]:
        @cache
        def on_slice(profile: str) -> Resolved | None:
            # Whichever strategy the Hardware has labels for: the memory is the same.
            ways = (Allocation(mig=profile, mig_strategy=it) for it in ("mixed", "single"))
            return next(filter(None, (with_defaults(recipe, card, self._catalog, it) for it in ways)), None)

        @cache
        def on_share(gib: int) -> Resolved | None:
            return with_defaults(recipe, card, self._catalog, Allocation(shared=SharedAllocation(memory_gib=gib)))

        count = whole.engines[0].placement.accelerators
        whole_cell = _cell("1 card" if count == 1 else f"{count} cards", whole)
        on_offer = [(math.inf, whole_cell)] if any(it.kind == "whole" and it.count >= count for it in offers) else []

        sizes = range(1, math.floor(card.memory_gib or 0) + 1 if card.sharing and count == 1 else 0)
        share, share_cell = self._last_share.get(recipe.name, 0), "-"
        if not (share in sizes and on_share(share) and not (share > 1 and on_share(share - 1))):
            share = bisect_left(sizes, True, key=lambda gib: on_share(gib) is not None) + 1
        if share in sizes and (shared := on_share(share)):
            self._last_share[recipe.name], share_cell = share, _cell(f"{share} GiB", shared)
            if any(it.kind == "shared" and share <= (it.most_gib or math.inf) for it in offers):
                on_offer.append((share, _cell(f"{share} GiB share", shared)))

        slice_cell = next((_cell(it, resolved) for it in profiles if (resolved := on_slice(it))), "-")
        for profile in (it for it in profiles if any(offer.profile == it for offer in offers)):
            if resolved := on_slice(profile):
                on_offer.append((card.mig_profiles[profile], _cell(profile, resolved)))
                break
        return recipe.name, slice_cell, share_cell, whole_cell, min(on_offer, default=(0, "none"))[1]


def _cell(allocation: str, resolved: Resolved) -> str:
    first = yaml.load(resolved.engines[0].deploy_config, yaml.CSafeLoader)["stages"][0]
    return f"{allocation} ({first[SEQUENCES]})" if SEQUENCES in first else allocation
