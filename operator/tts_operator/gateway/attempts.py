"""Takes one piece of speech through the queue to a pod, and to another if that one fails before the first byte."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

import aiohttp

from tts_operator.api.fields import seconds
from tts_operator.canary.client.events import error_text, parse_json
from tts_operator.errors import CallerLeftError, EngineFaultError, RefusedError
from tts_operator.gateway.audio import Listener, Playback
from tts_operator.gateway.call import Call
from tts_operator.gateway.deadline import Deadline
from tts_operator.gateway.directory import Backend
from tts_operator.gateway.retries import Failure, pods_for_retry, to_blame
from tts_operator.gateway.scheduler import Reason, Ticket
from tts_operator.gateway.speech import Speech
from tts_operator.gateway.voices import FindVoice

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 3600
_ERROR_BYTES = 2**16
_REFUSALS: dict[Reason, str] = {
    "capacity": "Every pod of this model is at its capacity.",
    "queue_full": "Every pod of this model is at its capacity, and its queue is full.",
    "client_concurrency": "This client has as many requests in progress as its maxConcurrency allows.",
    "client_characters": "This client has sent as much text as its charactersPerMinute allows.",
    "no_pod": "This model has no ready pod.",
}
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    call: Call
    speech: Speech
    stream: bool
    """Its audio is played as it comes."""
    asked: float
    find_voice: FindVoice
    characters: int
    resumed: bool = False
    """It is a later part of a request that was admitted."""
    queue_seconds: float | None = None
    """In place of the queue's timeout."""
    playback: Playback = field(default_factory=Playback)
    seconds_before: float = 0
    """Of audio that `playback` has had, from sentences that this one follows."""


class Attempt:
    """One try on one pod."""

    def __init__(self, job: Job, backend: Backend, ticket: str) -> None:
        gateway = job.call.gateway
        self.backend = backend
        self.headers = job.call.trace_headers() | gateway.directory.credentials(backend)
        self.listener = Listener(job.speech.expected_of(backend.revision))
        self.playback, self._seconds_before = job.playback, job.seconds_before
        self.begun = False
        """The caller has some of this response, so no other can take its place."""
        self.writing = False
        self._admission, self._ticket = gateway.admission, ticket
        self._idle_seconds = gateway.idle_seconds
        self._engine_seconds = seconds(gateway.directory.routes.limits.engine_timeout)
        to_speak = 0 if job.stream else min(self.listener.expected.longest_seconds, _LONGEST_WAIT_SECONDS)
        self.deadline = Deadline(self._engine_seconds + to_speak)

    async def deliver(self, write: Callable[[_T], Awaitable[object]], data: _T) -> None:
        """Waits while the caller's connection is full. The engine's is not read meanwhile, so nothing piles up."""
        now = time.monotonic()
        self.begun = self.writing = True
        if self.listener.size:
            self.playback.delivered(self._seconds_before + self.listener.seconds, now)
        self.deadline.at = now + self._idle_seconds
        try:
            await write(data)
        except ConnectionError:
            raise CallerLeftError from None
        self.writing = False
        self.deadline.at = time.monotonic() + self._engine_seconds

    def release_pod(self) -> None:
        """The engine has finished, though the caller may still be reading."""
        self._admission.release(self._ticket, finished=True)


async def speak(job: Job, try_on: Callable[[Attempt], Awaitable[_T]]) -> _T:
    """Raises RefusedError if the caller has had nothing, and EngineFaultError if a response broke after it began."""
    call, gateway = job.call, job.call.gateway
    failed: list[tuple[Backend, EngineFaultError]] = []
    had_pods, answered, first = bool(gateway.directory.usable(call.model)), False, True
    only = holders = await job.find_voice()
    try:
        while True:
            ticket = _ticket(job, only, first)
            first = False
            try:
                backend = await _admit(job, ticket, failed[-1][1] if failed else None)
                if not had_pods:  # There was none to ask for its voices.
                    had_pods = True
                    only = holders = await job.find_voice()
                if backend is None or (only and backend.url not in only):
                    continue
                attempt = Attempt(job, backend, ticket.id)
                try:
                    result = await _run(job, attempt, try_on)
                except EngineFaultError as error:
                    failed.append((backend, error))
                    if error.fault == "unreachable":
                        gateway.directory.set_ready(backend, "a connection to it failed")
                    if attempt.begun:
                        raise
                else:
                    attempt.release_pod()
                    gateway.directory.note(backend, failed=False)
                    return result
                finally:
                    answered = attempt.begun  # However it ends. So a stream that breaks counts against its own pod.
            finally:
                gateway.admission.release(ticket.id)
            pods = gateway.directory.usable(call.model).keys()
            only = pods_for_retry(_failures(failed), pods if holders is None else pods & holders)
            if not only:
                raise _given_up(failed[-1][1])
    finally:
        _record(call, failed, answered)


async def require_ok(reply: aiohttp.ClientResponse) -> None:
    """A mistake of the caller's is passed on in the engine's words. Anything else is the engine's fault."""
    if reply.status == 200:
        return
    body = bytearray()
    while len(body) < _ERROR_BYTES and (chunk := await reply.content.readany()):
        body += chunk
    text = body.decode(errors="replace")
    parsed = parse_json(text)
    message = engine_said(parsed or text.strip() or reply.reason)
    if reply.status in (401, 403):
        raise EngineFaultError("engine_error", "it refused the gateway's key")
    # The gateway chooses the path and the model's name, so only a voice to delete can be missing by a caller's doing.
    not_the_callers = (405, 408, 429) if reply.method == "DELETE" else (404, 405, 408, 429)
    if 400 <= reply.status < 500 and reply.status not in not_the_callers:
        details = parsed.get("error") if isinstance(parsed, dict) else None
        param = details.get("param") if isinstance(details, dict) else None
        raise RefusedError(reply.status, "invalid_request", message, param=param)
    raise EngineFaultError("engine_error", f"it answered {reply.status}", said=message)


def engine_said(error: object) -> str:
    """Long enough for a list of voices to hold more than the private ones, which `error_object` takes out."""
    return error_text(error, _ERROR_BYTES)


def refusal(reason: Reason, retry_after: int = 1) -> RefusedError:
    return RefusedError(503 if reason == "no_pod" else 429, reason, _REFUSALS[reason], retry_after=retry_after)


def _ticket(job: Job, only: frozenset[str] | None, first: bool) -> Ticket:
    call, client = job.call, job.call.caller
    if client.characters_per_minute and job.characters > client.characters_per_minute:
        message = f"The text is longer than the {client.characters_per_minute:,} characters a minute of this client."
        raise RefusedError(400, "input_too_long", f"{message} Send it in parts.", param="input")
    return Ticket(
        id=call.gateway.admission.new_id(),
        model=call.model,
        client=client.name,
        stream=job.stream,
        size=len(job.speech.text.encode()) + 20,  # Even the shortest text takes some time.
        characters=job.characters if first else 0,
        max_concurrency=client.max_concurrency,
        characters_per_minute=client.characters_per_minute,
        max_queue=call.gateway.directory.routes.queue.max_length,
        only=only,
        resumed=job.resumed or not first,
    )


async def _admit(job: Job, ticket: Ticket, last_fault: EngineFaultError | None) -> Backend | None:
    """None if the pod has gone in the moment that the decision took to arrive."""
    call, gateway, since = job.call, job.call.gateway, time.monotonic()
    directory, queue = gateway.directory, gateway.directory.routes.queue

    def is_starting() -> bool:
        model = directory.models.get(call.model)
        return bool(model and model.starting and not directory.usable(call.model))

    held = is_starting()

    def keep_waiting() -> bool:
        """A request that was held for a start also waits its turn among the others that were."""
        coming = is_starting() or bool(held and directory.usable(call.model))
        return coming and time.monotonic() - since < seconds(queue.cold_start_timeout)

    timeout = seconds(queue.timeout) if job.queue_seconds is None else job.queue_seconds
    decision = await gateway.admission.acquire(ticket, timeout, keep_waiting)
    gateway.metrics.queue.labels(call.model, ticket.client).observe(time.monotonic() - since)
    if decision.refused == "no_pod" and last_fault:
        raise _given_up(last_fault)
    if decision.refused:
        gateway.metrics.refusals.labels(call.model, ticket.client, decision.refused).inc()
        raise refusal(decision.refused, decision.retry_after)
    return directory.usable(call.model).get(decision.pod or "")


async def _run(job: Job, attempt: Attempt, try_on: Callable[[Attempt], Awaitable[_T]]) -> _T:
    job.call.revision = attempt.backend.revision.name
    try:
        async with attempt.deadline:
            return await try_on(attempt)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
        raise EngineFaultError("unreachable", "it could not be reached") from None
    except TimeoutError:
        if attempt.writing:
            raise CallerLeftError from None
        raise EngineFaultError("timeout", "it sent nothing for too long") from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ConnectionError):
        raise EngineFaultError("disconnected", "its connection broke") from None
    finally:
        _measure(job, attempt)


def _measure(job: Job, attempt: Attempt) -> None:
    call, metrics, playback = job.call, job.call.gateway.metrics, attempt.playback
    if not attempt.begun:
        return
    labels = call.model, attempt.backend.revision.name, call.caller.name
    metrics.characters.labels(*labels).inc(len(job.speech.text))
    metrics.audio_seconds.labels(*labels).inc(attempt.listener.seconds)
    if job.stream and playback.first_audio is not None:
        metrics.gap.labels(*labels).observe(playback.longest_gap)
        playback.longest_gap = 0
        if not job.resumed:
            metrics.first_audio.labels(*labels).observe(playback.first_audio - job.asked)


def _failures(failed: list[tuple[Backend, EngineFaultError]]) -> list[Failure]:
    return [Failure(backend.url, error.fault) for backend, error in failed]


def _given_up(error: EngineFaultError) -> RefusedError:
    if error.may_be_callers:
        return RefusedError(400, "invalid_request", error.said)
    status = {"unreachable": 503, "timeout": 504}.get(error.fault, 502)
    message = f"No engine gave a usable response. Of the last: {error}. {error.said}".strip()
    return RefusedError(status, error.fault, message, retry_after=1 if status == 503 else None)


def _record(call: Call, failed: list[tuple[Backend, EngineFaultError]], answered: bool) -> None:
    blamed = to_blame(_failures(failed), answered)
    for backend, error in failed:
        if error.may_be_callers and not answered:
            continue
        call.gateway.metrics.faults.labels(call.model, backend.revision.name, call.caller.name, error.fault).inc()
        fields = {"model": call.model, "pod": backend.endpoint.name, "client": call.caller.name, "fault": error.fault}
        log.warning("A response was not usable: %s.", error, extra={"fields": fields})
        if backend.url in blamed:
            call.gateway.directory.note(backend, failed=True)
