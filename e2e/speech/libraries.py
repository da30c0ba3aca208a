"""A voice library's folder, filled as a user would fill it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from tts_operator.canary.client.references import REFERENCES, Reference

HIGH, LOW = REFERENCES
"""The CPU engines answer the first as `ljspeech`, and the second as `john`."""


def encoded(
    reference: Reference, kind: str = "WAV", seconds: float | None = None, gain: float = 1, channels: int = 1
) -> bytes:
    samples, rate = soundfile.read(reference.path)
    file = io.BytesIO()
    samples = gain * np.resize(samples, int(seconds * rate) if seconds else len(samples))
    soundfile.write(file, np.column_stack([samples] * channels), rate, format=kind)
    return file.getvalue()


@dataclass(frozen=True)
class Folder:
    path: Path

    def add(self, name: str, reference: Reference, clip: bytes | None = None, suffix: str = ".wav") -> None:
        (self.path / f"{name}.txt").write_text(reference.text)
        (self.path / f"{name}{suffix}").write_bytes(reference.wav if clip is None else clip)

    def add_many(self, names: Sequence[str], clip: bytes) -> None:
        for name in names:
            self.add(name, HIGH, clip)

    def remove(self, name: str) -> None:
        for file in self.path.glob(f"{name}.*"):
            file.unlink()
