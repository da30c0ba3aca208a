"""A folder in an OCI image."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from tts_operator.api.base import Model
from tts_operator.api.refs import KeyRef, ObjectRef
from tts_operator.api.wording import quote

DOCKER_HUB = "docker.io"
_PART = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_REFERENCE = (
    rf"^([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{{1,5}})?/)?{_PART}(/{_PART})*"
    r"(:[A-Za-z0-9_][-A-Za-z0-9_.]{0,127})?(@sha256:[0-9a-f]{64})?$"
)


def _check_reference(value: str) -> str:
    if len(value) > 512 or not re.fullmatch(_REFERENCE, value):
        fix = "write registry/name:tag or registry/name@sha256:DIGEST, with the name in lower case and no scheme"
        raise ValueError(f"{quote(value)} is not an image reference; {fix}")
    return value


_Reference = Annotated[
    str, AfterValidator(_check_reference), WithJsonSchema({"type": "string", "pattern": _REFERENCE, "maxLength": 512})
]


class ImageSource(Model):
    """A folder in an OCI image or artifact. It is downloaded from the registry, and never run."""

    reference: _Reference
    """Such as registry.example/narrator:3. Pods keep to the digest that passed the canary."""
    path: str | None = Field(None, min_length=1, max_length=1024)
    """The checkpoint's folder in the image, such as /models. The default is the root."""
    pull_secret_ref: ObjectRef | None = None
    """A Secret of type kubernetes.io/dockerconfigjson."""
    ca_config_map_ref: KeyRef | None = None
    """PEM certificates to trust for the registry, in place of the public authorities."""
    plain_http: bool | None = Field(None, alias="plainHTTP")
    """Whether the registry is reached without TLS."""

    @property
    def registry(self) -> str:
        return self._parts()[0]

    @property
    def repository(self) -> str:
        return self._parts()[1]

    @property
    def version(self) -> str:
        """The digest, or else the tag."""
        return self._parts()[2]

    def _parts(self) -> tuple[str, str, str]:
        """By Docker's rules, which Kubernetes follows."""
        name, _, digest = self.reference.partition("@")
        host, slash, rest = name.partition("/")
        if not (slash and re.search(r"[.:A-Z]|^localhost$", host)):
            host, rest = DOCKER_HUB, name
        host = host.lower().replace(f"index.{DOCKER_HUB}", DOCKER_HUB)
        repository, _, tag = rest.partition(":")
        if host == DOCKER_HUB and "/" not in repository:
            repository = f"library/{repository}"
        return host, repository, digest or tag or "latest"
