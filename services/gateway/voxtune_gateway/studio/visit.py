"""What every page and form has at hand: the API with its visitor's key, their language, and the templates."""

import contextlib
import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from voxtune.cli import text
from voxtune.errors import ConnectionLost, Unauthenticated, Unavailable, VoxtuneError
from voxtune_common import pages
from voxtune_common.pages import charts
from voxtune_gateway.exchange import caller_of, limited, while_connected
from voxtune_gateway.refusals import status_of
from voxtune_gateway.studio.language import LANGUAGES, Words, language_of, words_in
from voxtune_gateway.upstream import METHODS

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# The browser may keep a page for its back button, but no proxy may.
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin", "Cache-Control": "private, no-cache"}
THEME_COOKIE, THEMES = "voxtune-theme", ("light", "dark")
FORM_MIB = 2


@dataclass(frozen=True)
class Visit:
    request: Request

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    @property
    def words(self) -> Words:
        return words_in(language_of(self.request))

    async def call(self, method: str, /, **fields: Any) -> Any:
        return await (await caller_of(self.request)).call(method, METHODS[method].request(**fields))

    async def stream(self, method: str, /, **fields: Any) -> list[Any]:
        responses = (await caller_of(self.request)).stream(method, METHODS[method].request(**fields))
        async with contextlib.aclosing(responses):
            return [response async for response in responses]

    def link(self, **changes: str) -> str:
        """This page's address, with these parts of its query changed."""
        kept = {name: value for name, value in {**self.query, **changes}.items() if value}
        return f"?{urlencode(kept)}"

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        theme = self.request.cookies.get(THEME_COOKIE)
        values |= {"visit": self, "theme": theme if theme in THEMES else ""}
        return HTMLResponse(
            _templates(language_of(self.request)).get_template(template).render(values), status, HEADERS
        )


def page(path: str, show: Callable[[Visit], Awaitable[Response]]) -> Route:
    async def answer(request: Request) -> Response:
        visit = Visit(request)
        try:
            return await show(visit)
        except Unauthenticated:
            here = request.url.path + f"?{request.url.query}" * bool(request.url.query)
            return RedirectResponse(f"/sign-in?{urlencode({'next': here})}", 303)
        except VoxtuneError as error:
            return visit.page("failed.html", status_of(error), error=error, passing=isinstance(error, Unavailable))

    return Route(path, answer)


def action(path: str, act: Callable[[Visit, FormData], Awaitable[str | Response]]) -> Route:
    """`act` returns where to go next, or nothing to stay. A refusal is an answer too, which the form then shows."""

    async def answer(request: Request) -> Response:
        try:
            form = await limited(request, FORM_MIB).form(max_files=0)
            done = await while_connected(request, act(Visit(request), form))
        except ConnectionLost:
            raise
        except VoxtuneError as error:
            return JSONResponse({"error": str(error)})
        return done if isinstance(done, Response) else JSONResponse({"location": done})

    return Route(path, answer, methods=["POST"])


def field(form: FormData, name: str) -> str:
    return str(form.get(name, "")).strip()


def command(*words: object) -> str:
    """For a POSIX shell. A list adds each of its words, and what is empty or false adds none."""
    flat = (word for each in words for word in (each if isinstance(each, list | tuple) else [each] * bool(each)))
    return shlex.join(["voxtune", *(text.printable(str(word)) for word in flat)])


@cache
def _templates(language: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(__package__), PackageLoader(pages.__package__)])
    made = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    words = words_in(language)
    made.globals |= {
        "_": words,
        "words": words,
        "languages": LANGUAGES,
        "text": text,
        "frame": charts,
        "cli": command,
        "zip": zip,
    }
    return made
