"""The cap on candidates that are on trial at once, across all resources."""

from collections.abc import Callable, Hashable
from itertools import islice
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)


class TrialSlots(Generic[Key]):
    """First come, first served. Who holds a slot is in each status, from which a new process fills this again."""

    def __init__(self, limit: int, wake: Callable[[Key], None]) -> None:
        self._limit = limit
        self._wake = wake
        self.holders: set[Key] = set()
        self.waiting: dict[Key, None] = {}

    def may_start(self, key: Key) -> bool:
        return key in self.holders or len(self.waiting) < self._free() or key in self._next_in_line()

    def update(self, key: Key, *, holds: bool, waits: bool) -> None:
        before = (key in self.holders, key in self.waiting)
        if holds:
            self.holders.add(key)
        else:
            self.holders.discard(key)
        if waits:
            self.waiting.setdefault(key)
        else:
            self.waiting.pop(key, None)
        if before != (holds, waits):
            for waiter in self._next_in_line():
                self._wake(waiter)

    def _free(self) -> int:
        return max(0, self._limit - len(self.holders))

    def _next_in_line(self) -> list[Key]:
        return list(islice(self.waiting, self._free()))
