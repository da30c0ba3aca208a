"""The lab's own promises, tried on a second control plane so that the running lab is left alone."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from e2e import lab
from e2e.lab.host import Host
from e2e.lab.paths import STATE

pytestmark = pytest.mark.usefixtures("own_lab")

NAME = "ended-early"
HUB = Host(STATE / f"plane-{NAME}" / "hub")
# A job that a shell runs in the background inherits an ignored SIGINT.
PROGRAM = f"""
import signal
from e2e import lab
signal.signal(signal.SIGINT, signal.default_int_handler)
with lab.control_plane({NAME!r}): input()
"""


@contextmanager
def a_run_in_mid_start():
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        lab.wait_until((HUB.folder / "kube-apiserver.pid").exists, "the API server to be started")
        yield run, Path(f"/proc/{HUB.pid}")


def test_ctrl_c_leaves_nothing_behind():
    with a_run_in_mid_start() as (run, init):
        run.send_signal(signal.SIGINT)
        run.wait()
    assert not init.exists()
    assert not HUB.folder.parent.exists()


def test_a_start_clears_away_a_crashed_run():
    with a_run_in_mid_start() as (run, init):
        run.kill()
    assert init.exists()
    with lab.control_plane(NAME, controllers=False) as plane:
        assert not init.exists()
        assert plane.api_is_ready()


def test_a_node_cannot_write_the_machines_sysctls(own_lab):
    node = own_lab.node(own_lab.nodes[0])
    assert node.run("find", "/proc/sys/vm/swappiness", "/proc/sys/kernel/pid_max", "-writable") == ""
    assert node.run("stat", "--file-system", "--format=%T", "/proc/sys/vm/overcommit_memory") != "proc\n"
