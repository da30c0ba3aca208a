"""Prints tables and each target's result. Exits with 1 if one is missed, and with 2 if the run cannot be trusted."""

import argparse
import gc
import json
import resource
import sys
from dataclasses import asdict

import uvloop

from e2e.bench.gateway import cost, streams
from e2e.bench.gateway.report import Report
from e2e.lab.errors import LabError
from e2e.lab.tools import install

# Streams, seconds in a chunk, and seconds measured. Both relay as many chunks in a second.
_CARRIED = ((2000, 0.32, 12), (500, 0.08, 6))
_OPEN_FILES = 10_000


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m e2e.bench.gateway", description=__doc__)
    parser.add_argument("part", nargs="?", choices=["streams", "first-audio", "cpu"], help="default: all three")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    periods = f"streams: periods of {streams.PERIOD_SECONDS} s to measure (%(default)s)"
    parser.add_argument("--periods", type=_positive, default=7, help=periods)
    parser.add_argument("--seed", type=int, default=1, help="streams: picks the arrivals (%(default)s)")
    return parser.parse_args()


def _allow_open_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < _OPEN_FILES:
        raise LabError(f"a process may open only {most} files here; raise `ulimit -Hn` to {_OPEN_FILES}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _measure(options: argparse.Namespace) -> Report:
    _allow_open_files()
    install("haproxy")
    gc.disable()  # A collection would hold up every stream.
    report = Report()
    if options.part in (None, "streams"):
        report.add_streams(*uvloop.run(streams.measure(options.periods, options.seed)))
    if options.part in (None, "first-audio"):
        report.add_first_audio(uvloop.run(cost.first_audio()))
    if options.part in (None, "cpu"):
        for size in _CARRIED:
            report.add_carried(uvloop.run(cost.carry("HAProxy", *size)), uvloop.run(cost.carry("Gateway", *size)))
    return report


def main() -> int:
    options = _options()
    try:
        report = _measure(options)
    except LabError as error:
        print(error, file=sys.stderr)
        return 2
    print(json.dumps(asdict(report), indent=2) if options.json else report.markdown())
    for reason in report.invalid:
        print(f"NOT VALID. {reason}", file=sys.stderr)
    return 2 if report.invalid else int(not all(it.met for it in report.targets))


if __name__ == "__main__":
    sys.exit(main())
