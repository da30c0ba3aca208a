"""Turns a failed write of a child into an error that status can name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import aiohttp

from tts_operator.api import labels
from tts_operator.cluster import kinds
from tts_operator.errors import ApiError, ApplyError

TRANSIENT_WRITE_SECONDS = 15
"""How long server errors must last before status names them."""
# Server-side apply answers a field that the schema lacks with 500, not with 422.
_SCHEMA_ERROR = "failed to create typed patch object"
_WEBHOOK_DOWN = "failed calling webhook"


@contextmanager
def as_apply_error(kind: str, name: str, own: Mapping[str, str] | None = None) -> Iterator[None]:
    """`own` has the labels of the object that is written. A conflict passes through: it only calls for a new plan."""
    revision = own.get(labels.REVISION) if own else None
    try:
        yield
    except ApiError as error:
        if error.status == 409:
            raise
        if error.status == 404 and kind == kinds.CLAIM_TEMPLATE.name:
            cause = f"this cluster does not serve {kinds.CLAIM_TEMPLATE.api_version}"
            raise ApplyError(f"{cause}: allocation.dra needs Kubernetes 1.34", revision=revision) from error
        invalid = error.status in (400, 422) or _SCHEMA_ERROR in str(error)
        busy = error.status == 429 or error.status >= 500
        from_pod_template = kind in ("ReplicaSet", "Job") and own is not None and own[labels.COMPONENT] != "canary"
        raise ApplyError(
            f"{kind} {name}: {error}",
            revision=revision,
            invalid=invalid and from_pod_template,
            transient=busy and not invalid and _WEBHOOK_DOWN not in str(error),
        ) from error
    except (aiohttp.ClientError, OSError) as error:
        cause = str(error) or "the API server did not answer in time"
        raise ApplyError(f"{kind} {name}: {cause}", revision=revision, transient=True) from error
