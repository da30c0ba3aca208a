"""One model variant: its stages, its needs, and how to ask it for audio."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from tts_operator.api.base import Json, Model
from tts_operator.api.canary import SpeechProfile
from tts_operator.api.fields import HubRepo
from tts_operator.api.spec import MAX_STAGES, ConnectorType, Runner, StageName
from tts_operator.catalog.engine import StageKind
from tts_operator.catalog.hardware import Hardware, Platform, Processor, card_key
from tts_operator.catalog.rules import Rule, Tuning


class Licence(Model):
    """Of the weights, as their publisher states it."""

    name: str = "unknown"
    commercial_use: Literal["allowed", "conditional", "forbidden", "unknown"] = "unknown"
    note: str | None = None


# The hub still answers to a few names that have no owner, and some engines load by them.
_SideRepo = Annotated[str, Field(max_length=193, pattern=r"^([A-Za-z0-9][-\w.]*/)?\w[-\w.]*$")]

_Within = Annotated[str, Field(pattern=r"^\.?[-\w][-\w.]*(/\.?[-\w][-\w.]*)*$")]


class SideModel(Model):
    """A further repository that the engine loads by name."""

    repo: _SideRepo
    files: list[str] = []
    """Globs of the files that it reads. Default: all."""
    in_model_folder: bool = False
    """When the engine is given a folder, it looks for these files at the top of that one."""


class CardMemory(Model):
    """What a stage needs of its accelerator."""

    share: float = Field(gt=0, le=1)
    """The default fraction on a card that it shares."""
    weights_gib: float = Field(gt=0, alias="weightsGiB")
    cache_kib_per_token: float = Field(0, ge=0, alias="cacheKiBPerToken")
    peak_gib: float = Field(0, ge=0, alias="peakGiB")
    """Memory that it uses however small its fraction is."""
    most_gib: float | None = Field(None, gt=0, alias="mostGiB")
    """For a stage with no cache: the most that it uses, however large its fraction is."""
    peak_mib_per_sequence: float = Field(0, ge=0, alias="peakMiBPerSequence")
    outside_gib: float = Field(1, ge=0, alias="outsideGiB")
    """Memory that it uses in addition to its fraction."""
    basis: str | None = None
    """What these figures were measured on or estimated from."""


class HostNeeds(Model):
    """What one copy of a stage adds to its pod's requests."""

    cpu_millis: int = Field(2000, ge=0)
    memory_mib: int = Field(6144, ge=0, alias="memoryMiB")
    memory_limit_mib: int | None = Field(None, ge=0, alias="memoryLimitMiB")
    """The default is twice the request."""


class StageFacts(Tuning):
    id: int = Field(0, ge=0)
    """Its `stage_id`. An aligner has none of its own, and follows the last stage."""
    kind: StageKind
    device: int | None = Field(None, ge=0, le=15)
    """With `replicas`, the default of the spec's field of that name when all stages share a pod."""
    replicas: int | None = Field(None, ge=1, le=15)
    connected: bool = True
    """False where the engine passes its output on by itself. It then gets a connector only if a spec needs one."""
    memory: CardMemory | None = None
    host: HostNeeds = HostNeeds()
    rules: dict[str, Rule] = {}
    """Engine keys that only this stage reads, or that it narrows."""
    per: dict[str, Tuning] = {}
    """By platform or by card."""

    def layers_for(self, card: Hardware) -> list[Tuning]:
        """The platform's, then the card's."""
        own = [
            it for place, it in self.per.items() if place != card.platform and card_key(place) == card_key(card.name)
        ]
        return [self.per[card.platform], *own] if card.platform in self.per else own


class Needs(Model):
    """What a card must have, besides the memory."""

    dtypes: list[str] = []
    kernels: list[str] = []
    processor: Processor | None = None


class Gapless(Model):
    """Chunk settings under which a stream's player does not run out of audio after the first chunk."""

    settings: Json
    tuned_for: Json
    """The chunk settings that `settings` was tuned for. It is not applied when a spec or a recipe chooses others."""


class ChunkCost(Model):
    """The tokens that a chunk takes of the last stage's step and sequence. Keys come with the engine's defaults."""

    tokens_per_frame: int = Field(ge=1)
    frames: dict[str, int] = {}
    """The keys that add up to a chunk's frames. With none, a chunk may hold the whole utterance."""
    first: str | None = None
    """Where chunks grow to that, the key of the first one's frames."""
    ramp: str | None = None
    """A key that lists further sizes of chunks."""
    reference_frames: dict[str, int] = {}
    """The first of these that is above 0 gives the frames of a reference clip that go with the first chunk."""
    clip_frames: list[int] = Field([0, 0], min_length=2, max_length=2)
    """Of the shortest reference clip that is of use, and of the longest that the server takes."""
    unless: str | None = None
    """A switch that sends the codes beside the prompt, which is then one token."""


class Chunks(Model):
    """The model's own keys in the connector's `extra`. They apply to every type of connector."""

    settings: Json = {}
    gapless: Gapless | None = None
    rules: dict[str, Rule] = {}
    dead_when_chunked: list[str] = []
    cost: ChunkCost | None = None
    required: str | None = None
    """Why `asyncChunk` cannot be turned off."""
    unsupported: str | None = None
    """Why `asyncChunk` cannot be turned on."""
    slot_for_each_stream: bool = False
    """The codec holds one of its sequences from a stream's first chunk to its last."""

    def used(self, async_chunk: bool | None) -> bool:
        return async_chunk is not False and not self.unsupported

    def defaults(self, extra: Json, unset: list[str]) -> Json:
        """The defaults for a connector with these fields. Setting a size, even to its default, turns off `gapless`."""
        if not self.gapless or self.gapless.tuned_for.keys() & self.settings.keys() & {*extra, *unset}:
            return self.settings
        expected = self.gapless.settings | self.gapless.tuned_for
        suits = all((self.settings | extra).get(key, value) == value for key, value in expected.items())
        return self.settings | self.gapless.settings if suits else self.settings


class Recipe(Model):
    name: str = Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")
    description: str = ""
    hub_id: HubRepo | None = None
    licence: Licence = Licence()
    files: list[str] = []
    """Globs of the files in its repository that the engine reads. Default: all."""
    loads_from_folder: bool = False
    """The engine must be given a folder, and not the hub id."""
    writes_to_model_folder: bool = False
    """The engine adds files or links to that folder as it starts."""
    home_files: dict[_Within, _Within] = {}
    """Paths in the engine's home, each with the checkpoint's file that a library would otherwise download to it."""
    built_in_path: str | None = None
    """Where the image itself holds the model."""
    downloads: list[SideModel] = []
    """Further repositories that the engine loads by name."""
    pipeline: str
    platforms: list[Platform] = []
    needs: Needs = Needs()
    hardware: list[str] | None = Field(None, min_length=1)
    """These cards and no other, in place of `platforms` and `needs`."""
    image: str | None = None
    """An image of its own: a folder in `images/`, or a whole reference."""
    packages: list[str] = []
    """Python distributions that it needs and that upstream's image lacks. Its `image` must have them."""
    runners: list[Runner] = Field(["v1"], min_length=1)
    """In order of preference."""
    trust_remote_code: bool = False
    env: dict[str, str] = {}
    aligner_model: str | None = None
    server_gib: float = Field(0, ge=0, alias="serverGiB")
    """Card memory that the API process takes, at the index of the last stage's first device."""
    shared_memory_mib: int = Field(4096, gt=0, alias="sharedMemoryMiB")
    speech: SpeechProfile
    languages: list[str] = []
    """The codes of those that its maker says it speaks. Empty: not known, or too many to list."""
    built_in_voices: list[str] = []
    takes_voices: bool = False
    """Whether cloned voices can be installed."""
    needs_transcript: bool = False
    """The engine refuses to speak in a cloned voice that has none."""
    stages: dict[StageName, StageFacts] = Field(max_length=MAX_STAGES)
    chunks: Chunks = Chunks()
    connectors: list[ConnectorType] | None = None
    """The only ones that its engine has. Default: all that its platform has."""
    one_pod_only: str | None = None
    """Why its stages can be joined by shared memory alone."""
    expands_text_twice: bool = False
    """Its engine passes values through OmegaConf again, so `${` cannot be escaped."""
    unservable: str | None = None
    """Why it cannot serve the speech API."""

    @field_validator("downloads", mode="before")
    @classmethod
    def _name_alone(cls, given: object) -> object:
        return [{"repo": it} if isinstance(it, str) else it for it in given] if isinstance(given, list) else given

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        if not self.platforms and not self.hardware:
            raise ValueError("it does not say what it runs on; add platforms, such as [cuda]")
        if not self.chain:
            raise ValueError("it has no stage that makes audio; add one to stages")
        if [self.stages[name].id for name in self.chain] != list(range(len(self.chain))):
            ids = ", ".join(f"{name} {self.stages[name].id}" for name in self.chain)
            raise ValueError(f"the stages' ids are {ids}; number them from 0 with `id`, in the pipeline's order")
        if len(self.stages) - len(self.chain) != (self.aligner_model is not None):
            raise ValueError("one stage of kind aligner and alignerModel go together; give both or neither")
        if self.chunks.required and self.chunks.unsupported:
            raise ValueError("chunks cannot be both required and unsupported; keep one")
        return self

    @property
    def chain(self) -> list[str]:
        """The stages that make the audio. Each feeds the next."""
        names = (name for name, stage in self.stages.items() if stage.kind != "aligner")
        return sorted(names, key=lambda name: self.stages[name].id)

    @property
    def aligner(self) -> str | None:
        """The stage that gives word timestamps. It runs only when a spec names it."""
        return next((name for name, stage in self.stages.items() if stage.kind == "aligner"), None)

    @property
    def stage_names(self) -> list[str]:
        """By stage id. The order in a file says nothing, since Helm sorts keys."""
        return [*self.chain, *filter(None, [self.aligner])]

    def lack_of(self, card: Hardware) -> str | None:
        """None if it runs on the card. Otherwise what the card lacks, or "" if it is of the wrong kind."""
        if self.hardware:
            return None if card_key(card.name) in map(card_key, self.hardware) else ""
        if card.platform not in self.platforms:
            return ""
        lacking = [it for it in self.needs.dtypes if it not in card.dtypes]
        lacking += [f"{it} kernels" for it in self.needs.kernels if it not in card.kernels]
        if self.needs.processor and card.processor not in (None, self.needs.processor):
            lacking.append(f"{self.needs.processor} host")
        return " and no ".join(lacking) or None

    @property
    def model_name(self) -> str:
        return self.hub_id or self.name

    @property
    def folder(self) -> str:
        """Some engines guess the variant from the model's path, so it ends as the hub id does."""
        return self.model_name.rpartition("/")[2]
