"""Tells the two reference voices apart by pitch. It cannot tell similar voices apart, nor judge likeness."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tts_operator.canary.asking.references import REFERENCES, Reference
from tts_operator.canary.audio import FRAME, SPEECH_RATE, Samples
from tts_operator.canary.faults import Finding
from tts_operator.canary.wav import read_wav

LOWEST_HZ, HIGHEST_HZ = 60, 400
WINDOW = 3 * FRAME
FEWEST_FRAMES = 10
# As a share of the way from a caller's own reference to the other one.
TOO_FAR = 0.75


def pitch(speech: Samples) -> float | None:
    """The median over the voiced frames, by YIN. None for a whisper."""
    if len(speech) < WINDOW:
        return None
    frames = sliding_window_view(speech, WINDOW)[:: FRAME // 2]
    frames = frames[frames.std(axis=1) > 0.3 * speech.std()]
    lags = np.arange(1, SPEECH_RATE // LOWEST_HZ)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * WINDOW)) ** 2)
    distance = likeness[:, :1] / WINDOW - likeness[:, lags] / (WINDOW - lags)
    distance = distance * lags / (np.cumsum(np.abs(distance), axis=1) + 1e-12)
    # The first dip, not the deepest: twice the period fits as well as the period.
    dips = (distance[:, :-1] < 0.3) & (np.diff(distance) > 0) & (lags[:-1] >= SPEECH_RATE // HIGHEST_HZ)
    periods = lags[dips[dips.any(axis=1)].argmax(axis=1)]
    return SPEECH_RATE / float(np.median(periods)) if len(periods) >= FEWEST_FRAMES else None


@cache
def _pitch_of(reference: Reference) -> float:
    return pitch(read_wav(reference.wav)[0].speech) or 0


def wrong_voice(speech: Samples, start: float, end: float, reference: Reference) -> Finding | None:
    """The first second is judged by itself: a batch can open every clip in one caller's voice."""
    (other,) = set(REFERENCES) - {reference}
    own_hz, other_hz = _pitch_of(reference), _pitch_of(other)
    for part, stop in (("the voice", end), ("the first second", min(start + 1, end))):
        hz = pitch(speech[int(start * SPEECH_RATE) : int(stop * SPEECH_RATE)])
        if hz and np.log(hz / own_hz) / np.log(other_hz / own_hz) > TOO_FAR:
            evidence = f"{part} is at {hz:.0f} Hz: its reference is at {own_hz:.0f}, the other at {other_hz:.0f}"
            return Finding(fault="wrong_voice", evidence=evidence, at_seconds=start)
    return None
