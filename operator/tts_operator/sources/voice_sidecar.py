"""PID 1 of the sidecar `tts-voices`. It copies the voice library's state to its log, where the operator reads it.

Given a bucket as its argument, it also mirrors that, so the engine's container needs no client and no credentials.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from tts_operator.api.access import ACCESS_DIR
from tts_operator.api.s3 import S3Source
from tts_operator.api.voice_library import SIDECAR, STATE_PREFIX
from tts_operator.launcher.config import Config
from tts_operator.sources.voice_mirror import Mirror

_LIST_SECONDS, _LOG_SECONDS, _REPEAT_SECONDS = 10, 0.5, 60


def _follow(mirror: Mirror) -> None:
    while True:
        mirror.step()
        time.sleep(_LIST_SECONDS)


def main(args: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # Without waiting for downloads.
    config = Config()
    if args:
        mirror = Mirror(S3Source.model_validate_json(args[0]), Path(ACCESS_DIR, SIDECAR), config)
        threading.Thread(target=_follow, args=[mirror], daemon=True).start()
    logged, repeat_at = b"", 0.0
    while True:
        with contextlib.suppress(OSError):
            if (state := config.library_state.read_bytes()) != logged or time.monotonic() > repeat_at:
                logged, repeat_at = state, time.monotonic() + _REPEAT_SECONDS
                os.write(1, STATE_PREFIX.encode() + state + b"\n")
        time.sleep(_LOG_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1:])
