"""The codes between talker and codec.

A frame stands for 80 ms of audio, as with the real models. Its codes carry the text, a line for each phrase, and are
blank once that has been sent. The codec plays a phrase when its line is complete and the one before has ended, and the
talker sends just as many frames as that takes. So nothing but the connector tells the codec what to say.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from cpu_engine.text import split_phrases
from cpu_engine.work import Samples
from omni_cpu.piper.speakers import FRAME_SECONDS, Phrase, Speakers

BLANK = 1
"""A code is its byte plus this, since upstream takes a frame of zeros for padding."""

_LATENTS_AT_ONCE = 64
# Exact zeros would look like a lost buffer.
_ROOM_TONE = 2e-4

Frame = list[int]


def encode(speakers: Speakers, speaker: int, text: str, width: int) -> Iterator[Frame]:
    """Lazy, so that a long text does not hold up the other requests of its batch."""
    lines = [f"{speaker} {phrase}\n".encode() for _, phrase in split_phrases(text)]
    data = b"".join(lines)
    sent = read = end = 0
    for line in lines:
        read += len(line)
        phrase = _read_line(speakers, line)
        end = max(end, (read - 1) // width) + (phrase.frames if phrase else 1)
        for frame in range(sent, end):
            yield [byte + BLANK for byte in data[frame * width : (frame + 1) * width].ljust(width, b"\0")]
        sent = end


def _read_line(speakers: Speakers, line: bytes) -> Phrase | None:
    speaker, _, text = line.decode(errors="ignore").partition(" ")
    # A caller that sets min_tokens, or a lost chunk, leaves lines that are not whole.
    known = speaker in map(str, range(len(speakers.names)))
    return speakers.phrase(int(speaker), text) if known else None


class Decoder:
    """The state of one request in the codec."""

    def __init__(self, speakers: Speakers, sample_rate: int) -> None:
        self._speakers, self._rate = speakers, sample_rate
        self._size = round(FRAME_SECONDS * sample_rate)
        self._unread = b""
        self._lines: deque[bytes] = deque()
        self._playing: Iterator[Samples] = iter(())
        self._noise = np.random.default_rng(0)

    def decode(self, frames: Iterable[Frame]) -> Samples:
        return np.concatenate([np.zeros(0, np.float32), *map(self._decode_frame, frames)])

    def _decode_frame(self, frame: Frame) -> Samples:
        self._unread += bytes(code - BLANK for code in frame if BLANK < code < BLANK + 256)
        *lines, self._unread = self._unread.split(b"\n")
        self._lines += lines
        audio = next(self._playing, None)
        if audio is None and self._lines and (phrase := _read_line(self._speakers, self._lines.popleft())):
            self._playing = self._play(phrase)
            audio = next(self._playing)
        tone = _ROOM_TONE * self._noise.standard_normal(self._size, np.float32)
        return tone if audio is None else tone + audio

    def _play(self, phrase: Phrase) -> Iterator[Samples]:
        """The phrase's frames of audio, decoded a piece at a time."""
        resampler = soxr.ResampleStream(phrase.voice.config.sample_rate, self._rate, 1)
        audio, start, length = np.zeros(0, np.float32), 0, phrase.latents.shape[2]
        for _ in range(phrase.frames):
            while len(audio) < self._size and start < length:
                piece = phrase.voice.decode(phrase.latents, start, start + _LATENTS_AT_ONCE)
                start += _LATENTS_AT_ONCE
                audio = np.append(audio, resampler.resample_chunk(piece, last=start >= length))
            yield np.pad(audio[: self._size], (0, max(0, self._size - len(audio))))
            audio = audio[self._size :]
