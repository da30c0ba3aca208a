"""Writes the engine's deploy config. It is always complete: upstream merges nothing into a user's file."""

import re
from typing import Any

import yaml

from tts_operator.api.base import Json
from tts_operator.api.spec import Runner, Spec
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.connector import Link
from tts_operator.resolve.stages import FRACTION, Stage

_BARE_WORD = re.compile(r"[A-Za-z_][-\w./]*", re.ASCII)


class _Interpolation(str):
    """Text that OmegaConf is meant to expand."""


_OWN_ADDRESS = _Interpolation("${oc.env:POD_IP}")
_TALKER_ADDRESS = _Interpolation("${oc.env:TTS_HEAD_HOST,${oc.env:POD_IP}}")


def deploy_config(spec: Spec, recipe: Recipe, stages: list[Stage], links: list[Link], runner: Runner) -> str:
    config: Json = {
        "pipeline": recipe.pipeline,
        "model_runner": runner,
        "async_chunk": bool(links) and recipe.chunks.used(spec.async_chunk),
    }
    # Upstream ignores an entry for the aligner, which is tuned on the command line.
    entries = [{"stage_id": stage.id, **stage_entry(stage)} for stage in stages if not stage.aligns]
    named = {connector.from_ for connector in spec.connectors}
    for sender, link in enumerate(links):
        if not (stages[sender].facts.connected or stages[sender].name in named or spec.topology == "Split"):
            continue
        name = f"{stages[sender].name}_to_{stages[sender + 1].name}"
        config.setdefault("connectors", {})[name] = {"name": link.transport.class_name, "extra": _extra(link, runner)}
        entries[sender]["output_connectors"] = {f"to_stage_{sender + 1}": name}
        entries[sender + 1]["input_connectors"] = {f"from_stage_{sender}": name}
    config["stages"] = entries
    return yaml.dump(config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def stage_entry(stage: Stage) -> Json:
    entry: Json = {}
    if stage.hardware.platform != "cpu":
        entry["devices"] = ",".join(map(str, stage.devices))
    if stage.copies > 1:
        entry["num_replicas"] = stage.copies
    # A headless worker ignores a stage's env, so Split pods get it as container variables.
    skipped = [] if stage.role == "engine" else ["env"]
    # A diffusion stage takes what it needs, and the fraction that was fitted for it only counts that.
    if stage.facts.kind == "diffusion" and stage.is_default(FRACTION) and FRACTION not in stage.defaults.settings:
        skipped.append(FRACTION)
    return entry | {key: _sorted(value) for key, value in sorted(stage.settings.items()) if key not in skipped}


def _sorted(value: Any) -> Any:
    """The API server sorts keys and a file does not, and both must give the same text."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _extra(link: Link, runner: Runner) -> Json:
    extra = dict(link.extra)
    if "host" in link.transport.keys.managed:
        extra["host"] = _OWN_ADDRESS
    if link.transport.reach == "peer":
        # Left alone, a codec would look for the sender at a port derived from its own replica id.
        extra["sender_zmq_port"] = extra["zmq_port"]
        if runner == "v2":
            extra["sender_host"] = _TALKER_ADDRESS
    return dict(_sorted(extra))


def escape_interpolation(text: str) -> str:
    """What OmegaConf reads back as this very text. It halves the backslashes before `${` and no others."""
    return re.sub(r"(?<!\\)(\\*)\$\{", r"\1\1\\${", text)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # OmegaConf takes more bare words for numbers than PyYAML does, 1e5 among them.
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), None if _BARE_WORD.fullmatch(text) else '"')

    def represent_value(self, text: str) -> yaml.Node:
        return self.represent_text(escape_interpolation(text))

    def represent_map(self, value: Json) -> yaml.Node:
        # Keys are not expanded, so they are not escaped.
        pairs = [(self.represent_text(key), self.represent_data(item)) for key, item in value.items()]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=not value)

    def represent_items(self, value: list[Any]) -> yaml.Node:
        flat = not any(isinstance(item, dict | list) for item in value)
        return self.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=flat)


_Dumper.add_representer(str, _Dumper.represent_value)
_Dumper.add_representer(_Interpolation, _Dumper.represent_text)
_Dumper.add_representer(dict, _Dumper.represent_map)
_Dumper.add_representer(list, _Dumper.represent_items)
