"""Finds a registry's credentials in a Secret of type kubernetes.io/dockerconfigjson."""

import base64
import json
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from tts_operator.api.image import DOCKER_HUB, ImageSource
from tts_operator.launcher.config import Failure, Reason

_KEY = ".dockerconfigjson"


@dataclass(frozen=True)
class Login:
    description: str
    basic: tuple[bytes, bytes] | None = field(default=None, repr=False)
    refresh_token: str | None = field(default=None, repr=False)


def login(source: ImageSource, access: Path) -> Login:
    if not (secret := source.pull_secret_ref):
        return Login("a request without credentials, as there is no pullSecretRef")
    try:
        auths = json.loads((access / _KEY).read_bytes())["auths"]
        matching = [key for key in auths if _covers(key, source)]
        entry = auths[max(matching, key=lambda key: len(_plain(key)))] if matching else {}
        if entry.get("auth"):
            user, _, password = base64.b64decode(entry["auth"]).rstrip(b"\r\n").partition(b":")
        else:
            user, password = (entry.get(key, "").encode() for key in ("username", "password"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"Secret {secret.name} has no valid {_KEY}. Make it with `kubectl create secret docker-registry`."
        raise Failure(message, Reason.SOURCE_UNAUTHORIZED) from error
    if not (user or entry.get("identitytoken")):
        return Login(f"a request without credentials, as Secret {secret.name} has none for {source.registry}")
    return Login(f"the credentials in Secret {secret.name}", (user, password), entry.get("identitytoken"))


def _plain(key: str) -> str:
    place = re.sub(r"^https?://|/(v[12]/?)?$", "", key.lower())
    return re.sub(rf"^(index|registry-1)\.{re.escape(DOCKER_HUB)}", DOCKER_HUB, place)


def _covers(key: str, source: ImageSource) -> bool:
    """As the kubelet has it: a `*` stays within one label of the host, and a path is a prefix."""
    host, _, path = _plain(key).partition("/")
    wanted, labels = re.split("[.:]", source.registry), re.split("[.:]", host)
    same_host = len(wanted) == len(labels) and all(map(fnmatchcase, wanted, labels))
    return same_host and source.repository.startswith(path)
