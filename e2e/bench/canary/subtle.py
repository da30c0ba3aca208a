"""Damage that leaves less of a trace than `e2e.damage`: smooth joins, inexact copies, smaller doses.

A fault before the codec comes out like this, since the codec smooths over whatever it is given.
"""

from functools import reduce

import numpy as np
import soxr
from numpy.random import Generator

from e2e.damage import Damage, Samples, chunk, point


def _joined(rate: int, *parts: Samples) -> Samples:
    """With a crossfade of 10 ms at each join."""
    rise = np.linspace(0, 1, rate // 100, dtype=np.float32)
    size = len(rise)

    def join(first: Samples, second: Samples) -> Samples:
        return np.concatenate([first[:-size], first[-size:] * rise[::-1] + second[:size] * rise, second[size:]])

    return reduce(join, parts)


def _pause(rate: int, seconds: float) -> Samples:
    return np.zeros(int(seconds * rate), np.float32)


def _said_again(samples: Samples, rate: int, rng: Generator) -> Samples:
    """A little higher or lower, and so no copy."""
    return np.asarray(soxr.resample(samples, rate, rate * (1 + rng.choice([-1, 1]) * rng.uniform(0.01, 0.04))))


def spliced(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Only the last second is another caller's."""
    own, foreign = point(samples, 1) - rate, point(other, 1) - rate
    return _joined(rate, samples[: max(own, point(samples, 0.5))], other[max(foreign, 0) :])


def wrong_words(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Babble: speech played backwards."""
    part = chunk(samples, rate, rng, 0.6, 1.2)
    return _joined(rate, samples[: part.start], samples[part][::-1], samples[part.stop :])


def noise(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Hiss that rises and falls as the speech did."""
    envelope = np.convolve(np.abs(samples), np.ones(rate // 100) / (rate // 100), "same")
    return np.asarray(envelope * rng.normal(size=len(samples)), np.float32)


def cut_start(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    return _joined(rate, _pause(rate, 0.1), samples[point(samples, 0) + int(rng.uniform(0.3, 0.6) * rate) :])


def cut_end(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    return _joined(rate, samples[: point(samples, 1) - int(rng.uniform(0.3, 0.7) * rate)], _pause(rate, 0.3))


def extra_words(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Babble after the sentence."""
    return _joined(rate, samples, other[chunk(other, rate, rng, 0.8, 1.5)][::-1], _pause(rate, 0.1))


def loop(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    phrase = chunk(samples, rate, rng, 0.6, 1.2)
    again = [_said_again(samples[phrase], rate, rng) for _ in range(rng.integers(1, 4))]
    return _joined(rate, samples[: phrase.stop], *again, samples[phrase.stop :])


def repeated_chunk(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """With hiss over all of it, so that no sample recurs."""
    part = chunk(samples, rate, rng, 0.16, 0.5)
    damaged = _joined(rate, samples[: part.stop], samples[part.start :])
    return damaged + rng.normal(0, 0.03 * samples.std(), len(damaged)).astype(np.float32)


def lost_chunk(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    part = chunk(samples, rate, rng, 0.25, 0.6)
    return _joined(rate, samples[: part.start], samples[part.stop :])


def zeroed_chunk(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    part = chunk(samples, rate, rng, 0.12, 0.5)
    return _joined(rate, samples[: part.start], np.zeros_like(samples[part]), samples[part.stop :])


def clicks(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """No click is added: each chunk is trimmed by a few milliseconds too many."""
    period = min(int(rng.uniform(0.16, 0.4) * rate), len(samples) // 8)
    return samples[np.arange(len(samples)) % period >= int(rng.uniform(0.002, 0.008) * rate)]


def runaway(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """The sentence, then a drone."""
    time = np.arange(int(rng.uniform(3, 6) * rate)) / rate
    drone = np.sin(2 * np.pi * rng.uniform(90, 220) * time + np.sin(2 * np.pi * 3 * time)) ** 3
    return _joined(rate, samples, (0.5 * samples.std() * drone).astype(np.float32))


def clipping(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Two to five samples in a hundred, and resampled afterwards, which ripples the flat tops."""
    ceiling = np.percentile(np.abs(samples), rng.uniform(95, 98))
    clipped = 0.7 * np.clip(samples / ceiling, -1, 1)
    return np.asarray(soxr.resample(soxr.resample(clipped, rate, 22050), 22050, rate), np.float32)


def wrong_rate(samples: Samples, rate: int, other: Samples, rng: Generator) -> Samples:
    """Samples made at half or twice the rate that the header and the recipe agree on."""
    return np.asarray(soxr.resample(samples, rate, rate * rng.choice([0.5, 2])))


SUBTLE: dict[str, Damage] = {
    damage.__name__: damage
    for damage in (
        *(spliced, wrong_words, noise, cut_start, cut_end, extra_words, loop),
        *(repeated_chunk, lost_chunk, zeroed_chunk, clicks, runaway, clipping, wrong_rate),
    )
}
