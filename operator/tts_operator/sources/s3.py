"""Lists and downloads a folder of an S3-compatible store. Whatever the store does wrong is a `Failure`."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import boto3
import botocore
import urllib3
from botocore import exceptions
from botocore.config import Config

from tts_operator.api.access import CA_FILE
from tts_operator.api.base import Json
from tts_operator.api.s3 import S3Source
from tts_operator.launcher.config import Failure, Reason, excerpt, log
from tts_operator.launcher.layout import is_litter
from tts_operator.sources import transfer
from tts_operator.sources.files import hex_digest, is_within

MAX_OBJECTS = 20_000
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_TOKEN = "AWS_SESSION_TOKEN"
_BAD_CREDENTIALS = re.compile(r"Token|Authorization")
"""In the codes of those refusals that come as HTTP 400."""


@dataclass(frozen=True)
class Object:
    name: str
    """Relative to the folder."""
    size: int
    etag: str
    modified: str
    """Not every store gives new content a new ETag."""


class Bucket:
    """It reads the Secret's files in `access` once. Make a new one to pick up a rotated Secret."""

    def __init__(self, source: S3Source, access: Path) -> None:
        self.source = source
        self.where = f"s3://{source.bucket}/{source.prefix}"
        self._identity = "the pod's own identity"
        with self._explained(self.where):
            self._client = self._connect(access)

    def list(self) -> dict[str, Object]:
        """By name. Left out are folders, litter, and keys that would lead out of a folder on disk."""
        objects: dict[str, Object] = {}
        with self._explained(self.where):
            pages = self._client.get_paginator("list_objects_v2")
            listing = pages.paginate(Bucket=self.source.bucket, Prefix=self.source.prefix)
            for count, entry in enumerate(entry for page in listing for entry in page.get("Contents", [])):
                if count == MAX_OBJECTS:
                    message = f"{self.where} holds over {MAX_OBJECTS} objects. Name a folder with only what is needed."
                    raise Failure(message, Reason.FETCH_FAILED)
                name = entry["Key"].removeprefix(self.source.prefix)
                if is_within(name) and not is_litter(name):
                    objects[name] = Object(name, entry["Size"], entry["ETag"].strip('"'), str(entry["LastModified"]))
        # Some tools mark a folder with an empty object of its name.
        folders = {str(parent) for name in objects for parent in Path(name).parents}
        return {name: it for name, it in sorted(objects.items()) if name not in folders}

    def download(self, item: Object, target: Path, sha256: str | None = None) -> None:
        """The object as it was listed, or a `Failure`. It is checked against `sha256`, or else against its ETag."""
        earlier: set[str] = set()

        def is_intact(file: Path) -> bool:
            if sha256:
                return hex_digest(file) == sha256
            with self._explained(self.where + item.name):
                return self._matches_etag(item, file, earlier)

        transfer.download(self.where + item.name, target, item.size, partial(self._read, item), is_intact)

    def _connect(self, access: Path) -> Any:
        source = self.source
        region = source.region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        session = boto3.Session(*self._keys(access), region_name=region)
        anonymous = session.get_credentials() is None
        if anonymous:
            self._identity = "a request without credentials, as no Secret is named and the pod has no identity"
        config = Config(
            signature_version=botocore.UNSIGNED if anonymous else "s3v4",
            connect_timeout=10,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 2},
        )
        trusted = str(access / CA_FILE) if source.ca_config_map_ref else None
        return session.client("s3", endpoint_url=source.endpoint, verify=trusted, config=config)

    def _keys(self, access: Path) -> tuple[str | None, ...]:
        if not (secret := self.source.credentials_secret_ref):
            return ()
        self._identity = f"the credentials in Secret {secret.name}"
        files = (access / key for key in (*_KEYS, _TOKEN))
        keys = {file.name: file.read_text("utf-8-sig", "replace").strip() for file in files if file.is_file()}
        if missing := [key for key in _KEYS if not keys.get(key)]:
            message = f"Secret {secret.name} has no {' and no '.join(missing)}. Add it under that name."
            raise Failure(message, Reason.SOURCE_UNAUTHORIZED)
        # The HTTP client would quote such a value in its error.
        if broken := [key for key, value in keys.items() if not (value.isprintable() and value.isascii())]:
            message = f"{broken[0]} in Secret {secret.name} is not one line of ASCII. Store only the value, in UTF-8."
            raise Failure(message, Reason.SOURCE_UNAUTHORIZED)
        return *(keys[key] for key in _KEYS), keys.get(_TOKEN) or None

    def _request(self, item: Object) -> Json:
        return {"Bucket": self.source.bucket, "Key": self.source.prefix + item.name, "IfMatch": f'"{item.etag}"'}

    def _read(self, item: Object, offset: int) -> tuple[int, Iterable[bytes]]:
        def chunks() -> Iterator[bytes]:
            with self._explained(self.where + item.name):
                yield from response["Body"].iter_chunks(transfer.CHUNK_BYTES)

        with self._explained(self.where + item.name):
            response = self._client.get_object(**self._request(item), Range=f"bytes={offset}-")
        if response["ETag"].strip('"') != item.etag:  # Not every store honours If-Match.
            raise _changed(self.where + item.name)
        return offset if response.get("ContentRange") else 0, chunks()

    def _matches_etag(self, item: Object, file: Path, earlier: set[str]) -> bool:
        """On AWS an ETag is the MD5 of the object, or of its parts' MD5s, unless KMS encrypts it."""
        form = re.fullmatch(r"([0-9a-f]{32})(?:-([0-9]+))?", item.etag.lower())
        if form and not form[2] and hex_digest(file, "md5") == form[1]:
            return True
        if form and "kms" not in self._client.head_object(**self._request(item)).get("ServerSideEncryption", ""):
            if not form[2]:
                return False
            if (part := self._part_size(item)) < item.size or form[2] == "1":
                # Parts can be uneven, and some stores make this ETag up. Two downloads that agree will do then.
                etag = _multipart_etag(file, part)
                agrees = etag == form[1] or etag in earlier
                earlier.add(etag)
                return agrees
        log(f"only the size of {self.where}{item.name} was checked: the store gives no checksum for it")
        return True

    def _part_size(self, item: Object) -> int:
        """Of the first part, or the whole object's size, where the store does not tell."""
        try:
            # For HEAD, SeaweedFS gives the whole object's size.
            response = self._client.get_object(**self._request(item), PartNumber=1)
        except exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in (400, 416, 501):
                return item.size
            raise
        response["Body"].close()
        return int(response["ContentLength"])

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as error:
            raise self._refusal(what, error.response, error.operation_name) from error
        except exceptions.SSLError as error:
            fix = "If a private authority signed its certificate, name that in caConfigMapRef."
            fix = "If the store has no TLS, write http:// in endpoint." if "WRONG_VERSION" in str(error) else fix
            raise Failure(
                f"No TLS connection for {what}: {excerpt(error)}. {fix}", Reason.SOURCE_UNREACHABLE
            ) from error
        except (exceptions.CredentialRetrievalError, exceptions.PartialCredentialsError, FileNotFoundError) as error:
            message = f"Cannot get {self._identity} for {what}: {excerpt(error)}"
            raise Failure(message, Reason.SOURCE_UNAUTHORIZED) from error
        except (exceptions.BotoCoreError, botocore.parsers.ResponseParserError, urllib3.exceptions.HTTPError) as error:
            raise Failure(f"Cannot read {what}: {excerpt(error)}", Reason.SOURCE_UNREACHABLE) from error

    def _refusal(self, what: str, response: Json, operation: str) -> Failure:
        # Only the code is quoted: a store's message may repeat the access key.
        status, code = response["ResponseMetadata"].get("HTTPStatusCode"), excerpt(response["Error"].get("Code", ""))
        if operation.startswith("AssumeRole") and transfer.reason_of(status) is Reason.FETCH_FAILED:
            fix = "Check that the role trusts the pod's service account, and the token's audience."
            return Failure(f"The pod cannot assume its role ({code}) for {what}. {fix}", Reason.SOURCE_UNAUTHORIZED)
        if status in (401, 403) or _BAD_CREDENTIALS.search(code):
            fix = "Check the credentials and the region, and that they allow s3:ListBucket and s3:GetObject."
            return Failure(f"{what} is refused ({code}) to {self._identity}. {fix}", Reason.SOURCE_UNAUTHORIZED)
        if status == 404:
            return Failure(f"The store has no {what} ({code}). Check uri and endpoint.", Reason.MODEL_NOT_FOUND)
        if status == 412:
            return _changed(what)
        return Failure(f"The store answered HTTP {status} ({code}) for {what}.", transfer.reason_of(status))


def _changed(what: str) -> Failure:
    return Failure(f"{what} was overwritten during the download. Try again once it is uploaded.", Reason.SOURCE_CHANGED)


def _multipart_etag(file: Path, part_size: int) -> str:
    whole = hashlib.md5(usedforsecurity=False)
    with file.open("rb") as stream:
        while stream.peek():
            part, left = hashlib.md5(usedforsecurity=False), max(part_size, 1)
            while chunk := stream.read(min(left, 1 << 20)):
                part.update(chunk)
                left -= len(chunk)
            whole.update(part.digest())
    return whole.hexdigest()
