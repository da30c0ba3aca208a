"""What travels through the pipeline: an utterance becomes a job, and a job becomes chunks."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Delivery:
    """How the caller wants the audio."""

    sample_rate: int
    speed: float = 1.0
    streaming: bool = False


@dataclass(frozen=True)
class Utterance:
    text: str
    voices: tuple[str, str]
    """The voices of a dialogue's two speakers. Plain text uses the first."""
    delivery: Delivery
    timestamps: bool = False


class WordSpan(NamedTuple):
    """A word's place among its phrase's phonemes."""

    word: str
    start: int
    end: int


class WordTime(NamedTuple):
    word: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Phrase:
    """One breath of speech: the unit that the talker sends to the codec."""

    voice: str
    phonemes: str
    words: tuple[WordSpan, ...] = ()


@dataclass(frozen=True)
class Job:
    request_id: str
    phrases: tuple[Phrase, ...]
    delivery: Delivery


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    """Shaped (frames, channels)."""
    sample_rate: int
    words: tuple[WordTime, ...] = ()
    """Timed from the start of the whole response."""
    replica: int = 0

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1])

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


def join(chunks: Sequence[Chunk]) -> Chunk:
    return replace(
        chunks[0],
        samples=np.concatenate([chunk.samples for chunk in chunks]),
        words=tuple(word for chunk in chunks for word in chunk.words),
    )


class Codec(Protocol):
    """Stage 1, in this process or in others."""

    @property
    def alive(self) -> bool: ...

    def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        """Yields at least one chunk, or raises EngineError."""
