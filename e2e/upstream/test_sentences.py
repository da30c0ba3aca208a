"""The gateway splits a WebSocket's text itself, and must do so where the engine would."""

import random

import pytest
from vllm_omni.entrypoints.openai.speech_text_splitter import SpeechTextSplitter

from tts_operator.gateway.sentences import Sentences

PIECES = [
    *("Dr", "e.g", "approx", "No", "U.S", "J", "ferry", "é", "3", "14", "a.m", "Mrs", "你好", "_", "casino"),
    *(". ", ". ", " ", " ", "\n", *".,;!?\"')”。，！…।؟؛」"),
]


@pytest.mark.parametrize("granularity", ["none", "sentence", "clause"])
def test_the_same_sentences_come_at_the_same_messages(granularity):
    draw = random.Random(0)
    ours, theirs = Sentences(granularity), SpeechTextSplitter(granularity)
    for _ in range(5000):
        messages = ["".join(draw.choices(PIECES, k=draw.randint(0, 5))) for _ in range(draw.randint(1, 5))]
        assert [*map(ours.add, messages), ours.end()] == [*map(theirs.feed, messages), theirs.flush()], messages
