"""What is believed of a transcript, given a recogniser that is sure of every letter."""

from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
import pytest

from tts_operator.canary.audio import FRAME, SPEECH_RATE, Audio
from tts_operator.canary.hearing.english import in_english
from tts_operator.canary.hearing.prompt import Prompt
from tts_operator.canary.recognisers.letters import Spelling

ALPHABET = {symbol: index for index, symbol in enumerate(["<pad>", "|", "'", *ascii_lowercase])}


def faults(asked, spelled, second_opinion):
    symbols = [each for letter in spelled.replace(" ", "|") for each in (letter, "<pad>", "<pad>")]
    scores = np.full((len(symbols), len(ALPHABET)), -14, np.float32)
    scores[range(len(symbols)), [ALPHABET[symbol] for symbol in symbols]] = 0
    sound = np.random.default_rng(0).normal(0, 0.1, (len(symbols) * FRAME, 1)).astype(np.float32)
    whisper = SimpleNamespace(transcribe=lambda *_, **__: second_opinion)
    heard = in_english(Prompt(asked, "en", {}), Audio(sound, SPEECH_RATE), Spelling(scores, ALPHABET), [], whisper)
    return [finding.fault for finding in heard.findings]


@pytest.mark.parametrize(
    "spelled", ["she poured it into a paper paper cup", "she poured it into a paper cup nosnemelne"]
)
def test_whisper_cannot_excuse_a_stutter_or_babble(spelled):
    asked = "She poured it into a paper cup."
    assert faults(asked, spelled, asked) == ["extra_words"]


@pytest.mark.parametrize(("word", "expected"), [("shadow", []), ("window", ["wrong_words"])])
def test_a_word_that_sounds_the_same_is_the_same(word, expected):
    heard = f"they saw a little {word} there"
    assert faults("They saw a little chateau there.", heard, heard) == expected


@pytest.mark.parametrize(
    ("heard", "expected"),
    [
        ("it comes to forty two dollars and will arrive soon", []),
        ("it comes to rest and lay hidden among the tall grass", ["wrong_words"]),
    ],
)
def test_a_figure_excuses_only_itself(heard, expected):
    assert faults("It comes to $42 and will arrive soon.", heard, heard) == expected
