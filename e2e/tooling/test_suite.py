"""`make test`'s runner, with a Makefile of its own and a stand-in for the lab."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from e2e import lab, suite
from e2e.lab import lifecycle, prebuild


@pytest.fixture
def steps(monkeypatch, tmp_path):
    """Reads back the targets that ran, and the lab's starts and removals."""
    log = tmp_path / "log"

    def note(word):
        with log.open("a") as file:
            print(word, file=file)

    (tmp_path / "Makefile").write_text("one two three:\n\t@echo $@ >>log\nbad:\n\t@false\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TTS_KUBECONFIG", raising=False)
    monkeypatch.setattr(lifecycle, "_check_machine", lambda: None)
    monkeypatch.setattr(lifecycle, "_attach", lambda: SimpleNamespace(was_running=False))
    monkeypatch.setattr(lifecycle, "up", lambda: note("up"))
    monkeypatch.setattr(lifecycle, "down", lambda: note("down"))
    monkeypatch.setattr(lifecycle, "install_builders", lambda: None)
    monkeypatch.setattr(prebuild, "PROGRAM", ("true",))
    return lambda: log.read_text().split()


def raising(error):
    def call():
        raise error

    return call


def test_the_last_parts_share_one_lab(steps):
    suite.run(["one"], ["two", "three"])
    assert steps() == ["one", "up", "two", "three", "down"]


def test_the_parts_that_run_in_pairs_come_first_and_can_fail_the_run(steps):
    suite.run(["three"], [], ["one", "two"])
    assert (set(steps()[:2]), steps()[2]) == ({"one", "two"}, "three")
    with pytest.raises(subprocess.CalledProcessError):
        suite.run(["three"], [], ["bad"])
    assert steps().count("three") == 1


def test_after_a_failure_the_lab_is_removed_and_the_times_are_printed(steps, capsys):
    with pytest.raises(subprocess.CalledProcessError):
        suite.run(["one"], ["bad", "three"])
    assert steps() == ["one", "up", "down"]
    rows = [line.split() for line in capsys.readouterr().out.strip().splitlines()]
    assert [(row[0], row[-1]) for row in rows] == [("one", "s"), ("lab", "s"), ("bad", "failed"), ("total", "s")]


def test_a_lab_whose_images_fail_to_build_is_removed(steps, monkeypatch):
    monkeypatch.setattr(lifecycle, "up", raising(lab.LabError("no image")))
    with pytest.raises(lab.LabError, match="no image"):
        suite.run([], ["two"])
    assert steps() == ["down"]


@pytest.mark.parametrize("case", ["already up", "own cluster", "cannot run"])
def test_a_lab_is_neither_started_nor_removed(steps, monkeypatch, case):
    if case == "already up":
        monkeypatch.setattr(lifecycle, "_attach", lambda: SimpleNamespace(was_running=True))
    elif case == "own cluster":
        monkeypatch.setenv("TTS_KUBECONFIG", "config")
    else:
        monkeypatch.setattr(lifecycle, "_check_machine", raising(lab.Unavailable("the lab needs root")))
    monkeypatch.setattr(prebuild, "PROGRAM", ("sh", "-c", f"echo built >>{Path.cwd()}/log"))
    suite.run(["one"], ["two"])
    assert steps() == ["one", "two"]


@pytest.mark.parametrize("status", [0, 1])
def test_images_are_built_beside_the_first_parts_and_never_beside_the_labs(steps, monkeypatch, capsys, status):
    script = f"cd {Path.cwd()}; until grep -qs up log; do sleep 0.02; done; sleep 0.2; echo built | tee -a log"
    monkeypatch.setattr(prebuild, "PROGRAM", ("sh", "-c", f"{script}; exit {status}"))
    suite.run(["one"], ["two"])
    assert steps() == ["one", "up", "built", "two", "down"]
    assert ("ended early:\nbuilt" in capsys.readouterr().err) == bool(status)


def test_a_failure_ends_the_builds(steps, monkeypatch):
    monkeypatch.setattr(prebuild, "PROGRAM", ("sleep", "infinity"))
    with pytest.raises(subprocess.CalledProcessError):
        suite.run(["one", "bad"], ["two"])
    assert steps() == ["one"]


def test_what_a_build_starts_has_the_lowest_priority():
    program = "import os; from e2e.lab import prebuild; prebuild.take_lowest_priority(); os.system('chrt --pid $$')"
    assert b"SCHED_IDLE" in subprocess.check_output([sys.executable, "-c", program], start_new_session=True)
