import time

import pytest

from tts_operator.launcher.config import Config
from tts_operator.launcher.talker import SILENCE, Talker
from tts_operator.launcher.watchdog import Sample


@pytest.fixture
def talker(tmp_path):
    talker = Talker(Config(role="talker", max_joins=3, root=tmp_path), ["vllm"], {})
    talker.begin()
    return talker


def say(talker, worker, state):
    answer = talker.hear({"worker": worker, "state": state})
    talker.tend(time.monotonic())
    return answer


def serve(talker, *workers):
    talker.monitor.listening = talker.monitor.warm = True
    for worker in workers:
        say(talker, worker, "asking")
        say(talker, worker, "attached")


def test_admits_one_codec_until_the_head_serves(talker):
    assert say(talker, "a", "asking")["head"]
    assert not say(talker, "b", "asking")["head"]
    talker.monitor.listening = True
    assert say(talker, "b", "asking")["head"]


def test_a_draining_talker_admits_nobody(talker):
    talker.stop_by = time.monotonic() + 60
    assert not say(talker, "a", "asking")["head"]


def test_a_new_engine_process_knows_no_old_worker(talker):
    serve(talker, "a")
    talker.begin()
    assert not say(talker, "a", "attached")["head"]
    assert not talker.has_codec()


@pytest.mark.parametrize(("last_state", "restarts"), [("loading", True), ("attached", False)])
def test_only_a_worker_lost_before_its_handshake_restarts_the_head(talker, last_state, restarts):
    for state in ("asking", last_state, "gone"):
        say(talker, "a", state)
    assert bool(talker.recycle_by) == restarts


def test_a_silent_codec_is_lost(talker, monkeypatch):
    serve(talker, "a")
    assert talker.has_codec()
    later = time.monotonic() + SILENCE + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert not talker.has_codec()


def test_recycles_only_when_a_codec_needs_an_id_that_is_not_there(talker):
    serve(talker, "a", "b", "c")
    assert say(talker, "c", "asking")["head"]
    assert not talker.recycle_by
    assert not say(talker, "d", "asking")["head"]
    assert talker.recycle_by


def test_one_codec_of_several_leaves_at_an_idle_moment(talker):
    serve(talker, "a", "b")
    talker.monitor.sample = Sample(200, in_flight=1)
    assert not say(talker, "a", "leaving")["free"]
    talker.monitor.sample = Sample(200, in_flight=0)
    assert say(talker, "a", "leaving")["free"]
