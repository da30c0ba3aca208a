"""What the routes share, and the checks that turn a request into an utterance."""

from dataclasses import dataclass

from cpu_engine.api.casting import Casting
from cpu_engine.api.schema import Settings
from cpu_engine.command import Options
from cpu_engine.deploy import Deploy
from cpu_engine.errors import RequestError
from cpu_engine.metrics import Metrics
from cpu_engine.pipeline import Pipeline
from cpu_engine.work import Delivery, Utterance

TELEPHONE_RATE = 8000
MAX_INPUT_CHARACTERS = 20_000


@dataclass(frozen=True)
class Service:
    options: Options
    deploy: Deploy
    pipeline: Pipeline
    casting: Casting
    metrics: Metrics

    def check_model(self, settings: Settings) -> None:
        if settings.model and settings.model not in self.options.served_model_name:
            raise RequestError(f"The model `{settings.model}` does not exist.", 404, "model")

    def check_timestamps(self, settings: Settings) -> None:
        if settings.word_timestamps and not self.options.forced_aligner:
            raise RequestError("word_timestamps needs a server started with --forced-aligner")

    async def utterance(
        self,
        text: str,
        settings: Settings,
        *,
        streaming: bool,
        sample_rate: int | None = None,
        second_reference: str | None = None,
    ) -> Utterance:
        if not text.strip():
            raise RequestError("Input text cannot be empty")
        if len(text) > MAX_INPUT_CHARACTERS:
            raise RequestError(f"The input has {len(text)} characters; the limit is {MAX_INPUT_CHARACTERS}")
        native = self.deploy.sample_rate
        if sample_rate not in (None, native, TELEPHONE_RATE):
            raise RequestError(f"sample_rate must be {TELEPHONE_RATE} or {native}, not {sample_rate}")
        voices = await self.casting.cast(settings.voice, settings.ref_audio, second_reference)
        delivery = Delivery(sample_rate or native, settings.speed or 1.0, streaming)
        return Utterance(text, voices, delivery, settings.word_timestamps)
