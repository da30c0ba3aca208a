from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from tts_operator.errors import Fault
from tts_operator.gateway.retries import ATTEMPTS, Failure, History, Record, in_use, pods_for_retry, to_blame

faults = st.sampled_from(get_args(Fault))


@given(st.frozensets(st.sampled_from("abcdefg"), min_size=1), st.data())
def test_retries_end_and_go_elsewhere_while_there_is_somewhere_else(pods, data):
    failures, choice = [], pods
    while choice:
        failures.append(Failure(data.draw(st.sampled_from(sorted(choice))), data.draw(faults)))
        choice, untried = pods_for_retry(failures, pods), pods - {it.pod for it in failures}
        reached = sum(it.fault != "unreachable" for it in failures)
        assert reached <= ATTEMPTS
        assert len(failures) <= len(pods) + 1
        if untried and reached < ATTEMPTS:
            assert choice == untried


def test_the_only_pod_is_asked_again_once_and_only_for_a_broken_connection():
    broken = Failure("a", "disconnected")
    assert pods_for_retry([broken], {"a"}) == {"a"}
    assert not pods_for_retry([broken, broken], {"a"})
    assert not pods_for_retry([Failure("a", "engine_error")], {"a"})


def test_a_request_that_fails_everywhere_counts_against_no_pod():
    failures = [Failure("a", "engine_error"), Failure("b", "silence"), Failure("c", "runaway")]
    assert to_blame(failures, answered=False) == []
    assert to_blame(failures[:2], answered=True) == ["a", "b"]
    assert to_blame([Failure("a", "wrong_format")], answered=False) == ["a"]


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 400)), max_size=40))
def test_a_pod_is_out_only_after_three_failures_in_a_row_and_never_for_good(outcomes):
    record, now, in_a_row = Record(), 0.0, 0
    for failed, pause in outcomes:
        now += pause
        if record.ejected(now):
            assert record.after_failure(now) == record.after_success(now) == record
            continue
        record = record.after_failure(now) if failed else record.after_success(now)
        in_a_row = in_a_row + 1 if failed else 0
        assert record.ejected(now) == (in_a_row >= 3)
        assert not record.ejected(now + 300)


def test_each_ejection_in_a_row_is_twice_as_long():
    record, lengths = Record().after_failure(0).after_failure(0), []
    for _ in range(7):
        now = record.ejected_until
        record = record.after_failure(now)
        lengths.append(record.ejected_until - now)
    assert lengths == [10, 20, 40, 80, 160, 300, 300]


@given(st.lists(st.sampled_from(["sound", "doubted", "failing"]), min_size=1, max_size=9))
def test_doubt_leaves_out_at_most_half_of_the_pods_and_nothing_leaves_out_all(states):
    kinds = {"sound": Record(), "doubted": Record(3, 1, 10, certain=False), "failing": Record(3, 1, 10)}
    used = [states[int(pod)] for pod in in_use({str(at): kinds[it] for at, it in enumerate(states)}, now=0)]
    could_serve = len(states) - states.count("failing")
    assert used.count("sound") == states.count("sound")
    assert ("failing" in used) == (not could_serve)
    assert len(used) == (max(states.count("sound"), -(-could_serve // 2)) or len(states))


def test_a_text_that_has_failed_on_two_pods_counts_against_none():
    history = History()
    assert [history.only_on(pod, "text") for pod in "aaba"] == [True, True, False, False]
    assert history.only_on("b", "another")


def test_patience_follows_a_slow_models_first_audio():
    history = History()
    history.note_first_audio("slow", 3)
    assert (history.patience("slow"), history.patience("new")) == (12, 1)
