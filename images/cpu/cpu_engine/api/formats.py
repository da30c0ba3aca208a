"""Audio as bytes."""

import io
import struct

import numpy as np
import soundfile
import soxr

from cpu_engine.api.schema import Format
from cpu_engine.work import Chunk

MEDIA_TYPES = {
    "wav": "audio/wav",
    "pcm": "audio/pcm",
    "flac": "audio/flac",
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
}
COMPRESSED = {"flac": ("FLAC", "PCM_16"), "mp3": ("MP3", "MPEG_LAYER_III"), "opus": ("OGG", "OPUS")}
# Any other rate is converted to 48 kHz, which both take.
ENCODER_RATES = {
    "mp3": (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100),
    "opus": (8000, 12000, 16000, 24000),
}
UNKNOWN_SIZE = 0xFFFFFFFF


def pcm(chunk: Chunk) -> bytes:
    return (np.clip(chunk.samples, -1, 1) * 32767).round().astype("<i2").tobytes()


def wav_header(chunk: Chunk, data_bytes: int | None = None) -> bytes:
    """Without a size, the header of a stream."""
    riff, data = (UNKNOWN_SIZE, UNKNOWN_SIZE) if data_bytes is None else (36 + data_bytes, data_bytes)
    block = 2 * chunk.channels
    layout = struct.pack("<HHIIHH", 1, chunk.channels, chunk.sample_rate, chunk.sample_rate * block, block, 16)
    return struct.pack("<4sI8sI16s4sI", b"RIFF", riff, b"WAVEfmt ", 16, layout, b"data", data)


def encode(audio: Chunk, name: Format) -> bytes:
    if name not in COMPRESSED:
        data = pcm(audio)
        return wav_header(audio, len(data)) + data if name == "wav" else data
    samples, rate = audio.samples, audio.sample_rate
    if rate not in ENCODER_RATES.get(name, (rate,)):
        samples, rate = soxr.resample(samples, rate, 48000), 48000
    container, subtype = COMPRESSED[name]
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()
