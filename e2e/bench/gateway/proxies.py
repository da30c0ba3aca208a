"""Runs HAProxy or the gateway in front of a fleet, as a process of its own."""

import asyncio
import json
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import aiohttp

from e2e.bench.gateway.caller import MODEL
from e2e.bench.gateway.engine import VARIANT, Engine
from e2e.bench.usage import Process
from e2e.cluster.speech import TTSCTL
from e2e.lab.errors import LabError
from e2e.lab.shell import tail
from e2e.lab.tools import tool
from tts_operator.api.fields import seconds
from tts_operator.api.gateway import Queue

Program = Literal["HAProxy", "Gateway"]
QUEUE_SECONDS = seconds(Queue().timeout)

_START_SECONDS = 180
_HAPROXY = """\
global
  nbthread 1
  maxconn 4096
defaults
  mode http
  option http-no-delay
  option abortonclose
  option redispatch
  timeout connect 2s
  timeout client 30s
  timeout server 1m
  timeout queue {queue_ms}ms
listen speech
  bind 127.0.0.1:{port}
  monitor-uri /health
  balance leastconn
  http-reuse always
  option httpchk GET /health
  default-server check inter 1s maxconn {capacity}
"""


@dataclass(frozen=True)
class Proxy:
    port: int
    process: Process


@asynccontextmanager
async def replicas(
    program: Program, engines: Sequence[Engine], capacity: int, count: int = 1, core: int | None = None
) -> AsyncIterator[list[Proxy]]:
    """Each is told that an engine takes `capacity` streams. The first gateway is the oldest, so it holds the queue."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        peers = [f"127.0.0.1:{_reserve_port(stack)}" for _ in range(count)]
        proxies = []
        for number in range(count):
            port, config, log = _reserve_port(stack), folder / f"{number}.conf", folder / f"{number}.log"
            if program == "HAProxy":
                config.write_text(_haproxy_config(port, engines, capacity))
                argv, page, lines = [tool("haproxy"), "-db", "-f", str(config)], "health", []
            else:
                config.write_text(_gateway_config(port, engines, capacity, peers, number))
                argv, page = [TTSCTL, "gateway", "--config", str(config)], "metrics"
                lines = [
                    f'tts_gateway_capacity{{model="{MODEL}"}} {capacity * len(engines)}.0',
                    f'tts_gateway_peers{{state="joined"}} {number}.0',
                ]
            pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
            output = stack.enter_context(log.open("w"))
            process = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *pinned, *argv], stdout=output, stderr=output)
            stack.callback(_stop, process, log)
            await _until_shown(f"http://127.0.0.1:{port}/{page}", lines, process)
            proxies.append(Proxy(port, Process(process.pid)))
        yield proxies


def _haproxy_config(port: int, engines: Sequence[Engine], capacity: int) -> str:
    servers = (f"  server engine-{it.port} 127.0.0.1:{it.port}\n" for it in engines)
    return _HAPROXY.format(port=port, capacity=capacity, queue_ms=round(1000 * QUEUE_SECONDS)) + "".join(servers)


def _gateway_config(port: int, engines: Sequence[Engine], capacity: int, peers: list[str], number: int) -> str:
    backends = [{"url": f"http://127.0.0.1:{it.port}", "maxConcurrency": capacity} for it in engines]
    config = {"listen": f"127.0.0.1:{port}", "models": [{"name": MODEL, "variant": VARIANT, "backends": backends}]}
    return json.dumps(config | ({"peers": {"listen": peers[number], "addresses": peers}} if len(peers) > 1 else {}))


def _reserve_port(stack: AsyncExitStack) -> int:
    """It stays bound, or the kernel might give it to one of the many other servers that start meanwhile."""
    held = stack.enter_context(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return int(held.getsockname()[1])


async def _until_shown(url: str, lines: list[str], process: subprocess.Popen[bytes]) -> None:
    try:
        async with asyncio.timeout(_START_SECONDS), aiohttp.ClientSession(raise_for_status=True) as session:
            while process.poll() is None:
                with suppress(aiohttp.ClientError):
                    async with session.get(url) as response:
                        if set(lines) <= set((await response.text()).splitlines()):
                            return
                await asyncio.sleep(0.2)
    except TimeoutError:
        raise LabError(f"{url} did not answer with {lines} in {_START_SECONDS} s") from None
    raise LabError(f"the proxy at {url} did not start")


def _stop(process: subprocess.Popen[bytes], log: Path) -> None:
    ended_early = process.poll() is not None
    process.kill()
    process.wait()
    if ended_early or "traceback" in log.read_text().lower():
        raise LabError(f"a proxy failed:\n{tail(log.read_text(), 40)}")
