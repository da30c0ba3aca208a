"""What resolving a TTSDeployment gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tts_operator import __version__
from tts_operator.api.base import Json
from tts_operator.api.canary import SpeechProfile
from tts_operator.api.spec import Spec
from tts_operator.catalog.hardware import Hardware
from tts_operator.resolve.allocation import Device
from tts_operator.resolve.findings import Problem

Role = Literal["engine", "talker", "codec"]
Platform = Literal["cuda", "rocm", "npu", "cpu"]

DEPLOY_CONFIG_PATH = "/etc/tts/deploy.yaml"


class Variable(str):
    """An argument that Kubernetes is meant to expand. In any other, `$(NAME)` stays text."""


POD_IP = Variable("$(POD_IP)")
HEAD_HOST = Variable("$(TTS_HEAD_HOST)")


@dataclass(frozen=True, kw_only=True)
class Download:
    repo: str
    revision: str = "main"
    path: str | None = None
    """Where the engine expects the files, unless it loads them by the repository's name."""
    files: tuple[str, ...] = ()
    in_model_folder: bool = False


@dataclass(frozen=True, kw_only=True)
class Source:
    argument: str
    """What the engine is told to serve."""
    path: str
    """Where the checkpoint's folder appears, unless the engine loads it by name."""
    checkpoint: Download | None
    """Its place on the hub. With `in_folder`, only `ttsctl gather` goes there."""
    side_models: list[Download]
    in_folder: bool
    """A claim, a bucket or an image holds the checkpoint and the side models."""
    writable: bool
    """The engine gets a folder of links, which can take more files."""
    home_files: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Placement:
    """What a pod asks of the scheduler."""

    card: Hardware
    device: Device
    accelerators: int
    resources: Json
    """The engine container's requests and limits, accelerators included."""
    shared_memory: str
    min_driver: str | None = None
    """Known for the card's default images only."""

    @property
    def hardware(self) -> str:
        return self.card.name


@dataclass(frozen=True, kw_only=True)
class Engine:
    """One kind of engine pod."""

    role: Role
    platform: Platform
    image: str
    argv: list[str]
    env: dict[str, str]
    deploy_config: str
    placement: Placement
    max_joins: int | None = None
    """Codec registrations that a talker can take before ids or ports run out."""
    aligner_argv: list[str] | None = None
    """A second process for the talker's container, since a head starts no stage but its own."""


@dataclass(frozen=True, kw_only=True)
class Resolved:
    spec: Spec
    variant: str
    """The recipe's name, however the spec spelt it."""
    model_name: str
    source: Source
    speech: SpeechProfile
    built_in_voices: list[str]
    needs_transcript: bool
    stages: list[str]
    """Their names, by stage id."""
    aligner: str | None
    """The last of them, when word timestamps are on."""
    engines: list[Engine]
    """One when Colocated. Talker, then codec, when Split. Neither depends on the number of codec pods."""
    private_ports: list[tuple[int, int]] = field(default_factory=list)
    """Split: ranges that only the replica's own pods may reach."""

    @property
    def downloads(self) -> list[Download]:
        """What the engine loads by its name on the hub, or gets from there."""
        checkpoint = None if self.source.in_folder else self.source.checkpoint
        return [*filter(None, [checkpoint]), *self.source.side_models]

    @property
    def fetches(self) -> bool:
        given = self.spec.model.source
        return bool(self.downloads or (given and (given.s3 or given.image)))

    @property
    def on_claim(self) -> bool:
        return bool(self.spec.model.source and self.spec.model.source.persistent_volume_claim)

    @property
    def worker_stage(self) -> str | None:
        """The stage of a Split replica's codec pods."""
        return self.stages[1] if len(self.engines) > 1 else None


@dataclass(frozen=True)
class Resolution:
    resolved: Resolved | None
    """None exactly when there are problems."""
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Images:
    """Where this installation finds images."""

    registry: str = "localhost/tts-operator"
    overrides: Mapping[str, str] = field(default_factory=dict)
    """Whole references, by the image's folder name."""
    mirror: str = ""
    """Put before the default images that others publish."""
    pull_secrets: tuple[str, ...] = ()

    def own(self, name: str) -> str:
        return self.overrides.get(name) or f"{self.registry}/{name}:{__version__}"
