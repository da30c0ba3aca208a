"""How a container tells the operator what came of it."""

import contextlib
import json
import os
import signal
from collections.abc import Callable

from .cache import keep_pins
from .config import Config, Failure, Json, load, log

_MAX_BYTES = 3500


def concluding(path: str, work: Callable[[Config], None]) -> int:
    """The exit code. A failure goes into the termination message."""
    os.umask(0o002)  # Pods with other UIDs share the cache volume through its group. The engine inherits this.
    config = Config()
    try:
        config = load(path)
        work(config)
    except (Failure, OSError) as error:
        log(str(error))
        failure = error if isinstance(error, Failure) else Failure(str(error))
        report = {} if failure.seed is None else {"seed": failure.seed}
        _conclude(config, {"reason": failure.reason, "message": str(failure)} | report)
        return 1
    return 0


def fetch_step(path: str, fetch: Callable[[Config], dict[str, str]]) -> int:
    def work(config: Config) -> None:
        commits = fetch(config)
        keep_pins(config, commits)
        log(f"fetched {commits}")
        _conclude(config, {"commits": commits})

    # PID 1 ignores a signal that has no handler. An abrupt end is safe: there is no receipt yet.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(143))
    return concluding(path, work)


def _conclude(config: Config, outcome: Json) -> None:
    if "message" in outcome:
        outcome["message"] = outcome["message"].encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore")
    with contextlib.suppress(OSError):
        # Escaped, a message in Chinese could pass the kubelet's 4,096 bytes.
        text = json.dumps(outcome, ensure_ascii=False)
        (config.root / "dev/termination-log").write_bytes(text.encode(errors="replace"))
