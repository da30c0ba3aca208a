"""What launcher.json says about the models."""

from tts_operator.api.base import Json
from tts_operator.render.owner import digest
from tts_operator.render.volumes import claim_path
from tts_operator.resolve.result import Download, Resolved


def model_settings(resolved: Resolved) -> Json:
    source, mount = resolved.source, claim_path(resolved)
    optional = {
        "source": _stored(resolved),
        "claimPath": mount,
        "modelPath": source.in_folder and mount != source.path and source.path,
        "writableModel": source.writable,
        "homeFiles": {name: f"{source.path}/{file}" for name, file in source.home_files.items()},
        "fetchesInPod": resolved.fetches and not resolved.spec.cache,
    }
    return {"models": [_model(it) for it in resolved.downloads]} | _given(optional)


def _model(model: Download) -> Json:
    optional = {"files": list(model.files), "inModelFolder": model.in_model_folder}
    return {"repo": model.repo, "revision": model.revision, "path": model.path} | _given(optional)


def _stored(resolved: Resolved) -> Json | None:
    """A bucket's folder or an image. Its `repo` is the name under which status pins it."""
    given = resolved.spec.model.source
    if given and (s3 := given.s3):
        name, kind, label, place = s3.uri, "s3", s3.bucket, [s3.endpoint, s3.bucket, s3.prefix]
    elif given and (image := given.image):
        # Without the tag, so that the versions of an image share layers.
        name, kind, label = image.reference, "image", image.repository.rpartition("/")[2]
        place = [image.registry, image.repository, image.path]
    else:
        return None
    return given.to_json() | {
        "repo": name,
        "cacheFolder": f"sources/{kind}--{label[:63]}--{digest(place, length=12)}",
        "clips": [voice.audio.path for voice in resolved.spec.voices if voice.audio.path],
    }


def _given(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if value}
