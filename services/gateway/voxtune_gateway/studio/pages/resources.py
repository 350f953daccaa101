"""Renaming and deleting, which datasets, jobs and models each have."""

from starlette.datastructures import FormData
from starlette.routing import Route

from voxtune_gateway.studio.visit import Visit, action, field

NOUNS = {"/recordings": "Dataset", "/jobs": "Job", "/models": "Model"}


def _routes(path: str, noun: str) -> list[Route]:
    async def rename(visit: Visit, form: FormData) -> str:
        await visit.call(f"Update{noun}", id=visit.id, name=field(form, "name"))
        return ""

    async def delete(visit: Visit, _: FormData) -> str:
        await visit.call(f"Delete{noun}", id=visit.id)
        return path

    return [action(f"{path}/{{id}}/rename", rename), action(f"{path}/{{id}}/delete", delete)]


ROUTES = [route for path, noun in NOUNS.items() for route in _routes(path, noun)]
