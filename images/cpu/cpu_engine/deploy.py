"""The deploy config, read as vLLM-Omni reads it: through OmegaConf, ignoring keys that mean nothing here."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, Field, ValidationError, model_validator

from cpu_engine.errors import StartupError

SHARED_MEMORY = "SharedMemoryConnector"
# Chunk sizes are given in the frames of upstream's 12.5 Hz codecs.
FRAME_SECONDS = 0.08


class ConnectorExtra(BaseModel):
    codec_chunk_frames: int = Field(25, ge=1)
    initial_codec_chunk_frames: int = Field(0, ge=0)
    host: str = "auto"
    zmq_port: int = Field(50051, ge=1, le=65535)


class Connector(BaseModel):
    name: str = SHARED_MEMORY
    extra: ConnectorExtra = ConnectorExtra()


class _Format(BaseModel):
    sample_rate: int = Field(24000, ge=8000, le=192000)
    channels: int = Field(1, ge=1, le=2)


class _Stage(BaseModel):
    stage_id: int
    num_replicas: int = Field(1, ge=1)
    max_num_seqs: int = Field(32, ge=1)
    hf_overrides: _Format = _Format()
    input_connectors: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, stage: Any) -> Any:
        if isinstance(stage, dict):
            for nested in (stage.get("engine_args"), stage.get("engine_extras")):
                stage = stage | nested if isinstance(nested, dict) else stage
        return stage


class _File(BaseModel):
    pipeline: Literal["piper"] = "piper"
    async_chunk: bool = True
    connectors: dict[str, Connector] = {}
    stages: list[_Stage] = []


@dataclass(frozen=True)
class Deploy:
    sample_rate: int
    channels: int
    async_chunk: bool
    max_num_seqs: int
    codec_replicas: int
    connector: Connector

    @property
    def chunk_seconds(self) -> float:
        return self.connector.extra.codec_chunk_frames * FRAME_SECONDS

    @property
    def first_chunk_seconds(self) -> float:
        return (self.connector.extra.initial_codec_chunk_frames or 6) * FRAME_SECONDS


def read_deploy(path: Path | None) -> Deploy:
    try:
        document = OmegaConf.to_container(OmegaConf.load(path), resolve=True) if path else {}
        config = _File.model_validate(document)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise StartupError(f"Invalid deploy config {path}: {'; '.join(problems)}") from error
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise StartupError(f"Cannot read the deploy config {path}: {' '.join(str(error).split())}") from error
    stages = {stage.stage_id: stage for stage in config.stages}
    talker, codec = (stages.get(stage_id, _Stage(stage_id=stage_id)) for stage_id in (0, 1))
    connector_name = codec.input_connectors.get("from_stage_0")
    if connector_name is not None and connector_name not in config.connectors:
        raise StartupError(f"Invalid deploy config {path}: the connector {connector_name!r} is not defined")
    return Deploy(
        sample_rate=codec.hf_overrides.sample_rate,
        channels=codec.hf_overrides.channels,
        async_chunk=config.async_chunk,
        max_num_seqs=talker.max_num_seqs,
        codec_replicas=codec.num_replicas,
        connector=config.connectors[connector_name] if connector_name else Connector(),
    )
