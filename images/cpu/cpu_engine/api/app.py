"""The routes, the API key, the shape of errors, and the middleware named on the command line."""

import hmac
import pkgutil
import time
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from cpu_engine.api import speech, uploads, websocket
from cpu_engine.api.service import Service
from cpu_engine.errors import EngineError, RequestError, StartupError

ERROR_TYPES = {400: "BadRequestError", 404: "NotFoundError", 500: "InternalServerError"}
# StartupError is here because voices other than the default load on first use.
EXPECTED_ERRORS = (RequestError, HTTPException, EngineError, StartupError, ClientDisconnect)


def make_app(service: Service) -> ASGIApp:
    routes = [
        Route(path, partial(handler, service), methods=[method])
        for method, path, handler in (
            ("GET", "/health", _health),
            ("GET", "/metrics", _metrics),
            ("GET", "/v1/models", _models),
            ("POST", "/v1/audio/speech", speech.create_speech),
            ("GET", "/v1/audio/voices", uploads.list_voices),
            ("POST", "/v1/audio/voices", uploads.upload_voice),
            ("DELETE", "/v1/audio/voices/{name}", uploads.delete_voice),
        )
    ]
    app: ASGIApp = Starlette(
        routes=[*routes, WebSocketRoute("/v1/audio/speech/stream", partial(websocket.converse, service))],
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, _error_response),
    )
    if service.options.api_key:
        app = RequireKey(app, service.options.api_key)
    for name in service.options.middleware:
        try:
            app = pkgutil.resolve_name(name)(app)
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise StartupError(f"Cannot load --middleware {name}: {error}") from error
    return app


class RequireKey:
    """Guards /v1 and leaves /health and /metrics open."""

    def __init__(self, app: ASGIApp, keys: list[str]) -> None:
        self._app = app
        self._keys = [key.encode() for key in keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, token = Headers(scope=scope).get("Authorization", "").partition(" ")
        known = any(hmac.compare_digest(token.encode("latin-1"), key) for key in self._keys)
        if scope["path"].startswith("/v1") and not (scheme.lower() == "bearer" and known):
            await JSONResponse({"error": "Unauthorized"}, 401)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


async def _error_response(request: Request, error: Exception) -> Response:
    message, status, param = str(error), 500, None
    if isinstance(error, RequestError):
        status, param = error.status, error.param
    elif isinstance(error, HTTPException):
        message, status = error.detail, error.status_code
    kind = ERROR_TYPES.get(status, ERROR_TYPES[400])
    message = message.encode(errors="backslashreplace").decode()  # JSON lets in lone surrogates.
    return JSONResponse({"error": {"message": message, "type": kind, "param": param, "code": status}}, status)


async def _health(service: Service, request: Request) -> Response:
    if service.pipeline.healthy:
        return JSONResponse({"status": "healthy"})
    return JSONResponse({"status": "unhealthy"}, 503)


async def _metrics(service: Service, request: Request) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _models(service: Service, request: Request) -> Response:
    options = service.options
    card = {"object": "model", "created": int(time.time()), "owned_by": "vllm", "root": options.model}
    models = [{"id": name, **card} for name in options.served_model_name]
    return JSONResponse({"object": "list", "data": models})
