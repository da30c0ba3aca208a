"""The command line."""

import signal
import sys

from . import compiled, fetch, models, plugins, preflight
from .checker import Sidecar
from .codec import Codec
from .config import Config, log
from .outcome import concluding, fetch_step
from .server import Server
from .talker import Talker

ROLES = {"engine": Server, "talker": Talker, "codec": Codec}


def main(args: list[str]) -> int:
    if args == ["checker"]:
        Sidecar(Config()).run()
    if len(args) == 2 and args[0] == "fetch":
        return fetch_step(args[1], fetch.fetch)
    if len(args) > 3 and args[0] == "run" and args[2] == "--":
        return concluding(args[1], lambda config: _run(config, args[3:]))
    log("usage: launcher run CONFIG -- COMMAND... [--beside COMMAND...] | launcher fetch CONFIG | launcher checker")
    return 2


def _run(config: Config, argv: list[str]) -> None:
    # PID 1 ignores a signal that has no handler, and asking the driver can take seconds.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    preflight.check(config)
    env = models.environment(config)
    compiled.prepare(config, env)
    plugins.install_patches(config, env)
    ROLES[config.role](config, argv, env).run()
