"""Every route of the Studio."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from voxtune_common import pages
from voxtune_gateway.studio import results, signing_in
from voxtune_gateway.studio.pages import jobs, machine, models, recordings, resources, review, start, training, trying

# Asked for again at each page, so that an upgrade never mixes old scripts with new pages.
REVALIDATED = {"Cache-Control": "no-cache"}


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(REVALIDATED)
        # Windows' registry may say otherwise, and a browser then refuses the module.
        if path.endswith(".js"):
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


async def _shared_look(_: Request) -> Response:
    return Response((files(pages) / "templates/page.css").read_bytes(), headers=REVALIDATED, media_type="text/css")


PARTS = (start, recordings, review, training, jobs, models, trying, machine, resources, results, signing_in)
ROUTES = [
    Route("/studio/page.css", _shared_look),
    Mount("/studio/static", Assets(packages=[(__package__, "static")])),
    *(route for part in PARTS for route in part.ROUTES),
]
