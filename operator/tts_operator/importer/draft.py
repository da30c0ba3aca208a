"""Writes the recipe that gives the engine the same settings as a deploy config."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import get_args

from tts_operator.api.base import Json
from tts_operator.api.spec import MAX_STAGES
from tts_operator.api.wording import either, field_path, quote
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.engine import StageKind
from tts_operator.catalog.hardware import Hardware, Platform
from tts_operator.errors import DocumentError
from tts_operator.importer.connectors import DISAGREE, extra_of, type_of
from tts_operator.importer.deploy_file import DeployConfig, DeployFile, literal
from tts_operator.importer.devices import placed
from tts_operator.importer.draft_stage import StageDraft, rule_for
from tts_operator.importer.related import Related
from tts_operator.importer.release import Pipeline, pinned_release
from tts_operator.resolve.pipeline import unknown_pipeline

_USUAL_FORMAT = {"sampleRate": 24000, "channels": 1}
_OPTIONS = {"sampleRate": "--sample-rate", "channels": "--channels", "reference": "--reference"}
KINDS = tuple(kind for kind in get_args(StageKind) if kind != "aligner")


@dataclass(frozen=True)
class Given:
    """What a deploy config cannot say."""

    name: str
    hardware: Hardware | None
    pipeline: str | None
    kinds: list[str]
    hub_id: str | None
    image: str | None
    speech: Json
    allowed_keys: list[str]


@dataclass
class Draft:
    config: DeployConfig
    given: Given
    catalog: Catalog
    notes: list[str] = field(default_factory=list)
    """What was left out."""
    checks: list[str] = field(default_factory=list)
    """What was assumed, each after the recipe's field."""

    def recipe(self) -> Json:
        """Raises DocumentError."""
        given = self.given
        platform = given.hardware.platform if given.hardware else "cuda"
        file = self.config.on(platform)
        name = self._pipeline_name(file)
        pipeline = pinned_release().pipelines.get(name)
        related = Related.in_catalog(self.catalog, name, given.hub_id)
        kinds = self._kinds(file, pipeline)
        files = self._platforms(platform, len(kinds))
        recipe: Json = {"kind": "Recipe", "name": given.name}
        if given.hub_id:
            recipe["hubId"] = given.hub_id
            if related.same_model and (other := related.recipes[0].name) != given.name:
                self.checks.append(f"hubId: {other} has it too, and a spec that names this id may now get this recipe")
        else:
            self.checks.append("hubId: not set, so each deployment needs spec.model.source; give --hub-id")
        recipe |= {"pipeline": name, "platforms": list(files)} | ({"image": given.image} if given.image else {})
        if (runners := list(dict.fromkeys(str(it.runner) for it in files.values()))) != ["v1"]:
            recipe["runners"] = runners
        # The flag reaches the API server too, which loads the checkpoint's config and tokenizer.
        if trusted := all(file.settings(at).get("trust_remote_code") is True for at in range(len(kinds))):
            recipe["trustRemoteCode"] = True
        elif related.trust_remote_code():
            self.checks.append(f"trustRemoteCode: off as in the file, and on in {related.names}; the model may need it")
        recipe |= self._inherited(related, list(files)) | {"speech": self._speech(related)}
        chunking = file.chunking(len(kinds))
        chunked = len(kinds) > 1 and any(chunking) and (not pipeline or any(it.sends_chunks for it in pipeline.stages))
        if chunked and any(a != b and _sends(pipeline, at) for at, (a, b) in enumerate(pairwise(chunking))):
            raise DocumentError(DISAGREE)
        places = _places(file, len(kinds))
        recipe["stages"] = {}
        for at, stage_name in enumerate(self._names(kinds, pipeline)):
            draft = StageDraft(at, kinds[at], self.catalog.engine, given.allowed_keys, own_engine=bool(given.image))
            fixed = {"async_chunk": False} if chunked and not chunking[at] else {}
            stage = draft.stage(files, given.hardware, fixed, trusted=trusted)
            joined = {"connected": False} if at + 1 < len(kinds) and file.connector(at) is None else {}
            recipe["stages"][stage_name] = {"id": at, "kind": kinds[at]} | places[at] | joined | stage
            self.notes += draft.notes
        self._check_memory(recipe["stages"])
        return recipe | ({"chunks": chunks} if (chunks := self._chunks(file, len(kinds), related, chunked)) else {})

    def _pipeline_name(self, file: DeployFile) -> str:
        release = pinned_release()
        name = self.given.pipeline or file.top.get("pipeline")
        if name is None:
            if (name := release.pipeline_of(self.config.bundled)) is None:
                raise DocumentError("pipeline: the file leaves it to the checkpoint; name it with --pipeline")
            origin = next(it for it in self.config.bundled if release.files[it].pipeline == name)
            self.checks.append(f"pipeline: that of upstream's {origin}, since the file names none; give --pipeline")
        if not isinstance(name, str):
            raise DocumentError(f"pipeline: {quote(name)} has the wrong type; write its name")
        if name not in self.catalog.engine.pipelines and not self.given.image:
            cause = unknown_pipeline(name, self.catalog.engine)
            raise DocumentError(f"pipeline: {cause}; correct it, or name an image that has it with --image")
        if name in release.pipelines and not release.pipelines[name].speaks:
            raise DocumentError(f"pipeline: {name} gives no audio; import the config of a speech model")
        return name

    def _kinds(self, file: DeployFile, pipeline: Pipeline | None) -> list[StageKind]:
        given = self.given.kinds
        if wrong := [kind for kind in given if kind not in KINDS]:
            raise DocumentError(f"--kind: {quote(wrong[0])} is not a kind of stage; use {either(KINDS)}")
        # A newer engine's pipeline may have other stages than the pinned one's of that name.
        if pipeline and not (self.given.image and (given or len(file.stages) > len(pipeline.stages))):
            kinds: list[StageKind] = [stage.kind for stage in pipeline.stages]
            if given and given != kinds:
                raise DocumentError(f"--kind: this pipeline's stages are {', '.join(kinds)}; remove it")
            for stage_id in sorted(file.stages.keys() - range(len(kinds))):
                self.notes.append(f"left out stage {stage_id}, which this pipeline ignores")
            return kinds
        count = len(file.stages)
        if sorted(file.stages) != list(range(count)) or not 0 < count <= MAX_STAGES:
            cause = "only the file can tell this pipeline's stages"
            raise DocumentError(f"stages: {cause}; list 1 to {MAX_STAGES}, with ids from 0 and no gaps")
        if given and len(given) != count:
            raise DocumentError(f"--kind: the file has {count} stages; give it once for each, in order")
        stated = dict(enumerate(given)) or self.config.kinds
        names = [stated.get(at) or self._likely_kind(file, at) for at in range(count)]
        if len(stated) < count:
            self.checks.append(f"stages.*.kind: assumed to be {', '.join(names)}; give --kind for each stage")
        return [kind for name in names for kind in KINDS if kind == name]

    def _likely_kind(self, file: DeployFile, at: int) -> str:
        keys = pinned_release().keys
        if file.stages[at].keys() & {*keys["diffusion"]} - {*keys["generation"]}:
            return "diffusion"
        return "generation" if 0 < at == len(file.stages) - 1 else "autoregressive"

    def _names(self, kinds: list[StageKind], pipeline: Pipeline | None) -> list[str]:
        """The usual name where a stage is the only one of its kind, and otherwise upstream's."""
        own = [stage.name for stage in pipeline.stages] if pipeline and len(pipeline.stages) == len(kinds) else []
        names: list[str] = []
        for at, kind in enumerate(kinds):
            usual = self.catalog.engine.usual_name(kind) if kinds.count(kind) == 1 else None
            choices = filter(None, [usual, *own[at : at + 1], f"stage{at}"])
            names.append(next(it for it in choices if it not in names and re.fullmatch(r"[a-z][-a-z0-9_]{0,31}", it)))
        return names

    def _platforms(self, first: str, count: int) -> dict[str, DeployFile]:
        files = {first: self.config.on(first)}
        places = _places(files[first], count)
        for platform in self.config.values["platforms"]:
            if platform not in get_args(Platform):
                self.notes.append(f"left out {field_path(['platforms', platform])}, which no Hardware can have")
            elif _places(file := self.config.on(platform), count) != places:
                cause = "which places the stages otherwise"
                self.notes.append(f"left out platforms.{platform}, {cause}: import again with such --hardware")
            else:
                files[platform] = file
        if not self.given.hardware:
            self.checks.append(f"platforms: {first} is assumed; give --hardware")
        return files

    def _inherited(self, related: Related, platforms: list[str]) -> Json:
        facts = related.facts()
        # An image is built for one platform.
        if self.given.image or not all(map(related.run_on, platforms)):
            facts.pop("image", None)
        if facts:
            self.checks.append(f"{', '.join(facts)}: copied from {related.names}")
        return facts

    def _speech(self, related: Related) -> Json:
        copied = {key: value for key, value in related.speech().items() if key not in self.given.speech}
        speech: Json = _USUAL_FORMAT | copied | self.given.speech
        if copied:
            self.checks.append(f"speech: {', '.join(copied)} copied from {related.names}")
        for key in (key for key in _OPTIONS if key not in copied and key not in self.given.speech):
            if key in speech:
                cause = f"{speech[key]} is a placeholder, and the canary rejects any other format"
                self.checks.append(f"speech.{key}: {cause}; give {_OPTIONS[key]}")
            elif not related.agree_on_request():
                cause = "requests will carry only the text, and the model may need a clip, a voice or a task"
                self.checks.append(f"speech.reference and speech.request: {cause}; give {_OPTIONS[key]}, or add them")
        return speech

    def _check_memory(self, stages: Json) -> None:
        card = self.given.hardware
        if estimated := [name for name, stage in stages.items() if "memory" in stage]:
            assert card
            cause = f"all that the file gives it of one {card.name}, so a smaller card may be refused needlessly"
            self.checks += [
                f"stages.{name}.memory.weightsGiB: {cause}; lower it to the weights' size" for name in estimated
            ]
        for name in (name for name in stages if name not in estimated):
            fix = "add it" if card else "name the card that the file was tuned for with --hardware"
            self.checks.append(f"stages.{name}.memory: not known, so no card is refused as too small for it; {fix}")

    def _chunks(self, file: DeployFile, count: int, related: Related, chunked: bool) -> Json:
        if count == 1:
            return {}
        settings: Json = {}
        for sender in range(count - 1):
            for key, value in self._extra(file, sender).items():
                if settings.setdefault(key, value) != value:
                    cause = "it differs between connectors, and a recipe has one value for all"
                    raise DocumentError(f"connectors.extra.{field_path([key])}: {cause}; set it in spec.connectors")
        known = related.chunk_rules()
        chunks: Json = {
            "settings": settings,
            "rules": {key: known.get(key) or rule_for(it) for key, it in settings.items()},
        }
        chunks |= related.chunk_facts()
        if not chunked:
            chunks.pop("required", None)
            chunks.setdefault("unsupported", "the deploy config that it was imported from runs without them")
        else:
            chunks.pop("unsupported", None)
        return {key: value for key, value in chunks.items() if value}

    def _extra(self, file: DeployFile, sender: int) -> Json:
        """The model's keys. The connector's own belong to a deployment."""
        engine = self.catalog.engine
        if (definition := file.connector(sender)) is None:
            return {}
        kind = type_of(definition, engine)
        own = engine.connectors[kind].keys
        if engine.connectors[kind].reach != "pod":
            self.notes.append(f"left out the {kind} connector and its own keys: set them in spec.connectors")
        extra = {}
        for key, value in extra_of(definition).items():
            # Another image's code may read any key.
            if key in engine.connector_keys.dead and not self.given.image:
                self.notes.append(f"left out the connector's {key}, a dead key that no pipeline reads")
            elif key not in (*own.rules, *own.managed, *engine.connector_keys.managed):
                extra[key] = literal(value, f"connectors.extra.{field_path([key])}")
        return extra


def _places(file: DeployFile, count: int) -> dict[int, Json]:
    return placed({at: file.stages.get(at, {}) for at in range(count)}, file.top)


def _sends(pipeline: Pipeline | None, at: int) -> bool:
    return pipeline is not None and at < len(pipeline.stages) and pipeline.stages[at].sends_chunks
