"""Writes the spec that gives the engine the same settings as a deploy config."""

from dataclasses import dataclass, field

from tts_operator.api.base import Json
from tts_operator.api.wording import either, field_path, quote
from tts_operator.catalog.engine import SAMPLING, EngineFacts
from tts_operator.catalog.hardware import Hardware
from tts_operator.catalog.recipe import Recipe
from tts_operator.errors import DocumentError
from tts_operator.importer.deploy_file import DeployFile, as_map, literal
from tts_operator.importer.devices import placed
from tts_operator.resolve.connector import connector_keys
from tts_operator.resolve.stages import FRACTION, TYPED_FIELDS, default_tuning

_FOR_EVERY_STAGE = (
    "active_stream_window",
    "custom_voice_dir",
    "data_parallel_size",
    "distributed_executor_backend",
    "dtype",
    "enable_chunked_prefill",
    "enable_prefix_caching",
    "pipeline_parallel_size",
    "quantization",
    "trust_remote_code",
)
_READ_AT_THE_TOP = ("pipeline", "async_chunk", "model_runner", "session_mode", *_FOR_EVERY_STAGE)
_WIRING = ("async_chunk", "devices", "num_replicas", "input_connectors", "output_connectors")


@dataclass
class Conversion:
    file: DeployFile
    recipe: Recipe
    hardware: Hardware
    engine: EngineFacts
    allowed_keys: list[str]
    notes: list[str] = field(default_factory=list)
    """What was left out, and where a recipe default was used."""

    def spec(self) -> Json:
        """Raises DocumentError. Values are carried over as they are, and the resolver validates them."""
        self._check_top()
        names = self.recipe.chain
        for stage_id in sorted(self.file.stages.keys() - range(len(names))):
            self.notes.append(f"left out stage {stage_id}, which this pipeline ignores")
        spec: Json = {"model": self._model(), "hardware": self.hardware.name}
        runner = self.file.top.get("model_runner", "v1")
        if runner != "v1" or len(set(self.recipe.runners) & set(self.hardware.runners)) > 1:
            spec["modelRunner"] = runner
        if self.allowed_keys:
            spec["allowUnknownKeys"] = self.allowed_keys
        places = placed({at: self.file.stages.get(at, {}) for at in range(len(names))}, self.file.top)
        stages = {name: places[at] | self._stage(at) for at, name in enumerate(names)}
        spec["stages"] = {name: stage for name, stage in stages.items() if stage}
        if len(names) > 1:
            chunked = self._chunked()
            spec |= ({} if chunked else {"asyncChunk": False}) | self._connectors(chunked=chunked)
        return spec

    def _check_top(self) -> None:
        top = self.file.top
        if (pipeline := top.get("pipeline") or self.recipe.pipeline) != self.recipe.pipeline:
            cause = f"the file is for {quote(pipeline)} and {self.recipe.name} runs {self.recipe.pipeline}"
            raise DocumentError(f"pipeline: {cause}; choose another --variant")
        if top.get("session_mode", "turn") != "turn":
            raise DocumentError("session_mode: only turn serves the speech API; remove it")
        for key in sorted(top.keys() - _READ_AT_THE_TOP):
            self.notes.append(f"left out {field_path([key])}, which has no effect at the top of the file")

    def _model(self) -> Json:
        model: Json = {"variant": self.recipe.name}
        if not self.recipe.hub_id and not self.recipe.built_in_path:
            model["source"] = {"persistentVolumeClaim": {"claimName": "checkpoint"}}
            self.notes.append("a deploy config names no model: set spec.model.source to your checkpoint")
        return model

    def _stage(self, stage_id: int) -> Json:
        name, where = self.recipe.chain[stage_id], f"stage {stage_id}"
        shared = {key: self.file.top[key] for key in _FOR_EVERY_STAGE if key in self.file.top}
        own = {key: value for key, value in self.file.stages.get(stage_id, {}).items() if key not in _WIRING}
        settings: Json = literal(shared, where) | literal(own, where)
        if settings.get("data_parallel_size") == 1:
            del settings["data_parallel_size"]
        if "env" in settings:
            settings["env"] = {key: str(value) for key, value in as_map(settings["env"], f"{where}.env").items()}
        sampling = as_map(settings.get(SAMPLING), f"{where}.{SAMPLING}")
        for key in sorted(sampling.keys() & self.engine.sampling_keys.managed.keys()):
            del sampling[key]
            self.notes.append(f"left out {key} of the {name}, which the engine replaces")
        if stage_id not in self.file.stages:
            self.notes.append(f"the file has no {where}, so the {name} takes the recipe's settings")
        elif FRACTION not in settings and self.hardware.memory_gib:
            self.notes.append(f"the {name} has no {FRACTION}, so it takes the recipe's")
        unset = self._unset(stage_id, settings) if stage_id in self.file.stages else []
        stage = {TYPED_FIELDS[key]: settings.pop(key) for key in TYPED_FIELDS if key in settings}
        settings.pop(SAMPLING, None)
        rest = {"samplingParams": sampling, "engineArgs": settings, "unset": unset}
        return stage | {key: value for key, value in rest.items() if value}

    def _unset(self, stage_id: int, settings: Json) -> list[str]:
        """The recipe's defaults that the file does not set."""
        name = self.recipe.chain[stage_id]
        defaults = default_tuning(self.recipe, name, self.hardware, self.engine)
        unset: list[str] = []
        for key, default in defaults.settings.items():
            if key in settings:
                if isinstance(default, dict) and isinstance(settings[key], dict):
                    unset += [f"{key}.{inner}" for inner in default if inner not in settings[key]]
            elif key in defaults.fixed or (key == "dtype" and len(self.hardware.dtypes) == 1):
                self.notes.append(f"the {name} needs {key}: {quote(default)}, which the file lacks")
            else:
                unset.append(key)
        return unset

    def _chunked(self) -> bool:
        talker, codec = (self.file.stages.get(at, {}).get("async_chunk") is not False for at in (0, 1))
        overall = bool(self.file.top.get("async_chunk", True))
        if overall and talker != codec:
            raise DocumentError(
                "async_chunk: talker and codec disagree, and the engine would crash; give both the same value"
            )
        return overall and talker

    def _connectors(self, *, chunked: bool) -> Json:
        definition = self._definition()
        if definition is None:
            self.notes.append("no connector joins the stages, so they take the recipe's chunk settings")
            return {}
        types = {
            name: kind for kind, each in self.engine.connectors.items() for name in (each.class_name, *each.aliases)
        }
        kind = types.get(str(definition.get("name")))
        if kind is None:
            raise DocumentError(f"connectors: no class is named {quote(definition.get('name'))}; use {either(types)}")
        transport = self.engine.connectors[kind]
        keys = connector_keys(self.recipe, transport, self.engine, chunked=chunked)
        extra = dict(transport.upstream_defaults)
        for key, value in as_map(definition.get("extra"), "connectors.extra").items():
            if key in keys.managed:
                self.notes.append(f"left out the connector's {key}, which is set for each pod")
            elif key in keys.dead or key not in (*keys.rules, *self.allowed_keys):
                self.notes.append(f"left out the connector's {field_path([key])}, a dead key that nothing reads here")
            elif value is not None:
                extra[key] = literal(value, f"connectors.extra.{key}")
        rest = {"extra": extra, "unset": [key for key in self.recipe.chunks.settings if key not in extra]}
        connector = {"from": "talker", "to": "codec", "type": kind} | {key: it for key, it in rest.items() if it}
        return {"connectors": [connector]}

    def _definition(self) -> Json | None:
        ends = ((0, "output_connectors", "to_stage_1"), (1, "input_connectors", "from_stage_0"))
        named = (as_map(self.file.stages.get(at, {}).get(key), key).get(edge) for at, key, edge in ends)
        definitions = []
        for reference in filter(None, named):
            if isinstance(reference, str) and reference not in self.file.connectors:
                raise DocumentError(f"connectors: a stage names {quote(reference)}, which is not defined; define it")
            found = self.file.connectors[reference] if isinstance(reference, str) else reference
            definitions.append(as_map(found, "connectors"))
        if len({str(definition.get("name")) for definition in definitions}) > 1:
            raise DocumentError("connectors: talker and codec name different classes; give both the same connector")
        return definitions[0] if definitions else None
