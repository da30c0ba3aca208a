"""The thread that talks to one engine process, so that a slow answer never delays a probe or a signal."""

import threading
import time
from collections.abc import Callable

from . import net, speech
from .config import Config, Failure, log
from .process import POLL
from .voice_library import Library
from .watchdog import Sample, Watchdog, read_sample


class Monitor(threading.Thread):
    def __init__(self, config: Config, port: int, last_request: Callable[[], int]) -> None:
        super().__init__(daemon=True)
        self._config, self._port, self._last_request = config, port, last_request
        self._test: threading.Thread | None = None
        self._tested = 0.0
        self.sample = Sample()
        self.watchdog = Watchdog(config.stall_seconds, time.monotonic())
        self._awaiting = "the engine to answer /health"
        self.failure: Failure | None = None
        self.listening = self.warm = self.hurried = self.draining = self.retired = False
        self.library = Library(config, port, lambda: self.warm and self.draining) if config.voice_library else None

    @property
    def awaiting(self) -> str:
        error = self.library and not self.library.complete and self.library.error
        return f"the voice library: {error.rstrip('.')}" if error else self._awaiting

    def retire(self) -> None:
        self.retired = True
        if self.library:
            self.library.retired = True

    def run(self) -> None:
        if self.library:
            self.library.start()
        while not self.retired:
            health = net.call("localhost", self._port, f"/health{POLL}", 10)[0]
            metrics = net.call("localhost", self._port, f"/metrics{POLL}", 10) if health else (0, b"")
            self.sample = read_sample(metrics[0] and health, metrics[1].decode(errors="replace"), self._last_request())
            self.listening |= bool(health)
            if self.warm:
                self.watchdog.observe(self.sample, time.monotonic())
                self._test_if_in_doubt()
                self._restore_voices()
            elif health == 200 and not self.failure:
                self._warm_up()
            for _ in range(5):
                time.sleep(min(0.4, self._config.stall_seconds / 20))
                if self.hurried:
                    break

    def reset_watchdog(self) -> None:
        self.watchdog = Watchdog(self._config.stall_seconds, time.monotonic())

    def _warm_up(self) -> None:
        config = self._config
        if self.library and not self.library.complete:
            self._awaiting = "the voice library"
            return
        self._awaiting = "the warm-up request"
        try:
            for voice in config.voices:
                speech.install(self._port, voice, config.startup_seconds)
            # One sample of a healthy model can fail, and a restart costs a cold start.
            for last in (False, False, True):
                answer = speech.speak(config, self._port, config.startup_seconds)
                if last or answer[0] == 200:
                    break
            speech.check(config.speech, *answer)
        except Failure as failure:
            self.failure = failure
        else:
            self.reset_watchdog()
            self.warm = True

    def _restore_voices(self) -> None:
        # A request would look like a caller, and keep a drain from ending.
        if self._config.voices and self.sample.health == 200 and not self.draining:
            for voice in speech.missing_voices(self._config.voices, self._port):
                log(f"voice {voice['name']!r} was deleted or replaced: installing it again")
                try:
                    speech.install(self._port, voice, self._config.stall_seconds)
                except Failure as failure:
                    log(str(failure))

    def _test_if_in_doubt(self) -> None:
        now = time.monotonic()
        due = now - self._tested > self._config.stall_seconds / 4 and self.watchdog.doubtful(now)
        if due and not (self._test and self._test.is_alive()):
            log("no audio has come out lately: testing the engine")
            self._tested, self._test = now, threading.Thread(target=self._speak, daemon=True)
            self._test.start()

    def _speak(self) -> None:
        if 0 < speech.speak(self._config, self._port, 10 * self._config.stall_seconds)[0] < 500:
            self.watchdog.heard()
