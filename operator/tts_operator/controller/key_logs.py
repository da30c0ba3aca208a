"""Reads from a gateway's logs which of its Secrets it cannot use, as the operator may not read them itself."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from tts_operator.api.routes import KEYS_PROBLEM, KEYS_PROBLEM_SECONDS
from tts_operator.cluster.client import REQUEST_ERRORS, Client
from tts_operator.controller.sidecar_logs import read_log
from tts_operator.render.gateway import CONTAINER
from tts_operator.rollout.children import Pod
from tts_operator.rollout.effects import after

_PAUSE_SECONDS = 20
_MESSAGE = re.compile(rb'"message": ("%s(?:[^"\\]|\\.)*")' % KEYS_PROBLEM.encode())


@dataclass(slots=True)
class KeyLogs:
    warnings: list[str] = field(default_factory=list)
    next_read: datetime | None = None

    async def refresh(self, client: Client, namespace: str, pods: Sequence[Pod], now: datetime) -> None:
        """The oldest pod is asked, as it is the last to get a new Secret."""
        serving = sorted((it for it in pods if it.ready and not it.grace_ends), key=lambda it: (it.created, it.name))
        if not serving:
            self.warnings, self.next_read = [], None
        if not serving or (self.next_read and now < self.next_read):
            return
        self.next_read = after(now, _PAUSE_SECONDS)
        query = {"container": CONTAINER, "sinceSeconds": str(KEYS_PROBLEM_SECONDS + 5), "limitBytes": str(2**20)}
        with suppress(*REQUEST_ERRORS, ValueError):
            text = await read_log(client, namespace, serving[0].name, query)
            problems = sorted({json.loads(it).removeprefix(KEYS_PROBLEM) for it in _MESSAGE.findall(text)})
            self.warnings = [f"A Secret is missing, unusable or not yet mounted: {it}" for it in problems]
