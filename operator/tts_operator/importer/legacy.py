"""Converts the `stage_args` layout, in which a file also described the pipeline, as vLLM-Omni 0.18 read it."""

from tts_operator.api.base import Json
from tts_operator.api.wording import field_path, quote
from tts_operator.errors import DocumentError
from tts_operator.importer.maps import as_map, as_stages
from tts_operator.importer.release import pinned_release

_KEPT = ("default_sampling_params", "input_connectors", "output_connectors")
_PLACEMENT = ("devices", "num_replicas", "env")
# Each pipeline now has these in its code.
_STRUCTURE = (
    "cfg_kv_collect_func",
    "custom_process_input_func",
    "custom_process_next_stage_input_func",
    "engine_input_source",
    "engine_output_type",
    "final_output",
    "final_output_type",
    "hf_config_name",
    "is_comprehension",
    "model_arch",
    "model_stage",
    "process",
    "prompt_expand_func",
    "requires_multimodal_data",
    "scheduler_cls",
    "stage_type",
    "worker_type",
)
_KINDS = {"ar": "autoregressive", "generation": "generation", "diffusion": "diffusion"}


def from_stage_args(old: Json, notes: list[str]) -> tuple[Json, dict[int, str]]:
    """The file in today's layout, and the kinds that it gives its stages."""
    if "stages" in old or "base_config" in old:
        raise DocumentError(
            "stage_args: the engine no longer reads it, and never did beside `stages` or `base_config`; keep one layout"
        )
    stages, names = [], []
    kinds: dict[int, str] = {}
    for stage_id, stage in sorted(as_stages(old["stage_args"], "stage_args").items()):
        arguments = as_map(stage.get("engine_args"), f"stage {stage_id}.engine_args")
        names.append(arguments.get("model_stage"))
        worker = "diffusion" if stage.get("stage_type") == "diffusion" else str(arguments.get("worker_type"))
        kinds |= {stage_id: _KINDS[worker]} if worker in _KINDS else {}
        stages.append(_stage(stage_id, stage, arguments, notes))
    if not stages:
        raise DocumentError("stage_args: it has no stages, so it is not a deploy config")
    notes.append("converted stage_args, and left out what describes the pipeline, which the engine now knows itself")
    # That layout had chunks off unless it asked for them.
    new = {"async_chunk": False} | {key: value for key, value in old.items() if key != "stage_args"}
    return _pipeline_of(names) | new | {"stages": stages}, kinds


def _stage(stage_id: int, stage: Json, arguments: Json, notes: list[str]) -> Json:
    runtime = as_map(stage.get("runtime"), f"stage {stage_id}.runtime")
    # The value at the top of the file replaced a stage's own async_chunk, and a built-in worker_cls gave its kind.
    skipped = (*_STRUCTURE, "async_chunk", *(["worker_cls"] if _is_built_in(arguments.get("worker_cls")) else []))
    settings = {"max_num_seqs": runtime["max_batch_size"]} if "max_batch_size" in runtime else {}
    settings |= {key: value for key, value in arguments.items() if key not in skipped}
    if (size := runtime.get("max_batch_size")) not in (None, settings.get("max_num_seqs")):
        notes.append(
            f"stage {stage_id} keeps its max_num_seqs, though up to 0.16 its max_batch_size of {quote(size)} won"
        )
    unused = (stage.keys() - {*_KEPT, "runtime", "engine_args"}) | (runtime.keys() - {*_PLACEMENT, "max_batch_size"})
    for key in sorted(unused - {*_STRUCTURE}):
        notes.append(f"left out {field_path([key])} of stage {stage_id}, which today's layout has no place for")
    kept = {key: stage[key] for key in _KEPT if key in stage} | {
        key: runtime[key] for key in _PLACEMENT if key in runtime
    }
    return settings | kept | {"stage_id": stage_id}


def _is_built_in(worker: object) -> bool:
    return isinstance(worker, str) and worker.startswith("vllm_omni.")


def _pipeline_of(names: list[object]) -> Json:
    """Where the stages' names are those of one pipeline alone."""
    known = pinned_release().pipelines
    found = [name for name, pipeline in known.items() if [stage.name for stage in pipeline.stages] == names]
    return {"pipeline": found[0]} if found and all(known[name] == known[found[0]] for name in found) else {}
