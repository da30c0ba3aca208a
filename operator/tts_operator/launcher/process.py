"""The engine's process group, and what its log says about its end."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterable

from .config import Failure, excerpt

STOP_SECONDS = 15
POLL = "?from=launcher"
_MEMORY = re.compile(r"out of memory|OutOfMemory|MemoryError|Free memory on device", re.I)
_ERROR = re.compile(r"\w(Error|Exception): |\berror: ")
_ECHO = re.compile(r"root cause|initialization failed|failed to initiali|EngineDeadError", re.I)


class Process:
    """One or more commands that live and die together."""

    def __init__(self, commands: list[list[str]], env: dict[str, str]) -> None:
        log, sink = os.pipe()
        try:
            self._children = [
                subprocess.Popen(argv, env=env, stdout=sink, stderr=sink, start_new_session=True) for argv in commands
            ]
        except OSError as error:
            raise Failure(f"Cannot run {error.filename}: {error.strerror}. Is this the right image?") from error
        os.close(sink)
        self.started = time.monotonic()
        self.lines: deque[str] = deque(maxlen=400)
        self._relay = threading.Thread(target=self._relay_log, args=[log], daemon=True)
        self._relay.start()

    def _relay_log(self, log: int) -> None:
        with os.fdopen(log, "rb") as lines:
            for raw in lines:
                line = raw[:2000].decode(errors="replace")
                if f"{POLL} HTTP" not in line:
                    self.lines.append(line)
                    with contextlib.suppress(OSError):
                        os.write(1, raw)

    def _codes(self) -> list[int]:
        """The exit codes so far. Also reaps the orphans that PID 1 inherits."""
        with contextlib.suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                for child in self._children:
                    if child.pid == reaped[0]:
                        child.returncode = os.waitstatus_to_exitcode(reaped[1])
        return [child.returncode for child in self._children if child.returncode is not None]

    def ended(self) -> str | None:
        if not (codes := self._codes()):
            return None
        if (code := codes[0]) == -signal.SIGKILL:
            return "The engine was killed, most likely for running out of memory."
        return f"The engine exited with code {code}." if code >= 0 else f"The engine died of signal {-code}."

    def send(self, number: int) -> None:
        for child in self._children:
            if child.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child.pid, number)

    def stop(self) -> None:
        self.send(signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while len(self._codes()) < len(self._children) and time.monotonic() < deadline:
            time.sleep(0.05)
        for child in self._children:  # A stage that outlives its parent would keep the accelerator's memory.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        self._relay.join(2)

    def failure(self, cause: object, stuck: bool = False) -> Failure:
        if ended := self.ended():
            self._relay.join(1)
        line = telling_line(self.lines.copy(), or_last=stuck or bool(ended))
        return Failure(f"{cause} Log: {line}" if line else str(cause))

    def late(self, limit: float, awaited: str) -> Failure:
        return self.failure(f"rollout.startupTimeout ({limit:g} s) passed while waiting for {awaited}.", True)


def telling_line(log: Iterable[str], or_last: bool = True) -> str:
    """The last line that names a cause, and not the errors that each parent process adds to it."""
    lines = [re.sub(r"\x1b\[[0-9;]*m", "", line) for line in log if line.strip()][::-1]
    errors = [line for line in lines if _ERROR.search(line)]
    ranked = [*filter(_MEMORY.search, errors), *(e for e in errors if not _ECHO.search(e)), *errors]
    ranked += lines if or_last else []
    return excerpt(ranked[0]) if ranked else ""
