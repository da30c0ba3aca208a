"""Signs JSON web tokens, as a cluster does for a service account and a registry's token server for a client."""

import base64
import json
import subprocess
import time
from pathlib import Path

from e2e.lab import tool
from e2e.lab.shell import run
from tts_operator.api.base import Json

ISSUER, AUDIENCE = "https://issuer.invalid", "store"


class Signer:
    def __init__(self, folder: Path) -> None:
        self._key, self.certificate = folder / "signer.key", folder / "signer.crt"
        files = ("-keyout", self._key, "-out", self.certificate)
        run(tool("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=signer", *files)

    def key_set(self) -> Json:
        modulus = run(tool("openssl"), "x509", "-in", self.certificate, "-noout", "-modulus").partition("=")[2]
        key = {"kty": "RSA", "kid": "1", "use": "sig", "alg": "RS256", "e": "AQAB"}
        return {"keys": [key | {"n": _encode(bytes.fromhex(modulus))}]}

    def token(self, **claims: object) -> str:
        chain = ["".join(self.certificate.read_text().splitlines()[1:-1])]
        header = {"typ": "JWT", "alg": "RS256", "kid": "1", "x5c": chain}
        claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 3600} | claims
        signed = ".".join(_encode(json.dumps(part).encode()) for part in (header, claims))
        command = [tool("openssl"), "dgst", "-sha256", "-sign", str(self._key)]
        return f"{signed}.{_encode(subprocess.check_output(command, input=signed.encode()))}"


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
