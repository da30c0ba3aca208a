"""`make test`: runs make targets in turn until one fails, and prints the time that each took."""

import argparse
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from e2e import lab
from e2e.lab import prebuild
from e2e.lab.shell import say

MAKE = ("make", "--no-print-directory")


def run(targets: Sequence[str], on_lab: Sequence[str], in_pairs: Sequence[str] = ()) -> None:
    started = time.monotonic()
    rows: list[str] = []

    @contextmanager
    def timed(part: str) -> Iterator[None]:
        since, outcome = time.monotonic(), "  failed"
        try:
            yield
            outcome = ""
        finally:
            rows.append(_row(part, since) + outcome)

    def make(targets: Sequence[str]) -> None:
        for target in targets:
            with timed(target):
                subprocess.run([*MAKE, target], check=True)

    def make_and_print_at_once(target: str) -> None:
        with timed(target):
            result = subprocess.run([*MAKE, target], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            print(result.stdout, end="", flush=True)
            result.check_returncode()

    try:
        with ExitStack() as stack:
            # The first parts leave the processor idle for minutes in all.
            builds_ahead = on_lab and (in_pairs or targets)
            wait_for_builds = stack.enter_context(prebuild.in_background()) if builds_ahead else None
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(make_and_print_at_once, in_pairs))
            make(targets)
            if on_lab:
                with timed("lab"):
                    stack.enter_context(lab.shared())
                    if wait_for_builds:
                        wait_for_builds()  # No cluster test runs beside a build.
                make(on_lab)
    finally:
        print("", *rows, _row("total", started), sep="\n")


def _row(part: str, since: float) -> str:
    minutes, seconds = divmod(round(time.monotonic() - since), 60)
    return f"{part:<20}{minutes:>3} min {seconds:>2} s"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m e2e.suite", description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--in-pairs", nargs="+", default=[], help="targets that run first, two at a time")
    parser.add_argument("--on-lab", nargs="+", default=[], help="targets that run last, and share one lab")
    args = parser.parse_args()
    # A cancelled CI job must remove the lab too.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        run(args.targets, args.on_lab, args.in_pairs)
    except subprocess.CalledProcessError:
        return 1
    except lab.LabError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
