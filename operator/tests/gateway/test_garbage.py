import asyncio
import gc
import weakref

from tests.gateway.servers import until
from tts_operator.gateway import garbage


class Cycle:
    def __init__(self):
        self.itself, self.blocks = self, [object() for _ in range(100)]


async def test_old_objects_are_walked_for_garbage_and_not_for_a_rising_load(monkeypatch):
    monkeypatch.setattr(garbage, "_YOUNG_SECONDS", 0)
    streams = []
    task = asyncio.create_task(garbage.collect_garbage(lambda: len(streams)))
    try:
        await asyncio.sleep(0)
        young, old = (gc.get_stats()[it]["collections"] for it in (1, 2))
        streams += [Cycle() for _ in range(2000)]
        await until(lambda: gc.get_stats()[1]["collections"] > young + 30)
        assert gc.get_stats()[2]["collections"] == old
        last = weakref.ref(streams[-1])
        streams.clear()
        await until(lambda: last() is None)
    finally:
        task.cancel()
        await asyncio.wait([task])
    assert gc.isenabled()
