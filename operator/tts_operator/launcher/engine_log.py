"""Finds the cause of a failure in the engine's log. It does no I/O.

One fault makes many errors: each parent process adds its own, destructors fail on half-built objects, and every open
request logs its end. So only exceptions are remembered, and the cause is the first of those that belong to the failure.
"""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from .config import excerpt

RELATED_SECONDS = 60
"""An error that came this long before the last one is not its cause."""

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PREFIX = re.compile(
    r"(?:\((?P<process>[^()]*) pid=\d+\) )?"
    r"(?:(?P<level>[A-Z]+) [\d-]+ [\d:]+ \[(?P<source>[^]:]*):\d+\] ?)?(?:\[rank\d+\]: )?"
)
_FATAL = re.compile(r"[\w.]*(Error|Exception)(: |$)|[\w -]+: error: |Fatal Python error|\s+what\(\): ")
_ECHO = re.compile(r"root cause|initialization failed|failed to initiali|EngineDeadError", re.I)
_NOT_A_CAUSE = ("Exception ignored", "ERROR:    Exception in ASGI application")
_WRAPPED, _HANDLED = "The above exception was the direct cause", "During handling of the above exception"
_MEMORY = re.compile(r"out of memory|OutOfMemory|MemoryError|Free memory on device", re.I)


@dataclass(frozen=True)
class Error:
    time: float
    process: str
    source: str
    """The file that logged it."""
    text: str

    @property
    def out_of_memory(self) -> bool:
        return bool(_MEMORY.search(self.text))

    @property
    def echo(self) -> bool:
        """It only reports that another process failed."""
        return bool(_ECHO.search(self.text))

    @property
    def of_stage(self) -> bool:
        return self.process not in ("", "APIServer")

    @property
    def of_orchestrator(self) -> bool:
        return self.source == "orchestrator.py" and not self.echo


@dataclass
class _Traceback:
    """Where one process is in printing a chain of exceptions."""

    ignored: bool = False
    in_frames: bool = False
    chained: bool = False
    lines_to_join: int = 0
    """To the last error, whose first line does not tell all."""


class EngineLog:
    def __init__(self) -> None:
        self.last_line = ""
        self._errors: deque[Error] = deque(maxlen=200)
        self._tracebacks: dict[str, _Traceback] = {}

    def add(self, line: str, now: float) -> None:
        line = _COLOUR.sub("", line).rstrip()
        prefix = _PREFIX.match(line)
        assert prefix
        error = Error(now, prefix["process"] or "", prefix["source"] or "", line[prefix.end() :])
        if not error.text:
            return
        self.last_line = excerpt(line)
        # The `serving_*` modules log the end of a single request.
        if prefix["level"] not in ("DEBUG", "INFO", "WARNING") and not error.source.startswith("serving_"):
            self._read(error, self._tracebacks.setdefault(error.process, _Traceback()))

    def _read(self, line: Error, traceback: _Traceback) -> None:
        text = line.text
        if text.startswith((*_NOT_A_CAUSE, _WRAPPED, _HANDLED)):
            traceback.ignored |= text.startswith(_NOT_A_CAUSE)
            # Either of an exception and the one raised in its handler may be the one that explains.
            traceback.chained, traceback.lines_to_join = True, int(text.startswith(_HANDLED))
        elif text.startswith("Traceback (most"):
            if not traceback.chained:
                traceback.ignored, traceback.lines_to_join = False, 0
            traceback.in_frames, traceback.chained = True, False
        elif traceback.in_frames:
            if not text.startswith(" "):
                traceback.in_frames = False
                if not traceback.ignored:
                    self._keep(line, traceback)
        elif _FATAL.match(text) or traceback.lines_to_join:
            self._keep(line, traceback)

    def _keep(self, line: Error, traceback: _Traceback) -> None:
        if traceback.lines_to_join and self._errors and self._errors[-1].process == line.process:
            self._errors[-1] = replace(self._errors[-1], text=excerpt(f"{self._errors[-1].text} / {line.text}"))
        else:
            self._errors.append(replace(line, text=excerpt(line.text)))
        # pydantic names the field and the fault on the lines that follow.
        traceback.lines_to_join = 2 if "validation error" in line.text else max(0, traceback.lines_to_join - 1)

    def cause(self, since: float, among: Callable[[Error], bool] = bool) -> Error | None:
        errors = [error for error in self._errors.copy() if error.time >= since and among(error)]
        errors = [error for error in errors if error.time >= errors[-1].time - RELATED_SECONDS]
        return min(errors, key=lambda error: (error.echo, not error.out_of_memory), default=None)
