"""vLLM-Omni's metric families, with its labels and buckets."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from cpu_engine.work import Chunk

SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300)
FINE_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60)
RATIOS = (0.1, 0.25, 0.5, 0.75, 0.9, 1, 1.25, 1.5, 2, 5, 10)
CONTINUITY_THRESHOLD_MS = 100
REPLICA = ("stage", "replica")


class Metrics:
    def __init__(self, model_name: str) -> None:
        self.model_name = model_name
        self.registry = registry = CollectorRegistry()

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"vllm_omni:{name}", text, ["model_name"], registry=registry).labels(model_name)

        def counter(name: str, text: str, *labels: str, prefix: str = "vllm_omni") -> Counter:
            return Counter(f"{prefix}:{name}", text, ["model_name", *labels], registry=registry)

        def histogram(name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            names = ["model_name", *labels]
            return Histogram(f"vllm_omni:{name}", text, names, buckets=buckets, registry=registry)

        self.running = gauge("num_requests_running", "Requests being generated.")
        self.waiting = gauge("num_requests_waiting", "Requests queued for a slot.")
        self.finished = counter("requests_success", "Requests that ended.", "finished_reason")
        self.failed = counter("requests_failed", "Requests that ended early.", "reason")
        self.streams_completed = counter("speech_stream_completed", "Streams sent whole.")
        self.streams_aborted = counter("speech_stream_aborted", "Streams cut short.", "reason")
        self.frames = counter("audio_frames", "Audio frames produced.", *REPLICA)
        self.continuous = counter("audio_continuity_ok", "Gap-free streams.", *REPLICA, "threshold_ms")
        self.tokens = counter("generation_tokens", "Phonemes of finished requests.").labels(model_name)
        self.steps = counter("generation_tokens", "Chunks decoded so far.", *REPLICA, prefix="vllm")
        self.latency = histogram("e2e_request_latency_s", "Request time.", SECONDS).labels(model_name)
        self.queue_wait = histogram("request_queue_wait_s", "Time queued.", SECONDS).labels(model_name)
        self.first_audio = histogram("audio_ttfp_s", "Time to a stream's first audio.", SECONDS, *REPLICA)
        self.duration = histogram("audio_duration_s", "Audio a request.", SECONDS, *REPLICA)
        self.real_time_factor = histogram("audio_rtf", "Generation time over audio time.", RATIOS, *REPLICA)
        self.underrun = histogram("audio_underrun_s", "A stream's worst gap.", FINE_SECONDS, *REPLICA)


class RequestMeter:
    """Records one request as it goes."""

    def __init__(self, metrics: Metrics, streaming: bool) -> None:
        self._metrics = metrics
        self._streaming = streaming
        self._arrived = self._admitted = time.monotonic()
        self._playing_since: float | None = None
        self._labels = (metrics.model_name, "1", "0")
        self._frames = 0
        self._seconds = 0.0
        self._underrun = 0.0

    def admitted(self) -> None:
        self._admitted = time.monotonic()
        self._metrics.queue_wait.observe(self._admitted - self._arrived)

    def produced(self, chunk: Chunk) -> None:
        now = time.monotonic()
        self._labels = (self._metrics.model_name, "1", str(chunk.replica))
        self._metrics.steps.labels(*self._labels).inc()
        if self._playing_since is None:
            self._playing_since = now
            if self._streaming:
                self._metrics.first_audio.labels(*self._labels).observe(now - self._arrived)
        self._underrun = max(self._underrun, now - self._playing_since - self._seconds)
        self._frames += len(chunk.samples)
        self._seconds += chunk.seconds

    def completed(self, phonemes: int) -> None:
        metrics, labels, now = self._metrics, self._labels, time.monotonic()
        metrics.finished.labels(metrics.model_name, "stop").inc()
        metrics.tokens.inc(phonemes)
        metrics.latency.observe(now - self._arrived)
        metrics.frames.labels(*labels).inc(self._frames)
        if self._seconds:
            metrics.duration.labels(*labels).observe(self._seconds)
            metrics.real_time_factor.labels(*labels).observe((now - self._admitted) / self._seconds)
        if self._streaming:
            metrics.streams_completed.labels(metrics.model_name).inc()
            metrics.underrun.labels(*labels).observe(self._underrun)
            if self._underrun * 1000 < CONTINUITY_THRESHOLD_MS:
                metrics.continuous.labels(*labels, CONTINUITY_THRESHOLD_MS).inc()

    def aborted(self, by_client: bool) -> None:
        metrics = self._metrics
        metrics.finished.labels(metrics.model_name, "abort").inc()
        metrics.failed.labels(metrics.model_name, "client_disconnect" if by_client else "stage_error").inc()
        if self._streaming:
            metrics.streams_aborted.labels(metrics.model_name, "cancelled" if by_client else "error").inc()
