"""Which pods have which voices, and whose they are.

An engine knows no owners, so a client's uploads are stored under a prefix with its name. It cannot name another's
voice, or one of the deployment's own, in a request that changes it. Nothing is kept here that the engines do not list.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

import aiohttp

from tts_operator.api.base import Json
from tts_operator.api.routes import ClientRoute
from tts_operator.api.wording import quote
from tts_operator.errors import RefusedError
from tts_operator.gateway.call import ANONYMOUS, Call, Gateway
from tts_operator.gateway.directory import Backend
from tts_operator.gateway.speech import take_voice

PATH = "/v1/audio/voices"
FRESH_SECONDS = 1.0
"""How long a listing is trusted to say that a pod lacks a voice."""
_REFRESH_SECONDS = 10
_LISTING_TIMEOUT = aiohttp.ClientTimeout(total=2)
_PRIVATE = re.compile(r"\s*_client_", re.IGNORECASE)
_IN_A_MESSAGE = re.compile(r"""(, )?_client_[^,'"]*""", re.IGNORECASE)

FindVoice = Callable[[], Awaitable[frozenset[str] | None]]
"""Names a request's voice as the engines know it. Gives the pods that have it, if some do not."""


def prefix_of(client: ClientRoute) -> str:
    """A client's name has no underscore, so no prefix begins with another."""
    return "" if client is ANONYMOUS else f"_client_{client.name}_"


def is_private(name: str) -> bool:
    return bool(_PRIVATE.match(name))


def without_private(message: str) -> str:
    """An engine that refuses a voice lists all that it has, other clients' included."""
    return _IN_A_MESSAGE.sub("", message).replace(": , ", ": ")


@dataclass(slots=True)
class Listing:
    names: dict[str, str] = field(default_factory=dict)
    """By their lower case, which is how the engine compares them."""
    uploads: list[Json] = field(default_factory=list)
    asked: float = -float("inf")
    answered: float = -float("inf")
    """When the request was sent whose answer this is."""
    task: asyncio.Task[None] | None = None


class Voices:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._listings: WeakKeyDictionary[Backend, Listing] = WeakKeyDictionary()

    def finder(self, call: Call, fields: Json) -> FindVoice:
        name = take_voice(fields)
        if name is not None and is_private(name):
            raise RefusedError(404, "voice_not_found", f"The voice {quote(name)} does not exist.", param="voice")
        return partial(self._find, call, fields, name)

    async def _find(self, call: Call, fields: Json, name: str | None) -> frozenset[str] | None:
        if name is None:
            return None
        directory = self._gateway.directory
        aliases = directory.routes.aliases.voices
        fields["voice"] = name = next((to for alias, to in aliases.items() if alias.lower() == name.lower()), name)
        shared, own = name.lower(), (prefix_of(call.caller) + name).lower()
        pods = list(directory.usable(call.model).values())
        if all(shared in map(str.lower, pod.revision.voices) for pod in pods):
            return None

        known = [self._listing(pod, _REFRESH_SECONDS).names for pod in pods]
        if not any(all(it in names for names in known) for it in (own, shared)):
            await self.listings(pods, FRESH_SECONDS)
        for stored, spelt in ((own, prefix_of(call.caller) + name), (shared, name)):
            if holders := frozenset(pod.url for pod in pods if stored in self._listings[pod].names):
                fields["voice"] = spelt
                return None if len(holders) == len(pods) and stored == shared else holders
        return None

    async def listings(self, pods: list[Backend], max_age: float) -> list[Listing]:
        listings = [self._listing(pod, max_age) for pod in pods]
        if tasks := [it.task for it in listings if it.task and not it.task.done()]:
            await asyncio.wait(tasks)
        return listings

    def _listing(self, pod: Backend, max_age: float) -> Listing:
        """What is known now. If that is too old, a newer one is on its way."""
        listing = self._listings.setdefault(pod, Listing())
        if (now := time.monotonic()) - listing.asked >= max_age:
            listing.asked = now
            listing.task = asyncio.create_task(self._fetch(pod, listing, now))
        return listing

    async def _fetch(self, pod: Backend, listing: Listing, asked: float) -> None:
        """A pod that does not answer keeps its last listing."""
        session, headers = self._gateway.session, pod.credentials
        try:
            async with session.get(
                pod.url + PATH, headers=headers, timeout=_LISTING_TIMEOUT, allow_redirects=False
            ) as reply:
                body = await reply.json()
            uploads = [it for it in body.get("uploaded_voices", []) if isinstance(it["name"], str)]
            names = {name.lower(): name for name in [*(it["name"] for it in uploads), *body["voices"]]}
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError, AttributeError):
            return
        if asked >= listing.answered:
            listing.names, listing.uploads, listing.answered = names, uploads, asked
