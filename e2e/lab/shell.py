"""Running programs, waiting, locking and showing progress."""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from e2e.lab.errors import LabError

T = TypeVar("T")

# Whatever runs under this prefix takes its mounts and child processes with it, however it ends.
CONTAINED = (
    *("setpriv", "--pdeathsig=KILL"),
    *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
)

_HEARTBEAT_SECONDS = 20
_running: set[subprocess.Popen[str]] = set()


def search_path() -> str:
    """PATH with the administrator's folders, which `su` and cron leave out."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def run(*argv: str | Path, stdin: str | None = None, env: Mapping[str, str] | None = None, check: bool = True) -> str:
    """Run a program to its end and return its standard output."""
    with subprocess.Popen(
        argv,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {}), "PATH": search_path()},
    ) as process:
        _running.add(process)
        try:
            output, errors = process.communicate(stdin)
        finally:
            _running.discard(process)
            process.kill()
    if check and process.returncode:
        command = " ".join(map(str, argv))
        raise LabError(f"`{command}` exited with {process.returncode}:\n{tail(output)}\n{tail(errors)}")
    return output


def tail(text: str, lines: int = 15) -> str:
    return "\n".join(text.strip().splitlines()[-lines:])


def together(*jobs: Callable[[], object]) -> None:
    """Run jobs side by side. The first failure, or Ctrl-C, ends the programs that the others run."""
    with ThreadPoolExecutor(max(len(jobs), 1)) as pool:
        futures = [pool.submit(job) for job in jobs]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            while wait(futures, timeout=0.05).not_done:
                for process in list(_running):
                    process.kill()


def wait_until(check: Callable[[], T | None], what: str, seconds: float = 120) -> T:
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    pause = 0.05
    while not (result := check()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {seconds:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result


def say(message: str) -> None:
    sys.stderr.write(f"lab: {message}\n")


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a long step, show that it is alive, and say how long it took."""
    started = time.monotonic()
    finished = threading.Event()

    def heartbeat() -> None:
        while not finished.wait(_HEARTBEAT_SECONDS):
            say(f"{title}: {time.monotonic() - started:.0f} s so far")

    say(title)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    say(f"{title}: done in {time.monotonic() - started:.0f} s")


@contextmanager
def locked(path: Path, *, quiet: bool = False) -> Iterator[None]:
    """Keep other runs out. The kernel lets go if this one crashes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not quiet:
                say(f"waiting for the run that holds {path}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_free(lock: Path) -> bool:
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
