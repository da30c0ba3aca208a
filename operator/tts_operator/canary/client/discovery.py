"""Finds out how to ask a server for speech: its model, voices, audio format and transports.

The command line does this before a run. In the cluster the recipe says it all, and all of it is required.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from urllib.parse import urlencode

from tts_operator.api.base import Json
from tts_operator.api.canary import CanaryConfig, CanarySettings, SpeechProfile
from tts_operator.canary.client.plan import Planner
from tts_operator.canary.client.response import Response
from tts_operator.canary.client.session import Client, connect, lacks
from tts_operator.canary.faults import SPORADIC_FAULTS, Finding
from tts_operator.canary.report import Report
from tts_operator.canary.verdict import conclude
from tts_operator.canary.wav import read_wav
from tts_operator.errors import CanaryError, WaitLimitError, WavError

PLACEHOLDER_VOICES = ("", "default", "none", "auto", "random")
# Servers that copy OpenAI's API and list nothing usually accept its names.
OPENAI_MODEL, OPENAI_VOICE = "tts-1", "alloy"
DESCRIBED_VOICE = {"task_type": "VoiceDesign", "instructions": "A calm adult voice that speaks clearly."}
MOST_MODELS_TRIED = 4
# Until the format is known, it only sets how many bytes a response may have.
UNKNOWN_FORMAT = SpeechProfile(sample_rate=48000, channels=2)


class Recipe(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def model_name(self) -> str: ...
    @property
    def speech(self) -> SpeechProfile: ...


@dataclass(frozen=True)
class Target:
    """What the user said about the server."""

    url: str
    settings: CanarySettings
    model: str | None = None
    recipe: Recipe | None = None
    transports: Sequence[str] = ()
    """Required whether or not the server has them."""
    voices: Sequence[str] = ()


@dataclass
class Discovery:
    config: CanaryConfig | None = None
    """None if no run can be made. `findings` or `inconclusive_reason` then says why."""
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Faults of the server in the trial requests."""
    inconclusive_reason: str | None = None

    def added_to(self, report: Report) -> Report:
        """A fault in a trial request fails a run that found none of its own."""
        update: Json = {"notes": [*self.notes, *report.notes]}
        if self.findings and report.verdict != "fail":
            message = conclude(report.subject, [], findings=self.findings).message
            update |= {"verdict": "fail", "message": message, "findings": self.findings}
        return report.model_copy(update=update)


async def built_in_voices(client: Client) -> list[str]:
    """The voices that the server lists, without uploaded ones, aliases and placeholders. Empty on any error."""
    try:
        return _built_in(await _list_voices(client, client.config.model_name))
    except WaitLimitError:
        return []


async def _list_voices(client: Client, model: str) -> Any:
    """A gateway lists the voices of all its models unless it is asked about one. An engine ignores the query."""
    return await client.get("/v1/audio/voices" + (f"?{urlencode({'model': model}, errors='replace')}" if model else ""))


def _built_in(listing: Any) -> list[str]:
    """An alias would count as a second voice with the same speaker."""
    others = [*_names(listing, "uploaded_voices"), *_names(listing, "aliases")]
    left_out = {*PLACEHOLDER_VOICES, *map(str.lower, others)}
    return [name for name in _names(listing, "voices") if name.lower() not in left_out]


async def discover(
    target: Target, recipe_of: Callable[[str], Recipe | None], api_key: str | None, stall_timeout: float
) -> Discovery:
    """Raises InputError for unusable settings. Trial requests go one at a time, and their words are not judged."""
    found = Discovery()
    unknown = CanaryConfig(url=target.url, model_name="", profile=UNKNOWN_FORMAT, settings=target.settings)
    async with connect(unknown, api_key, stall_timeout) as client:
        try:
            found.config = await _Trials(client, target, found).config(recipe_of)
        except CanaryError as error:
            found.inconclusive_reason = str(error)
    if client.waiting.seconds:
        found.notes.append(f"Waited {client.waiting.seconds:.1f} s for the server to be ready.")
    return found


@dataclass
class _Trials:
    client: Client
    target: Target
    found: Discovery

    async def config(self, recipe_of: Callable[[str], Recipe | None]) -> CanaryConfig | None:
        target = self.target
        models = await self._models()
        model, recipe = _choose_recipe(target, models, recipe_of)
        if recipe is None:
            config = await self._without_recipe(list(models))
        else:
            config = self._config(model, recipe.speech)
            if target.recipe is None:
                self.found.notes.append(f"Using the recipe {recipe.name} for the model {model}.")
            if not target.transports and not await self._speaks(config):
                return config  # Nothing shows that a transport is missing, so the run tries them all.
        if config is None:
            return None
        return _with_transports(config, target.transports or await self._transports(config))

    async def _models(self) -> dict[str, str]:
        """Each model's name, and what it was loaded from."""
        if self.target.model and self.target.recipe:
            return {self.target.model: ""}
        cards = [each for each in _items(await self.client.get("/v1/models"), "data") if isinstance(each, dict)]
        listed = {str(card["id"]): str(card.get("root") or "") for card in cards if card.get("id")}
        return {self.target.model: listed.get(self.target.model, "")} if self.target.model else listed

    def _config(self, model: str, profile: SpeechProfile) -> CanaryConfig:
        return self.client.config.model_copy(update={"model_name": model, "profile": profile})

    async def _ask(self, config: CanaryConfig, transport: str) -> Response:
        config = _with_transports(config, [transport])
        (response,) = await replace(self.client, config=config).send(Planner(config, seed=0).load(1))
        return response

    def _record(self, failure: Finding | None) -> None:
        """The run may not meet the fault again, as when only a server's first request fails."""
        if failure and failure.fault not in SPORADIC_FAULTS:
            self.found.findings.append(_in_trial(failure))

    async def _speaks(self, config: CanaryConfig) -> bool:
        whole = await self._ask(config, "whole")
        if whole.inconclusive_reason:
            raise CanaryError(whole.inconclusive_reason)
        self._record(whole.failure)
        return whole.failure is None or whole.failure.fault in SPORADIC_FAULTS

    async def _transports(self, config: CanaryConfig) -> list[str]:
        """Those that the server has. It has just served a whole response, so a refusal is about the transport."""
        kept: list[str] = []
        for transport in config.profile.transports:
            if transport != "whole":
                response = await self._ask(config, transport)
                if response.refusal:
                    self.found.notes.append(f"Skipped {transport}: {lacks(transport, response)}.")
                    continue
                self._record(response.failure)
            kept.append(transport)
        return kept or ["whole"]

    async def _without_recipe(self, listed: list[str]) -> CanaryConfig | None:
        """Tries the ways of asking until the server accepts one."""
        # A gateway also lists models that do not speak.
        models = sorted(listed, key=lambda name: not any(word in name.lower() for word in ("tts", "speech", "voice")))
        refused: list[Response] = []
        async for model, needs, fields in self._ways(models[:MOST_MODELS_TRIED] or ["", OPENAI_MODEL]):
            config = self._config(model, UNKNOWN_FORMAT.model_copy(update=fields))
            response = await self._ask(config, "whole")
            # An unknown model or voice may get a 404.
            if response.inconclusive_reason and response.status != 404:
                raise CanaryError(response.inconclusive_reason)
            if response.status in (200, None):
                return self._with_format(config, response, needs, len(listed))
            refused.append(response)
        if broken := next((each for each in refused if each.status and each.status >= 500), None):
            self._record(broken.failure)
            return None
        answers = list(dict.fromkeys(each.failure.evidence for each in refused if each.failure))
        if not answers:
            raise CanaryError(refused[0].inconclusive_reason)
        advice = "give --variant, --model or --voice"
        raise CanaryError(f"the server refused every way of asking for speech, so {advice}: {'; '.join(answers[:3])}")

    async def _ways(self, models: list[str]) -> AsyncIterator[tuple[str, str, Json]]:
        for model in models:
            listing = await _list_voices(self.client, model)
            listed = _built_in(listing) or _names(listing, "voices")
            for needs, fields in _ways_to_ask([*dict.fromkeys([*self.target.voices[:1], *listed[:1], OPENAI_VOICE])]):
                yield model, needs, fields

    def _with_format(self, config: CanaryConfig, response: Response, needs: str, listed: int) -> CanaryConfig | None:
        try:
            audio, _ = read_wav(bytes(response.data))
        except WavError as error:
            unreadable = Finding(fault="bad_header", evidence=str(error))
            empty = Finding(fault="empty", evidence="the response has no audio")
            self.found.findings.append(_in_trial(response.failure or (unreadable if response.data else empty)))
            return None
        if audio.channels > 2:
            raise CanaryError(f"the server sends {audio.channels} channels, and only mono and stereo can be judged")
        self._record(response.failure)
        notes, model = self.found.notes, config.model_name
        if listed == 0:
            notes.append(f"The server lists no model, so requests name {model or 'none'}.")
        elif listed > 1:
            notes.append(f"The server lists {listed} models, and {model} is checked. Choose another with --model.")
        sound = f"{audio.rate} Hz {'mono' if audio.channels == 1 else 'stereo'}"
        notes.append(f"No recipe matches, so the format of the first response is expected: {sound}.")
        if needs:
            notes.append(f"The server refused a plain request, so requests carry {needs}.")
        profile = config.profile.model_copy(update={"sample_rate": audio.rate, "channels": audio.channels})
        return self._config(model, profile)


def _choose_recipe(
    target: Target, models: dict[str, str], recipe_of: Callable[[str], Recipe | None]
) -> tuple[str, Recipe | None]:
    """The model to ask for, and its recipe."""
    known = {name: recipe for name, root in models.items() if (recipe := recipe_of(name) or recipe_of(root))}
    if target.recipe is None:
        return next(iter(known.items()), ("", None))
    matching = (name for name, recipe in known.items() if recipe.model_name == target.recipe.model_name)
    return next(iter(models)) if len(models) == 1 else next(matching, target.recipe.model_name), target.recipe


def _ways_to_ask(voices: list[str]) -> Iterator[tuple[str, Json]]:
    """What a request carries besides its text, in words and as fields of a profile."""
    cloning = {"reference": "required", "reference_text": True}
    yield "", {}
    for voice in voices:
        yield f"the voice {voice}", {"request": {"voice": voice}}
    yield "a reference clip and its transcript", cloning
    yield "a reference clip", {"reference": "required"}
    yield f"a reference clip and the voice {voices[0]}", {**cloning, "request": {"voice": voices[0]}}
    yield "a description of the voice", {"request": DESCRIBED_VOICE}


def _with_transports(config: CanaryConfig, transports: Sequence[str]) -> CanaryConfig:
    return config.model_copy(update={"profile": config.profile.model_copy(update={"transports": list(transports)})})


def _in_trial(failure: Finding) -> Finding:
    return failure.model_copy(update={"evidence": f"in a trial request, {failure.evidence}"})


def _items(listing: Any, key: str) -> list[Any]:
    items = listing.get(key) if isinstance(listing, dict) else None
    return items if isinstance(items, list) else []


def _names(listing: Any, key: str) -> list[str]:
    """Servers list a voice as its name, or as an object."""
    names = (
        each.get("id") or each.get("voice_id") or each.get("name") if isinstance(each, dict) else each
        for each in _items(listing, key)
    )
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))
