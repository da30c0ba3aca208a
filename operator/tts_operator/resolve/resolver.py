"""From a TTSDeployment to what each of its pods runs."""

from tts_operator.api.base import Json
from tts_operator.api.spec import Spec
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.recipe import Recipe
from tts_operator.errors import UnknownVariantError
from tts_operator.resolve import ports
from tts_operator.resolve.cards import known_card
from tts_operator.resolve.chunk_limits import check_chunk_fits
from tts_operator.resolve.command import Commands
from tts_operator.resolve.connector import choose_runner, plan_links
from tts_operator.resolve.deploy_config import deploy_config
from tts_operator.resolve.document import read_spec
from tts_operator.resolve.findings import Findings, Problem
from tts_operator.resolve.memory import fit_memory, match_streams
from tts_operator.resolve.pipeline import check_pipeline, runs_known_engine
from tts_operator.resolve.placement import check_devices, check_packages, has_default_image, image, placement
from tts_operator.resolve.result import Engine, Images, Resolution, Resolved, Role
from tts_operator.resolve.serving_checks import check_serving, check_start_time, check_text_survives
from tts_operator.resolve.source import plan_source
from tts_operator.resolve.stage_checks import check_stage
from tts_operator.resolve.stages import Stage, plan_stages
from tts_operator.resolve.suitability import check_suitability
from tts_operator.resolve.voices import check_voices


def resolve(document: Json, catalog: Catalog, images: Images) -> Resolution:
    """Takes any parsed document and never raises."""
    findings = Findings()
    reading = read_spec(document, findings)
    if reading is None:
        return Resolution(None, findings.problems, findings.warnings)
    read = len(findings.problems)
    resolved = None
    check_serving(reading.spec, findings)
    if hardware := known_card(reading.spec.hardware, "spec.hardware", catalog, findings):
        check_start_time(reading.spec, hardware, findings)
    if recipe := _recipe(reading.spec, catalog, findings):
        if recipe.aligner in reading.null_stages:
            cause = "Kubernetes drops a field with no value, so word timestamps are off"
            findings.warn(f"spec.stages.{recipe.aligner}", cause, f"write `{recipe.aligner}: {{}}`")
        resolved = _resolve(reading.spec, recipe, catalog, images, findings)
    later = [problem for problem in findings.problems[read:] if not _follows_from(problem, reading.skipped)]
    problems = findings.problems[:read] + later
    return Resolution(resolved, problems, findings.warnings)


def _follows_from(problem: Problem, skipped: list[str]) -> bool:
    return any(path.startswith(f"{problem.field}.") or problem.field.startswith(path) for path in skipped)


def _recipe(spec: Spec, catalog: Catalog, findings: Findings) -> Recipe | None:
    try:
        recipe = catalog.recipe(spec.model.variant)
    except UnknownVariantError as error:
        findings.refuse("spec.model.variant", error.cause, error.fix)
        return None
    if recipe.unservable:
        cause = f"{recipe.name} cannot serve speech: {recipe.unservable}"
        findings.refuse("spec.model.variant", cause, "use a variant that has a codec")
    return recipe


def _resolve(spec: Spec, recipe: Recipe, catalog: Catalog, images: Images, findings: Findings) -> Resolved | None:
    source = plan_source(spec, recipe, findings)
    check_suitability(spec, recipe, findings)
    check_voices(spec, recipe, findings)
    check_text_survives(spec, recipe, findings)
    stages = plan_stages(spec, recipe, catalog, findings)
    pods = _fitted_pods(spec, recipe, stages, findings)
    check_packages(spec, recipe, stages[0].hardware, images, findings)
    links = plan_links(spec, recipe, stages, catalog.engine, findings)
    runner = choose_runner(spec, recipe, stages, links, findings)
    if runs_known_engine(spec, recipe, stages, links, catalog.engine, images):
        check_pipeline(recipe, catalog.engine, findings)
    check_chunk_fits(spec, recipe, stages, links, findings)
    if findings.problems:
        return None

    model_name = spec.server.model_name or recipe.model_name
    aligner = next((stage for stage in stages if stage.aligns), None)
    head_runs_aligner = recipe.pipeline in catalog.engine.aligner_in_head
    commands = Commands(spec, recipe, source.argument, model_name, aligner, head_runs_aligner)
    config = deploy_config(spec, recipe, stages, links, runner)
    split = links[0] if spec.topology == "Split" else None
    transfer_port = split.transfer_port if split else None
    engines = [
        Engine(
            role=role,
            platform=pod[0].hardware.platform,
            image=image(spec, recipe, pod[0].hardware, links, images),
            argv=commands.of(role),
            aligner_argv=commands.beside(role),
            env=catalog.engine.env_on(pod[0].hardware.platform) | recipe.env | _stage_env(pod),
            deploy_config=config,
            placement=placement(
                pod, recipe, links, default_image=has_default_image(spec, recipe, pod[0].hardware, images)
            ),
            max_joins=ports.max_joins(transfer_port) if role == "talker" else None,
        )
        for role, pod in pods.items()
    ]
    return Resolved(
        spec=spec,
        variant=recipe.name,
        model_name=model_name,
        source=source,
        speech=recipe.speech,
        built_in_voices=recipe.built_in_voices,
        needs_transcript=recipe.needs_transcript,
        stages=[stage.name for stage in stages],
        aligner=aligner.name if aligner else None,
        engines=engines,
        private_ports=ports.private_ranges(transfer_port, split.transport.data_ports) if split else [],
    )


def _fitted_pods(spec: Spec, recipe: Recipe, stages: list[Stage], findings: Findings) -> dict[Role, list[Stage]]:
    pods: dict[Role, list[Stage]] = {}
    for stage in stages:
        check_stage(stage, findings)
        pods.setdefault(stage.role, []).append(stage)
    for role, pod in pods.items():
        check_devices(pod, findings)
        server_gib = 0 if role == "codec" else recipe.server_gib
        fit_memory(pod, server_gib, findings, whole_pipeline=role == "engine")
    if recipe.chunks.slot_for_each_stream and (last := len(recipe.chain) - 1):
        match_streams(stages[last - 1], stages[last])
    if spec.image and len({stage.hardware.platform for stage in stages}) > 1:
        fix = "remove it, and set each platform's image in the chart"
        findings.refuse("spec.image", "one image cannot drive two vendors' cards", fix)
    return pods


def _stage_env(pod: list[Stage]) -> dict[str, str]:
    if pod[0].role == "engine":
        return {}
    return dict(sorted(item for stage in pod for item in stage.settings.get("env", {}).items()))
