"""Reads a deploy config as upstream does, into one flat map for each stage."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.wording import field_path, quote
from tts_operator.errors import DocumentError
from tts_operator.importer.legacy import from_stage_args
from tts_operator.importer.maps import as_map, as_stages, deep
from tts_operator.importer.release import pinned_release
from tts_operator.manifests import read_documents

MAX_BASES = 16
_PARAMETER_MAPS = ("default_sampling_params", "default_pooling_params", "subtalker_sampling_params")
_NESTED_KEYS = ("engine_extras", "engine_args", "runtime")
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


@dataclass(frozen=True)
class DeployFile:
    """As it acts on one platform."""

    top: Json
    connectors: Json
    stages: dict[int, Json]

    @property
    def runner(self) -> Any:
        return self.top.get("model_runner", "v1")

    def settings(self, stage_id: int) -> Json:
        """What the stage's engine is given."""
        where = f"stage {stage_id}"
        shared = {key: self.top[key] for key in _FOR_EVERY_STAGE if key in self.top}
        own = {key: value for key, value in self.stages.get(stage_id, {}).items() if key not in _WIRING}
        settings: Json = literal(shared, where) | literal(own, where)
        if settings.get("data_parallel_size") == 1:
            del settings["data_parallel_size"]
        if "env" in settings:
            settings["env"] = {key: str(value) for key, value in as_map(settings["env"], f"{where}.env").items()}
        return settings

    def chunking(self, count: int) -> list[bool]:
        """For each of the pipeline's stages."""
        overall = self.top.get("async_chunk", True)
        if overall is not None and not isinstance(overall, int):
            raise DocumentError(f"async_chunk: {quote(overall)} has the wrong type; write true or false")
        return [bool(overall) and self.stages.get(at, {}).get("async_chunk") is not False for at in range(count)]

    def connector(self, sender: int) -> Json | None:
        """The definition of the one from this stage to the next."""
        ends = (
            (sender, "output_connectors", f"to_stage_{sender + 1}"),
            (sender + 1, "input_connectors", f"from_stage_{sender}"),
        )
        named = (as_map(self.stages.get(at, {}).get(key), key).get(edge) for at, key, edge in ends)
        definitions = []
        for reference in filter(None, named):
            if isinstance(reference, str) and reference not in self.connectors:
                raise DocumentError(f"connectors: a stage names {quote(reference)}, which is not defined; define it")
            found = self.connectors[reference] if isinstance(reference, str) else reference
            definitions.append(as_map(found, "connectors"))
        if len({str(definition.get("name")) for definition in definitions}) > 1:
            cause = f"stages {sender} and {sender + 1} name different classes"
            raise DocumentError(f"connectors: {cause}; give both the same connector")
        return definitions[0] if definitions else None


@dataclass
class DeployConfig:
    """A file with its bases, before a platform is chosen."""

    values: Json = field(default_factory=dict)
    bundled: list[str] = field(default_factory=list)
    """The names that it and its bases share with upstream's files."""
    kinds: dict[int, str] = field(default_factory=dict)
    """Of its stages, which only the old layout states."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""

    def on(self, platform: str) -> DeployFile:
        top = {key: value for key, value in self.values.items() if key in _READ_AT_THE_TOP}
        stages = {stage_id: _flat(stage) for stage_id, stage in self.values["stages"].items()}
        block = self.values["platforms"].get(platform, {})
        if "model_runner" in block:
            top["model_runner"] = block["model_runner"]
        for stage_id, overrides in block.get("stages", {}).items():
            if stage_id in stages:
                stages[stage_id] = _overlaid(stages[stage_id], _flat(overrides), (*_PARAMETER_MAPS, "env"))
        return DeployFile(top, self.values["connectors"], stages)


def read_deploy_config(path: Path) -> DeployConfig:
    """Follows `base_config`. Raises DocumentError."""
    config = DeployConfig()
    values = config.values = _inherited(path, 0, config)
    if values.get("session_mode", "turn") != "turn":
        raise DocumentError("session_mode: only turn serves the speech API; remove it")
    if "connectors" in (runtime := as_map(values.pop("runtime", None), "runtime")):
        values["connectors"] = as_map(runtime["connectors"], "runtime.connectors")
    for key in sorted(values.keys() - {*_READ_AT_THE_TOP, "stages", "platforms", "connectors"}):
        config.notes.append(f"left out {field_path([key])}, which has no effect at the top of the file")
    return config


def _inherited(path: Path, depth: int, config: DeployConfig) -> Json:
    release = pinned_release()
    # The path may be another machine's, with either kind of slash.
    name = PureWindowsPath(path).name
    if name in release.files:
        config.bundled.append(name)
    try:
        if depth and name in release.files and not os.path.isfile(path):  # noqa: PTH113  Path raises on a closed folder.
            config.notes.append(f"base_config: {name} is not here, so the one of vLLM-Omni {release.version} was used")
            values = _normalised(release.files[name].values, config)
        else:
            values = _normalised(_read(path), config)
    except DocumentError as error:
        raise DocumentError(f"{path}: {error}") from None
    base_name = values.pop("base_config", None)
    if base_name is None:
        return values
    if not isinstance(base_name, str) or not base_name.isprintable():
        raise DocumentError(f"{path}: base_config: {quote(base_name)} is not a file's name; write one")
    if depth == MAX_BASES:
        raise DocumentError(
            f"{path}: base_config: a cycle, or a chain of over {MAX_BASES} files; remove one base_config"
        )
    base = _inherited(path.parent / base_name, depth + 1, config)
    platforms = {
        name: _with_stages(base["platforms"].get(name, {}), block) for name, block in values["platforms"].items()
    }
    return _with_stages(base, values) | {
        "connectors": deep(base["connectors"], values["connectors"]),
        "platforms": base["platforms"] | platforms,
    }


def _read(path: Path) -> Json:
    documents = [document for document in read_documents(path) if document is not None]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise DocumentError("a deploy config is one YAML map, and this is not")
    return documents[0]


def _normalised(values: Json, config: DeployConfig) -> Json:
    if "stage_args" in values:
        values, config.kinds = from_stage_args(values, config.notes)
    if not values.keys() & {"stages", "base_config", "connectors", "pipeline", "async_chunk"}:
        raise DocumentError("it has no stages, so it is not a deploy config")
    blocks = as_map(values.get("platforms"), "platforms")
    platforms = {name: _by_id(as_map(block, f"platforms.{name}")) for name, block in blocks.items()}
    return _by_id(values) | {"connectors": as_map(values.get("connectors"), "connectors"), "platforms": platforms}


def _by_id(holder: Json) -> Json:
    return holder | {"stages": as_stages(holder.get("stages"), "stages")}


def _with_stages(base: Json, overlay: Json) -> Json:
    stages = dict(base.get("stages", {}))
    for stage_id, stage in overlay["stages"].items():
        merged = (*_PARAMETER_MAPS, "engine_extras", "engine_args")
        stages[stage_id] = _overlaid(stages.get(stage_id, {}), stage, merged)
    return base | overlay | {"stages": stages}


def _overlaid(base: Json, overlay: Json, deep_keys: tuple[str, ...]) -> Json:
    return base | overlay | deep(*({key: side[key] for key in deep_keys if key in side} for side in (base, overlay)))


def _flat(stage: Json) -> Json:
    extras, arguments, runtime = (as_map(stage.get(key), key) for key in _NESTED_KEYS)
    plain = {key: value for key, value in stage.items() if key not in _NESTED_KEYS}
    return deep(deep(extras, plain), arguments) | runtime


def literal(value: Any, where: str) -> Any:
    """The value that OmegaConf would give, with nulls left out, if that needs nothing from outside the file."""
    if isinstance(value, dict):
        return {key: literal(item, f"{where}.{field_path([key])}") for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [literal(item, where) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise DocumentError(f"{where}: {value} is not a finite number; write one")
    if not isinstance(value, str):
        return value

    def unescape(match: re.Match[str]) -> str:
        if len(match[1]) % 2 == 0:
            raise DocumentError(f"{where}: {quote(value)} is filled in when the engine starts; write the value itself")
        return "\\" * (len(match[1]) // 2) + "${"

    return re.sub(r"(?<!\\)(\\*)\$\{", unescape, value)
