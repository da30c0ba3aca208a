"""The TTSGateway's settings, and what `ttsctl gateway`'s file shares with them."""

from typing import Annotated

from pydantic import Field

from tts_operator.api.base import Model
from tts_operator.api.fields import Duration

ClientName = Annotated[str, Field(max_length=40, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Concurrency = Annotated[int, Field(ge=1, le=100_000)]


class Aliases(Model):
    """Further names that callers may send."""

    models: dict[str, Name] = Field({}, max_length=256)
    """Each alias with the model that it stands for, such as `tts-1: narrator`."""
    voices: dict[str, Name] = Field({}, max_length=256)
    """Each alias with the voice that it stands for, such as `alloy: vivian`. They apply to every model."""


class ClientLimits(Model):
    """An application that calls the gateway. Its limits hold over all replicas together."""

    name: ClientName
    """Names it in metrics, and owns the voices that it uploads."""
    max_concurrency: Concurrency | None = None
    """Its requests that engines work on at once. More wait in the queue. The default is no limit."""
    characters_per_minute: int | None = Field(None, ge=1, le=10**9)
    """Characters of text that it may send in a minute. The default is no limit."""
    models: list[Name] = Field([], max_length=256)
    """The models that it may use. Empty: all."""


class Queue(Model):
    """Where requests wait while every pod is at its capacity."""

    timeout: Duration = "2s"
    """How long a request waits before it gets 429."""
    cold_start_timeout: Duration = "10m"
    """How long a request waits for the first pod of a model that is starting."""
    max_length: int = Field(256, ge=0, le=4096)
    """Requests that may wait for each model."""


class Limits(Model):
    """Bounds on what one caller or one engine can hold."""

    body_mib: int = Field(16, ge=1, le=64, alias="bodyMiB")
    """The largest request body."""
    idle_timeout: Duration = "30s"
    """How long a caller may take to send a request, leave audio unread, or leave a WebSocket silent."""
    engine_timeout: Duration = "1m"
    """How long an engine may send nothing of a stream. A whole response also gets the time that its text could take."""


class GatewaySettings(Model):
    """What means the same on a cluster and off it."""

    aliases: Aliases = Aliases()
    """Further names that callers may send."""
    queue: Queue = Queue()
    """Where requests wait while every pod is at its capacity."""
    limits: Limits = Limits()
    """Bounds on what one caller or one engine can hold."""
    drain_timeout: Duration = "2m"
    """How long a stopping replica waits for its requests and streams to end."""
