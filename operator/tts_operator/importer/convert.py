"""Writes the spec that gives the engine the same settings as a deploy config."""

from dataclasses import dataclass, field

from tts_operator.api.base import Json
from tts_operator.api.wording import field_path, quote
from tts_operator.catalog.engine import SAMPLING, EngineFacts
from tts_operator.catalog.hardware import Hardware
from tts_operator.catalog.recipe import Recipe
from tts_operator.errors import DocumentError
from tts_operator.importer.connectors import DISAGREE, extra_of, type_of
from tts_operator.importer.deploy_file import DeployFile, literal
from tts_operator.importer.devices import placed
from tts_operator.importer.maps import as_map
from tts_operator.importer.release import Pipeline, pinned_release
from tts_operator.resolve.connector import connector_keys
from tts_operator.resolve.stages import FRACTION, TYPED_FIELDS, default_tuning


@dataclass
class Conversion:
    file: DeployFile
    recipe: Recipe
    hardware: Hardware
    engine: EngineFacts
    allowed_keys: list[str]
    bundled: list[str]
    """The names that the file and its bases share with upstream's."""
    notes: list[str] = field(default_factory=list)
    """What was left out, and where a recipe default was used."""

    def spec(self) -> Json:
        """Raises DocumentError. Values are carried over as they are, and the resolver validates them."""
        self._check_pipeline()
        names = self.recipe.chain
        for stage_id in sorted(self.file.stages.keys() - range(len(names))):
            self.notes.append(f"left out stage {stage_id}, which this pipeline ignores")
        spec: Json = {"model": self._model(), "hardware": self.hardware.name}
        if [self.file.runner] != ([it for it in self.recipe.runners if it in self.hardware.runners] or ["v1"]):
            spec["modelRunner"] = self.file.runner
        places = placed({at: self.file.stages.get(at, {}) for at in range(len(names))}, self.file.top)
        stages = {name: self._place(name, places[at]) | self._stage(at) for at, name in enumerate(names)}
        joining = self._joining() if len(names) > 1 else {}
        if self.allowed_keys:
            spec["allowUnknownKeys"] = self.allowed_keys
        return spec | {"stages": {name: stage for name, stage in stages.items() if stage}} | joining

    @property
    def _pipeline(self) -> Pipeline | None:
        """None where the recipe's image may hold other code than the pinned release."""
        own = self.recipe.image and self.recipe.image not in self.engine.images
        return None if own else pinned_release().pipelines.get(self.recipe.pipeline)

    def _check_pipeline(self) -> None:
        release, stated = pinned_release(), self.file.top.get("pipeline")
        named = str(stated or release.pipeline_of(self.bundled) or self.recipe.pipeline)
        # Some pipelines have two names.
        if release.pipelines.get(named, named) == release.pipelines.get(self.recipe.pipeline, self.recipe.pipeline):
            return
        cause = f"is for {quote(named)} and {self.recipe.name} runs {self.recipe.pipeline}"
        if stated:
            raise DocumentError(f"pipeline: the file {cause}; choose another --variant")
        self.notes.append(f"by its name, or its base's, the file {cause}: check --variant")

    def _model(self) -> Json:
        model: Json = {"variant": self.recipe.name}
        if not self.recipe.hub_id and not self.recipe.built_in_path:
            model["source"] = {"persistentVolumeClaim": {"claimName": "checkpoint"}}
            self.notes.append("a deploy config names no model: set spec.model.source to your checkpoint")
        return model

    def _place(self, name: str, place: Json) -> Json:
        facts = self.recipe.stages[name]
        return ({"device": 0} if facts.device else {}) | ({"replicas": 1} if facts.replicas else {}) | place

    def _stage(self, stage_id: int) -> Json:
        name, where = self.recipe.chain[stage_id], f"stage {stage_id}"
        settings = self.file.settings(stage_id)
        if stage_id not in self.file.stages:
            self.notes.append(f"the file has no {where}, so the {name} takes the recipe's settings")
        elif FRACTION not in settings and self.hardware.memory_gib and self.recipe.stages[name].kind != "diffusion":
            self.notes.append(f"the {name} has no {FRACTION}, so it takes the recipe's")
        unset = self._unset(name, settings) if stage_id in self.file.stages else []
        sampling = as_map(settings.pop(SAMPLING, None), f"{where}.{SAMPLING}")
        for key in sorted(sampling.keys() & self.engine.sampling_keys.managed.keys()):
            del sampling[key]
            self.notes.append(f"left out {key} of the {name}, which is the engine's or the recipe's to set")
        stage = {TYPED_FIELDS[key]: settings.pop(key) for key in TYPED_FIELDS if key in settings}
        rest = {"samplingParams": sampling, "engineArgs": settings, "unset": unset}
        return stage | {key: value for key, value in rest.items() if value}

    def _unset(self, name: str, settings: Json) -> list[str]:
        """The recipe's defaults that the file does not set."""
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

    def _joining(self) -> Json:
        chunked, *others = self.file.chunking(len(self.recipe.chain))
        if any(other != chunked for other in others):
            raise DocumentError(DISAGREE)
        if chunked and self.recipe.chunks.unsupported:
            self.notes.append(f"async_chunk stays off: {self.recipe.chunks.unsupported}")
        joining: Json = {} if chunked or self.recipe.chunks.unsupported else {"asyncChunk": False}
        connectors = [self._connector(at, chunked=self.recipe.chunks.used(chunked)) for at in range(len(others))]
        return joining | ({"connectors": list(filter(None, connectors))} if any(connectors) else {})

    def _connector(self, sender: int, *, chunked: bool) -> Json | None:
        source, target = self.recipe.chain[sender : sender + 2]
        if (definition := self.file.connector(sender)) is None:
            if self.recipe.stages[source].connected:
                self.notes.append(f"no connector joins {source} to {target}, so the recipe's chunk settings apply")
            return None
        kind = type_of(definition, self.engine)
        transport, given = self.engine.connectors[kind], extra_of(definition)
        keys = connector_keys(self.recipe, transport, self.engine, list(given), chunked=chunked)
        extra = dict(transport.upstream_defaults)
        for key, value in given.items():
            checked = key in (*keys.rules, *self.allowed_keys)
            if key in keys.managed:
                self.notes.append(f"left out the connector's {key}, which is set for each pod")
            elif key in keys.dead or not (checked or self._may_be_read(key)):
                self.notes.append(f"left out the connector's {field_path([key])}, a dead key that nothing reads here")
            else:
                extra[key] = literal(value, f"connectors.extra.{field_path([key])}")
                if not checked:
                    self.allowed_keys.append(key)
        rest = {"extra": extra, "unset": [key for key in self.recipe.chunks.settings if key not in extra]}
        return {"from": source, "to": target, "type": kind} | {key: it for key, it in rest.items() if it}

    def _may_be_read(self, key: str) -> bool:
        """Also true of a key in upstream's own files for the pipeline, in case its reading was overlooked."""
        if (pipeline := self._pipeline) is None:
            return True
        files = (it.values for it in pinned_release().files.values() if it.pipeline == self.recipe.pipeline)
        connectors = (it for values in files for it in values.get("connectors", {}).values())
        return key in pipeline.connector_keys or any(key in it.get("extra", {}) for it in connectors)
