"""Runs Python's cycle collector so that it does not pause the streams.

Left to itself it walks the objects of every open stream, which at 2,000 takes a quarter of a second and is heard in all
of them. But a request that ends well leaves no cycles, so old objects are walked only when memory shows some garbage.
"""

import asyncio
import gc
import sys
from collections.abc import Callable

_YOUNG_SECONDS = 0.1
_YOUNG_RUNS = 10
_BLOCKS_PER_CONNECTION = 500
"""More than a stream takes, so that a rising load is not taken for garbage."""
_SPARE_BLOCKS = 20_000


async def collect_garbage(connections: Callable[[], int]) -> None:
    def unexplained_blocks() -> int:
        return sys.getallocatedblocks() - _BLOCKS_PER_CONNECTION * connections()

    gc.disable()
    try:
        least = unexplained_blocks()
        while True:
            for _ in range(_YOUNG_RUNS):
                await asyncio.sleep(_YOUNG_SECONDS)
                gc.collect(1)
            if unexplained_blocks() > least + _SPARE_BLOCKS:
                gc.collect()
                least = unexplained_blocks()
    finally:
        gc.enable()
