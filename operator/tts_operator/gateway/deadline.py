"""A timeout that can be moved at every chunk, for the cost of an assignment."""

import asyncio
import time
from types import TracebackType
from typing import Self


class Deadline:
    """Raises TimeoutError at `at`. Rescheduling a timer would cost as much as relaying the chunk."""

    def __init__(self, seconds: float, nearest: float) -> None:
        """`at` is never moved to less than `nearest` seconds ahead, so it need not be looked at more often."""
        self._nearest = nearest
        self.at = time.monotonic() + seconds
        self._timeout = asyncio.timeout(None)

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        self._check()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(kind, error, trace)

    def _check(self) -> None:
        loop, left = asyncio.get_running_loop(), self.at - time.monotonic()
        self._timer = loop.call_later(max(0.001, min(left, self._nearest)), self._check)
        if left <= 0:
            self._timer.cancel()
            self._timeout.reschedule(loop.time())
