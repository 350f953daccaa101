"""Turns the Studio's cookie into a key, for the Studio's own pages and for no other's."""

from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from voxtune.addresses import is_loopback
from voxtune.errors import PermissionDenied, VoxtuneError
from voxtune_common.config import Config
from voxtune_gateway.refusals import refusal
from voxtune_gateway.upstream import Upstream

READING = ("GET", "HEAD")
SIGNED_IN_SECONDS = 30 * 24 * 3600


def set_key(response: Response, request: Request, key: str) -> None:
    """The gateway keeps nothing, so the key itself is the session. No script can read it. An empty one signs out."""
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    age = SIGNED_IN_SECONDS if key else 0
    response.set_cookie(_cookie_name(request), quote(key), age, secure=is_secure, httponly=True, samesite="lax")


def is_own(request: Request) -> bool:
    """Whether a browser says that one of our pages sent it. SameSite would also trust another port of this host."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host")


def require_known_host(request: Request, config: Config) -> None:
    """A page whose name has been pointed at this machine is of the same origin as what it finds here."""
    host = request.headers.get("host", "").lower()
    name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
    is_open = not config.http_hosts and not is_loopback(config.http_listen)
    if not (is_open or name in map(str.lower, config.http_hosts) or is_loopback(f"{name}:0")):
        raise PermissionDenied(
            f"This server is not known as {name[:100]!r}. If it should be, add it to VOXTUNE_HTTP_HOSTS."
        )


class Guard:
    def __init__(self, app: ASGIApp, config: Config, upstream: Upstream) -> None:
        self._app, self._config, self._upstream = app, config, upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            if "authorization" in request.headers:
                await self._admit_program(request)
            elif scope["path"] != "/healthz" and (key := self._key_of_browser(request)):
                MutableHeaders(scope=scope)["authorization"] = f"Bearer {key}"
        except VoxtuneError as error:
            await (await refusal(request, error))(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _admit_program(self, request: Request) -> None:
        """Its key is proof enough under any name, if keys are checked at all."""
        try:
            require_known_host(request, self._config)
        except PermissionDenied:
            if not await self._upstream.has_keys():
                raise

    def _key_of_browser(self, request: Request) -> str:
        require_known_host(request, self._config)
        headers = request.headers
        if request.method in READING:
            is_link = headers.get("sec-fetch-dest") == "document"
            if not is_link and headers.get("sec-fetch-site") in ("same-site", "cross-site"):
                return ""
        elif not is_own(request):
            if (origin := headers.get("origin")) and {origin, "*"}.isdisjoint(self._config.cors_origins):
                raise PermissionDenied("A page of another origin may not do this. See VOXTUNE_CORS_ORIGINS.")
            return ""
        key = unquote(request.cookies.get(_cookie_name(request), ""))
        return key if key.isascii() and key.isprintable() else ""


def _cookie_name(request: Request) -> str:
    """A browser keeps one set of cookies for all ports of a host."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"voxtune-key-{port}" if port.isascii() and port.isdigit() else "voxtune-key"
