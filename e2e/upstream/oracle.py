"""Takes a rendered command as far as vLLM-Omni goes without an accelerator."""

import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from vllm_omni.config.resolver import resolve_omni_config
from vllm_omni.config.stage_config import resolve_deploy_yaml
from vllm_omni.distributed.omni_connectors import OmniConnectorFactory, load_omni_transfer_config
from vllm_omni.distributed.omni_connectors.utils.config import ConnectorSpec
from vllm_omni.distributed.omni_connectors.utils.initialization import resolve_connector_spec
from vllm_omni.engine import stage_init_utils
from vllm_omni.entrypoints.cli.serve import OmniServeCommand, _ensure_vllm_platform
from vllm_omni.entrypoints.utils import prepare_stage_config_inputs
from vllm_omni.platforms import current_omni_platform
from vllm_omni.utils.tracking_parser import TrackingArgumentParser

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.catalog.load import load_catalog
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import DEPLOY_CONFIG_PATH, Engine, Images, Resolution, Resolved, Variable

CATALOG = load_catalog()
POD_IP = "192.0.2.10"
HEAD_HOST = "talker.invalid"


def resolution(spec: Json) -> Resolution:
    document = {"apiVersion": labels.API_VERSION, "kind": labels.KIND, "metadata": {"name": "tts"}, "spec": spec}
    return resolve(document, CATALOG, Images())


def rendered(spec: Json) -> Resolved:
    result = resolution(spec)
    assert result.resolved, "\n".join(map(str, result.problems))
    return result.resolved


@dataclass(frozen=True)
class Started:
    args: Any
    stages: list[Any]
    """Upstream's typed config of each stage."""
    engine_args: list[Json]
    """What each stage's vLLM engine would be given."""
    transfer: Any

    def sampling(self, stage_id: int) -> Any:
        return stage_init_utils.extract_stage_metadata_from_omni_stage_config(
            self.stages[stage_id]
        ).default_sampling_params

    def connector(self, stage_id: int, replica_id: int = 0) -> Any:
        """What this stage's connector would be built from."""
        spec = stage_init_utils.get_stage_connector_spec(self.transfer, stage_id, async_chunk=True)
        return resolve_connector_spec(
            ConnectorSpec(name=spec["name"], extra=spec["extra"]),
            stage_id=stage_id,
            role=spec["extra"]["role"],
            replica_id=replica_id,
        )


def start(engine: Engine, folder: Path, *, argv: list[str] | None = None, pod_ip: str = POD_IP) -> Started:
    """Does what the kubelet would, with the config in the folder, and starts `argv` or the engine's own."""
    config = folder / "deploy.yaml"
    config.write_text(engine.deploy_config, encoding="utf-8")
    variables = {"POD_IP": pod_ip} | ({"TTS_HEAD_HOST": HEAD_HOST} if engine.role == "codec" else {})
    words = [
        variables[word[2:-1]] if isinstance(word, Variable) else str(config) if word == DEPLOY_CONFIG_PATH else word
        for word in argv or engine.argv
    ]
    _serve_command()  # vLLM loads its plugins once, and a recipe's VLLM_PLUGINS must not choose them for every test.
    with mock.patch.dict(os.environ, engine.env | variables):
        return start_command(words, engine.platform, folder)


def start_command(argv: list[str], platform: str, folder: Path) -> Started:
    command, parser = _serve_command()
    with mock.patch.object(type(current_omni_platform), "device_name", platform, create=True):
        model = str(_checkpoint(folder, argv[2]))
        args = parser.parse_args([argv[1], model, *argv[3:]])
        command.validate(args)
        inputs = prepare_stage_config_inputs(
            model, args.get_explicit_kwargs_dict(), trust_remote_code=args.trust_remote_code or None
        )
        resolved = resolve_omni_config(
            model,
            trust_remote_code=inputs.trust_remote_code,
            cli_overrides=inputs.kwargs,
            deploy_config_path=inputs.deploy_config_path,
            stage_overrides=inputs.stage_overrides,
            strategy_config_path=inputs.strategy_config_path,
        )
    # The server would log an error here and go on with shared memory.
    transfer = load_omni_transfer_config(config_dict=resolve_deploy_yaml(resolved.config_path))
    for connector in transfer.connectors.values():
        assert connector.name in OmniConnectorFactory.list_registered_connectors()
    stages = list(resolved.stage_configs)
    started = Started(args, stages, [_engine_args(stage) for stage in stages], transfer)
    for stage in stages:
        started.sampling(stage.stage_id)
    return started


def _engine_args(stage: Any) -> Json:
    arguments: Json = stage_init_utils._project_omni_stage_engine_args(stage)
    stage_init_utils._check_stage_device_layout(stage, arguments)
    return arguments


def _checkpoint(folder: Path, model: str) -> Path:
    """A folder in the model's place. The deploy config's `pipeline` decides, so its content hardly matters."""
    path = folder / "checkpoint" / model.lstrip("/")
    path.mkdir(parents=True, exist_ok=True)
    config = {"model_type": "qwen3_tts", "architectures": ["Qwen3TTSForConditionalGeneration"]}
    (path / "config.json").write_text(json.dumps(config))
    return path


@cache
def _serve_command() -> tuple[Any, Any]:
    _ensure_vllm_platform()
    command, parser = OmniServeCommand(), TrackingArgumentParser()
    command.subparser_init(parser.add_subparsers(dest="subparser"))
    return command, parser
