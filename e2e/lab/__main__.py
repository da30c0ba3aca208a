"""`python -m e2e.lab up|down|images`"""

import argparse
import signal
import sys

from e2e.lab import lifecycle
from e2e.lab.errors import LabError
from e2e.lab.images import IMAGES
from e2e.lab.shell import say


def _image_name(name: str) -> str:
    if name not in IMAGES:
        raise argparse.ArgumentTypeError(f"no image is called {name!r}; there are {', '.join(IMAGES)}")
    return name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m e2e.lab", description="A real cluster on this machine.")
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="start the lab, or load what changed into the running one")
    up.add_argument("--images", nargs="+", type=_image_name, default=list(IMAGES), help="only these images")
    commands.add_parser("down", help="remove the lab and keep the caches")
    images = commands.add_parser("images", help="build images, and load them if the lab runs")
    images.add_argument("images", nargs="*", type=_image_name, default=list(IMAGES))
    return parser


def main() -> int:
    args = _parser().parse_args()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        if args.command == "up":
            lab = lifecycle.up(args.images)
            say(f"ready: export KUBECONFIG={lab.kubeconfig}")
        elif args.command == "images":
            lifecycle.build(args.images)
        else:
            lifecycle.down()
    except LabError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0


sys.exit(main())
