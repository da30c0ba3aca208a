"""`POST /v1/audio/speech/batch`.

An engine starts all items of a batch at once, which would take it past its capacity. So each is sent as a request
of its own.
"""

import asyncio
import base64
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from aiohttp import web

from tts_operator.api.base import Json
from tts_operator.errors import RefusedError
from tts_operator.gateway.attempts import speak
from tts_operator.gateway.call import Call
from tts_operator.gateway.job import Attempt, Job
from tts_operator.gateway.relay import post_speech
from tts_operator.gateway.responses import encode, error_object, send_json
from tts_operator.gateway.speech import parse_object, read_speech, require_short, take_voice
from tts_operator.gateway.voices import Voices

PATH = "/v1/audio/speech/batch"
MAX_ITEMS = 32
"""As in the engine."""
_ITEMS_AT_ONCE = 8
_BYTES_AT_ONCE = 8 * 2**20
"""Each item's request has its own copy of the fields that they share, such as reference audio."""
_COUNTS = ("input", "output", "total", "input-text", "input-audio")
_NOT_IN_A_BATCH = ("stream", "stream_format")
_ITEM_WAIT_SECONDS = 300
"""Once a batch is admitted, its other items wait behind streams and each other."""


async def create_batch(call: Call, voices: Voices) -> web.StreamResponse:
    call.transport = "batch"
    body = await call.body()
    defaults, at_once = parse_object(body), min(_ITEMS_AT_ONCE, _BYTES_AT_ONCE // len(body) or 1)
    del body
    model = call.gateway.directory.model_for(call.caller, defaults.get("model"))
    call.model = model.name
    items = defaults.pop("items", None)
    if not (isinstance(items, list) and 0 < len(items) <= MAX_ITEMS and all(isinstance(it, dict) for it in items)):
        raise RefusedError(400, "invalid_value", f"items must be a list of 1 to {MAX_ITEMS} objects.", param="items")

    defaults["voice"] = take_voice(defaults)
    requests = [_merged(defaults, item) for item in items]
    speeches = [read_speech(fields, model.text_field) for fields in requests]
    characters = sum(len(speech.text) for speech in speeches)
    require_short(characters)
    jobs = []
    for fields, speech in zip(requests, speeches, strict=True):
        find = voices.finder(call, fields)
        jobs.append(Job(call=call, speech=speech, stream=False, asked=call.started, find_voice=find, characters=0))
    jobs[0] = replace(jobs[0], characters=characters)
    jobs[1:] = [replace(job, queue_seconds=_ITEM_WAIT_SECONDS) for job in jobs[1:]]
    results = await _Batch(call, requests, at_once).run(jobs)
    return await send_json(call, _pieces(results))


def _merged(defaults: Json, item: Json) -> Json:
    item["voice"] = take_voice(item)
    given = [*defaults.items(), *item.items()]
    return {name: value for name, value in given if value is not None and name not in _NOT_IN_A_BATCH}


class _Batch:
    def __init__(self, call: Call, requests: list[Json], at_once: int) -> None:
        self._call, self._requests = call, requests
        self._admitted = asyncio.Event()
        self._at_once = asyncio.Semaphore(at_once)

    async def run(self, jobs: list[Job]) -> list[Json]:
        tasks = [asyncio.create_task(self._result(index, job)) for index, job in enumerate(jobs)]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _result(self, index: int, job: Job) -> Json:
        """The first item's refusal is the batch's. After that, an item fails alone, as in the engine."""
        if index:
            await self._admitted.wait()
        try:
            async with self._at_once:
                return await speak(job, partial(self._try_on, self._requests[index])) | {"index": index}
        except RefusedError as error:
            if not self._admitted.is_set():
                raise
            return {"index": index, "status": "error", "error": error_object(error)["message"]}

    async def _try_on(self, fields: Json, attempt: Attempt) -> Json:
        self._admitted.set()
        audio = bytearray()
        try:
            async with post_speech(self._call, attempt, fields) as reply:
                async for chunk in reply.content.iter_any():
                    attempt.listener.add(chunk)
                    self._call.hold(len(chunk))
                    audio += chunk
            attempt.listener.finish()
        except BaseException:
            self._call.try_to_hold(-len(audio))
            raise
        attempt.begun = True
        result = {"status": "success", "audio_data": audio, "media_type": reply.content_type}
        return result | _usage(reply.headers)


def _usage(headers: Mapping[str, str]) -> Json:
    """The engine gives a single request's counts in headers."""
    try:
        counts = {name: int(headers[f"X-VLLM-OMNI-{name}-TOKENS"]) for name in _COUNTS}
    except (KeyError, ValueError):
        return {}
    usage: Json = {f"{name}_tokens": counts[name] for name in ("input", "output", "total")}
    details = {"text_tokens": counts["input-text"], "audio_tokens": counts["input-audio"]}
    return {"usage": usage | {"input_token_details": details}}


def _pieces(results: list[Json]) -> Iterator[bytes]:
    succeeded = sum(it["status"] == "success" for it in results)
    counts = {"total": len(results), "succeeded": succeeded, "failed": len(results) - succeeded}
    yield encode({"id": f"speech-batch-{secrets.token_hex(8)}", **counts})[:-1] + b',"results":['
    for result in results:
        audio = {"audio_data": base64.b64encode(result["audio_data"]).decode()} if "audio_data" in result else {}
        yield b"," * bool(result["index"]) + encode(result | audio)
    yield b"]}"
