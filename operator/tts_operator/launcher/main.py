"""The command line."""

import contextlib
import json

from . import cache, compiled, fetch, plugins, preflight
from .codec import Codec
from .config import Config, Failure, Json, Reason, load, log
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
            commits = fetch.fetch(config)
            log(f"fetched {commits}")
            _conclude(config, {"commits": commits})
        else:
            preflight.check(config)
            env = cache.environment(config)
            compiled.prepare(config, env)
            plugins.install_patches(config, env)
            ROLES[config.role](config, args[3:], env).run()
    except (Failure, OSError) as error:
        log(str(error))
        reason = error.reason if isinstance(error, Failure) else Reason.CRASHED
        _conclude(config, {"reason": reason, "message": str(error)})
        return 1
    return 0


def _conclude(config: Config, outcome: Json) -> None:
    with contextlib.suppress(OSError):
        # Escaped, a message in Chinese could pass the kubelet's 4,096 bytes.
        text = json.dumps(outcome, ensure_ascii=False)
        (config.root / "dev/termination-log").write_bytes(text.encode(errors="replace"))
