"""Decides when the last caller has gone."""

import os
import time
from pathlib import Path

from . import net


class Drain:
    def __init__(self, scratch: Path, port: int) -> None:
        self._folder = scratch / "middleware"
        self._marker = scratch / "draining"
        self._port = port
        self._stamp = 0
        self._last_caller = 0.0
        self.since: float | None = None

    def install(self, argv: list[str], env: dict[str, str]) -> None:
        """Has the engine load the middleware, from a folder that holds nothing else to import."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._marker.unlink(missing_ok=True)
        (self._folder / "tts_drain.py").write_bytes(Path(__file__).with_name("tts_drain.py").read_bytes())
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(self._folder)]))
        env["TTS_DRAIN_MARKER"] = str(self._marker)
        argv += ["--middleware", "tts_drain.CloseWhenDraining"]

    def begin(self) -> None:
        if self.since is None:
            self._marker.parent.mkdir(parents=True, exist_ok=True)
            self._marker.touch()
            self.since = self._last_caller = time.monotonic()

    def cancel(self) -> None:
        if self.since is not None:
            self._marker.unlink(missing_ok=True)
            self.since = None

    def quiet(self, seconds: float) -> bool:
        """No caller has arrived for so long, and none is connected or has audio still to receive."""
        if (stamp := self._marker.stat().st_mtime_ns) != self._stamp:
            self._stamp, self._last_caller = stamp, time.monotonic()
        return time.monotonic() - self._last_caller >= seconds and not any(
            # A closing socket counts its FIN as one unsent byte.
            socket.port == self._port and (socket.state in (net.ESTABLISHED, net.HANDSHAKE) or socket.unsent > 1)
            for socket in net.sockets()
        )
