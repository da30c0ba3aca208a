"""ASGI middleware that the engine loads through `--middleware`.

A pooled connection stays bound to its pod after the endpoint has gone, and closing it from outside
races with the next request. `Connection: close` on a response is the one way that loses nothing.
"""

import contextlib
import os
from pathlib import Path
from typing import Any


class CloseWhenDraining:
    def __init__(self, app: Any) -> None:
        self.app = app
        self.marker = Path(os.environ["TTS_DRAIN_MARKER"])
        self.last_request = Path(os.environ["TTS_REQUEST_MARKER"])

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_closing(message: Any) -> None:
            if message["type"] == "http.response.start" and self.marker.exists():
                message = {**message, "headers": [*message.get("headers", ()), (b"connection", b"close")]}
            await send(message)

        path = scope.get("path", "")
        if path.startswith("/v1/audio/speech"):
            with contextlib.suppress(OSError):
                self.last_request.touch()  # For the watchdog: not every engine's gauges count a request on arrival.
        if path.startswith("/v1"):
            with contextlib.suppress(OSError):
                os.utime(self.marker)  # Tells the launcher that callers still come. Scrapes do not count.
        await self.app(scope, receive, send_closing)
