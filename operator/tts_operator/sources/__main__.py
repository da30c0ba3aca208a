"""The step that downloads a model from a bucket or an image: python -m tts_operator.sources LAUNCHER_JSON."""

import sys
from pathlib import Path

from tts_operator.api.access import ACCESS_DIR, MODEL_STORE
from tts_operator.api.image import ImageSource
from tts_operator.api.s3 import S3Source
from tts_operator.launcher.cache import Cached
from tts_operator.launcher.config import Config, Failure, Reason, excerpt, log
from tts_operator.launcher.outcome import fetch_step
from tts_operator.sources import from_bucket, from_image
from tts_operator.sources.contents import Needs
from tts_operator.sources.registry import Registry
from tts_operator.sources.s3 import Bucket


def fetch(config: Config) -> dict[str, str]:
    cached = Cached(config, config.source)
    if cached.pin and cached.commit():
        return {cached.repo: cached.pin}
    access = config.root / Path(ACCESS_DIR, MODEL_STORE).relative_to("/")
    needs = Needs.of(config)
    log(f"fetching {cached.repo}")
    try:
        with cached.locked():
            if "s3" in config.source:
                bucket = Bucket(S3Source.model_validate(config.source["s3"]), access)
                return {cached.repo: from_bucket.fetch(bucket, needs, cached)}
            registry = Registry(ImageSource.model_validate(config.source["image"]), access)
            return {cached.repo: from_image.fetch(registry, needs, cached)}
    except OSError as error:
        other = Failure(f"Cannot store {cached.repo}: {excerpt(error)}", Reason.FETCH_FAILED)
        raise cached.volume_failure(cached.repo, error) or other from error


if __name__ == "__main__":
    sys.exit(fetch_step(sys.argv[1], fetch))
