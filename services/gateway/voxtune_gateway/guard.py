"""Turns the Studio's cookie into a key, for the Studio's own pages and for no other's."""

import contextlib
import ipaddress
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


class Guard:
    def __init__(self, app: ASGIApp, config: Config, upstream: Upstream) -> None:
        self._app, self._config, self._upstream = app, config, upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # A proxy may pass on the password that it has asked a browser for.
        is_program = request.headers.get("authorization", "").lower().startswith("bearer ")
        try:
            if scope["path"] != "/healthz":
                await self._require_known_host(request, is_program)
            if not is_program and (key := self._key_of_browser(request)):
                MutableHeaders(scope=scope)["authorization"] = f"Bearer {key}"
        except VoxtuneError as error:
            await (await refusal(request, error))(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _require_known_host(self, request: Request, is_program: bool) -> None:
        """A page whose name has been pointed at this machine is of the same origin as what it finds here."""
        host, config = request.headers.get("host", "").lower(), self._config
        name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
        if name in map(str.lower, config.http_hosts) or name == "localhost" or _is_address(name):
            return
        # Such a page has no key, so any name will do where keys are checked, unless the names are known.
        names_are_known = config.http_hosts or is_loopback(config.http_listen)
        if (names_are_known and not is_program) or not await self._upstream.has_keys():
            raise PermissionDenied(
                f"This server is not known as {name[:100]!r}. If it should be, add that to VOXTUNE_HTTP_HOSTS."
            )

    def _key_of_browser(self, request: Request) -> str:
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


def _is_address(name: str) -> bool:
    """No one can point that elsewhere."""
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(name.strip("[]")))
    return False


def _cookie_name(request: Request) -> str:
    """A browser keeps one set of cookies for all ports of a host."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"voxtune-key-{port}" if port.isascii() and port.isdigit() else "voxtune-key"
