"""Whether the machine kept up. If not, a gap or a delay may be its doing and not the proxy's."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from e2e.bench.gateway.caller import BUFFER_SECONDS

_STEP_SECONDS = 0.01


@dataclass(frozen=True)
class Lag:
    """How late the event loop ran a timer, in seconds."""

    p99: float
    worst: float

    @property
    def kept_up(self) -> bool:
        return self.p99 <= BUFFER_SECONDS / 4 and self.worst <= BUFFER_SECONDS


class CoreWait:
    """How long a process has been ready to run while its core ran something else."""

    def __init__(self, pid: int) -> None:
        self._file = Path(f"/proc/{pid}/schedstat")
        self._began, self._waited = time.monotonic(), self._seconds()

    def share(self) -> float:
        """Of the time since this was made."""
        return (self._seconds() - self._waited) / (time.monotonic() - self._began)

    def _seconds(self) -> float:
        return int(self._file.read_text().split()[1]) / 1e9


async def watch_lag(after: float, until: float) -> Lag:
    end = time.monotonic() + until
    await asyncio.sleep(after)
    lags = []
    while (before := time.monotonic()) < end:
        await asyncio.sleep(_STEP_SECONDS)
        lags.append(time.monotonic() - before - _STEP_SECONDS)
    lags.sort()
    return Lag(lags[len(lags) * 99 // 100], lags[-1])
