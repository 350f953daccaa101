"""Signing in with a key, or with a ticket that `voxtune studio` got for one."""

import re
import secrets
import time

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from voxtune.addresses import is_loopback
from voxtune.errors import PermissionDenied, Unauthenticated
from voxtune.v1.models_pb2 import ListModelsRequest
from voxtune_gateway.guard import is_own, set_key
from voxtune_gateway.studio.visit import Visit, action, field, page

TICKET_SECONDS = 600
MOST_TICKETS = 100

# Each with its key and its end. Only a workstation has any, and it has one gateway.
_tickets: dict[str, tuple[str, float]] = {}


async def issue_ticket(request: Request) -> Response:
    """A ticket opens the Studio once, so the address that has it is of no use in a history or a list of processes."""
    if not _is_workstation(request):
        raise PermissionDenied("Only a gateway on loopback gives out tickets. Sign in with a key.")
    await _check(request, key := request.headers.get("authorization", "").partition(" ")[2])
    for old in list(_tickets)[:-MOST_TICKETS]:
        del _tickets[old]
    _tickets[ticket := secrets.token_urlsafe(24)] = key, time.monotonic() + TICKET_SECONDS
    return JSONResponse({"path": f"/sign-in?ticket={ticket}"})


async def sign_in_page(visit: Visit) -> Response:
    request = visit.request
    if "ticket" not in visit.query:
        return visit.page("sign_in.html", next=_own_path(visit.query.get("next", "")), local=_is_workstation(request))
    # A link on another page must not put someone into its author's project.
    is_typed = request.headers.get("sec-fetch-site", "none") == "none"
    key, ends_at = _tickets.pop(visit.query["ticket"], ("", 0)) if is_typed else ("", 0)
    response = RedirectResponse("/", 303)
    if time.monotonic() < ends_at:
        set_key(response, request, key)
    return response


async def sign_in(visit: Visit, form: FormData) -> Response:
    _require_own(visit.request)
    key = field(form, "key")
    try:
        await _check(visit.request, key if key.isascii() and key.isprintable() else "")
    except Unauthenticated:
        _ = visit.words
        raise Unauthenticated(_("That key is wrong, or has expired.")) from None
    set_key(response := JSONResponse({"location": _own_path(field(form, "next"))}), visit.request, key)
    return response


async def sign_out(visit: Visit, _: FormData) -> Response:
    _require_own(visit.request)
    set_key(response := JSONResponse({"location": "/sign-in"}), visit.request, "")
    return response


async def _check(request: Request, key: str) -> None:
    caller = await request.app.state.upstream.caller(f"Bearer {key}")
    await caller.call("ListModels", ListModelsRequest(page_size=1))


def _require_own(request: Request) -> None:
    """These need no cookie, so an origin that may call the API could otherwise choose someone's project."""
    if not is_own(request):
        raise PermissionDenied("Only the Studio's own pages can sign in and out.")


def _is_workstation(request: Request) -> bool:
    return is_loopback(request.app.state.config.http_listen)


def _own_path(path: str) -> str:
    return path if re.fullmatch(r"/\w[!-~]*", path) else "/"


ROUTES = [
    page("/sign-in", sign_in_page),
    action("/sign-in", sign_in),
    action("/sign-out", sign_out),
    Route("/studio/tickets", issue_ticket, methods=["POST"]),
]
