"""A timeout that can be moved at every chunk, for the cost of an assignment."""

import asyncio
import time
from types import TracebackType
from typing import Self

_CHECK_SECONDS = 1.0


class Deadline:
    """Raises TimeoutError within a second after `at`. Rescheduling a timer would cost as much as relaying the chunk."""

    def __init__(self, seconds: float) -> None:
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
        self._timer = loop.call_later(max(0.001, min(left, _CHECK_SECONDS)), self._check)
        if left <= 0:
            self._timer.cancel()
            self._timeout.reschedule(loop.time())
