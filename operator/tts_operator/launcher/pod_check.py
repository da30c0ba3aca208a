"""Decides from the sidecar's checks whether one engine process may take callers.

The workers are the parts that make audio: the one engine when Colocated, and the attached codecs when Split. A worker
is new until a check has passed with it attached. The pod is Ready while one that has passed is attached.

| Verdict | With a new worker | Otherwise |
|---|---|---|
| pass | it is admitted; after a failure, by two in a row | the next check is due after the interval |
| second failure | the container ends, or beside admitted codecs the new ones do | it ends if another pod passes |
| none | the launcher's own check decides, and the pod is not verified | nothing changes |
| only hangs, while serving | it stays new; a few such checks later it is refused | nothing changes |

Codecs that join a replica which was already failing are admitted unheard, since the fault is not theirs.
"""

import contextlib
import json
import math
import random
import threading
import time
from collections.abc import Callable

from .checker_client import CheckerClient, inconclusive
from .config import FAILURE_THRESHOLD, CheckMode, Config, Failure, Json, Reason, excerpt, log, write_state
from .keys import fingerprint
from .peers import CHECKING, Peers

_LEAST_REQUESTS = 4
_RECHECK_SECONDS = 30
_LONGEST_RETRY_SECONDS = 600
# Anyone who reaches the probe port can ask for a check.
_LEAST_GAP_SECONDS = 2
# Upstream sends requests to a dead codec until it has missed its heartbeats for 30 s.
_LOST_CODEC_SECONDS = 45
# A codec that joins an overloaded replica soon relieves it. One that hangs its requests does not.
_BUSY_CHECKS_AFTER_JOIN = 4
_ERRORS = {"hang", "http_error", "error_in_stream"}


class CheckLoop(threading.Thread):
    def __init__(self, config: Config, own_check: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._config, self._own_check = config, own_check
        self.checker, self.peers = CheckerClient(config), Peers(config.talker_port)
        self.retired = False
        self.failure: Failure | None = None
        self.admitted: frozenset[str] = frozenset()
        self.refused: dict[str, Failure] = {}
        self._workers: frozenset[str] = frozenset()
        self._open = self._verified = self._passed_once = self._leaving = self._failed_before_join = False
        self._failures = self._tries_without_verdict = self._hangs_since_join = 0
        self._failing_since = self._wanted_since = self._lost_at = self._began = self._ended = -math.inf
        self._due = math.inf
        self._share_of_interval = random.uniform(0.5, 1)  # So that pods which start together are not checked together.
        self._run: Json | None = None
        self._published: Json = {}
        before = self._stored_state()
        self._left_to_gate = config.check_mode is CheckMode.GATE and before is None
        self._heard_wrong = bool(before and before.get("heardWrong"))
        self._keys = fingerprint()

    def admits(self, workers: frozenset[str]) -> bool:
        """Whether the pod may be Ready. `workers` is empty while the engine starts or drains."""
        if self._workers - workers:
            self._lost_at = time.monotonic()
        self._workers = workers
        self._open = bool(self.admitted & workers) and (self._open or workers <= self.admitted)
        return self._open

    def answer_peer(self, within_seconds: float) -> Json:
        since = time.monotonic() - max(0.0, within_seconds)
        if self._open and self._run and self._began >= since:
            return {"verdict": self._run["verdict"]}
        self._wanted_since = max(self._wanted_since, since)
        self._due = min(self._due, self._ended + _LEAST_GAP_SECONDS)
        return {"verdict": CHECKING if self._open else "inconclusive"}

    def run(self) -> None:
        try:
            self._publish({})
            self._left_to_gate &= self._config.check_state.exists()  # Or the next start would pass for the first.
            while not (self.retired or self.failure):
                self.step()
                time.sleep(0.5 if self.admitted else 0.05)
        except Exception as error:  # A pod that nothing checks must not wait for ever.
            self.failure = Failure(f"The launcher could not run the pod's checks: {error!r}")
            raise
        finally:
            self.checker.unload()

    def step(self) -> None:
        """Runs one check, if one is due."""
        workers, settings = self._workers, self._settings()
        new, now = workers - self.admitted, time.monotonic()
        # A node that has lost its disk starts an old pod as if for the first time.
        self._left_to_gate &= bool(settings.get("awaitsGate"))
        if not workers or workers & self.refused.keys():
            starting = not (self.admitted or self._left_to_gate or self._config.check_mode is CheckMode.NO_CHECKER)
            self.checker.load() if starting else self.checker.unload()
        elif self._left_to_gate:
            self._left_to_gate, self._verified, self._began = False, True, now
            self._publish(settings)
            self.admitted = workers
        elif new or now >= self._next(settings):
            self._check(workers, settings)
        else:
            self.checker.unload()
            self._publish(settings)

    def _check(self, workers: frozenset[str], settings: Json) -> None:
        new, began = workers - self.admitted, time.monotonic()
        result = self._ask_checker(workers, settings)
        faults = set(result.get("faults", ()))
        only_errors = result["verdict"] == "fail" and bool(faults) and faults <= _ERRORS
        if self._overtaken(workers) or (only_errors and began < self._lost_at + _LOST_CODEC_SECONDS):
            return
        hung = faults == {"hang"} and bool(self.admitted & workers)
        self._hangs_since_join = self._hangs_since_join + 1 if hung and new else 0
        if busy := hung and self._hangs_since_join <= _BUSY_CHECKS_AFTER_JOIN:
            result = inconclusive("the engine was too busy to answer")  # The watchdog tells that from a wedged one.
        heard = result["verdict"] != "inconclusive"
        falls_back = not (heard or busy) and (bool(new) or not self._verified)
        self._heard_wrong |= result["verdict"] == "fail" and not only_errors
        if not heard and new and self._heard_wrong and not (busy and self._failed_before_join):
            result = {"verdict": "fail", "message": f"It spoke wrongly before, and now {result['message']}"}
        elif falls_back:
            result = self._without_checker(result)
            if self._overtaken(workers):
                return
        log(f"check: {result['verdict']}: {excerpt(result['message'])}")
        self._share_of_interval = self._share_of_interval if new else 1
        self._run, self._began, self._ended = result | {"time": int(time.time())}, began, time.monotonic()
        # A check that was already running when a peer asked is too old for it.
        self._due = self._ended + _LEAST_GAP_SECONDS if self._wanted_since > began else math.inf
        self._tries_without_verdict = 0 if heard else self._tries_without_verdict + 1
        if hung and not busy:
            self._refuse(new)
        elif result["verdict"] == "fail":
            self._after_failure(workers, settings)
        elif heard or falls_back:
            self._after_pass(workers, settings, heard=heard)
        self._publish(settings)

    def _overtaken(self, workers: frozenset[str]) -> bool:
        """Whether part of what is being checked has gone, which would explain a failure."""
        return self.retired or not workers <= self._workers

    def _ask_checker(self, workers: frozenset[str], settings: Json) -> Json:
        if self._config.check_mode is CheckMode.NO_CHECKER:
            return inconclusive("the pod was created without its checker, whose container could not be started")
        if "canary" not in settings:
            return inconclusive("the ConfigMap with the check's settings is missing")
        order = {
            "canary": settings["canary"],
            "requests": max(_LEAST_REQUESTS, 2 * len(workers)),
            "everyVoice": not self._verified,
        }
        return self.checker.check(order, lambda: not self._overtaken(workers))

    def _without_checker(self, result: Json) -> Json:
        try:
            self._own_check()
        except Failure as failure:
            return {"verdict": "fail", "message": str(failure)}
        return result

    def _after_pass(self, workers: frozenset[str], settings: Json, *, heard: bool) -> None:
        new = workers - self.admitted
        if new and (self._failures or self._heard_wrong) and not self._passed_once:
            self._passed_once = True  # A fault that comes and goes must not be admitted by one lucky check.
            return
        if heard or new:
            self._verified, self._heard_wrong = heard, False
        if not self._heard_wrong:  # The launcher's own check cannot clear wrong speech.
            self._failures, self._passed_once = 0, False
        self._publish(settings)
        self.admitted |= workers

    def _after_failure(self, workers: frozenset[str], settings: Json) -> None:
        if self._failures and self._failed_before_join and self.admitted & workers:
            self.admitted |= workers
        new, service = workers - self.admitted, settings.get("peers", "")
        self._failures += 1
        self._passed_once = False
        if self._failures < FAILURE_THRESHOLD:
            self._failing_since, self._due = self._began, self._ended
            self._failed_before_join = not new and self._workers <= workers  # None joined during the check either.
            if not new:
                self.peers.verdicts(service, self._failing_since)  # They are checked while this pod is again.
        elif new and self.admitted & workers:
            self._refuse(new)
        elif new or self.peers.one_passes(service, self._failing_since):
            self._leaving = True
            self._publish(settings)
            self.failure = self._as_failure()
        else:
            log("no other pod is known to pass, so this one stays in the Service")

    def _refuse(self, codecs: frozenset[str]) -> None:
        self.refused |= dict.fromkeys(codecs, self._as_failure())
        self._hangs_since_join, self._due = 0, self._ended
        if not self._failed_before_join:  # An earlier failure is the replica's, and does not leave with them.
            self._failures, self._heard_wrong = 0, False

    def _as_failure(self) -> Failure:
        run = self._run or {}
        worst = run.get("worst")
        heard = f' Asked "{worst["asked"][:200]}", heard "{worst["heard"][:200]}".' if worst else ""
        message = excerpt(run["message"]).removesuffix(".")
        return Failure(f"{message}.{heard}", Reason.CHECK_FAILED, seed=run.get("seed"))

    def _next(self, settings: Json) -> float:
        """Intervals count from start to start, so the time that a check takes does not lengthen them."""
        wait = settings.get("intervalSeconds") or math.inf
        wait *= self._share_of_interval
        if self._failures:
            wait = min(wait, _RECHECK_SECONDS)
        elif not self._verified:
            wait = min(wait, _RECHECK_SECONDS * 2 ** min(self._tries_without_verdict - 1, 5), _LONGEST_RETRY_SECONDS)
        return min(self._due, max(self._began + wait, self._ended + _LEAST_GAP_SECONDS))

    def _settings(self) -> Json:
        """Read each time, since an edit of `canary` reaches running pods through this file."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._config.check_settings.read_bytes()))
        return {}

    def _stored_state(self) -> Json | None:
        """Of an earlier engine process in this pod."""
        try:
            return dict(json.loads(self._config.check_state.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError):  # A node that loses power can leave the file torn.
            return {}

    def _publish(self, settings: Json) -> None:
        """Writes the state that the sidecar logs, if it has changed. `api.pod_check.CheckState` reads it."""
        times = {"next": self._next(settings), "failingSince": self._failing_since if self._failures else math.inf}
        state = times | {
            "verified": self._verified,
            "failures": self._failures,
            "leaving": self._leaving,
            "heardWrong": self._heard_wrong,
            "keys": self._keys,
            "run": self._run,
        }
        if state != self._published and not self.retired:  # The next engine process has a state of its own.
            self._published, offset = state, time.time() - time.monotonic()
            on_the_clock = {name: int(at + offset) if math.isfinite(at) else None for name, at in times.items()}
            write_state(self._config.check_state, state | on_the_clock | {"time": int(time.time())})
