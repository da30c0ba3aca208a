"""Puts the stages together as one process, a head or a headless worker, and runs until a signal."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress

from starlette.types import ASGIApp

from cpu_engine import command
from cpu_engine.api.app import make_app
from cpu_engine.api.casting import Casting
from cpu_engine.api.http import serve_http
from cpu_engine.api.service import Service
from cpu_engine.codec import PiperCodec
from cpu_engine.deploy import Deploy, read_deploy
from cpu_engine.errors import StartupError
from cpu_engine.metrics import Metrics
from cpu_engine.pipeline import Pipeline
from cpu_engine.split.head import Head
from cpu_engine.split.worker import run_worker
from cpu_engine.talker import Talker
from cpu_engine.voices import Voice, find_voices
from cpu_engine.work import Codec

log = logging.getLogger(__name__)


class Server:
    """Each part comes from a method of its own, so that a subclass can wrap it."""

    def __init__(self, options: command.Options) -> None:
        self.options = options
        self.deploy: Deploy = read_deploy(options.deploy_config)
        self.voices: Mapping[str, Voice] = find_voices(options.model)

    def make_codec(self) -> Codec:
        return PiperCodec(self.voices, self.deploy)

    def make_pipeline(self, talker: Talker, codec: Codec, metrics: Metrics) -> Pipeline:
        return Pipeline(talker, codec, self.deploy, metrics)

    def make_app(self, service: Service) -> ASGIApp:
        return make_app(service)

    async def run(self) -> None:
        if self.options.headless:
            await run_worker(self.options, self.make_codec)
            return
        async with AsyncExitStack() as stack:
            codec: Codec
            if self.options.stage_id is None:
                codec = self.make_codec()
            else:
                codec = head = Head(self.options, self.deploy)
                stack.callback(head.close)
                await head.start()
            await self._serve_api(codec)

    async def _serve_api(self, codec: Codec) -> None:
        options = self.options
        metrics = Metrics(options.served_model_name[0])
        pipeline = self.make_pipeline(Talker(self.voices), codec, metrics)
        service = Service(options, self.deploy, pipeline, Casting(self.voices, options), metrics)
        await serve_http(self.make_app(service), options.host, options.port)


def main(argv: Sequence[str], server: type[Server] = Server) -> int:
    options = command.parse(argv)
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(asctime)s %(message)s", stream=sys.stdout)
    try:
        for name in ("VLLM_PORT", "VLLM_HTTP_TIMEOUT_KEEP_ALIVE"):
            if not os.environ.get(name, "0").isdecimal():
                raise StartupError(f"{name} must be a number, not {os.environ[name]!r}")
        asyncio.run(_until_signal(server(options)))
    except StartupError as error:
        log.error("%s", error)
        return 1
    return 0


async def _until_signal(server: Server) -> None:
    running = asyncio.create_task(server.run())
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    with suppress(asyncio.CancelledError):
        await running
