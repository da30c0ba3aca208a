"""Text as Piper takes it: phrases of bounded length, and their phonemes."""

import re
from collections.abc import Iterator
from functools import cache

from piper.phonemize_espeak import EspeakPhonemizer

from cpu_engine.voices import Voice

TURN_TAG = re.compile(r"\[S([12])\]")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])")
# The encoder's memory grows with the square of a phrase's length.
PHRASE = re.compile(r"\S.{0,299}$|\S.{0,298}[,;:](?=\s)|\S.{0,299}(?=\s)|\S{1,300}")
PUNCTUATION = " ,;:.!?"

_espeak = cache(EspeakPhonemizer)


def split_phrases(text: str) -> Iterator[tuple[int, str]]:
    """Each phrase, with the index of its speaker."""
    printable = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    parts = ["1", *TURN_TAG.split(printable)]
    for tag, turn in zip(parts[::2], parts[1::2], strict=True):
        for sentence in SENTENCE_END.split(turn.strip()):
            for phrase in PHRASE.findall(sentence):
                yield int(tag) - 1, phrase


def to_phonemes(voice: Voice, text: str) -> str:
    """For one thread at a time: espeak keeps global state."""
    sentences = _espeak().phonemize(voice.config.espeak_voice, text)
    phonemes = " ".join("".join(sentence) for sentence in sentences)
    return "".join(phoneme for phoneme in phonemes if phoneme in voice.config.phoneme_id_map)
