"""Reads the state of each pod's checks from the log of its sidecar.

A pod has no right to write to the API, and a NetworkPolicy may keep the operator from calling it. The log gets
through both. Nothing announces a new line, so each state says when to look again.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import ValidationError

from tts_operator.api.pod_check import CheckState
from tts_operator.cluster.client import REQUEST_ERRORS, Client
from tts_operator.controller.sidecar_logs import last_state
from tts_operator.launcher.checker import STATE_PREFIX
from tts_operator.launcher.config import CheckMode
from tts_operator.render.checker import CONTAINER
from tts_operator.rollout.children import Pod, ReplicaSet
from tts_operator.rollout.effects import after

log = logging.getLogger(__name__)

_SOON_SECONDS, _UNSETTLED_SECONDS, _LONGEST_SECONDS = 3, 10, 600
_SETTLING_SECONDS = 120
"""How long after a change a pod may have news: the kubelet is slow to update a ConfigMap."""


@dataclass(slots=True)
class CheckLogs:
    """For one generation of one resource."""

    by_uid: dict[str, CheckState] = field(default_factory=dict)
    _due: dict[str, datetime] = field(default_factory=dict)
    _ready: set[tuple[str, datetime | None]] = field(default_factory=set)
    _on_trial: bool = False
    _changed: datetime | None = None
    _silent_since: dict[str, datetime] = field(default_factory=dict)

    @property
    def next_read(self) -> datetime | None:
        return min(self._due.values(), default=None)

    async def refresh(self, client: Client, namespace: str, children: Sequence[object], now: datetime) -> None:
        ready = [it for it in children if isinstance(it, Pod) and it.ready and not it.grace_ends]
        pods = [it for it in ready if it.check_mode in (CheckMode.CHECKER, CheckMode.GATE)]
        current = {(it.uid, it.ready_changed) for it in ready}
        changed = [it for it in ready if (it.uid, it.ready_changed) not in self._ready]
        # A codec that joins is checked by its talker.
        news = {it.uid for it in changed} | {it.uid for it in pods if any(_is_codec_of(c, it) for c in changed)}
        # The pod that passes the gate is only then told the interval.
        on_trial = any(isinstance(it, ReplicaSet) and it.check_mode is CheckMode.GATE for it in children)
        if self._on_trial and not on_trial:
            news |= {it.uid for it in pods if it.check_mode is CheckMode.GATE}
        self._ready, self._on_trial, self._changed = current, on_trial, now if news else self._changed
        self._due = {it.uid: now if it.uid in news else self._due.get(it.uid, now) for it in pods}
        self.by_uid = {uid: state for uid, state in self.by_uid.items() if uid in self._due}
        self._silent_since = {uid: time for uid, time in self._silent_since.items() if uid in self._due.keys() - news}
        due = [it for it in pods if self._due[it.uid] <= now]
        await asyncio.gather(*(self._read(client, namespace, it, now) for it in due))
        # A pod that fails has the others checked ahead of their time, and must not be compared with their old verdicts.
        if due and any(it.failures for it in self.by_uid.values()):
            await asyncio.gather(*(self._read(client, namespace, it, now) for it in pods if it not in due))
            self._due = {uid: min(time, after(now, _UNSETTLED_SECONDS)) for uid, time in self._due.items()}

    async def _read(self, client: Client, namespace: str, pod: Pod, now: datetime) -> None:
        found = None
        try:
            if found := await last_state(client, namespace, pod.name, CONTAINER, STATE_PREFIX):
                self.by_uid[pod.uid] = CheckState.model_validate_json(found, extra="ignore")
        except (*REQUEST_ERRORS, ValidationError) as error:
            log.warning(
                "Could not read the checks of %s: %r", pod.name, error, extra={"fields": {"namespace": namespace}}
            )
        self._due[pod.uid] = after(now, self._pause(self.by_uid.get(pod.uid) if found else None, pod, now))

    def _pause(self, state: CheckState | None, pod: Pod, now: datetime) -> float:
        if not (state and (state.verified or state.run) and state.time >= (pod.started or now)):
            silence = (now - self._silent_since.setdefault(pod.uid, now)).total_seconds()
            return min(max(silence / 2, _SOON_SECONDS), _LONGEST_SECONDS)
        self._silent_since.pop(pod.uid, None)
        settling = self._changed and now < after(self._changed, _SETTLING_SECONDS)
        longest = 3 * _UNSETTLED_SECONDS if settling else _LONGEST_SECONDS
        until_next = (state.next - now).total_seconds() if state.next else longest
        return min(max(until_next, 0) + _UNSETTLED_SECONDS, longest)


def _is_codec_of(pod: Pod, talker: Pod) -> bool:
    return pod.role == "codec" and (pod.revision, pod.replica_index) == (talker.revision, talker.replica_index)
