"""The checkpoint's voices, made deterministic so that talker and codec agree on how long a phrase lasts."""

import math
from dataclasses import dataclass

from cpu_engine.cloning import nearest_voice
from cpu_engine.text import PUNCTUATION, to_phonemes
from cpu_engine.voices import Voice, find_voices
from cpu_engine.work import Samples

FRAME_SECONDS = 0.08
_PAUSE_FRAMES = 2


@dataclass(frozen=True)
class Phrase:
    voice: Voice
    latents: Samples

    @property
    def frames(self) -> int:
        """With the pause that follows it."""
        config = self.voice.config
        seconds: float = self.latents.shape[2] * config.hop_length / config.sample_rate
        return math.ceil(seconds / FRAME_SECONDS) + _PAUSE_FRAMES


class Speakers:
    """A speaker is the index of a voice."""

    def __init__(self, model: str) -> None:
        self._voices = find_voices(model)
        for voice in self._voices.values():
            voice.config.noise_scale = voice.config.noise_w_scale = 0
        self.names = list(self._voices)

    def load(self) -> None:
        for voice in self._voices.values():
            voice.load()

    def nearest(self, reference: Samples, sample_rate: int) -> int:
        return self.names.index(nearest_voice(self._voices, reference, sample_rate))

    def phrase(self, speaker: int, text: str) -> Phrase | None:
        """None for text in which nothing can be pronounced."""
        voice = self._voices[self.names[speaker]]
        phonemes = to_phonemes(voice, text)
        return Phrase(voice, voice.encode(phonemes)[0]) if phonemes.strip(PUNCTUATION) else None
