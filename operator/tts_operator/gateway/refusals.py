"""What a caller is told when it gets no pod, or no usable response from one."""

import aiohttp

from tts_operator.canary.client.events import error_text, parse_json
from tts_operator.errors import EngineFaultError, RefusedError
from tts_operator.gateway.scheduler import Reason

_ERROR_BYTES = 2**16
_REFUSALS: dict[Reason, str] = {
    "capacity": "Every pod of this model is at its capacity.",
    "queue_full": "Every pod of this model is at its capacity, and its queue is full.",
    "client_concurrency": "This client has as many requests in progress as its maxConcurrency allows.",
    "client_characters": "This client has sent as much text as its charactersPerMinute allows.",
    "no_pod": "This model has no ready pod.",
}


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
        raise EngineFaultError("engine_error", "it refused the gateway's key", wrong_key=True)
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


def given_up(error: EngineFaultError) -> RefusedError:
    if error.may_be_callers:
        return RefusedError(400, "invalid_request", error.said)
    status = {"unreachable": 503, "timeout": 504}.get(error.fault, 502)
    message = f"No engine gave a usable response. Of the last: {error}. {error.said}".strip()
    return RefusedError(status, error.fault, message, retry_after=1 if status == 503 else None)


def broken_off(error: EngineFaultError) -> RefusedError:
    return RefusedError(502, error.fault, f"The engine's stream was not usable: {error}. {error.said}".strip())
