"""Supervises an engine that serves the API."""

from . import keys, speech
from .config import Config, Json, log, option
from .drain import Drain
from .monitor import Monitor
from .pod_check import CheckLoop
from .process import Process
from .supervisor import Supervisor


class Server(Supervisor):
    dead_after = 3.0

    def __init__(self, config: Config, argv: list[str], env: dict[str, str]) -> None:
        super().__init__(config, argv, env)
        # A Split head starts no stage but its own, so its aligner is a second command.
        cut = argv.index("--beside") if "--beside" in argv else len(argv)
        self.commands = [command for command in (argv[:cut], argv[cut + 1 :]) if command]
        self.port = int(option(argv, "--port", "8000"))
        self.drain = Drain(config, self.port)
        self.monitor = Monitor(config, self.port, self.drain.last_request)
        self.check: CheckLoop | None = None
        self.drained = self.served = False
        self.recycle_by: float | None = None
        keys.install(config, self.commands[0], env)
        if config.drain_seconds:
            self.drain.install(self.commands[0], env)

    def workers(self) -> frozenset[str]:
        """What makes the audio, which in a talker is the codecs that are attached."""
        return frozenset({"engine"})

    def has_codec(self) -> bool:
        return bool(self.workers())

    def answer_peer(self, question: Json) -> Json:
        return self.check.answer_peer(float(question["withinSeconds"])) if self.check else super().answer_peer(question)

    def tend(self, now: float) -> None:
        """A talker looks after its codecs here."""

    def serve(self) -> None:
        engine = self.spawn(*self.commands)
        self.monitor.start()
        if self.config.check_mode:
            self.check = CheckLoop(self.config, lambda: speech.check_without_recogniser(self.config, self.port))
            self.check.start()
        try:
            while not self._step(engine, self.tick()):
                pass
        finally:
            self.monitor.retire()
            self.served = False
            if self.check:
                self.check.retired = True
            self.monitor = Monitor(self.config, self.port, self.drain.last_request)

    def _step(self, engine: Process, now: float) -> bool:
        """Returns whether it is time to stop the engine."""
        monitor, config = self.monitor, self.config
        self.started |= monitor.warm
        monitor.hurried = not self.ready
        self.tend(now)
        if monitor.library:
            monitor.library.publish()
        if monitor.warm:
            engine.watch_stages()
            engine.worked = monitor.watchdog.last_well
        if engine.dead_stage() and not self.stop_by:
            # /health passes while the stage has another copy, which can finish its requests first.
            self.recycle_by = self.recycle_by or now + config.drain_seconds
            if monitor.sample.health != 200 or self.drained or now >= self.recycle_by:
                raise engine.death()
        misspeaking = None if self.stop_by or not self.check else self.check.failure
        if misspeaking:
            self.recycle_by = self.recycle_by or now + config.drain_seconds * self.served
        leave_by = self.stop_by or self.recycle_by
        wanted = not leave_by and self.has_codec()
        monitor.draining = not wanted
        checked = not self.check or self.check.admits(self.workers() if wanted and monitor.warm else frozenset())
        # An engine too busy to answer stays Ready: dropping it would only overload the others.
        self.set_ready(wanted and checked and monitor.warm and monitor.sample.health in (0, 200))
        self.served |= self.ready
        if wanted or not monitor.warm:
            self.drain.cancel()
            self.drained = not monitor.warm
        else:
            self.drain.begin()
            # Without a deletion, endpoints learn of it only through the readiness probe.
            settle = config.settle_seconds * (1 if self.stop_by else 2)
            self.drained = self.drain.quiet(settle) and not monitor.sample.in_flight
        due = leave_by and (self.drained or now >= leave_by or engine.ended())
        if due and misspeaking:
            raise misspeaking
        if due and (self.stop_by or not engine.dead_stage()):
            log("stopping the engine" + ("" if self.drained else ", though callers may remain"))
            return True
        if engine.ended():
            raise engine.death()
        if failure := monitor.failure or (monitor.warm and monitor.watchdog.verdict(now, self.dead_after)):
            raise engine.failure(str(failure), failure.reason)
        if not monitor.warm and now - engine.started > config.startup_seconds:
            raise engine.late(config.startup_seconds, monitor.awaiting if self.has_codec() else "a codec pod")
        return False
