"""Builds upstream's app in the steps that its own server takes, leaving out chat, images and video."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from vllm.entrypoints.openai.models.protocol import BaseModelPath
from vllm.entrypoints.openai.models.serving import OpenAIServingModels
from vllm_omni.entrypoints.openai import api_server

from e2e.upstream.router.stand_in import StandInEngine


def make_app(engine: StandInEngine, args: Any) -> Any:
    app = api_server.build_openai_app(args, ())
    for path in ("/v1/models", "/health"):
        api_server.remove_route_from_app(app, path, {"GET"})
    app.include_router(api_server.router)
    api_server._register_omni_exception_handlers(app)

    name, state = args.served_model_name[0], app.state
    state.api_server_count = 1
    state.engine_client = engine
    state.enable_server_load_tracking = False
    state.openai_serving_models = OpenAIServingModels(engine, [BaseModelPath(name, engine.model_config.model)])
    aligner = bool(args.forced_aligner)
    state.openai_serving_speech = api_server.OmniOpenAIServingSpeech(
        engine, state.openai_serving_models, request_logger=None, model_name=name, forced_aligner_enabled=aligner
    )
    state.openai_streaming_speech = api_server.OmniStreamingSpeechHandler(state.openai_serving_speech)
    return app


@contextmanager
def serving(app: Any) -> Iterator[str]:
    """The URL of the app, served from a thread."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", loop="asyncio", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
