"""The routes, and what surrounds each request: CORS, an id, a limit on silence, and metrics."""

import asyncio
import time
import uuid
from importlib.resources import files

import structlog
from prometheus_client import Counter, Histogram
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxtune.errors import VoxtuneError
from voxtune_common.config import Config
from voxtune_gateway import calls, downloads, uploads
from voxtune_gateway.guard import Guard
from voxtune_gateway.openai_api import models, speech, transcriptions
from voxtune_gateway.refusals import refusal
from voxtune_gateway.studio import routes as studio
from voxtune_gateway.studio.visit import Visit
from voxtune_gateway.upstream import Upstream

REQUESTS = Counter("voxtune_http_requests", "HTTP requests that have ended.", ["route", "status"])
REQUEST_SECONDS = Histogram("voxtune_http_request_seconds", "How long requests took, with their bodies.", ["route"])
EXPOSED_HEADERS = ("Accept-Ranges", "Content-Disposition", "Content-Range", "ETag", "X-Request-Id")
# NGINX's status for a caller that left before the answer.
CALLER_LEFT = 499

log = structlog.get_logger()


def application(config: Config) -> ASGIApp:
    upstream = Upstream(config)
    routes = [
        *calls.routes(upstream),
        *(route for module in (uploads, downloads, models, speech, transcriptions) for route in module.ROUTES),
        Route("/healthz", _health),
        Route("/openapi.json", _description),
        *studio.ROUTES,
    ]
    app = Starlette(
        routes=routes,
        exception_handlers={
            VoxtuneError: refusal,
            HTTPException: _unrouted,
            ClientDisconnect: _left,
            Exception: _unexpected,
        },
    )
    app.state.upstream, app.state.config = upstream, config
    return CORSMiddleware(
        Watched(Guard(app, config, upstream), config.stream_idle_seconds),
        allow_origins=config.cors_origins,
        allow_methods=("GET", "HEAD", "POST", "PUT"),
        allow_headers=["*"],
        expose_headers=EXPOSED_HEADERS,
    )


class Watched:
    def __init__(self, app: ASGIApp, idle_seconds: float) -> None:
        self._app, self._idle_seconds = app, idle_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("x-request-id", "")[:128]
        request_id = given if given and given.isascii() and given.isprintable() else uuid.uuid4().hex[:16]
        structlog.contextvars.bind_contextvars(request_id=request_id)
        started, status, has_more = time.monotonic(), CALLER_LEFT, True

        async def receiving() -> Message:
            nonlocal has_more
            try:
                async with asyncio.timeout(self._idle_seconds if has_more else None):
                    message = await receive()
            except TimeoutError:
                return {"type": "http.disconnect"}
            has_more = message.get("more_body", False)
            return message

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update({"X-Request-Id": request_id, "X-Content-Type-Options": "nosniff"})
            async with asyncio.timeout(self._idle_seconds):
                await send(message)

        try:
            await self._app(scope, receiving, sending)
        except Exception as error:
            # The server then cuts an answer that has begun, which is how HTTP says that it is not whole.
            log.error("request failed", exc_info=error)
        finally:
            route = getattr(scope.get("route"), "path", "unknown")
            REQUESTS.labels(route, status).inc()
            REQUEST_SECONDS.labels(route).observe(time.monotonic() - started)


async def _health(_: Request) -> Response:
    return PlainTextResponse("ok\n")


async def _description(_: Request) -> Response:
    return Response((files("voxtune_gateway") / "openapi.json").read_bytes(), media_type=calls.JSON)


async def _unrouted(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 404 and _wants_a_page(request):
        return Visit(request).page("failed.html", 404, error="", passing=False)
    return await refusal(request, error)


async def _unexpected(request: Request, _: Exception) -> Response:
    request_id = structlog.contextvars.get_contextvars()["request_id"]
    error = VoxtuneError(f"The gateway met an unexpected error. Its log has it under request {request_id}.")
    if _wants_a_page(request):
        return Visit(request).page("failed.html", 500, error=error, passing=False)
    return await refusal(request, error)


def _wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


async def _left(_: Request, __: Exception) -> Response:
    return Response(status_code=CALLER_LEFT, headers={"Connection": "close"})
