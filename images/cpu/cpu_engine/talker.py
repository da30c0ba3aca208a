"""Stage 0: text to phonemes."""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from cpu_engine.text import PUNCTUATION, split_phrases, to_phonemes
from cpu_engine.voices import Voice
from cpu_engine.work import Phrase, Utterance, WordSpan

NOT_IN_WORDS = re.compile(r"[^\w']|_")


class Talker:
    def __init__(self, voices: Mapping[str, Voice]) -> None:
        self._voices = voices
        self._thread = ThreadPoolExecutor(1, "talker")  # espeak keeps global state.

    async def phrases(self, utterance: Utterance) -> tuple[Phrase, ...]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._phrases, utterance)

    def _phrases(self, utterance: Utterance) -> tuple[Phrase, ...]:
        phrases = []
        for speaker, text in split_phrases(utterance.text):
            voice = self._voices[utterance.voices[speaker]]
            phonemes = to_phonemes(voice, text)
            if phonemes.strip(PUNCTUATION):
                words = self._locate_words(voice, text, phonemes) if utterance.timestamps else ()
                phrases.append(Phrase(voice.name, phonemes, words))
        return tuple(phrases)

    def _locate_words(self, voice: Voice, text: str, phonemes: str) -> tuple[WordSpan, ...]:
        """espeak runs short words together, so match the phrase against its words spoken one by one."""
        tokens = [token for token in text.split() if NOT_IN_WORDS.sub("", token)]
        alone = [to_phonemes(voice, token).strip(PUNCTUATION) + " " for token in tokens]
        matches = SequenceMatcher(None, "".join(alone), phonemes, autojunk=False).get_matching_blocks()
        anchors = [(0, 0)] + [(a + step, b + step) for a, b, size in matches for step in (0, size)]
        starts = [0, *accumulate(map(len, alone))]
        edges = np.interp(starts, [a for a, _ in anchors], [b for _, b in anchors]).round().astype(int)
        spans = []
        for token, start, end in zip(tokens, edges.tolist(), edges[1:].tolist(), strict=False):
            sounded = len(phonemes[start:end].rstrip(PUNCTUATION))
            spans.append(WordSpan(NOT_IN_WORDS.sub("", token), start, start + sounded))
        return tuple(spans)
