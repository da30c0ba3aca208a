"""The operator as a process of its own, so that its memory and CPU can be read."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from e2e.bench.usage import Process
from e2e.cluster.speech import TTSCTL


@asynccontextmanager
async def running(kubeconfig: Path, max_trials: int) -> AsyncIterator[Process]:
    """Yields once it holds the Lease, which leaves Python's start-up out of the timings."""
    process = await asyncio.create_subprocess_exec(
        *(TTSCTL, "operator", f"--kubeconfig={kubeconfig}"),
        *(f"--max-trials={max_trials}", "--lease=default/tts-operator", "--host=127.0.0.1", "--port=0"),
        stderr=asyncio.subprocess.PIPE,
    )
    assert process.stderr
    log = process.stderr

    async def show_warnings() -> None:
        async for line in log:
            if b'"level": "info"' not in line:
                sys.stderr.write(line.decode())

    if b"is leading" not in (first := await log.readline()):
        raise RuntimeError(f"the operator did not start: {(first + await log.read()).decode()}")
    reader = asyncio.create_task(show_warnings())
    try:
        yield Process(process.pid)
    finally:
        process.terminate()
        await process.wait()
        await reader
