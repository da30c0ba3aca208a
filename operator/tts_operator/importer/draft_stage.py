"""One stage of a recipe that is written from a deploy config."""

import math
from dataclasses import dataclass, field
from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.wording import field_path, nearest
from tts_operator.catalog.engine import SAMPLING, EngineFacts, StageKind
from tts_operator.catalog.hardware import Hardware
from tts_operator.errors import DocumentError
from tts_operator.importer.deploy_file import DeployFile
from tts_operator.importer.maps import as_map, deep
from tts_operator.importer.release import pinned_release
from tts_operator.resolve.stages import FRACTION, SEQUENCES
from tts_operator.resolve.tenant import PINNED_CACHE

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "list", dict: "map"}
# A spec may not set these, though they are part of what a model is.
_OF_THE_MODEL = ("async_chunk", "model", "parallel_config")


def rule_for(value: Any) -> Json:
    return {"type": _TYPES[type(value)]}


@dataclass
class StageDraft:
    id: int
    kind: StageKind
    engine: EngineFacts
    allowed_keys: list[str]
    own_engine: bool
    """The recipe has an image, whose keys and values we do not know."""
    notes: list[str] = field(default_factory=list)

    def stage(self, files: dict[str, DeployFile], card: Hardware | None, added: Json, *, trusted: bool) -> Json:
        """The first of the files is for the card's platform."""
        on = {platform: self._settings(file, trusted=trusted) | added for platform, file in files.items()}
        rules: Json = {}
        for settings in on.values():
            rules = deep(rules, self._rules(settings))
        stage: Json = {}
        per: Json = {card.name: _against_defaults(on[card.platform], card)} if card else {}
        if card and (memory := _memory(on[card.platform], card)):
            stage["memory"] = memory
            # On that card the fraction stays the file's. On others it follows from `memory`.
            per[card.name][FRACTION] = memory["share"]
            for settings in on.values():
                if settings.get(FRACTION) == memory["share"]:
                    del settings[FRACTION]
        common = _common(list(on.values()))
        per = {platform: _beyond(settings, common) for platform, settings in on.items()} | per
        rest = {"settings": common, "rules": rules, "per": {at: {"settings": it} for at, it in per.items() if it}}
        return stage | {key: value for key, value in rest.items() if value}

    def _settings(self, file: DeployFile, *, trusted: bool) -> Json:
        settings = file.settings(self.id)
        if trusted:
            settings.pop("trust_remote_code", None)
        managed = self.engine.keys_of(self.kind).managed
        for key in sorted(settings.keys() & managed.keys() - {SAMPLING, *_OF_THE_MODEL}):
            del settings[key]
            self.notes.append(f"left out {key} of stage {self.id}, which is each deployment's own: {managed[key]}")
        if "model" in settings:
            self.notes.append(f"stage {self.id} loads a model of its own: add it to `downloads`")
        return settings

    def _rules(self, settings: Json) -> Json:
        """For the keys that the engine's rules do not cover."""
        release, usual = pinned_release(), self.engine.keys_of(self.kind).rules
        rules: Json = {}
        for key, value in settings.items():
            if key == SAMPLING:
                sampling = as_map(value, f"stage {self.id}.{key}")
                others = [name for name in sampling if name not in self.engine.sampling_keys_of(self.kind).rules]
                for name in others if self.kind != "diffusion" else ():
                    self._check_known(name, release.keys["sampling"], f"{key}.")
                if others:
                    rules[key] = {"type": "map", "keys": {name: rule_for(sampling[name]) for name in others}}
            elif key not in usual:
                self._check_known(key, [*release.keys[self.kind], *release.keys["stage"]], "")
                rules[key] = rule_for(value)
            elif (isinstance(value, dict) and (inner := usual[key].keys) and value.keys() - inner.keys()) or (
                usual[key].one_of and usual[key].fault(value) and self._passes_unchecked(key)
            ):
                rules[key] = rule_for(value)
        return rules

    def _passes_unchecked(self, key: str) -> bool:
        return self.own_engine or key in self.allowed_keys

    def _check_known(self, key: str, known: list[str], parent: str) -> None:
        if key not in known and not self._passes_unchecked(key):
            guess = nearest(key, known)
            fix = f"did you mean {guess}? If not," if guess else "remove it, or"
            where = f"stage {self.id}.{parent}{field_path([key])}"
            raise DocumentError(f"{where}: the engine has no such key here; {fix} keep it with --allow-key")


def _against_defaults(settings: Json, card: Hardware) -> Json:
    """The settings that the card's own defaults would replace."""
    keys = {key for tuning in card.stages.values() for key, it in tuning.settings.items() if settings.get(key) != it}
    if isinstance(sequences := settings.get(SEQUENCES), int) and sequences > (card.most_sequences or math.inf):
        keys.add(SEQUENCES)
    return {key: value for key, value in settings.items() if key in keys}


def _memory(settings: Json, card: Hardware) -> Json | None:
    """The file shows only that the stage fits in its fraction. Values of a wrong type are refused by their rules."""
    share, cache = settings.get(FRACTION), settings.get(PINNED_CACHE, 0)
    widths = [settings.get(key, 1) for key in ("tensor_parallel_size", "pipeline_parallel_size")]
    if not card.memory_gib or not isinstance(share, int | float) or not 0 < share <= 1 or not isinstance(cache, int):
        return None
    gib = (share * card.memory_gib - cache / 2**30) * math.prod(widths)
    return {
        "share": share,
        "weightsGiB": max(math.floor(gib * 10 - 1e-6) / 10, 0.1),
        "outsideGiB": 0,
        "basis": f"an upper bound, from the fraction {share:g} of one {card.name} in a deploy config",
    }


def _common(maps: list[Json]) -> Json:
    """A platform's layer can add to the settings, but not take from them."""
    first, *others = maps
    common = {}
    for key in (key for key in first if all(key in other for other in others)):
        if all(other[key] == first[key] for other in others):
            common[key] = first[key]
        elif all(isinstance(it[key], dict) for it in maps) and (inner := _common([it[key] for it in maps])):
            common[key] = inner
    return common


def _beyond(settings: Json, common: Json) -> Json:
    changed = {key: value for key, value in settings.items() if key not in common or common[key] != value}
    return {key: _beyond(value, common[key]) if key in common else value for key, value in changed.items()}
