"""Stage 1: phonemes to waveform."""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soxr

from cpu_engine.deploy import Deploy
from cpu_engine.errors import EngineError
from cpu_engine.voices import Voice
from cpu_engine.work import Chunk, Job, Samples, WordTime

log = logging.getLogger(__name__)

LEAD_SECONDS = 0.08
PAUSE_SECONDS = 0.15
# Pauses carry about as much noise as the voices' own: exact zeros would look like a lost buffer.
ROOM_TONE = 2e-4
WHOLE_CHUNK_SECONDS = 4.0
MAX_THREADS = 4


class PiperCodec:
    def __init__(self, voices: Mapping[str, Voice], deploy: Deploy) -> None:
        self.alive = True
        self._voices = voices
        self._deploy = deploy
        default = next(iter(voices.values()))
        default.load()
        self._native_rate = default.config.sample_rate
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "codec")

    async def decode(self, job: Job) -> AsyncGenerator[Chunk]:
        # One chunk at a time goes to the threads, so overlapping requests take turns.
        chunks = self._chunks(job)
        loop = asyncio.get_running_loop()
        while self.alive:
            try:
                chunk = await loop.run_in_executor(self._threads, next, chunks, None)
            except Exception:
                log.exception("Stage 1 died")
                self.alive = False
            else:
                if chunk is None:
                    return
                yield chunk
        raise EngineError("Stage 1 is dead")

    def _chunks(self, job: Job) -> Iterator[Chunk]:
        rate = job.delivery.sample_rate
        resampler = soxr.ResampleStream(self._native_rate, rate, 1)

        def chunk(audio: Samples, words: tuple[WordTime, ...], last: bool) -> Chunk:
            mono = resampler.resample_chunk(audio, last=last)
            return Chunk(np.repeat(mono[:, None], self._deploy.channels, axis=1), rate, words)

        for audio, words in self._speech(job):
            yield chunk(audio, words, last=False)
        yield chunk(self._pause(PAUSE_SECONDS), (), last=True)

    def _speech(self, job: Job) -> Iterator[tuple[Samples, tuple[WordTime, ...]]]:
        longest = self._deploy.chunk_seconds if job.delivery.streaming else WHOLE_CHUNK_SECONDS
        seconds = min(self._deploy.first_chunk_seconds, longest) if job.delivery.streaming else longest
        sent = 0
        for phrase in job.phrases:
            voice = self._voices[phrase.voice]
            latents, boundaries = voice.encode(phrase.phonemes, job.delivery.speed)
            pause = self._pause(PAUSE_SECONDS if sent else LEAD_SECONDS)
            times = ((boundaries + (sent + len(pause)) / self._native_rate) * 1000).astype(int).tolist()
            words = tuple(WordTime(word, times[start], times[end]) for word, start, end in phrase.words)
            frame = 0
            while frame < latents.shape[2]:
                end = frame + round(seconds * self._native_rate / voice.config.hop_length)
                audio = np.concatenate([pause, voice.decode(latents, frame, end)])
                yield audio, words
                sent += len(audio)
                frame, pause, words = end, pause[:0], ()
                seconds = min(2 * seconds, longest)

    def _pause(self, seconds: float) -> Samples:
        return ROOM_TONE * np.random.default_rng().standard_normal(round(seconds * self._native_rate), np.float32)
