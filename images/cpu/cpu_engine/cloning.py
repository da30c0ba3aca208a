"""Piper cannot clone. The nearest it gets is the voice whose pitch is closest to the reference's."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
import soxr

from cpu_engine.voices import Voice
from cpu_engine.work import Samples

RATE = 8000
FRAME = 400
LOWEST_HZ, HIGHEST_HZ = 60, 400
PROBE_PHONEMES = "wiː wɜːɹ ɐwˈeɪ ɐ jˈɪɹ ɐɡˈəʊ, ɪn mˈeɪ."


def nearest_voice(voices: Mapping[str, Voice], reference: Samples, sample_rate: int) -> str:
    """A reference with no pitch gets the default voice."""
    wanted = median_pitch(reference, sample_rate)
    if wanted is None:
        return next(iter(voices))
    return min(voices, key=lambda name: abs(math.log(_pitch_of(voices[name]) / wanted)))


def median_pitch(samples: Samples, sample_rate: int) -> float | None:
    """In hertz, from the autocorrelation of the loud, periodic frames."""
    audio = soxr.resample(samples, sample_rate, RATE)
    frames = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME)
    frames = frames - frames.mean(axis=1, keepdims=True)
    correlation = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * FRAME)) ** 2)
    energy = correlation[:, 0]
    shortest = RATE // HIGHEST_HZ
    candidates = correlation[:, shortest : RATE // LOWEST_HZ]
    voiced = (candidates.max(axis=1) > 0.4 * energy) & (energy > 0.02 * energy.max(initial=0))
    if not voiced.any():
        return None
    return RATE / float(np.median(candidates[voiced].argmax(axis=1) + shortest))


@cache
def _pitch_of(voice: Voice) -> float:
    latents, _ = voice.encode(PROBE_PHONEMES)
    return median_pitch(voice.decode(latents, 0, latents.shape[2]), voice.config.sample_rate) or math.inf
