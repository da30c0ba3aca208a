"""Decides when the last caller has gone."""

import time

from . import net, plugins
from .config import Config


class Drain:
    def __init__(self, config: Config, port: int) -> None:
        self._config = config
        self._marker = config.scratch / "draining"
        self._requests = config.scratch / "last-request"
        self._port = port
        self._stamp = 0
        self._last_caller = 0.0
        self.since: float | None = None

    def install(self, argv: list[str], env: dict[str, str]) -> None:
        """Has the engine load the middleware."""
        plugins.share(self._config, "tts_drain", env)
        self._marker.unlink(missing_ok=True)
        env["TTS_DRAIN_MARKER"], env["TTS_REQUEST_MARKER"] = str(self._marker), str(self._requests)
        argv += ["--middleware", "tts_drain.CloseWhenDraining"]

    def last_request(self) -> int:
        """A number that changes when a speech request arrives."""
        return self._requests.stat().st_mtime_ns if self._requests.exists() else 0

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
