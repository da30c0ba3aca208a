"""What a TTSDeployment asks for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pydantic import ValidationError

from tts_operator.api import labels
from tts_operator.api.base import Json, Model
from tts_operator.api.canary import CanarySettings
from tts_operator.api.resources import Resources
from tts_operator.api.spec import CanarySpec, RolloutSpec
from tts_operator.api.status import RevisionStatus
from tts_operator.catalog.catalog import Catalog
from tts_operator.render.owner import digest
from tts_operator.render.record import RenderedRevision
from tts_operator.render.resources import canary_resources
from tts_operator.render.revision import codec_pods, render_revision
from tts_operator.render.validate import validate
from tts_operator.resolve.result import Images

Section = TypeVar("Section", bound=Model)


@dataclass(frozen=True, slots=True, kw_only=True)
class DesiredSpec:
    generation: int
    replicas: int
    target: RenderedRevision | None
    """What the spec renders to today. None while it is invalid."""
    codec_pods: int = 0
    on_claim: bool = False
    """The checkpoint is."""
    rollout: RolloutSpec = field(default_factory=RolloutSpec)
    canary: CanarySpec = field(default_factory=CanarySpec)
    default_canary_resources: Resources | None = None
    """The operator's own setting."""
    problems: Sequence[str] = ()
    warnings: Sequence[str] = ()
    retry: str = ""
    promote: str = ""

    @property
    def max_surge(self) -> int:
        return _count(self.rollout.max_surge, self.replicas, math.ceil)

    @property
    def max_unavailable(self) -> int:
        # With both at 0, no replica could ever be replaced.
        return max(_count(self.rollout.max_unavailable, self.replicas, math.floor), 0 if self.max_surge else 1)

    def canary_resources(self, *, sidecar: bool = False) -> Json:
        return canary_resources(*filter(None, (self.default_canary_resources, self.canary.resources)), sidecar=sidecar)

    def check_settings(self, revision: RevisionStatus) -> CanarySettings:
        """For the checks of a revision's pods. Settings that were written for another model could fail them all."""
        settings = self.canary.settings
        if not revision.checked_as or (self.target and self.target.name == revision.name):
            return settings
        return settings.replace(**dict(revision.checked_as), enforce=[])

    @property
    def canary_inputs(self) -> Json:
        """What the spec says about the candidate's canary Job."""
        return self.canary.model_dump(mode="json", exclude_defaults=True, exclude={"interval"})

    @property
    def retry_key(self) -> str:
        """Hash of the settings that allow a rejected revision to be retried when they change."""
        return digest([self.canary_inputs, self.retry, self.rollout.max_surge])


def read_spec(
    document: Json,
    catalog: Catalog,
    images: Images,
    launcher: Mapping[str, str],
    canary_resources: Resources | None = None,
) -> DesiredSpec:
    metadata, spec = document["metadata"], document["spec"]
    resolution = validate(document, catalog, images)
    resolved = resolution.resolved
    return DesiredSpec(
        generation=metadata["generation"],
        replicas=spec.get("replicas", 1),
        target=render_revision(metadata["name"], resolved, images, launcher) if resolved else None,
        codec_pods=codec_pods(resolved) if resolved else 0,
        on_claim=bool(resolved and resolved.on_claim),
        # These still apply to the stable revision while another part of the spec is invalid.
        rollout=resolved.spec.rollout if resolved else _section(RolloutSpec, spec.get("rollout")),
        canary=resolved.spec.canary if resolved else _section(CanarySpec, spec.get("canary")),
        default_canary_resources=canary_resources,
        problems=tuple(map(str, resolution.problems)),
        warnings=tuple(map(str, resolution.warnings)),
    )


def with_annotations(spec: DesiredSpec, document: Json) -> DesiredSpec:
    """Annotations change without a new generation, so they are read at every reconcile."""
    annotations = document["metadata"].get("annotations") or {}
    return replace(spec, retry=annotations.get(labels.RETRY, ""), promote=annotations.get(labels.PROMOTE, ""))


def _section(model: type[Section], value: Json | None) -> Section:
    try:
        return model.model_validate(value or {})
    except ValidationError:
        return model()


def _count(value: int | str, replicas: int, rounding: Callable[[float], int]) -> int:
    return value if isinstance(value, int) else rounding(int(value.rstrip("%")) * replicas / 100)
