"""The cluster's certificate authority, and kubeconfigs signed by it."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path

from e2e.lab.shell import run
from e2e.lab.tools import tool

_NEW_CERTIFICATE = ("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")


@dataclass(frozen=True)
class Authority:
    folder: Path

    def certificate(self, name: str) -> Path:
        return self.folder / f"{name}.crt"

    def key(self, name: str) -> Path:
        return self.folder / f"{name}.key"

    def create(self) -> None:
        self.folder.mkdir(mode=0o700)
        self._new("ca", "/CN=tts-lab", "-addext", "keyUsage=critical,keyCertSign,digitalSignature")
        run(tool("openssl"), "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", self.key("tokens"))

    def issue(self, name: str, subject: str, *addresses: str) -> None:
        extensions = ["basicConstraints=CA:FALSE", "extendedKeyUsage=serverAuth,clientAuth"]
        if addresses:
            extensions.append(f"subjectAltName={','.join(addresses)}")
        signer = ("-CA", self.certificate("ca"), "-CAkey", self.key("ca"))
        self._new(name, subject, *signer, *(arg for text in extensions for arg in ("-addext", text)))

    def write_kubeconfig(self, path: Path, name: str, server: str) -> Path:
        cluster = {"server": server, "certificate-authority-data": _embed(self.certificate("ca"))}
        user = {
            "client-certificate-data": _embed(self.certificate(name)),
            "client-key-data": _embed(self.key(name)),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "tts-lab",
            "contexts": [{"name": "tts-lab", "context": {"cluster": "tts-lab", "user": name}}],
            "clusters": [{"name": "tts-lab", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=1))
        return path

    def _new(self, name: str, subject: str, *options: str | Path) -> None:
        files = ("-keyout", self.key(name), "-out", self.certificate(name))
        run(tool("openssl"), *_NEW_CERTIFICATE, "-days", "365", "-subj", subject, *files, *options)


def _embed(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
