"""Every check that needs no cluster. `ttsctl validate` and the operator both go through here."""

from tts_operator.api.base import Json
from tts_operator.catalog.catalog import Catalog
from tts_operator.render.patch_checks import patch_problems
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images, Resolution


def admit(document: Json, catalog: Catalog, images: Images) -> Resolution:
    resolution = resolve(document, catalog, images)
    spec = document.get("spec")
    patch = spec.get("podTemplate") if isinstance(spec, dict) else None
    if isinstance(patch, dict) and (problems := patch_problems(patch)):
        return Resolution(None, resolution.problems + problems, resolution.warnings)
    return resolution
