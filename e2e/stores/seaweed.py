"""SeaweedFS with its S3 gateway."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from e2e.lab import tool
from e2e.stores.server import free_ports, private_authority, running, serving
from e2e.stores.tokens import AUDIENCE, ISSUER, Signer
from tts_operator.api.base import Json

BUCKET = "models"
READER = {"AWS_ACCESS_KEY_ID": "reader", "AWS_SECRET_ACCESS_KEY": "reader-secret"}
"""The data of a Secret that may list and read."""
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}
"""For every client under test. Without credentials, boto3 would ask a cloud's metadata address for some."""
ROLE = "arn:aws:iam::000000000000:role/reader"
"""It may list and read, and a token of `Seaweed.signer` may assume it."""
PART_BYTES = 5 * 2**20

_IDENTITIES = [
    {"name": name, "credentials": [{"accessKey": name, "secretKey": f"{name}-secret"}], "actions": actions}
    for name, actions in [("admin", ["Admin", "Read", "List", "Write"]), ("reader", ["Read", "List"])]
] + [{"name": "anonymous", "actions": ["Read:public", "List:public"]}]


@dataclass
class Seaweed:
    port: int
    tls_port: int
    ca: Path
    signer: Signer

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @cached_property
    def client(self) -> Any:
        """The administrator's."""
        session = boto3.Session("admin", "admin-secret", region_name="us-east-1")
        return session.client("s3", endpoint_url=self.endpoint, config=Config(retries={"total_max_attempts": 1}))

    def put(self, folder: str, files: Mapping[str, bytes], bucket: str = BUCKET) -> str:
        """Uploads as the AWS CLI does, large files in parts, and returns the folder's URI."""
        parts = TransferConfig(multipart_threshold=PART_BYTES, multipart_chunksize=PART_BYTES, use_threads=False)
        for name, content in files.items():
            self.client.upload_fileobj(io.BytesIO(content), bucket, f"{folder}/{name}", Config=parts)
        return f"s3://{bucket}/{folder}"

    def delete(self, folder: str, name: str) -> None:
        self.client.delete_object(Bucket=BUCKET, Key=f"{folder}/{name}")

    def is_ready(self) -> bool:
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            self.put("ready", {"ready": b"yes"})
        except (BotoCoreError, ClientError):
            return False
        return True


def _web_identity(keys_url: str) -> Json:
    def policy(**statement: object) -> Json:
        return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow"} | statement]}

    trust = policy(Principal={"Federated": "*"}, Action=["sts:AssumeRoleWithWebIdentity"])
    provider = {"issuer": ISSUER, "clientId": AUDIENCE, "jwksUri": keys_url}
    return {
        "sts": {"tokenDuration": "1h", "maxSessionLength": "12h", "issuer": "sts", "signingKey": "a2V5" * 16},
        "providers": [{"name": "cluster", "type": "oidc", "enabled": True, "config": provider}],
        "policy": {"defaultEffect": "Deny", "storeType": "memory"},
        "policies": [{"name": "read", "document": policy(Action=["s3:Get*", "s3:List*"], Resource=["*"])}],
        "roles": [{"roleName": "reader", "roleArn": ROLE, "attachedPolicies": ["read"], "trustPolicy": trust}],
    }


@contextmanager
def seaweed(folder: Path) -> Iterator[Seaweed]:
    """With the bucket `models`. Anybody may read one named `public`, once a test makes it."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip([*names, "s3.port.https"], free_ports(len(names) + 1), strict=True))
    authority = private_authority(folder)
    (folder / "s3.json").write_text(json.dumps({"identities": _IDENTITIES}))
    signer = Signer(folder)
    (folder / "keys.json").write_text(json.dumps(signer.key_set()))
    keys = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder)))
    (folder / "iam.json").write_text(json.dumps(_web_identity(f"http://127.0.0.1:{keys.server_port}/keys.json")))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",  # Or it waits for an election.
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 512,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.config": "s3.json",
        "s3.iam.config": "iam.json",
        "s3.port.iceberg": 0,
        "s3.cert.file": authority.certificate("server"),
        "s3.key.file": authority.key("server"),
    }
    store = Seaweed(ports["s3.port"], ports["s3.port.https"], authority.certificate("ca"), signer)
    argv = [tool("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    try:
        with serving(keys), running(argv, folder, store.is_ready):
            yield store
    finally:
        for port in ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):  # No option moves these.
                socket.unlink()
