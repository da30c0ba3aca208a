"""What a TTSDeployment asks for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from pydantic import ValidationError

from tts_operator.api import labels
from tts_operator.api.base import Json, Model
from tts_operator.api.spec import CanarySpec, RolloutSpec
from tts_operator.catalog.catalog import Catalog
from tts_operator.render.admit import admit
from tts_operator.render.revision import codec_pods, render_revision
from tts_operator.resolve.result import Images
from tts_operator.rollout.observed import Intent

Section = TypeVar("Section", bound=Model)


def read_intent(document: Json, catalog: Catalog, images: Images, launcher: Mapping[str, str]) -> Intent:
    metadata, spec = document["metadata"], document["spec"]
    resolution = admit(document, catalog, images)
    resolved = resolution.resolved
    return Intent(
        generation=metadata["generation"],
        replicas=spec.get("replicas", 1),
        target=render_revision(metadata["name"], resolved, images, launcher) if resolved else None,
        codec_pods=codec_pods(resolved) if resolved else 0,
        # These go on governing the stable revision while another part of the spec is invalid.
        rollout=resolved.spec.rollout if resolved else _section(RolloutSpec, spec.get("rollout")),
        canary=resolved.spec.canary if resolved else _section(CanarySpec, spec.get("canary")),
        problems=[str(problem) for problem in resolution.problems],
        warnings=[str(warning) for warning in resolution.warnings],
    )


def with_requests(intent: Intent, document: Json) -> Intent:
    """Adds what was asked through annotations, which change without a new generation."""
    annotations = document["metadata"].get("annotations") or {}
    return replace(intent, retry=annotations.get(labels.RETRY, ""), promote=annotations.get(labels.PROMOTE, ""))


def _section(model: type[Section], value: Json | None) -> Section:
    try:
        return model.model_validate(value or {})
    except ValidationError:
        return model()
