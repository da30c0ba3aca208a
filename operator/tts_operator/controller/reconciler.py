"""One pass over one resource: observe, plan, write."""

import json
import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from tts_operator.api.base import Json
from tts_operator.api.status import Status
from tts_operator.catalog.catalog import Catalog
from tts_operator.cluster import kinds
from tts_operator.cluster.client import Client
from tts_operator.controller.cache import Cache, Entry, Key, Record
from tts_operator.controller.metrics import Metrics
from tts_operator.controller.records import TRANSPORT_ERRORS, post_event, read_report
from tts_operator.controller.slots import TrialSlots
from tts_operator.controller.writer import Refused, Writer
from tts_operator.launcher_files import launcher_files
from tts_operator.render.jobs import report_config_map
from tts_operator.render.owner import Owner
from tts_operator.render.record import Revision
from tts_operator.resolve.result import Images
from tts_operator.rollout.intent import read_intent, with_requests
from tts_operator.rollout.objects import desired
from tts_operator.rollout.observed import Intent, Job, Observed, Pod, Refusal, Workload
from tts_operator.rollout.planner import counts_as_trial, plan
from tts_operator.rollout.state import Plan

log = logging.getLogger(__name__)

_REPORT_RETRY_SECONDS = 30.0


@dataclass(slots=True)
class _Memory:
    """What is worth keeping between passes. A new process does without it."""

    uid: str
    intent: Intent
    definitions: tuple[Revision, ...] = ()
    """Lets a deleted record be put back."""
    refusal: Refusal | None = None


class Reconciler:
    def __init__(
        self,
        client: Client,
        cache: Cache,
        slots: TrialSlots[Key],
        metrics: Metrics,
        catalog: Catalog,
        images: Images,
    ) -> None:
        self._client = client
        self._cache = cache
        self._slots = slots
        self._metrics = metrics
        self._catalog = catalog
        self._images = images
        self._memory: dict[Key, _Memory] = {}

    def resume_trials(self) -> None:
        for key, entry in self._cache.of_kind(kinds.TTS):
            try:
                holds = counts_as_trial(_status(json.loads(entry.content)))
            except ValueError:
                continue  # Its own pass will say what is wrong with it.
            self._slots.update(key, holds=holds, waits=False)

    async def reconcile(self, key: Key) -> float | None:
        """Gives the seconds until a deadline calls for another pass."""
        entry = self._cache.get(key, kinds.TTS, key.name)
        if entry is None or entry.leaving:
            self._memory.pop(key, None)
            self._slots.update(key, holds=False, waits=False)
            self._metrics.forget(key)
            return None

        document = json.loads(entry.content)
        memory = self._recall(key, document)
        # Children of an earlier resource of this name are the garbage collector's. Orphans are adopted.
        related = [it for it in self._cache.related(key) if it.owner_uid in (entry.uid, None)]
        observed = self._observe(key, document, memory, related)
        now = datetime.now(UTC)
        result = plan(observed, now)
        # Taken before the first await, so that no other worker is given the same slot.
        self._slots.update(key, holds=counts_as_trial(result.status), waits=result.queued)
        memory.definitions = tuple(result.definitions.values())

        writer = Writer(self._client, self._cache, key, observed.owner)
        reports_kept = await self._keep_reports(key, observed, result, writer)
        changed = await self._write_status(document, result.status)
        self._metrics.report(key, observed.status, result.status, memory.intent.replicas)
        doomed = [it for it in related if it.view in result.evictions and not it.leaving]
        try:
            await self._write_children(observed, result, related, writer)
            for pod in doomed:
                await writer.delete(pod)
        except Refused as error:
            standing = memory.refusal and memory.refusal.revision == error.refusal.revision and memory.refusal.since
            memory.refusal = replace(error.refusal, since=standing or now)
            raise
        finally:
            for event in result.events if changed or doomed else ():
                await post_event(self._client, observed.owner, event, now)

        if memory.refusal or changed:
            # Our own writes raise no event, and what follows from them is planned in the next pass.
            memory.refusal = None
            return 0
        waits = [(result.wake_at - datetime.now(UTC)).total_seconds()] if result.wake_at else []
        return min(waits + ([] if reports_kept else [_REPORT_RETRY_SECONDS]), default=None)

    def _recall(self, key: Key, document: Json) -> _Memory:
        metadata = document["metadata"]
        memory = self._memory.get(key)
        if memory and memory.uid != metadata["uid"]:
            memory = None
        if not memory or memory.intent.generation != metadata["generation"]:
            intent = read_intent(document, self._catalog, self._images, launcher_files())
            memory = self._memory[key] = _Memory(metadata["uid"], intent, memory.definitions if memory else ())
        memory.intent = with_requests(memory.intent, document)
        return memory

    def _observe(self, key: Key, document: Json, memory: _Memory, related: list[Entry]) -> Observed:
        views = [it.view for it in related]
        records = [view.revision for view in views if isinstance(view, Record) and view.revision]
        target = memory.intent.target
        if twin := next((it for it in records if target and it.digest == target.digest), None):
            memory.intent = replace(memory.intent, target=twin)  # One copy is enough.
        return Observed(
            owner=Owner(key.name, key.namespace, memory.uid),
            intent=memory.intent,
            status=_status(document),
            records=[*records, *memory.definitions],
            pods=[view for view in views if isinstance(view, Pod)],
            workloads=[view for view in views if isinstance(view, Workload)],
            jobs={view.name: view for view in views if isinstance(view, Job)},
            service_revision=next(
                (it.revision for it in related if (it.kind, it.name) == (kinds.SERVICE, key.name)), None
            ),
            refusal=memory.refusal,
            may_start=self._slots.may_start(key),
            others_queued=bool(self._slots.waiting),
        )

    async def _keep_reports(self, key: Key, observed: Observed, result: Plan, writer: Writer) -> bool:
        names = {run.report for run in (result.status.last_canary, result.status.last_check) if run}
        for pod in observed.pods:
            if pod.job and pod.job in names and not self._cache.get(key, kinds.CONFIG_MAP, pod.job):
                try:
                    hurry = result.status != observed.status
                    if packed := await read_report(self._client, key.namespace, pod.name, hurry=hurry):
                        await writer.ensure(report_config_map(observed.owner, pod.job, packed))
                except (*TRANSPORT_ERRORS, Refused) as error:
                    log.warning("Could not keep the report of %s: %r", pod.job, error, extra={"fields": key._asdict()})
                    return False
        return True

    async def _write_status(self, document: Json, status: Status) -> bool:
        """Fails with a conflict, and so ends the pass, if the resource has changed since it was observed."""
        wanted = status.to_json()
        if wanted == document.get("status"):
            return False
        self._cache.put(kinds.TTS, await self._client.replace(kinds.TTS, document | {"status": wanted}, "/status"))
        return True

    async def _write_children(self, observed: Observed, result: Plan, related: list[Entry], writer: Writer) -> None:
        numbers = {it.revision: it.view.number for it in related if it.revision and isinstance(it.view, Record)}
        children = [it for it in related if it.kind.name in kinds.CHILDREN and it.ours]
        await writer.converge(desired(observed, result, self._images, numbers), children)


def _status(document: Json) -> Status:
    return Status.model_validate(document.get("status", {}))
