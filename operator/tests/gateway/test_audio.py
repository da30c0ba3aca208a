import io
from contextlib import suppress
from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tts_operator.errors import EngineFaultError
from tts_operator.gateway.audio import Expected, Listener, Playback

RATE = 24000
SPEECH, _ = soundfile.read(str(files("tts_operator.canary.client") / "voices/john.flac"), frames=RATE)


def encoded(samples, form="wav", rate=RATE, subtype=None):
    out = io.BytesIO()
    container, usual = {"pcm": ("RAW", "PCM_16"), "opus": ("OGG", "OPUS")}.get(form, (form.upper(), None))
    soundfile.write(out, samples, rate, subtype or usual, format=container)
    return out.getvalue()


def fault_of(data, form="wav", cuts=(), **expected):
    listener = Listener(Expected(form, RATE, 1, **expected))
    try:
        for start, end in pairwise([0, *sorted(cuts), len(data)]):
            listener.add(data[start:end])
        listener.finish()
    except EngineFaultError as error:
        return error.fault
    return None


def click():
    samples = np.zeros(RATE)
    samples[700:720] = 0.9
    return samples


CASES = {
    "speech": (encoded(SPEECH), None),
    "speech 30 dB down": (encoded(SPEECH / 32), None),
    "speech after a pause": (encoded(np.concatenate([np.zeros(RATE), SPEECH])), None),
    "float samples": (encoded(SPEECH, subtype="FLOAT"), None),
    "a streamed header": (encoded(SPEECH)[:40] + b"\xff" * 4 + encoded(SPEECH)[44:], None),
    "nothing": (b"", "empty"),
    "a header alone": (encoded(SPEECH[:0]), "empty"),
    "zeros": (encoded(SPEECH * 0), "silence"),
    "an offset": (encoded(SPEECH * 0 + 0.3), "silence"),
    "faint hiss": (encoded(np.random.default_rng(0).normal(0, 2e-4, RATE)), "silence"),
    "another rate": (encoded(SPEECH, rate=48000), "wrong_format"),
    "stereo": (encoded(np.stack([SPEECH, SPEECH], axis=1)), "wrong_format"),
    "no header": (encoded(SPEECH, "pcm"), "wrong_format"),
    "cut short": (encoded(SPEECH)[:30000], "wrong_format"),
    "on and on": (encoded(np.tile(SPEECH, 4)), "runaway"),
}


@pytest.mark.parametrize("case", CASES)
@given(cuts=st.lists(st.integers(0, 60) | st.integers(0, 48000), max_size=6))
def test_the_verdict_is_the_same_wherever_the_chunks_are_cut(case, cuts):
    data, fault = CASES[case]
    assert fault_of(data, cuts=[it for it in cuts if it <= len(data)], longest_seconds=3) == fault


def test_a_click_is_not_sound():
    assert fault_of(encoded(click())) == "silence"


@pytest.mark.parametrize("asked", ["wav", "flac", "mp3", "opus"])
@pytest.mark.parametrize("sent", ["wav", "flac", "mp3", "opus"])
def test_a_container_must_be_the_one_asked_for(asked, sent):
    assert fault_of(encoded(SPEECH, sent), asked) == (None if asked == sent else "wrong_format")


def test_raw_samples_are_heard_and_must_have_no_header():
    assert fault_of(encoded(SPEECH, "pcm"), "pcm") is None
    assert fault_of(bytes(48000), "pcm") == "silence"
    assert fault_of(encoded(SPEECH), "pcm") == "wrong_format"


def test_text_with_nothing_to_pronounce_may_be_silent():
    assert fault_of(encoded(SPEECH * 0), sound=False) is None


def test_a_content_length_shows_a_runaway_early():
    listener = Listener(Expected("wav", RATE, 1, longest_seconds=3))
    listener.add(encoded(SPEECH)[:100])
    listener.announce(44 + 3 * 2 * RATE)
    with pytest.raises(EngineFaultError, match="ran past 3 s"):
        listener.announce(46 + 3 * 2 * RATE)


@given(st.integers(0, 44), st.binary(max_size=64))
def test_a_damaged_header_is_a_fault_and_never_a_crash(kept, damage):
    listener = Listener(Expected("wav", RATE, 1, longest_seconds=3))
    with suppress(EngineFaultError):
        listener.add(CASES["speech"][0][:kept] + damage)
    assert 0 <= listener.seconds < 1


@pytest.mark.parametrize(
    ("arrivals", "gap"),
    [([0, 1, 2], 0), ([0, 0.1, 1.9], 0), ([0, 1.25, 2.25], 0.25), ([0, 1.25, 2.75], 0.5), ([5, 5, 7.5], 0.5)],
)
def test_a_gap_is_how_long_a_player_would_run_dry(arrivals, gap):
    playback = Playback()
    for seconds, now in enumerate(arrivals, 1):
        playback.delivered(seconds, now)
    playback.delivered(len(arrivals), 99)  # A late last event has no audio, so it is no gap.
    assert (playback.first_audio, playback.longest_gap) == (arrivals[0], gap)
