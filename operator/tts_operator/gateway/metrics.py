"""The gateway's metrics. Every label's value comes from its own settings, and none from a caller."""

import time
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tts_operator.gateway.admission import Admission
from tts_operator.gateway.directory import Directory
from tts_operator.gateway.peers import Peers

_PREFIX = "tts_gateway_"
_ALL = ("model", "revision", "client")
_WAITS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 120)
_GAPS = (0, 0.02, 0.1, 0.25, 0.5, 1, 2, 5)


class Metrics(Collector):
    def __init__(self, directory: Directory, admission: Admission, peers: Peers) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._directory, self._admission, self._peers = directory, admission, peers
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("requests", "Requests, by the status they ended with.", "transport", "code")
        self.characters = self._counter("characters", "Characters of text that engines began to speak.")
        self.audio_seconds = self._counter("audio_seconds", "Seconds of WAV and PCM audio that callers got.")
        self.faults = self._counter("faults", "Attempts that an engine failed, retried or not.", "fault")
        self.refusals = Counter(
            f"{_PREFIX}refusals", "Requests that got no pod.", ("model", "client", "reason"), registry=self.registry
        )
        self.queue = self._histogram("queue", "The wait for a pod.", _WAITS, ("model", "client"))
        self.first_audio = self._histogram("first_audio", "From a stream's request to its first audio.", _WAITS, _ALL)
        self.gap = self._histogram("playback_gap", "The longest that each stream's player ran dry.", _GAPS, _ALL)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(_PREFIX + name, meaning, (*_ALL, *labels), registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], labels: tuple[str, ...]) -> Histogram:
        return Histogram(f"{_PREFIX}{name}_seconds", meaning, labels, buckets=buckets, registry=self.registry)

    def forget(self, model: str, revision: str | None) -> None:
        """With None, all of the model's series."""
        labels = {"model": model} if revision is None else {"model": model, "revision": revision}
        for metric in (self.requests, self.characters, self.audio_seconds, self.faults, self.first_audio, self.gap):
            metric.remove_by_labels(labels)
        if revision is None:
            self.refusals.remove_by_labels(labels)
            self.queue.remove_by_labels(labels)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        directory, admission, now = self._directory, self._admission, time.monotonic()
        running = Tally(ticket.model for ticket, _ in admission.running.values())
        waiting = Tally(ticket.model for ticket, _ in admission.waiting.values())
        capacity = {model: sum(it.capacity for it in directory.usable(model).values()) for model in directory.models}
        for name, meaning, values in (
            ("active_requests", "This replica's requests that engines work on.", running),
            ("queued_requests", "This replica's requests that wait for a pod.", waiting),
            ("capacity", "Requests that the pods in use can take at once, from all replicas.", capacity),
        ):
            yield _gauge(name, meaning, ["model"], {(model,): values[model] for model in directory.models})

        pods: dict[tuple[str, str], int] = {}
        for model in directory.models:
            ready = directory.ready(model)
            ejected = sum(it.record.ejected(now) for it in ready)
            known = sum(it.model == model for it in directory.backends)
            states = {"ready": len(ready) - ejected, "ejected": ejected, "not_ready": known - len(ready)}
            pods |= {(model, state): number for state, number in states.items()}
        yield _gauge("pods", "Engine pods, as this replica sees them.", ["model", "state"], pods)
        peers = {("joined",): self._peers.linked, ("unreachable",): self._peers.unreachable}
        yield _gauge("peers", "The gateway's other replicas.", ["state"], peers)
        keys = {(it.name,): directory.keys.count_of(it.name) for it in directory.routes.clients}
        yield _gauge("client_keys", "Keys with which a client can call.", ["client"], keys)


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(_PREFIX + name, meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
