"""What one release of the engine holds. `release.json` is the pinned one, which `make generate-engine` writes."""

from functools import cache
from pathlib import Path
from typing import Literal

from tts_operator.api.base import Json, Model

PINNED = Path(__file__).with_name("release.json")


class PipelineStage(Model):
    name: str
    """Its `model_stage`."""
    kind: Literal["autoregressive", "generation", "diffusion"]
    inputs: list[int] = []
    output: str | None = None
    """What it gives the caller, such as audio or text."""
    sends_chunks: bool = False
    forced_sampling: Json = {}
    """Sampling parameters that no deploy config can change."""


class Pipeline(Model):
    stages: list[PipelineStage]
    default_file: str | None = None
    connector_keys: list[str] = []
    """The keys of a connector's `extra` that its code reads."""
    unreadable: str | None = None
    """Why nothing could be read of it. The pinned release has no such pipeline."""

    @property
    def speaks(self) -> bool:
        return any(stage.output == "audio" for stage in self.stages)


class BundledFile(Model):
    pipeline: str | None = None
    """Where the file or its name tells."""
    values: Json


class Release(Model):
    version: str
    pipelines: dict[str, Pipeline]
    keys: dict[str, list[str]]
    """Of a deploy config's top, of any stage's entry, of each kind of stage, of sampling, and of a speech request."""
    connectors: dict[str, list[str]]
    """Each class, with the keys of `extra` that it reads."""
    adapters: dict[str, Json]
    """Each speech adapter, with the stages that it serves and the request fields that it reads."""
    files: dict[str, BundledFile]
    """The deploy configs, but for those of pipelines that give no audio."""

    def pipeline_of(self, files: list[str]) -> str | None:
        return next(filter(None, (self.files[name].pipeline for name in files)), None)


@cache
def pinned_release() -> Release:
    return Release.model_validate_json(PINNED.read_bytes())
