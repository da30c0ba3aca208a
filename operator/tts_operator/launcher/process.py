"""The engine's process group, and what its log says about its end."""

import contextlib
import os
import re
import signal
import subprocess
import sys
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
    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        try:
            self._child = subprocess.Popen(
                argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
            )
        except OSError as error:
            raise Failure(f"Cannot run {argv[0]}: {error.strerror}. Is this the right image?") from error
        self.started = time.monotonic()
        self.lines: deque[str] = deque(maxlen=400)
        self._relay = threading.Thread(target=self._relay_log, daemon=True)
        self._relay.start()

    def _relay_log(self) -> None:
        assert self._child.stdout
        for raw in self._child.stdout:
            line = raw[:2000].decode(errors="replace")
            if f"{POLL} HTTP" not in line:
                self.lines.append(line)
                with contextlib.suppress(OSError):
                    sys.stdout.buffer.write(raw)
                    sys.stdout.buffer.flush()

    def ended(self) -> str | None:
        """How the engine ended, if it has. Also reaps the orphans that PID 1 inherits."""
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._child.pid:
                    self._child.returncode = os.waitstatus_to_exitcode(child[1])
        code = self._child.returncode
        if code is None:
            return None
        if code == -signal.SIGKILL:
            return "The engine was killed, most likely for running out of memory."
        return f"The engine exited with code {code}." if code >= 0 else f"The engine died of signal {-code}."

    def send(self, number: int) -> None:
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child.pid, number)

    def stop(self) -> None:
        self.send(signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while not self.ended() and time.monotonic() < deadline:
            time.sleep(0.05)
        # A stage that outlives its parent would keep the accelerator's memory.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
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
