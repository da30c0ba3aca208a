"""The Distribution registry, with a password or with tokens, and a way to push to it."""

import base64
import gzip
import hashlib
import io
import json
import socket
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

import requests
import zstandard

from e2e.lab import tool
from e2e.stores.server import free_ports, private_authority, running, serving
from e2e.stores.tokens import AUDIENCE, ISSUER, Signer
from tts_operator.api.base import Json

USER, PASSWORD = "reader", "right"
_BCRYPT = "$2b$04$8jbyngYglUlITRpMrpLNLeMfSvAb3JMknb3n7O0tQfXBUcfSaYQsm"
OCI = "application/vnd.oci.image"
_COMPRESS = {"": bytes, "+gzip": lambda data: gzip.compress(data, 1), "+zstd": zstandard.compress}


def docker_config(host: str, password: str = PASSWORD) -> dict[str, str]:
    """The data of a pull Secret."""
    auth = base64.b64encode(f"{USER}:{password}".encode()).decode()
    return {".dockerconfigjson": json.dumps({"auths": {host: {"auth": auth}}})}


@dataclass(frozen=True)
class Link:
    target: str
    kind: bytes = tarfile.SYMTYPE


def archive(files: Mapping[str, bytes | Link]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, Link):
                entry.type, entry.linkname = content.kind, content.target
                tar.addfile(entry)
            else:
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@dataclass
class Registry:
    port: int
    ca: Path | None = None
    issuer: "_Issuer | None" = None

    @property
    def host(self) -> str:
        return f"127.0.0.1:{self.port}"

    def push(self, name: str, tag: str, *layers: Mapping[str, bytes | Link], compression: str = "+gzip") -> Json:
        """The manifest's descriptor."""
        kind = f"{OCI}.layer.v1.tar{compression}"
        return self.image(name, tag, [self.blob(name, _COMPRESS[compression](archive(it)), kind) for it in layers])

    def image(self, name: str, tag: str, layers: Sequence[Json], config: str = f"{OCI}.config.v1+json") -> Json:
        parts = {"config": self.blob(name, b"{}", config), "layers": layers}
        return self.manifest(name, tag, f"{OCI}.manifest.v1+json", parts)

    def manifest(self, name: str, tag: str, kind: str, parts: Json) -> Json:
        body = json.dumps({"schemaVersion": 2, "mediaType": kind} | parts).encode()
        self.call("PUT", name, f"manifests/{tag}", body, kind)
        return _descriptor(body, kind)

    def blob(self, name: str, content: bytes, kind: str) -> Json:
        descriptor = _descriptor(content, kind)
        upload = self.call("POST", name, "blobs/uploads/").headers["Location"].partition(f"/v2/{name}/")[2]
        self.call("PUT", name, f"{upload}&digest={descriptor['digest']}", content)
        return descriptor

    def call(
        self, method: str, name: str, path: str, body: bytes = b"", kind: str = "application/octet-stream"
    ) -> requests.Response:
        bearer = {"Authorization": f"Bearer {self.issuer.token(name, 'pull', 'push')}"} if self.issuer else {}
        response = requests.request(
            method,
            f"{'https' if self.ca else 'http'}://{self.host}/v2/{name}/{path}",
            data=body,
            headers={"Content-Type": kind} | bearer,
            auth=None if bearer else (USER, PASSWORD),
            verify=str(self.ca) if self.ca else True,
        )
        response.raise_for_status()
        return response

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _descriptor(content: bytes, kind: str) -> Json:
    return {"mediaType": kind, "digest": f"sha256:{hashlib.sha256(content).hexdigest()}", "size": len(content)}


class _Issuer(ThreadingHTTPServer):
    """Signs the tokens that the registry checks. Anybody may pull what is under public/."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _IssuerHandler)
        self.signer = Signer(folder)

    def token(self, name: str, *actions: str) -> str:
        return self.signer.token(access=[{"type": "repository", "name": name, "actions": actions}])


class _IssuerHandler(BaseHTTPRequestHandler):
    server: _Issuer

    def do_GET(self) -> None:
        right = f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"
        self._answer(urlsplit(self.path).query, "token", self.headers["Authorization"] == right)

    def do_POST(self) -> None:
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._answer(form, "access_token", parse_qs(form)["refresh_token"] == [PASSWORD])

    def _answer(self, query: str, key: str, known: bool) -> None:
        name = parse_qs(query)["scope"][0].split(":")[1]
        self.send_response(200 if known or not self.headers["Authorization"] else 401)
        self.end_headers()
        actions = ["pull"] if known or name.startswith("public/") else []
        self.wfile.write(json.dumps({key: self.server.token(name, *actions)}).encode())

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def registry(folder: Path, auth: Literal["password", "token"] = "password", *, tls: bool = False) -> Iterator[Registry]:
    server = Registry(free_ports(1)[0])
    http: Json = {"addr": server.host}
    if tls:
        authority = private_authority(folder)
        server.ca = authority.certificate("ca")
        http["tls"] = {"certificate": str(authority.certificate("server")), "key": str(authority.key("server"))}
    (folder / "passwords").write_text(f"{USER}:{_BCRYPT}\n")
    access: Json = {"htpasswd": {"realm": "registry", "path": "passwords"}}
    with ExitStack() as stack:
        if auth == "token":
            issuer = server.issuer = stack.enter_context(serving(_Issuer(folder)))
            token = {"realm": f"http://127.0.0.1:{issuer.server_port}/token", "service": AUDIENCE, "issuer": ISSUER}
            access = {"token": token | {"rootcertbundle": str(issuer.signer.certificate)}}
        storage = {"filesystem": {"rootdirectory": str(folder / "data")}, "delete": {"enabled": True}}
        config = {"version": "0.1", "http": http, "auth": access, "storage": storage}
        (folder / "config.yml").write_text(json.dumps(config))
        with running([tool("docker-registry"), "serve", "config.yml"], folder, server.is_ready):
            yield server
