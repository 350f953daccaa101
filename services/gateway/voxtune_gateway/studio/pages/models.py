"""Models: their list, and one with its files, its styles and its blends."""

import asyncio

from starlette.datastructures import FormData
from starlette.responses import Response

from voxtune.fields import set_field
from voxtune.v1.models_pb2 import BlendModelsRequest, ModelFilter
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.visit import Visit, action, field, page

PAGE_SIZE, CHOICES_LISTED = 30, 100


async def list_models(visit: Visit) -> Response:
    wanted = ModelFilter(name=visit.query.get("search"))
    found, bases = await asyncio.gather(
        visit.call("ListModels", page_size=PAGE_SIZE, page_token=visit.query.get("page"), filter=wanted),
        goals.bases_of(visit),
    )
    return visit.page("models.html", found=found, goals=goals.goals_by_trainer(bases))


async def model_page(visit: Visit) -> Response:
    model, bases = await asyncio.gather(visit.call("GetModel", id=visit.id), goals.bases_of(visit))
    goal, others = goals.goals_by_trainer(bases).get(model.trainer, ""), []
    if goal == goals.CONVERT:
        alike = await visit.call("ListModels", page_size=CHOICES_LISTED, filter=ModelFilter(trainer=model.trainer))
        others = [each for each in alike.models if each.id != model.id]
    return visit.page("model.html", model=model, goal=goal, others=others)


async def add_style(visit: Visit, form: FormData) -> str:
    given = {name: field(form, name) for name in ("name", "text", "audio_sha256")}
    await visit.call("SetStyle", model=visit.id, **given)
    return ""


async def remove_style(visit: Visit, form: FormData) -> str:
    await visit.call("DeleteStyle", model=visit.id, name=field(form, "name"))
    return ""


async def blend(visit: Visit, form: FormData) -> str:
    set_field([asked := BlendModelsRequest()], "ratio", field(form, "ratio"), "A blend")
    given = {name: field(form, name) for name in ("second_model", "request_id")}
    return f"/models/{(await visit.call('BlendModels', first_model=visit.id, ratio=asked.ratio, **given)).model.id}"


ROUTES = [
    page("/models", list_models),
    page("/models/{id}", model_page),
    action("/models/{id}/styles", add_style),
    action("/models/{id}/styles/remove", remove_style),
    action("/models/{id}/blend", blend),
]
