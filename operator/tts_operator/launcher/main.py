"""The command line."""

import contextlib
import json

from . import cache, fetch, preflight
from .codec import Codec
from .config import Config, Failure, load, log
from .server import Server
from .talker import Talker

ROLES = {"engine": Server, "talker": Talker, "codec": Codec}


def main(args: list[str]) -> int:
    fetching = len(args) == 2 and args[0] == "fetch"
    if not fetching and not (len(args) > 3 and args[0] == "run" and args[2] == "--"):
        log("usage: launcher run CONFIG -- COMMAND... [--beside COMMAND...] | launcher fetch CONFIG")
        return 2
    config = Config()
    try:
        config = load(args[1])
        if fetching:
            _conclude(config, json.dumps({"commits": fetch.fetch(config)}))
        else:
            preflight.check(config)
            ROLES[config.role](config, args[3:], cache.environment(config)).run()
    except fetch.FetchFailure as failure:
        _conclude(config, json.dumps({"reason": failure.reason, "message": str(failure)}))
        return 1
    except (Failure, OSError) as failure:
        _conclude(config, str(failure))
        return 1
    return 0


def _conclude(config: Config, message: str) -> None:
    log(message)
    with contextlib.suppress(OSError):
        (config.root / "dev/termination-log").write_bytes(message.encode(errors="replace"))
