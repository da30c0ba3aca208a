"""Reads what each pod has made of the voice library from the log of its sidecar, as `check_logs` does for checks.

Nothing announces a change to the library, so the logs are read at a steady pace.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import ValidationError

from tts_operator.api.voice_library import SIDECAR, STATE_PREFIX, LibraryState
from tts_operator.cluster.client import REQUEST_ERRORS, Client
from tts_operator.controller.sidecar_logs import last_state
from tts_operator.rollout.children import Pod
from tts_operator.rollout.effects import after

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 10


@dataclass(slots=True)
class LibraryLogs:
    by_uid: dict[str, LibraryState] = field(default_factory=dict)
    next_read: datetime | None = None
    _ready: set[str] = field(default_factory=set)

    async def refresh(self, client: Client, namespace: str, children: Sequence[object], now: datetime) -> None:
        pods = [it for it in children if isinstance(it, Pod) and it.follows_library and not it.grace_ends]
        self.by_uid = {it.uid: self.by_uid[it.uid] for it in pods if it.uid in self.by_uid}
        due = not self.next_read or self.next_read <= now
        to_read = [it for it in pods if due or (it.ready and it.uid not in self._ready)]
        await asyncio.gather(*(self._read(client, namespace, it) for it in to_read))
        self._ready = {it.uid for it in pods if it.ready}
        self.next_read = (after(now, _PAUSE_SECONDS) if due else self.next_read) if pods else None

    async def _read(self, client: Client, namespace: str, pod: Pod) -> None:
        try:
            if line := await last_state(client, namespace, pod.name, SIDECAR, STATE_PREFIX):
                self.by_uid[pod.uid] = LibraryState.model_validate_json(line, extra="ignore")
        except (*REQUEST_ERRORS, ValidationError) as error:
            fields = {"namespace": namespace}
            log.warning("Could not read the voice library of %s: %r", pod.name, error, extra={"fields": fields})
