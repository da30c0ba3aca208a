"""What the catalog's recipes of a pipeline agree on, and so is likely to be true of another model on it."""

from dataclasses import dataclass
from typing import Self

from tts_operator.api.base import Json, Model
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.recipe import Recipe

# The other fields follow from the engine's code for the pipeline.
_OF_THE_CHECKPOINT = ("builtInVoices", "files", "languages", "licence", "serverGiB")
_OF_THE_FILE = (
    "alignerModel", "chunks", "description", "hardware", "hubId", "name", "pipeline", "platforms", "runners", "speech",
    "stages", "trustRemoteCode", "unservable",
)  # fmt: skip
_OF_ITS_CHUNKS = ("cost", "required", "unsupported", "slotForEachStream")


@dataclass(frozen=True)
class Related:
    recipes: list[Recipe]
    same_model: bool

    @classmethod
    def in_catalog(cls, catalog: Catalog, pipeline: str, hub_id: str | None) -> Self:
        found = [it for it in catalog.recipes.values() if it.pipeline == pipeline and not it.built_in_path]
        same = [it for it in found if hub_id and it.model_name.lower() == hub_id.lower()]
        return cls(same or found, same_model=bool(same))

    @property
    def names(self) -> str:
        first, *others = self.recipes
        return f"the {len(self.recipes)} recipes of {first.pipeline}, which agree" if others else first.name

    def facts(self) -> Json:
        skipped = _OF_THE_FILE if self.same_model else _OF_THE_FILE + _OF_THE_CHECKPOINT
        return {key: it for key, it in _agreed(list(map(_stated, self.recipes))).items() if key not in skipped}

    def trust_remote_code(self) -> bool:
        return bool(self.recipes) and all(it.trust_remote_code for it in self.recipes)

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
