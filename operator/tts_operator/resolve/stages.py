"""Each stage's settings: the recipe's, then the hardware's, then the user's."""

from dataclasses import dataclass, field
from math import inf, prod

from tts_operator.api.base import Json
from tts_operator.api.spec import Spec, StageSpec
from tts_operator.api.wording import either, field_path, nearest
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.engine import SAMPLING, EngineFacts
from tts_operator.catalog.hardware import Hardware
from tts_operator.catalog.merge import merged
from tts_operator.catalog.recipe import Recipe, StageFacts
from tts_operator.catalog.rules import KeySet, Tuning
from tts_operator.resolve.allocation import Device
from tts_operator.resolve.cards import card_of, role_of
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.keys import KeyChecker, with_floats, without
from tts_operator.resolve.result import Role

FRACTION = "gpu_memory_utilization"
SEQUENCES = "max_num_seqs"
TYPED_FIELDS = {
    FRACTION: "gpuMemoryUtilization",
    SEQUENCES: "maxNumSeqs",
    "max_model_len": "maxModelLen",
}


@dataclass(kw_only=True)
class Stage:
    name: str
    id: int
    role: Role
    """The pod that holds it."""
    spec: StageSpec
    facts: StageFacts
    hardware: Hardware
    device: Device
    defaults: Tuning
    settings: Json = field(default_factory=dict)
    """Its keys in the deploy config."""

    @property
    def where(self) -> str:
        return f"spec.stages.{self.name}"

    @property
    def aligns(self) -> bool:
        return self.facts.kind == "aligner"

    def field_of(self, key: str) -> str:
        """Where the user sets a key of the deploy config."""
        if key in TYPED_FIELDS and key not in self.spec.engine_args:
            return f"{self.where}.{TYPED_FIELDS[key]}"
        return f"{self.where}.engineArgs.{key}"

    def is_default(self, key: str) -> bool:
        """For one of TYPED_FIELDS: the stage has it, and not from the user."""
        given = getattr(self.spec, key) is not None or key in self.spec.engine_args
        return key in self.settings and not given

    @property
    def copies(self) -> int:
        """Within one pod."""
        return (self.spec.replicas or 1) if self.role == "engine" else 1

    @property
    def width(self) -> int:
        """The accelerators that one copy spans."""
        return int(prod(self.settings.get(key, 1) for key in ("tensor_parallel_size", "pipeline_parallel_size")))

    @property
    def devices(self) -> range:
        first = self.spec.device or 0
        return range(first, first + self.copies * self.width)


def default_tuning(recipe: Recipe, name: str, hardware: Hardware, engine: EngineFacts) -> Tuning:
    facts = recipe.stages[name]
    over = facts.settings.get(SEQUENCES, 0) > (hardware.most_sequences or inf)
    ceiling = Tuning.model_construct(settings={SEQUENCES: hardware.most_sequences}) if over else None
    of_card = hardware.stages.get(name) or hardware.stages.get(engine.usual_name(facts.kind) or name)
    layers = (facts, ceiling, of_card, *facts.layers_for(hardware))
    settings: Json = {}
    fixed: dict[str, str] = {}
    advised: dict[str, str] = {}
    for layer in filter(None, layers):
        settings = merged(settings, layer.settings)
        fixed |= layer.fixed
        advised |= layer.advised
    if len(hardware.dtypes) == 1 and hardware.platform != "cpu":
        settings["dtype"] = hardware.dtypes[0]
    if recipe.trust_remote_code:
        settings["trust_remote_code"] = True
        fixed["trust_remote_code"] = "the checkpoint is loaded by its own code"
    return Tuning.model_construct(settings=settings, fixed=fixed, advised=advised)


def plan_stages(spec: Spec, recipe: Recipe, catalog: Catalog, findings: Findings) -> list[Stage]:
    """By stage id."""
    for name in sorted(spec.stages.keys() - recipe.stages.keys()):
        guess = nearest(name, recipe.stages)
        fix = f"did you mean {guess}?" if guess else f"remove it, or use {either(recipe.stage_names)}"
        cause = f"{recipe.name} has no {field_path([name])} stage"
        findings.refuse(field_path(["spec", "stages", name]), cause, fix)
    stages: list[Stage] = []
    for name in recipe.stage_names if recipe.aligner in spec.stages else recipe.chain:
        hardware, device = card_of(spec, recipe, name, catalog, findings)
        stage = Stage(
            name=name,
            id=len(stages),
            role=role_of(spec, recipe, name),
            spec=_with_default_devices(spec, recipe, name, hardware),
            facts=recipe.stages[name],
            hardware=hardware,
            device=device,
            defaults=default_tuning(recipe, name, hardware, catalog.engine),
        )
        stage.settings = _settings(stage, spec, catalog, findings)
        stages.append(stage)
    return stages


def _with_default_devices(spec: Spec, recipe: Recipe, name: str, hardware: Hardware) -> StageSpec:
    given, facts = spec.stages.get(name) or StageSpec(), recipe.stages[name]
    if spec.topology == "Split" or not hardware.resource or not (facts.device or facts.replicas):
        return given
    device = facts.device if given.device is None else given.device
    return given.model_copy(update={"device": device, "replicas": given.replicas or facts.replicas})


def _settings(stage: Stage, spec: Spec, catalog: Catalog, findings: Findings) -> Json:
    checker = KeyChecker(findings, spec.allow_unknown_keys)
    keys = catalog.engine.keys_of(stage.facts.kind).plus(KeySet.model_construct(rules=stage.facts.rules))
    own = checker.accepted(stage.spec.engine_args, keys, f"{stage.where}.engineArgs")
    for key, name in TYPED_FIELDS.items():
        if (value := getattr(stage.spec, key)) is not None:
            if key in own:
                findings.refuse(stage.field_of(key), f"{name} sets it too", "keep one of the two")
            narrowed = stage.facts.rules.get(key)
            if narrowed and (fault := narrowed.fault(value)):
                findings.refuse(f"{stage.where}.{name}", f"{value} {fault[0]} for this model", fault[1])
            own[key] = value
    if stage.spec.sampling_params:
        where = f"{stage.where}.samplingParams"
        if stage.aligns:
            findings.refuse(where, f"the {stage.name} samples nothing", "remove it")
        else:
            sampling_keys = catalog.engine.sampling_keys_of(stage.facts.kind)
            own[SAMPLING] = checker.accepted(stage.spec.sampling_params, sampling_keys, where)
    if spec.dtype is not None:
        own.setdefault("dtype", spec.dtype)
    settings = merged(without(stage.defaults.settings, stage.spec.unset, stage.where, findings), own)
    return with_floats(settings, catalog.engine.stage_rules(stage.facts.kind, stage.facts.rules))
