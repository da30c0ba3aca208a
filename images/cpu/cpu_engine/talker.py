"""Stage 0: text to phonemes."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np
from piper.phonemize_espeak import EspeakPhonemizer

from cpu_engine.voices import Voice
from cpu_engine.work import Phrase, Utterance, WordSpan

TURN_TAG = re.compile(r"\[S([12])\]")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])")
# The encoder's memory grows with the square of a phrase's length.
PHRASE = re.compile(r"\S.{0,299}$|\S.{0,298}[,;:](?=\s)|\S.{0,299}(?=\s)|\S{1,300}")
NOT_IN_WORDS = re.compile(r"[^\w']|_")
PUNCTUATION = " ,;:.!?"


class Talker:
    def __init__(self, voices: Mapping[str, Voice]) -> None:
        self._voices = voices
        self._espeak = EspeakPhonemizer()
        self._thread = ThreadPoolExecutor(1, "talker")  # espeak keeps global state.

    async def phrases(self, utterance: Utterance) -> tuple[Phrase, ...]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._phrases, utterance)

    def _phrases(self, utterance: Utterance) -> tuple[Phrase, ...]:
        phrases = []
        for speaker, text in _breaths(utterance.text):
            voice = self._voices[utterance.voices[speaker]]
            phonemes = self._phonemes(voice, text)
            if phonemes.strip(PUNCTUATION):
                words = self._locate_words(voice, text, phonemes) if utterance.timestamps else ()
                phrases.append(Phrase(voice.name, phonemes, words))
        return tuple(phrases)

    def _phonemes(self, voice: Voice, text: str) -> str:
        sentences = self._espeak.phonemize(voice.config.espeak_voice, text)
        phonemes = " ".join("".join(sentence) for sentence in sentences)
        return "".join(phoneme for phoneme in phonemes if phoneme in voice.config.phoneme_id_map)

    def _locate_words(self, voice: Voice, text: str, phonemes: str) -> tuple[WordSpan, ...]:
        """espeak runs short words together, so match the phrase against its words spoken one by one."""
        tokens = [token for token in text.split() if NOT_IN_WORDS.sub("", token)]
        alone = [self._phonemes(voice, token).strip(PUNCTUATION) + " " for token in tokens]
        matches = SequenceMatcher(None, "".join(alone), phonemes, autojunk=False).get_matching_blocks()
        anchors = [(0, 0)] + [(a + step, b + step) for a, b, size in matches for step in (0, size)]
        starts = [0, *accumulate(map(len, alone))]
        edges = np.interp(starts, [a for a, _ in anchors], [b for _, b in anchors]).round().astype(int)
        spans = []
        for token, start, end in zip(tokens, edges.tolist(), edges[1:].tolist(), strict=False):
            sounded = len(phonemes[start:end].rstrip(PUNCTUATION))
            spans.append(WordSpan(NOT_IN_WORDS.sub("", token), start, start + sounded))
        return tuple(spans)


def _breaths(text: str) -> Iterator[tuple[int, str]]:
    """The text in phrases of bounded length, each with the index of its speaker."""
    printable = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    parts = ["1", *TURN_TAG.split(printable)]
    for tag, turn in zip(parts[::2], parts[1::2], strict=True):
        for sentence in SENTENCE_END.split(turn.strip()):
            for phrase in PHRASE.findall(sentence):
                yield int(tag) - 1, phrase
