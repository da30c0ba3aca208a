"""The HTTP front: limits, keys, routes and errors. Nothing but the speech API is passed on."""

import asyncio
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from tts_operator.api.base import Json
from tts_operator.api.routes import ClientRoute, ModelRoute
from tts_operator.errors import CallerLeftError, RefusedError
from tts_operator.gateway import batch, peers, relay, voice_api, voices, websocket, websocket_relay
from tts_operator.gateway.call import Call, Gateway
from tts_operator.gateway.responses import error_response

log = logging.getLogger(__name__)

MAX_HEADERS = 64
MAX_HEADER_BYTES = 8190
KEEP_ALIVE_SECONDS = 120
"""Longer than Traefik and nginx keep an idle connection, as closing one races with their next request."""
_MODELS = "/v1/models"

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self.in_flight = 0
        self.last_call = 0.0
        self._gateway = gateway
        self._voices = voices.Voices(gateway)
        self._started = int(time.time())

    async def api(self, request: web.BaseRequest) -> web.StreamResponse:
        gateway = self._gateway
        if request.path == "/health":
            problem = "draining" if gateway.draining else None if gateway.directory.loaded else "no routes yet"
            return web.Response(status=503 if problem else 200, text=f"{problem or 'ok'}\n")
        call, code = Call(gateway, request), 499
        self.in_flight += 1
        try:
            response = await self._answer(call)
            code = response.status
            if gateway.draining:
                response.force_close()  # The one way to move a pooled connection that loses no request.
            return response
        except Exception:
            code = 500
            raise
        finally:
            self.in_flight -= 1
            self.last_call = time.monotonic()
            call.free()
            if not call.counted_in_parts:
                call.count(call.code or code)

    async def api_and_metrics(self, request: web.BaseRequest) -> web.StreamResponse:
        return await (self.admin if request.path == "/metrics" else self.api)(request)

    async def admin(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/metrics":
            body = generate_latest(self._gateway.metrics.registry)
            return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
        if request.path == peers.PATH:
            return await self._gateway.peers.accept(request)
        return web.Response(text="ok\n") if request.path == "/live" else web.Response(status=404)

    async def _answer(self, call: Call) -> web.StreamResponse:
        try:
            call.authenticate()
            return await self._route(call)
        except RefusedError as error:
            return error_response(error)
        except CallerLeftError:
            if call.request.transport:
                call.request.transport.abort()
            return web.Response(status=499)

    async def _route(self, call: Call) -> web.StreamResponse:
        method, path = call.request.method, call.request.path
        match method, path:
            case "POST", relay.PATH:
                return await relay.create_speech(call, self._voices)
            case "POST", batch.PATH:
                return await batch.create_batch(call, self._voices)
            case "GET", websocket_relay.PATH:
                return await websocket.open_session(call, self._voices)
            case "GET", voices.PATH:
                return await voice_api.list_voices(call, self._voices)
            case "POST", voices.PATH:
                return await voice_api.upload_voice(call, self._voices)
            case "DELETE", _ if path.startswith(f"{voices.PATH}/"):
                return await voice_api.delete_voice(call, self._voices, path.removeprefix(f"{voices.PATH}/"))
            case "GET", _ if path == _MODELS:
                return web.json_response({"object": "list", "data": self._models(call.caller)})
            case "GET", _ if path.startswith(f"{_MODELS}/") and path != f"{_MODELS}/":
                name = path.removeprefix(f"{_MODELS}/")
                return web.json_response(self._card(name, self._gateway.directory.model_for(call.caller, name)))
            case _ if path in (relay.PATH, batch.PATH, websocket_relay.PATH, voices.PATH, _MODELS):
                raise RefusedError(405, "method_not_allowed", f"{path} does not take this method.")
        raise RefusedError(404, "unknown_url", f"Only {relay.PATH}, {voices.PATH} and {_MODELS} are served here.")

    def _models(self, client: ClientRoute) -> list[Json]:
        directory = self._gateway.directory
        models = {model.name: model for model in directory.models_of(client)}
        aliases = {alias: models[name] for alias, name in directory.routes.aliases.models.items() if name in models}
        return [self._card(name, model) for name, model in (models | aliases).items()]

    def _card(self, name: str, model: ModelRoute) -> Json:
        """`root` is as in an engine's card, so that `ttsctl check` finds the recipe."""
        root = model.revisions[0].model_name if model.revisions else None
        return {"id": name, "object": "model", "created": self._started, "owned_by": "tts-operator", "root": root}


class Server(web.Server):
    """aiohttp's low-level server, with errors in OpenAI's shape and time limits between a connection's requests."""

    def __init__(self, handler: Handler, gateway: Gateway) -> None:
        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            assert isinstance(request.protocol, _Connection)
            request.protocol.timer.cancel()
            return await handler(request)

        # A caller who hangs up cancels the handler, which closes the engine's connection.
        super().__init__(handle, handler_cancellation=True)
        self.gateway = gateway

    def __call__(self) -> "_Connection":
        return _Connection(self)


def _abort_if_unread(transport: asyncio.Transport) -> None:
    """Closing would wait for ever for the caller to take the end of its response."""
    if transport.get_write_buffer_size():
        transport.abort()


class _Connection(web.RequestHandler):
    def __init__(self, server: Server) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(
            server,
            loop=loop,
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=KEEP_ALIVE_SECONDS,
            max_headers=MAX_HEADERS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            read_bufsize=2**16,
            auto_decompress=False,
        )
        self._gateway = server.gateway
        self.timer = loop.call_later(self._gateway.idle_seconds, self.force_close)
        """Runs while no handler does: until the first request, and from the end of each response."""

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        self.timer.cancel()
        if self.transport:
            self.timer = self._loop.call_later(self._gateway.idle_seconds, _abort_if_unread, self.transport)
        return await super().finish_response(request, resp, start_time)

    def connection_lost(self, exc: BaseException | None) -> None:
        self.timer.cancel()
        super().connection_lost(exc)

    def log_exception(self, *_: Any, exc_info: BaseException | None = None, **__: Any) -> None:
        """Without the exception's message, which may quote the caller."""
        where = "".join(traceback.format_tb((exc_info and exc_info.__traceback__) or None))
        log.error("A request ended in %s.", type(exc_info).__name__, extra={"fields": {"traceback": where}})

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        if status != 400:
            self.log_exception(exc_info=exc)
        if request.writer.output_size:
            raise ConnectionError("The response has begun.")
        error = RefusedError(500, "internal_error", "The gateway failed. Its log says where.")
        if status == 400 and ("Too many headers" in str(message) or "Got more than" in str(message)):
            limits = f"{MAX_HEADERS} headers, and {MAX_HEADER_BYTES} bytes in each and in the URL"
            error = RefusedError(431, "headers_too_large", f"The request is over the limit of {limits}.")
        elif status == 400:
            error = RefusedError(400, "invalid_request", "The request is not valid HTTP/1.1.")
        response = error_response(error)
        response.force_close()
        return response
