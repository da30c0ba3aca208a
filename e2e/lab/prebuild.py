"""Builds the images of the lab and of past releases, in the processor time that nothing else wants."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from e2e.lab import lifecycle, releases
from e2e.lab.errors import Unavailable
from e2e.lab.images import IMAGES
from e2e.lab.paths import REPO
from e2e.lab.shell import say, tail, together

PROGRAM = (sys.executable, "-m", "e2e.lab.prebuild")


@contextmanager
def in_background() -> Iterator[Callable[[], None]]:
    """Gives a function that waits for the builds. One that fails is tried again by whoever needs its image."""
    if not lifecycle.would_start():
        yield lambda: None
        return
    # At normal priority, since tests would wait for apt's lock.
    with suppress(Unavailable):
        lifecycle.install_builders()
    argv = ("setpriv", "--pdeathsig=TERM", *PROGRAM)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(argv, cwd=REPO, stdout=log, stderr=log, start_new_session=True) as process,
    ):

        def wait() -> None:
            if process.wait():
                log.seek(0)
                say(f"the builds in the background ended early:\n{tail(log.read())}")

        try:
            yield wait
        finally:
            process.terminate()


def take_lowest_priority() -> None:
    """For the leader of a session, and all that it starts."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # Where Linux shares the processor between sessions first, a policy counts only within one.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text("19")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    take_lowest_priority()
    together(
        partial(lifecycle.build_images, list(IMAGES.values())),
        *(partial(_build_release, commit) for commit in releases.RELEASES),
    )


def _build_release(commit: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        releases.check_out(commit, Path(folder)).build_images()


if __name__ == "__main__":
    main()
