"""The part of `vllm serve --omni` that a speech deployment uses."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

# These tune an accelerator, the hub or the logs, so the CPU engine takes them and has nothing to do.
IDLE_SWITCHES = (
    "--trust-remote-code",
    "--log-stats",
    "--enforce-eager",
    "--disable-uvicorn-access-log",
)
IDLE_OPTIONS = (
    "--dtype",
    "--revision",
    "--tokenizer-revision",
    "--code-revision",
    "--stage-overrides",
    "--forced-aligner-device",
    "--forced-aligner-config",
    "--omni-replica-address",
    "--uvicorn-log-level",
    "--disable-access-log-for-endpoints",
)


@dataclass(frozen=True)
class Options:
    model: str
    deploy_config: Path | None
    host: str
    port: int
    served_model_name: list[str]
    api_key: list[str]
    middleware: list[str]
    forced_aligner: str | None
    allowed_media_domains: list[str]
    allowed_local_media_path: Path | None
    stage_id: int | None
    headless: bool
    omni_master_address: str
    omni_master_port: int
    omni_lb_policy: str
    omni_heartbeat_timeout: float
    stage_init_timeout: float
    init_timeout: float


def parse(argv: Sequence[str]) -> Options:
    root = argparse.ArgumentParser(prog="vllm", description="Piper behind vLLM-Omni's interface.")
    serve = root.add_subparsers(required=True, dest="command").add_parser("serve", allow_abbrev=False)
    _add_flags(serve)
    args = root.parse_args(argv)
    if args.shutdown_timeout is not None:
        serve.error("--shutdown-timeout is not supported with --omni: SIGTERM aborts every request")
    if args.stage_id is not None and not (args.omni_master_address and args.omni_master_port):
        serve.error("--stage-id needs --omni-master-address and --omni-master-port")
    if args.headless != (args.stage_id == 1):
        serve.error("the head is --stage-id 0, and a worker is --stage-id 1 --headless")
    args.served_model_name = args.served_model_name or [args.model]
    args.api_key = [key for key in args.api_key or [os.environ.get("VLLM_API_KEY")] if key]
    return Options(**{field.name: getattr(args, field.name) for field in fields(Options)})


def _add_flags(serve: argparse.ArgumentParser) -> None:
    add = serve.add_argument
    add("model", help="a folder of Piper voices, or a hub repository that is already in the cache")
    add("--omni", action="store_true", required=True)
    add("--deploy-config", type=Path)
    add("--host", default="0.0.0.0")
    add("--port", type=_port, default=8000)
    add("--served-model-name", nargs="+")
    add("--api-key", nargs="+", help="or VLLM_API_KEY")
    add("--middleware", action="append", default=[], metavar="MODULE.CLASS", help="ASGI middleware")
    add("--forced-aligner", help="any value turns word timestamps on")
    add("--allowed-media-domains", nargs="+", default=[])
    add("--allowed-local-media-path", type=Path)
    add("--stage-id", type=int, choices=(0, 1))
    add("--headless", action="store_true")
    add("--omni-master-address", default="")
    add("--omni-master-port", type=_port, default=0)
    add("--omni-dp-size-local", type=int, choices=(1,))
    add("--omni-lb-policy", choices=("random", "round-robin", "least-queue-length"), default="random")
    add("--omni-heartbeat-timeout", type=float, default=30)
    add("--stage-init-timeout", type=float, default=300)
    add("--init-timeout", type=float, default=600)
    add("--shutdown-timeout", help=argparse.SUPPRESS)
    for flag in IDLE_SWITCHES:
        add(flag, action="store_true", help="accepted, without effect")
    for flag in IDLE_OPTIONS:
        add(flag, metavar="VALUE", help="accepted, without effect")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return int(text)
