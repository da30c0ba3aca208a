"""A folder in an S3-compatible store."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, WithJsonSchema

from tts_operator.api.base import Model
from tts_operator.api.refs import KeyRef, ObjectRef
from tts_operator.api.wording import quote

_URI = r"^s3://[A-Za-z0-9][-A-Za-z0-9_.]{1,254}(/.*)?$"
_LABEL = r"[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_ENDPOINT = rf"^https?://({_LABEL}(\.{_LABEL})*\.?|\[[0-9a-fA-F:]+\])(:[0-9]{{1,5}})?(/[^\s?#@]*)?$"


def _check_uri(value: str) -> str:
    if not (re.fullmatch(_URI, value) and value.isprintable() and len(value) <= 1024):
        raise ValueError(f"{quote(value)} names no bucket; write s3://BUCKET/FOLDER, and the server under endpoint")
    if {"", ".", ".."} & set(value.removeprefix("s3://").removesuffix("/").split("/")):
        raise ValueError(f"{quote(value)} has an empty, `.` or `..` part; write the folder as the bucket lists it")
    return value


def _check_endpoint(value: str) -> str:
    if "@" in value:
        raise ValueError("it holds credentials; move them to the Secret of credentialsSecretRef")
    if not re.fullmatch(_ENDPOINT, value) or len(value) > 512:
        raise ValueError(f"{quote(value)} is not a server's URL; write one such as https://s3.example.com:9000")
    try:
        _ = urlsplit(value).port
    except ValueError as error:
        raise ValueError(f"{quote(value)} has no valid address and port; correct them") from error
    return value


_Uri = Annotated[
    str, AfterValidator(_check_uri), WithJsonSchema({"type": "string", "pattern": _URI, "maxLength": 1024})
]
_Endpoint = Annotated[
    str, AfterValidator(_check_endpoint), WithJsonSchema({"type": "string", "pattern": _ENDPOINT, "maxLength": 512})
]


class S3Source(Model):
    """A folder in an S3-compatible store."""

    uri: _Uri
    """The bucket and the folder, such as s3://models/narrator."""
    endpoint: _Endpoint | None = None
    """The store's URL, with http:// or https://. The default is AWS."""
    region: str | None = Field(None, max_length=63, pattern=r"^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?$")
    """The bucket's region. The default is the pod's AWS_REGION, or us-east-1."""
    credentials_secret_ref: ObjectRef | None = None
    """A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and optionally AWS_SESSION_TOKEN. The default is the
    identity of the pod's service account."""
    ca_config_map_ref: KeyRef | None = None
    """PEM certificates to trust for the store, in place of the public authorities."""

    @property
    def bucket(self) -> str:
        return self.uri.removeprefix("s3://").partition("/")[0]

    @property
    def prefix(self) -> str:
        """Empty, or with a slash at its end."""
        folder = self.uri.removeprefix("s3://").partition("/")[2].removesuffix("/")
        return f"{folder}/" if folder else ""
