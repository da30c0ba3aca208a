"""Finds the cause of a failure in the engine's log. It does no I/O.

One fault makes many errors: each parent process adds its own, destructors fail on half-built objects, and every open
request logs its end. So only exceptions are remembered, and the cause is the first of those that belong to the failure.
"""

import re
from collections import deque
from dataclasses import dataclass

from .config import excerpt

RELATED_SECONDS = 60
"""An error that came this long before the last one is not its cause."""

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PREFIX = re.compile(
    r"(?:\((?P<process>[^()]*) pid=\d+\) )?"
    r"(?:(?P<level>[A-Z]+) [\d-]+ [\d:]+ \[(?P<source>[^]:]*):\d+\] ?)?(?:\[rank\d+\]: )?"
)
_EXCEPTION = re.compile(r"[\w.]*\w(Error|Exception)(: |$)|[\w -]+: error: |Fatal Python error|\s+what\(\): ")
_ECHO = re.compile(r"root cause|initialization failed|failed to initiali|EngineDeadError", re.I)
_NOT_A_CAUSE = ("Exception ignored", "ERROR:    Exception in ASGI application")
_SAME_FAULT = ("The above exception was the direct cause", "During handling of the above exception")
_MEMORY = re.compile(r"out of memory|OutOfMemory|MemoryError|Free memory on device", re.I)


@dataclass(frozen=True)
class Error:
    time: float
    process: str
    text: str

    @property
    def out_of_memory(self) -> bool:
        return bool(_MEMORY.search(self.text))


class EngineLog:
    def __init__(self) -> None:
        self.last_line = ""
        self._errors: deque[Error] = deque(maxlen=200)
        self._skipping: set[str] = set()
        """Processes in a traceback that is no cause."""
        self._skipped: set[str] = set()
        """Processes whose last line ended one. A chained exception may follow."""

    def add(self, line: str, now: float) -> None:
        line = _COLOUR.sub("", line).rstrip()
        prefix = _PREFIX.match(line)
        assert prefix
        process, text = prefix["process"] or "", line[prefix.end() :]
        if not text:
            return
        self.last_line = excerpt(line)
        # The `serving_*` modules log the end of a single request.
        harmless = prefix["level"] in ("DEBUG", "INFO", "WARNING") or (prefix["source"] or "").startswith("serving_")
        chained = process in self._skipped and text.startswith(_SAME_FAULT)
        self._skipped.discard(process)
        if chained or text.startswith(_NOT_A_CAUSE):
            self._skipping.add(process)
        elif process in self._skipping:
            if not text.startswith((" ", "Traceback")):
                self._skipping.remove(process)
                self._skipped.add(process)
        elif _EXCEPTION.match(text) and not harmless:
            self._errors.append(Error(now, process, excerpt(text)))

    def cause(self, since: float, stages_only: bool = False) -> Error | None:
        errors = [error for error in self._errors.copy() if error.time >= since]
        errors = [error for error in errors if not stages_only or error.process not in ("", "APIServer")]
        errors = [error for error in errors if error.time >= errors[-1].time - RELATED_SECONDS]
        return min(errors, key=lambda error: (bool(_ECHO.search(error.text)), not error.out_of_memory), default=None)
