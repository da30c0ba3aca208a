"""The part of the OCI distribution protocol that pulls an image. Whatever the registry does wrong is a `Failure`."""

import hashlib
import json
import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, Field, ValidationError
from requests.auth import HTTPBasicAuth

from tts_operator.api.access import CA_FILE
from tts_operator.api.base import Json
from tts_operator.api.image import DOCKER_HUB, ImageSource
from tts_operator.launcher.config import Failure, Reason, excerpt
from tts_operator.sources import transfer
from tts_operator.sources.files import hex_digest
from tts_operator.sources.pull_secret import login

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_IMAGE_CONFIGS = ("application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json")
_MAX_MANIFEST_BYTES = 4 << 20
_MAX_INDEX_DEPTH = 4
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class _Descriptor(BaseModel):
    media_type: str = Field("", alias="mediaType")
    digest: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")
    size: int = Field(ge=0)
    platform: Json = {}
    annotations: dict[str, str] = {}


class _Manifest(BaseModel):
    manifests: list[_Descriptor] = []
    config: _Descriptor | None = None
    layers: list[_Descriptor] = []


@dataclass(frozen=True)
class Layer:
    digest: str
    size: int
    media_type: str
    file_name: str | None
    """Of a layer that is one bare file, as `oras push` makes them."""

    @property
    def hex(self) -> str:
        return self.digest.removeprefix("sha256:")


class Registry:
    def __init__(self, source: ImageSource, access: Path) -> None:
        self.source = source
        self._login = login(source, access)
        host = f"registry-1.{DOCKER_HUB}" if source.registry == DOCKER_HUB else source.registry
        self._url = f"{'http' if source.plain_http else 'https'}://{host}/v2/{source.repository}"
        trusted = str(access / CA_FILE) if source.ca_config_map_ref else True
        self._request = partial(requests.request, verify=trusted, timeout=(10, 30))
        self._token: str | None = None
        self._basic: HTTPBasicAuth | None = None

    def layers(self, version: str) -> tuple[str, list[Layer]]:
        """The digest and the layers of a tag or a digest. Of an index, this machine's image is preferred."""
        machine = _ARCHITECTURES.get(platform.machine())
        for _ in range(_MAX_INDEX_DEPTH):
            digest, manifest = self._manifest(version)
            if manifest.layers:
                is_image = manifest.config is not None and manifest.config.media_type in _IMAGE_CONFIGS
                return digest, [_layer(it, is_image) for it in manifest.layers]
            # Docker lists its attestations under the platform `unknown`. Weights suit any other.
            images = [it for it in manifest.manifests if it.platform.get("architecture") != "unknown"]
            if not images:
                break
            version = min(images, key=lambda it: it.platform.get("architecture") != machine).digest
        raise Failure(f"{self.source.reference} has no layers. Push it as an OCI image.", Reason.MODEL_NOT_FOUND)

    def download(self, layer: Layer, target: Path) -> None:
        what = f"layer {layer.digest[:19]} of {self.source.reference}"

        def read(offset: int) -> tuple[int, Iterable[bytes]]:
            wanted = {"Range": f"bytes={offset}-"} if offset else {}
            response = self._get(f"blobs/{layer.digest}", what, wanted | {"Accept-Encoding": "identity"})
            return offset if response.status_code == 206 else 0, self._body(response, what)

        transfer.download(what, target, layer.size, read, lambda file: hex_digest(file) == layer.hex)

    def _manifest(self, version: str) -> tuple[str, _Manifest]:
        what, body = self.source.reference, b""
        for chunk in self._body(self._get(f"manifests/{version}", what, {"Accept": ", ".join(_MANIFESTS)}), what):
            if len(body := body + chunk) > _MAX_MANIFEST_BYTES:
                break
        digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        if version.startswith("sha256:") and version != digest:
            raise Failure(f"The manifest of {what} does not match its digest {version}.", Reason.DOWNLOAD_CORRUPT)
        try:
            return digest, _Manifest.model_validate_json(body)
        except ValidationError as error:
            message = f"{self.source.registry} answered for {what} with no OCI manifest. Is it a registry?"
            raise Failure(message, Reason.FETCH_FAILED) from error

    def _body(self, response: requests.Response, what: str) -> Iterator[bytes]:
        with response, self._explained(what):
            yield from response.iter_content(transfer.CHUNK_BYTES)

    def _get(self, path: str, what: str, headers: dict[str, str]) -> requests.Response:
        def get() -> requests.Response:
            # The client drops these credentials when a redirect leads to another host.
            bearer = {"Authorization": f"Bearer {self._token}"} if self._token else {}
            return self._request("GET", f"{self._url}/{path}", headers=headers | bearer, auth=self._basic, stream=True)

        with self._explained(what):
            response = get()
            # At the first request, and when a token has expired.
            if response.status_code == 401 and not response.history:
                response.close()
                self._authenticate(response.headers.get("WWW-Authenticate", ""), what)
                response = get()
        return self._checked(response, what)

    def _authenticate(self, challenge: str, what: str) -> None:
        scheme, _, rest = challenge.partition(" ")
        basic = HTTPBasicAuth(*self._login.basic) if self._login.basic else None
        if scheme.lower() != "bearer":
            self._basic = basic
            return
        given = {
            key.lower(): quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]*))', rest)
        }
        realm = given.get("realm") or ""
        if not (realm.startswith("https://") or self.source.plain_http):
            message = f"{self.source.registry} asks for credentials without TLS, at {excerpt(realm)}. None were sent."
            raise Failure(message, Reason.SOURCE_UNAUTHORIZED)
        query = {"service": given.get("service"), "scope": f"repository:{self.source.repository}:pull"}
        if refresh := self._login.refresh_token:
            form = {"grant_type": "refresh_token", "refresh_token": refresh, "client_id": "tts-operator"}
            response = self._request("POST", realm, data=query | form)
        else:
            response = self._request("GET", realm, params=query, auth=basic)
        try:
            answer = json.loads(self._checked(response, what).content)
            self._token = answer.get("token") or answer["access_token"]
        except (ValueError, KeyError, AttributeError) as error:
            raise Failure(f"{excerpt(realm)} gave no token for {what}.", Reason.SOURCE_UNAUTHORIZED) from error

    def _checked(self, response: requests.Response, what: str) -> requests.Response:
        if response.ok:
            return response
        response.close()
        status = response.status_code
        if status in (401, 403):
            fix = "Check the credentials and the image's name."
            message = f"{what} is refused (HTTP {status}) to {self._login.description}. {fix}"
            raise Failure(message, Reason.SOURCE_UNAUTHORIZED)
        if status == 404:
            raise Failure(f"The registry has no {what}. Check the reference, or push it.", Reason.MODEL_NOT_FOUND)
        message = f"{urlsplit(response.url).netloc} answered HTTP {status} for {what}."
        raise Failure(message, transfer.reason_of(status))

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except requests.RequestException as error:
            # Only the innermost cause is quoted: the others hold the URL, which a redirect may have signed.
            cause: BaseException = error
            while inner := cause.__cause__ or cause.__context__:
                cause = inner
            fix = " Name a private authority in caConfigMapRef, or set plainHTTP for a registry without TLS."
            advice = fix if isinstance(error, requests.exceptions.SSLError) else ""
            raise Failure(f"Cannot read {what}: {excerpt(cause)}.{advice}", Reason.SOURCE_UNREACHABLE) from error


def _layer(layer: _Descriptor, is_image: bool) -> Layer:
    notes = layer.annotations
    is_archive = is_image or notes.get("io.deis.oras.content.unpack") == "true"
    return Layer(
        layer.digest, layer.size, layer.media_type, None if is_archive else notes.get("org.opencontainers.image.title")
    )
