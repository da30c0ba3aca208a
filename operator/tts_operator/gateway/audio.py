"""Watches one response's audio as it passes: its format, its length, whether it has sound, and its gaps.

Samples are read only until the first sound. After that a chunk costs a few additions.
"""

import math
import struct
from dataclasses import dataclass

from tts_operator.errors import EngineFaultError

_STARTS = {"flac": (b"fLaC",), "opus": (b"OggS",), "mp3": (b"ID3", b"\xff")}
_LONGEST_HEADER = 2**16
_UNKNOWN_SIZE = 0x7FFF0000  # Streaming writers put 0, or some number above this.
_BLOCK_SAMPLES = 1024
_STRIDE = 7
_QUIETEST_SWING = 128  # From peak to peak: -57 dB for a tone.


@dataclass(frozen=True, slots=True)
class Expected:
    format: str
    sample_rate: int
    channels: int
    longest_seconds: float = math.inf
    sound: bool = True
    """False for text with nothing to pronounce."""


class Listener:
    """Each method raises EngineFaultError at the first thing that is wrong."""

    def __init__(self, expected: Expected) -> None:
        self.expected = expected
        self.size = 0
        """Bytes after the header."""
        self._header: bytes | None = b""
        self._header_size = 0
        self._declared_size = 0
        self._byte_rate = math.inf
        self._longest = math.inf
        self._silent = False
        self._loud_blocks = 0

    @property
    def seconds(self) -> float:
        """0 for compressed audio, which is not decoded."""
        return self.size / self._byte_rate

    def add(self, data: bytes) -> None:
        if self._header is not None:
            data = self._after_header(self._header + data)
        if self._silent:
            self._listen(data)
        self.size += len(data)
        if self.size > self._longest:
            raise self._runaway()

    def announce(self, total_bytes: int) -> None:
        """Checks a Content-Length, before the rest of the response has come."""
        if total_bytes - self._header_size > self._longest:
            raise self._runaway()

    def require_sound(self) -> None:
        if not self.expected.sound:
            return
        if not self.size:
            raise EngineFaultError("empty", "it held no audio")
        if self._silent and not (self._loud_blocks and self.size < 4 * _BLOCK_SAMPLES):
            raise EngineFaultError("silence", f"it held {self.seconds:.1f} s of silence")

    def finish(self) -> None:
        self.require_sound()
        if self.size < self._declared_size < _UNKNOWN_SIZE:
            raise EngineFaultError("wrong_format", f"it held {self.size} of {self._declared_size} bytes of audio")

    def _runaway(self) -> EngineFaultError:
        longest = self.expected.longest_seconds
        return EngineFaultError("runaway", f"it ran past {longest:.0f} s, which is far more than its text can take")

    def _after_header(self, data: bytes) -> bytes:
        """Empty until the whole header has come."""
        wanted = self.expected
        self._header = data
        if wanted.format == "wav":
            return self._after_wav_header(data)
        if len(data) < 4:
            return b""
        if data.startswith(b"RIFF") or not data.startswith(_STARTS.get(wanted.format, b"")):
            raise EngineFaultError("wrong_format", "it was not in the format that was asked for")
        self._header = None
        if wanted.format == "pcm":
            self._expect_samples(bits=16)
        return data

    def _after_wav_header(self, data: bytes) -> bytes:
        if len(data) >= 12 and (data[:4], data[8:12]) != (b"RIFF", b"WAVE"):
            raise EngineFaultError("wrong_format", "it was not a WAV file")
        position, form = 12, None
        while position + 8 <= min(len(data), _LONGEST_HEADER):
            name, size = struct.unpack_from("<4sI", data, position)
            position += 8
            if name == b"fmt " and position + 16 <= len(data):
                form = struct.unpack_from("<2xHI6xH", data, position)
            elif name == b"data":
                channels, rate, bits = form or (0, 0, 0)
                if (rate, channels) != (self.expected.sample_rate, self.expected.channels) or not bits:
                    wanted = f"{self.expected.channels} at {self.expected.sample_rate} Hz"
                    raise EngineFaultError("wrong_format", f"it had {channels} channels at {rate} Hz, not {wanted}")
                self._header, self._header_size, self._declared_size = None, position, size
                self._expect_samples(bits)
                return data[position:]
            position += size + size % 2
        if position + 8 > _LONGEST_HEADER:
            raise EngineFaultError("wrong_format", "its WAV header did not end")
        return b""

    def _expect_samples(self, bits: int) -> None:
        self._byte_rate = self.expected.sample_rate * self.expected.channels * bits / 8
        self._longest = self._byte_rate * self.expected.longest_seconds
        self._silent = bits == 16

    def _listen(self, data: bytes) -> None:
        """A constant offset is silence, and so is a single click."""
        start = self.size % 2
        samples = memoryview(data)[start : len(data) - (len(data) - start) % 2].cast("h")
        for at in range(0, len(samples), _BLOCK_SAMPLES):
            block = samples[at : at + _BLOCK_SAMPLES : _STRIDE].tolist()
            self._loud_blocks += max(block) - min(block) >= _QUIETEST_SWING
            if self._loud_blocks >= 2:
                self._silent = False
                return


class Playback:
    """A player that starts at the first audio, and pauses whenever it has run dry."""

    def __init__(self) -> None:
        self.first_audio: float | None = None
        self.longest_gap = 0.0
        self._origin = 0.0
        self._seconds = 0.0

    def delivered(self, seconds: float, now: float) -> None:
        """`seconds` is all the audio so far."""
        if self.first_audio is None:
            self.first_audio = self._origin = now
        elif seconds > self._seconds and (gap := now - self._origin - self._seconds) > 0:
            self._origin += gap
            self.longest_gap = max(self.longest_gap, gap)
        self._seconds = seconds

    def broke_off(self, now: float) -> None:
        """A stream that stalls and never resumes has the longest gap of all."""
        self.longest_gap = max(self.longest_gap, now - self._origin - self._seconds)
