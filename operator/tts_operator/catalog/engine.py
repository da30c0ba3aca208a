"""What the serving engine reads: its keys and its connectors."""

from typing import Literal

from tts_operator.api.base import Json, Model
from tts_operator.api.spec import ConnectorType, StageName
from tts_operator.catalog.hardware import Platform
from tts_operator.catalog.rules import KeySet, Rule

SAMPLING = "default_sampling_params"
StageKind = Literal["autoregressive", "generation", "diffusion", "aligner"]
"""Upstream's three ways to run a stage, and the pooling stage that its server adds for word timestamps."""


class UsualStage(Model):
    id: int = 0
    kind: StageKind


class DiffusionKeys(Model):
    """How a diffusion stage's keys differ from those of the other kinds."""

    adds: KeySet = KeySet()
    lacks: list[str] = []
    sampling: KeySet = KeySet()
    """In place of theirs."""


class PipelineShape(Model):
    stages: list[StageKind]
    """Empty for pipelines that give no audio."""
    pipelines: list[str]


class Transport(Model):
    """One type of connector."""

    class_name: str
    aliases: list[str] = []
    reach: Literal["pod", "peer", "store"]
    """Within one pod, straight from the sender to the receiver, or through a server."""
    platforms: list[Platform]
    keys: KeySet = KeySet()
    defaults: Json = {}
    upstream_defaults: Json = {}
    """What a file that leaves the key out gets, where that differs from `defaults`."""
    required: dict[str, str] = {}
    """Keys that have no useful default, each with an example."""
    rdma_when: Json = {}
    """Settings with which it needs an RDMA device."""
    one_pod_when: Json = {}
    """Settings with which it cannot leave a pod."""
    needs_when_in_one_pod: Json = {}
    """Settings that must go with `onePodWhen`."""
    data_ports: list[int] = []
    """The first and last of the ports that its library picks from, unless they are ephemeral ones."""
    risk: str | None = None


class RequestDefault(Model):
    """Request fields for each recipe whose `speech.request` has all the values in `when`."""

    when: Json
    request: Json


class EngineFacts(Model):
    """One release of the engine."""

    name: str
    version: str = ""
    pipeline_shapes: list[PipelineShape] = []
    """The pipelines that it has without a plugin."""
    images: list[str] = []
    """The folders in `images/` that hold this release and add no pipeline."""
    stock_images: list[str] = []
    """Upstream's images of it."""
    plugin_variables: list[str] = []
    """Variables that can bring it a plugin."""
    env: dict[str, str] = {}
    compile_caches: dict[str, list[Platform]] = {}
    """Variables that name a cache's folder, each with the platforms that read it."""
    aligner_in_head: list[str] = []
    """Pipelines whose Split head runs the aligner itself. Any other gets a second process for it."""
    without_transcript: list[RequestDefault] = []
    """Defaults of a recipe's `speech.withoutTranscript`. The first that matches applies."""
    first_recipes: list[str] = []
    """The built-in recipes of the first releases. Later ones give way to an admin's own, which may be older."""
    usual_stages: dict[StageName, UsualStage] = {}
    """What a recipe's stage of one of these names is, unless the recipe says otherwise."""
    stage_keys: KeySet
    diffusion_keys: DiffusionKeys = DiffusionKeys()
    sampling_keys: KeySet
    connector_keys: KeySet
    connectors: dict[ConnectorType, Transport]

    @property
    def pipelines(self) -> dict[str, list[StageKind]]:
        return {name: shape.stages for shape in self.pipeline_shapes for name in shape.pipelines}

    def env_on(self, platform: Platform) -> dict[str, str]:
        """These go into the pod's spec, where they override any path that the image sets."""
        caches = (name for name, platforms in self.compile_caches.items() if platform in platforms)
        return {name: f"/cache/compiled/{platform}/{name.lower()}" for name in caches} | self.env

    def keys_of(self, kind: StageKind) -> KeySet:
        if kind != "diffusion":
            return self.stage_keys
        rules = {key: rule for key, rule in self.stage_keys.rules.items() if key not in self.diffusion_keys.lacks}
        return self.stage_keys.model_copy(update={"rules": rules}).plus(self.diffusion_keys.adds)

    def sampling_keys_of(self, kind: StageKind) -> KeySet:
        return self.diffusion_keys.sampling if kind == "diffusion" else self.sampling_keys

    def usual_name(self, kind: StageKind) -> str | None:
        return next((name for name, stage in self.usual_stages.items() if stage.kind == kind), None)

    def stage_rules(self, kind: StageKind, own: dict[str, Rule]) -> dict[str, Rule]:
        """For a stage's whole entry in the deploy config, given the rules that its recipe adds."""
        added = (own[SAMPLING].keys or {}) if SAMPLING in own else {}
        sampling = Rule.model_construct(type="map", keys=self.sampling_keys_of(kind).rules | added)
        return self.keys_of(kind).rules | own | {SAMPLING: sampling}
