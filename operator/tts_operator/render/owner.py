"""The resource that children belong to."""

import hashlib
import json
from dataclasses import dataclass

from tts_operator.api import labels
from tts_operator.api.base import Json


def digest(value: object, length: int = 10) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True, slots=True)
class Owner:
    name: str
    namespace: str | None = None
    uid: str | None = None
    """None for a manifest that is rendered without a cluster."""
    kind: str = labels.KIND

    @property
    def labels(self) -> dict[str, str]:
        """Those that all its children have."""
        return labels.for_children(self.name, self.kind)

    def child(self, api_version: str, kind: str, name: str, extra_labels: dict[str, str], **body: object) -> Json:
        metadata: Json = {"name": name}
        if self.namespace:
            metadata["namespace"] = self.namespace
        metadata["labels"] = self.labels | extra_labels
        if self.uid:
            metadata["ownerReferences"] = [
                {
                    "apiVersion": labels.API_VERSION,
                    "kind": self.kind,
                    "name": self.name,
                    "uid": self.uid,
                    "controller": True,
                }
            ]
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}
