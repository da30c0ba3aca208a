"""A pod's download step and its engine's view, in a folder that stands for the pod's root."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from unittest import mock

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.load import load_catalog
from tts_operator.launcher import config as launcher
from tts_operator.launcher import fetch, models
from tts_operator.launcher.cache import keep_pins
from tts_operator.render.revision import render_revision
from tts_operator.render.validate import validate
from tts_operator.resolve.result import Images
from tts_operator.sources import __main__ as step

RECIPES = Path(__file__).with_name("recipes")
CODEC = "side-models/acme/codec"
MODEL = {"config.json": b"talker", "weights/a.bin": b"weights", f"{CODEC}/config.json": b"codec"}
"""All that the recipe `narrator` needs."""


@cache
def _catalog() -> Catalog:
    return load_catalog(RECIPES)


def manifest(source: Json | None, variant: str = "narrator", name: str = "narrator", **spec: object) -> Json:
    spec = {"model": {"variant": variant, "source": source}, "hardware": "CPU"} | spec
    return {"apiVersion": labels.API_VERSION, "kind": labels.KIND, "metadata": {"name": name}, "spec": spec}


def write(folder: Path, files: Mapping[str, bytes | str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def read(folder: Path) -> dict[str, bytes]:
    return {str(it.relative_to(folder)): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


@dataclass
class Pod:
    root: Path
    document: Json
    access: Mapping[str, bytes | str] = field(default_factory=dict)
    """The files of the store's Secret and ConfigMap."""
    pins: dict[str, str] | None = None
    cache: Path | None = None

    def __post_init__(self) -> None:
        spec = self.document["spec"] | ({"cache": {"claimName": "cache"}} if self.cache else {})
        resolution = validate(self.document | {"spec": spec}, _catalog(), Images())
        assert resolution.resolved, resolution.problems
        self.model = self.root / resolution.resolved.source.path.lstrip("/")
        files = list(render_revision("name", resolution.resolved, Images(), {}).config_maps.values())[-1]
        self.config = self.root / "etc/tts/launcher.json"
        write(self.config.parent, files)
        write(self.root / "etc/tts-access/model", self.access)
        (self.root / "dev").mkdir()
        if self.cache:
            self.cache.mkdir(exist_ok=True)
            (self.root / "cache").symlink_to(self.cache)

    @property
    def env(self) -> dict[str, str]:
        return {"TTS_LAUNCHER_ROOT": str(self.root), "TTS_PINNED_COMMITS": json.dumps(self.pins) if self.pins else ""}

    def fetch(self) -> dict[str, str]:
        """In this process, which saves each test a second of imports."""
        with self._started() as config:
            commits = (step.fetch if config.source else fetch.fetch)(config)
            keep_pins(config, commits)
            return commits

    def failure(self) -> tuple[str, str]:
        try:
            commits = self.fetch()
        except launcher.Failure as failure:
            return failure.reason.value, str(failure)
        raise AssertionError(f"it fetched {commits}")

    def engine_env(self) -> dict[str, str]:
        with self._started() as config:
            return models.environment(config)

    def files(self) -> dict[str, bytes]:
        """What the engine finds in the model's folder."""
        self.engine_env()
        return read(self.model)

    @contextmanager
    def _started(self) -> Iterator[launcher.Config]:
        with mock.patch.dict(os.environ, self.env):
            yield launcher.load(str(self.config))
