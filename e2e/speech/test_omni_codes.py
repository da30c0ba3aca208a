"""The codes between the talker and the codec of the omni-cpu image."""

import numpy as np
import pytest

from omni_cpu.piper.codes import BLANK, Decoder, encode
from omni_cpu.piper.speakers import Speakers

TEXT = "Yes. The ferry left at dawn, and the gulls followed it out. … Café à la crème? No."
FRAME = 1920


@pytest.fixture(scope="module")
def speakers(voices):
    return Speakers(str(voices))


def loud_frames(audio):
    return np.flatnonzero(audio.reshape(-1, FRAME).std(axis=1) > 1e-3)


@pytest.mark.parametrize("width", [12, 16])
def test_the_talker_sends_just_the_frames_that_the_codec_needs(speakers, width):
    frames = list(encode(speakers, 1, TEXT, width))
    loud = loud_frames(Decoder(speakers, 24000).decode(frames + [[BLANK] * width] * 50))
    assert len(frames) - 8 < loud[-1] < len(frames)


def test_chunk_sizes_do_not_change_the_audio(speakers):
    frames = list(encode(speakers, 0, TEXT, 16))
    chunked = Decoder(speakers, 24000)
    pieces = [chunked.decode(frames[at : at + 7]) for at in range(0, len(frames), 7)]
    assert np.array_equal(np.concatenate(pieces), Decoder(speakers, 24000).decode(frames))


def test_the_codec_says_only_what_reaches_it(speakers):
    frames = list(encode(speakers, 0, "The ferry left at dawn.", 16))
    assert not len(loud_frames(Decoder(speakers, 24000).decode(frames[1:])))
