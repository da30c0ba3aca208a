"""What the catalog's recipes of a pipeline agree on, and so is likely to be true of another model on it."""

from dataclasses import dataclass
from typing import Self

from tts_operator.api.base import Json, Model
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.recipe import Recipe

# These are the checkpoint's or the file's. The other fields follow from the engine's code for the pipeline.
_NOT_SHARED = (
    "alignerModel", "builtInVoices", "chunks", "description", "files", "hardware", "hubId", "languages", "licence",
    "name", "pipeline", "platforms", "runners", "serverGiB", "speech", "stages", "trustRemoteCode", "unservable",
)  # fmt: skip
_OF_ITS_CHUNKS = ("cost", "required", "unsupported", "slotForEachStream")


@dataclass(frozen=True)
class Related:
    recipes: list[Recipe]

    @classmethod
    def in_catalog(cls, catalog: Catalog, pipeline: str, hub_id: str | None) -> Self:
        found = [it for it in catalog.recipes.values() if it.pipeline == pipeline and not it.built_in_path]
        return cls([it for it in found if hub_id and it.model_name.lower() == hub_id.lower()] or found)

    @property
    def names(self) -> str:
        first, *others = self.recipes
        return f"the {len(self.recipes)} recipes of {first.pipeline}, which agree" if others else first.name

    def facts(self) -> Json:
        return {key: it for key, it in _agreed(list(map(_stated, self.recipes))).items() if key not in _NOT_SHARED}

    def run_on(self, platform: str) -> bool:
        return any(platform in it.platforms for it in self.recipes)

    def speech(self) -> Json:
        return _agreed([_stated(it.speech) for it in self.recipes])

    def agree_on_request(self) -> bool:
        requests = [(it.speech.reference, it.speech.request) for it in self.recipes]
        return bool(requests) and requests.count(requests[0]) == len(requests)

    def chunk_facts(self) -> Json:
        agreed = _agreed([_stated(it.chunks) for it in self.recipes])
        return {key: agreed[key] for key in _OF_ITS_CHUNKS if key in agreed}

    def chunk_rules(self) -> Json:
        return _agreed([{key: _stated(rule) for key, rule in it.chunks.rules.items()} for it in self.recipes])


def _agreed(maps: list[Json]) -> Json:
    return {
        key: value for first in maps[:1] for key, value in first.items() if all(it.get(key) == value for it in maps)
    }


def _stated(facts: Model) -> Json:
    return facts.model_dump(mode="json", by_alias=True, exclude_defaults=True)
