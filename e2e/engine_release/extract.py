"""The facts of the release whose vllm_omni and vllm packages are in a folder."""

import ast
import json
import re
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml

from e2e.engine_release.connector_keys import MODELS, ConnectorKeys, keys_read
from e2e.engine_release.source import Expression, Source, UnreadableError, assignments
from tts_operator.api.base import Json
from tts_operator.importer.release import BundledFile, Pipeline, PipelineStage, Release

KINDS: Json = {"LLM_AR": "autoregressive", "LLM_GENERATION": "generation", "DIFFUSION": "diffusion"}
_OPENAI = "vllm_omni.entrypoints.openai"


def extract(folder: Path) -> Release:
    """Raises UnreadableError."""
    source = Source(folder)
    reader = ConnectorKeys(source)
    registry = source.value(source.find("vllm_omni.config.pipeline_registry", "OMNI_PIPELINES"))
    pipelines = {name: _pipeline_or_reason(source, reader, registry[name]) for name in sorted(registry)}
    keys = _keys(source)
    return Release.model_construct(
        version=next(iter(distributions(name="vllm-omni", path=[str(folder)]))).version,
        pipelines=pipelines,
        keys=keys,
        connectors=_connectors(source),
        adapters=_adapters(source, keys["request"]),
        files=_files(folder / "vllm_omni/deploy", pipelines),
    )


def to_text(release: Release) -> str:
    """JSON with a line for each pipeline, file and so on."""
    facts = release.model_dump(by_alias=True, exclude_defaults=True)
    parts = [f'"version": {json.dumps(facts.pop("version"))}']
    for section, entries in facts.items():
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
        parts.append(f'"{section}": {{\n{lines}\n}}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def pipeline_modules(source: Source, config: dict[str, Expression]) -> set[str]:
    """The one that defines it, those of its models, and those whose functions its stages name."""
    models = source.value(source.find(f"{MODELS}.registry", "_OMNI_MODELS"))
    modules = {config["stages"].module}
    for holder in (config, *source.value(config["stages"])):
        for key, given in holder.items():
            if key.endswith("_func") and (function := source.value(given)):
                modules.add(function.rpartition(".")[0])
            elif key == "model_arch" and (model := models.get(source.value(given))):
                modules.add(f"{MODELS}.{source.value(model)[0]}")
    return modules


def _pipeline_or_reason(source: Source, reader: ConnectorKeys, entry: Expression) -> Pipeline:
    try:
        return _pipeline(source, reader, entry)
    except UnreadableError as error:
        return Pipeline(stages=[], unreadable=str(error))


def _pipeline(source: Source, reader: ConnectorKeys, entry: Expression) -> Pipeline:
    def given(instance: dict[str, Expression], key: str, default: Any = None) -> Any:
        return source.plain(instance.get(key, default))

    config = source.value(entry)
    stages = [
        PipelineStage.model_construct(
            name=given(stage, "model_stage"),
            kind=KINDS[given(stage, "execution_type", "LLM_AR")],
            inputs=given(stage, "input_sources", []),
            output=given(stage, "final_output_type") if given(stage, "final_output") else None,
            sends_chunks=bool(given(stage, "async_chunk_process_next_stage_input_func")),
            forced_sampling=_forced(source, stage.get("sampling_constraints")),
        )
        for stage in source.value(config["stages"])
    ]
    return Pipeline.model_construct(
        stages=stages,
        default_file=given(config, "default_deploy_config_name"),
        connector_keys=reader.of_pipeline(pipeline_modules(source, config)) if len(stages) > 1 else [],
    )


def _forced(source: Source, constraints: Expression | None) -> Json:
    """These are only shown, so a value that is computed may stand as it is written."""
    forced = {}
    for key, given in (source.value(constraints) if constraints else {}).items():
        try:
            forced[key] = source.plain(given)
        except UnreadableError:
            forced[key] = ast.unparse(given.node)
    return forced


def _keys(source: Source) -> dict[str, list[str]]:
    by_kind = source.plain(source.find("vllm_omni.config.omni_config", "_STAGE_ENGINE_FIELDS_BY_EXECUTION_TYPE"))
    classes = {
        "top": ("vllm_omni.config.stage_config", "DeployConfig"),
        "stage": ("vllm_omni.config.stage_config", "StageDeployConfig"),
        "sampling": ("vllm.sampling_params", "SamplingParams"),
        "request": (f"{_OPENAI}.protocol.audio", "OpenAICreateSpeechRequest"),
    }
    return {KINDS[kind]: names for kind, names in by_kind.items()} | {
        name: sorted(key for key in source.fields(source.find(*where)) if not key.startswith("_"))
        for name, where in classes.items()
    }


def _connectors(source: Source) -> dict[str, list[str]]:
    factory = "vllm_omni.distributed.omni_connectors.factory"
    modules = [it for it in source.modules("vllm_omni") if ".omni_connectors." in it and it.endswith("_connector")]
    result = {}
    for name in sorted(re.findall(r'register_connector\(\s*"(\w+)"', source.text(factory))):
        defining = [it for it in modules if re.search(rf"^class {name}\b", source.text(it), re.MULTILINE)]
        result[name] = sorted({key for it in defining for key in keys_read(source.tree(it), re.compile("config"))})
    return result


def _adapters(source: Source, request_fields: list[str]) -> dict[str, Json]:
    result = {}
    for module in source.modules(f"{_OPENAI}.tts_adapters"):
        for node in source.tree(module).body:
            if isinstance(node, ast.ClassDef) and "register_tts_adapter" in map(ast.unparse, node.decorator_list):
                facts: dict[str, Expression] = {}
                read: set[str] = set()
                for cls in reversed(list(source.lineage(Expression(module, node)))):
                    assert isinstance(cls.node, ast.ClassDef)
                    facts |= {name: cls.at(value) for name, value in assignments(cls.node.body).items()}
                    read.update(re.findall(r"\brequest(?:\.|, \")(\w+)", source.text(cls.module)))
                result[source.value(facts["name"])] = {
                    "stages": source.plain(facts["stage_keys"]),
                    "requestFields": sorted(read.intersection(request_fields)),
                }
    return dict(sorted(result.items()))


def _files(folder: Path, pipelines: dict[str, Pipeline]) -> dict[str, BundledFile]:
    values = {path.name: yaml.safe_load(path.read_bytes()) for path in sorted(folder.glob("*.yaml"))}
    # Most files leave the pipeline to the checkpoint, and their names start as its name or its default file's does.
    stems = {name: name for name in pipelines}
    stems |= {
        it.default_file.removesuffix(".yaml"): name for name, it in reversed(pipelines.items()) if it.default_file
    }

    def pipeline_of(name: str) -> str | None:
        if named := values[name].get("pipeline"):
            return str(named)
        if (base := values[name].get("base_config")) in values:
            return pipeline_of(base)
        return stems.get(max(filter(name.startswith, stems), key=len, default=""))

    owners = {name: pipeline_of(name) for name in values if values[name].keys() & {"stages", "base_config"}}
    return {
        name: BundledFile.model_construct(pipeline=owner, values=values[name])
        for name, owner in owners.items()
        if owner not in pipelines or pipelines[owner].speaks
    }
