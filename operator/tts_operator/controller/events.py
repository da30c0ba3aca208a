"""Posts Kubernetes Events. Failing at this never holds a rollout up."""

import logging
from datetime import datetime

from tts_operator.api import labels
from tts_operator.cluster import kinds
from tts_operator.cluster.client import REQUEST_ERRORS, Client
from tts_operator.render.owner import Owner
from tts_operator.rollout.effects import Event

log = logging.getLogger(__name__)

_MAX_EVENT_MESSAGE = 1024


async def post_event(client: Client, owner: Owner, event: Event, now: datetime) -> None:
    subject = {"namespace": owner.namespace, "name": owner.name}
    log.log(
        logging.WARNING if event.warning else logging.INFO,
        event.message,
        extra={"fields": subject | {"reason": event.reason}},
    )
    stamp = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    body = {
        "metadata": {"generateName": f"{owner.name}.", "namespace": owner.namespace},
        "involvedObject": subject | {"apiVersion": labels.API_VERSION, "kind": owner.kind, "uid": owner.uid},
        "type": "Warning" if event.warning else "Normal",
        "reason": str(event.reason),
        "message": event.message[:_MAX_EVENT_MESSAGE],
        "source": {"component": labels.MANAGER},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        "count": 1,
    }
    try:
        await client.create(kinds.EVENT, body)
    except REQUEST_ERRORS as error:
        log.warning("Could not post an event: %s", error, extra={"fields": subject})
