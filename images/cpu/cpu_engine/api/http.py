"""Serves the app with uvicorn, as upstream does, so that connections open and close in the same way."""

import asyncio
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from cpu_engine.errors import StartupError

log = logging.getLogger(__name__)


class _Abrupt(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would finish the requests in flight. vLLM-Omni does not."""
        yield


async def serve_http(app: ASGIApp, host: str, port: int) -> None:
    """Runs until cancelled."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise StartupError(f"Cannot listen on {host}:{port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        log_level="warning",
        access_log=False,
        ws="websockets-sansio",
        ws_per_message_deflate=False,
        timeout_keep_alive=int(os.environ.get("VLLM_HTTP_TIMEOUT_KEEP_ALIVE", "5")),
    )
    log.info("Application startup complete. Serving on %s:%d", *listener.getsockname()[:2])
    try:
        await _Abrupt(config).serve([listener])
    except asyncio.CancelledError:
        log.info("Stopping: the requests in flight are aborted")
        logging.getLogger("uvicorn.error").disabled = True  # It would print a traceback for each.
        raise
