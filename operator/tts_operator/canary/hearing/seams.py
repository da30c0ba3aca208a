"""Faults where chunks meet: holes and clicks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tts_operator.canary.audio import Audio, Samples, blocks, runs
from tts_operator.canary.faults import Finding

SHORTEST_HOLE_SECONDS = 0.02
LOUD_EDGE = 0.12
ORDER = 16
SHORTEST_CHUNK_SECONDS = 0.07


def hole(audio: Audio) -> Finding | None:
    """Digital silence that interrupts a sound. Between sentences it is fine: there the sound has faded."""
    samples, edge = audio.mono, audio.rate // 200
    silent = runs(np.abs(samples) < min(1e-4, 1e-3 * audio.level))
    for start, end in silent[np.diff(silent)[:, 0] >= SHORTEST_HOLE_SECONDS * audio.rate]:
        if start < edge or end > len(samples) - edge:
            continue
        quieter, louder = sorted(side.std() for side in (samples[start - edge : start], samples[end : end + edge]))
        if louder > 4 * LOUD_EDGE * audio.level or quieter > LOUD_EDGE / 2 * audio.level:
            evidence = f"{1000 * (end - start) / audio.rate:.0f} ms of zeros in the middle of a sound"
            return Finding(fault="zeroed_chunk", evidence=evidence, at_seconds=round(start / audio.rate, 2))
    return None


@dataclass(frozen=True)
class Jump:
    """A sample that does not follow from those before it."""

    at: int
    sharpness: float
    """Beside the largest surprise in the 12 ms on either side, which span a pitch period."""
    size: float
    """Beside the loudness of the speech."""


def jumps(audio: Audio) -> list[Jump]:
    cell = audio.rate // 1000
    surprises = blocks(np.abs(_unpredictable(audio.mono, 32 * cell)), cell)
    peaks = surprises.max(axis=1)
    around = sliding_window_view(np.pad(peaks, 13, constant_values=np.inf), 27)
    sharpness = peaks / (np.maximum(around[:, :12].max(axis=1), around[:, 15:].max(axis=1)) + 1e-5)
    chosen = (sharpness > 1.5) & (peaks >= around[:, 12:15].max(axis=1)) & (peaks > 0.01 * audio.level)
    return [
        Jump(int(i * cell + surprises[i].argmax()), float(sharpness[i]), float(peaks[i]) / audio.level)
        for i in np.flatnonzero(chosen)
    ]


def _unpredictable(samples: Samples, size: int) -> Samples:
    """What linear prediction leaves over, block by block."""
    padded = np.pad(samples.astype(np.float64), (size // 2, 2 * size))
    count = len(samples) // size + 1
    windows = sliding_window_view(padded, 2 * size)[::size][:count]
    power = np.abs(np.fft.rfft(windows * np.hanning(2 * size))) ** 2
    lags = np.fft.irfft(power)[:, : ORDER + 1]
    lags[:, 0] = lags[:, 0] * (1 + 1e-7) + 1e-9
    steps = np.arange(ORDER)
    weights = np.linalg.solve(lags[:, np.abs(steps[:, None] - steps)], lags[:, 1:, None])[..., 0]
    history = sliding_window_view(windows[:, size // 2 - ORDER : size // 2 + size - 1], ORDER, axis=1)
    residue = windows[:, size // 2 : size // 2 + size] - np.einsum("btk,bk->bt", history, weights[:, ::-1])
    return np.asarray(residue.ravel()[: len(samples)], np.float32)


def clicks(audio: Audio, found: list[Jump]) -> Finding | None:
    """Lips and plosives click too, but softly, and never in time to the sample."""
    loud = [jump for jump in found if jump.sharpness > 5 and jump.size > 1]
    audible = sorted((jump for jump in found if jump.size > 0.05), key=lambda jump: -jump.sharpness)
    period, regular = _in_step(audible[:60], audio)
    if regular:
        evidence = f"{len(regular)} clicks, on a grid of {1000 * period / audio.rate:.0f} ms"
    elif len(loud) >= 3 + audio.seconds // 10:
        evidence = f"{len(loud)} loud clicks"
    else:
        return None
    first = min(jump.at for jump in regular or loud)
    return Finding(fault="clicks", evidence=evidence, at_seconds=round(first / audio.rate, 2))


def _in_step(found: list[Jump], audio: Audio) -> tuple[int, list[Jump]]:
    """The spacing that most jumps keep, if too many keep it for chance."""
    places = np.array([jump.at for jump in found])
    best: tuple[int, list[Jump]] = (0, [])
    for first, second in combinations(sorted(jump.at for jump in found[:16]), 2):
        period = second - first
        if period < SHORTEST_CHUNK_SECONDS * audio.rate:
            continue
        on_grid = [found[i] for i in np.flatnonzero((places - first + 2) % period <= 4)]
        seams = len(audio.mono) / period
        sharp = sum(jump.sharpness > 3 for jump in on_grid)
        if len(on_grid) >= max(3 if sharp >= 3 else 4, seams / 4, len(best[1]) + 1):
            best = (period, on_grid)
    return best
