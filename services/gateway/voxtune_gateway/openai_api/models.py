"""/v1/models, and what the `model` of a request means."""

import re
from collections.abc import AsyncIterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from voxtune.errors import InvalidInput, NotFound
from voxtune.v1 import models_pb2
from voxtune_gateway.exchange import caller_of
from voxtune_gateway.upstream import Caller

MODEL_ID = re.compile("model-[0-9a-f]{12}")
IDS_NAMED = 5

F = TypeVar("F", bound=BaseModel)


def checked(kind: type[F], values: bytes | Mapping[str, Any]) -> F:
    try:
        return kind.model_validate_json(values) if isinstance(values, bytes) else kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"{first['loc'][0] if first['loc'] else 'The body'} is not valid: {first['msg']}.") from None


async def id_of(caller: Caller, name: str, use: models_pb2.ModelUse | None = None) -> str | None:
    """Of the model that has this name, if one has. Of several that one job has made, that is the newest."""
    if not name or MODEL_ID.fullmatch(name):
        return None
    models = [model async for model in _models(caller, name) if model.name == name]
    if len(models) > 1 and use:
        bases = (await caller.call("ListBases", models_pb2.ListBasesRequest())).bases
        trainers = {base.trainer for base in bases if base.use == use}
        models = [model for model in models if model.trainer in trainers] or models
    named = list({model.job_id or model.id: model.id for model in reversed(models)}.values())
    if len(named) > 1:
        listed = ", ".join(named[:IDS_NAMED])
        raise InvalidInput(f"{len(named)} models are named {name!r}: {listed}. Give an id, or rename the others.")
    return named[0] if named else None


async def list_models(request: Request) -> Response:
    caller = await caller_of(request)
    return JSONResponse(
        {"object": "list", "data": [*[_tuned(each) async for each in _models(caller)], *await _bases(caller)]}
    )


async def get_model(request: Request) -> Response:
    caller, name = await caller_of(request), request.path_params["name"]
    model_id = await id_of(caller, name) or name
    try:
        return JSONResponse(_tuned(await caller.call("GetModel", models_pb2.GetModelRequest(id=model_id))))
    except NotFound:
        if base := next((base for base in await _bases(caller) if base["id"] == name), None):
            return JSONResponse(base)
        raise


async def _models(caller: Caller, name: str = "") -> AsyncIterator[models_pb2.Model]:
    request = models_pb2.ListModelsRequest(page_size=1000, filter=models_pb2.ModelFilter(name=name))
    while True:
        page = await caller.call("ListModels", request)
        for model in page.models:
            yield model
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def _tuned(model: models_pb2.Model) -> dict[str, Any]:
    created = model.create_time.seconds
    return {"id": model.id, "object": "model", "created": created, "owned_by": model.trainer, "name": model.name}


async def _bases(caller: Caller) -> list[dict[str, Any]]:
    """Only a recogniser can be used as it is. A voice needs tuning, or a sample that these routes cannot take."""
    bases = (await caller.call("ListBases", models_pb2.ListBasesRequest())).bases
    names = ((base.name, base.trainer) for base in bases if base.use == models_pb2.MODEL_USE_TRANSCRIBE)
    return [{"id": name, "object": "model", "created": 0, "owned_by": trainer, "name": name} for name, trainer in names]


ROUTES = [Route("/v1/models", list_models), Route("/v1/models/{name:path}", get_model)]
