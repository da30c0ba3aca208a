"""Request bodies. Like upstream's, they drop the fields that they do not know."""

from typing import Any, Literal, Self, TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator, model_validator

from cpu_engine.errors import RequestError

Format = Literal["wav", "pcm", "flac", "mp3", "opus"]


class Settings(BaseModel):
    """What an HTTP request and a WebSocket session have in common."""

    model: str | None = None
    voice: str | None = Field(None, validation_alias=AliasChoices("voice", "speaker"))
    response_format: Format = "wav"
    speed: float | None = Field(1.0, ge=0.25, le=4)
    ref_audio: str | None = None
    word_timestamps: bool = False

    @field_validator("voice", mode="before")
    @classmethod
    def _custom_voice(cls, voice: Any) -> Any:
        return voice.get("id", voice) if isinstance(voice, dict) else voice

    @property
    def changes_speed(self) -> bool:
        return self.speed not in (None, 1)


class SpeechRequest(Settings):
    input: str
    sample_rate: int | None = Field(None, gt=0)
    stream: bool = False
    stream_format: Literal["sse", "audio"] | None = None
    ref_audio_2: str | None = None

    @property
    def streaming(self) -> bool:
        return self.stream or self.stream_format is not None

    @model_validator(mode="after")
    def _streamable(self) -> Self:
        if self.streaming and self.response_format not in ("wav", "pcm"):
            raise ValueError(f"a stream's response_format is wav or pcm, not {self.response_format}")
        if self.streaming and self.changes_speed:
            raise ValueError("a stream's speed cannot be changed")
        if self.streaming and self.word_timestamps:
            raise ValueError("streams carry word_timestamps only on the WebSocket /v1/audio/speech/stream")
        return self


class SessionConfig(Settings):
    stream_audio: bool = False
    split_granularity: Literal["none", "sentence", "clause"] = "none"

    @model_validator(mode="after")
    def _streamable(self) -> Self:
        if self.stream_audio and (self.response_format != "pcm" or self.changes_speed):
            raise ValueError("stream_audio needs response_format pcm and speed 1")
        return self


Body = TypeVar("Body", bound=Settings)


def validated(schema: type[Body], document: object) -> Body:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        problems = [": ".join([*map(str, item["loc"]), item["msg"]]) for item in error.errors()]
        raise RequestError("; ".join(problems)) from error
