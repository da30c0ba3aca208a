"""Reference audio, from a data, file or http(s) URI."""

import asyncio
import base64
import io
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import soundfile

from cpu_engine.command import Options
from cpu_engine.errors import RequestError
from cpu_engine.work import Samples

MAX_BYTES = 10 * 1024 * 1024
MIN_SECONDS, MAX_SECONDS = 1, 30
FETCH_SECONDS = 10


async def read_reference(uri: str, options: Options) -> bytes:
    scheme = uri.partition(":")[0].lower()
    try:
        if scheme == "data":
            return base64.b64decode(uri.partition(";base64,")[2], validate=True)
        if scheme == "file":
            path = Path(unquote(urlsplit(uri).path))
            return await asyncio.to_thread(_read_file, path, options.allowed_local_media_path)
        if scheme in ("http", "https"):
            return await asyncio.to_thread(_download, uri, options.allowed_media_domains)
    except (OSError, ValueError, HTTPException) as error:
        raise RequestError(f"Cannot read ref_audio: {error}") from error
    raise RequestError("ref_audio must be an http, https, data or file URI")


def decode_reference(content: bytes) -> tuple[Samples, int]:
    """Mono samples and their rate."""
    if len(content) > MAX_BYTES:
        raise RequestError("The reference audio is larger than 10 MB")
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            rate = file.samplerate
            samples = file.read(min(file.frames, MAX_SECONDS * rate + 1), "float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise RequestError(f"Cannot decode the reference audio: {error.error_string}") from error
    if len(samples) < MIN_SECONDS * rate:
        raise RequestError(f"Reference audio too short: it needs {MIN_SECONDS} to {MAX_SECONDS} seconds")
    if len(samples) > MAX_SECONDS * rate:
        raise RequestError(f"Reference audio too long: it needs {MIN_SECONDS} to {MAX_SECONDS} seconds")
    return np.nan_to_num(samples).clip(-1, 1).mean(axis=1), rate


def _read_file(path: Path, allowed: Path | None) -> bytes:
    if allowed is None or not path.resolve().is_relative_to(allowed.resolve()):
        raise RequestError(f"{path} is not under --allowed-local-media-path")
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _download(url: str, domains: list[str]) -> bytes:
    class Guard(urllib.request.BaseHandler):
        """Sees every request, those that follow a redirect included."""

        def default_open(self, request: urllib.request.Request) -> None:
            host = urlsplit(request.full_url).hostname
            if domains and host not in domains:
                raise RequestError(f"{host} is not among the allowed domains: {', '.join(domains)}")

    with urllib.request.build_opener(Guard).open(url, timeout=FETCH_SECONDS) as response:
        return bytes(response.read(MAX_BYTES + 1))
