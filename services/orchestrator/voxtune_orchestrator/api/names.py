"""Lets every public request give a name where it takes an id."""

import contextlib
import inspect
import re
from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import Connection, select

from voxtune.bases import bases_named
from voxtune.cli.text import printable
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import ListBasesRequest
from voxtune_common.serving.interceptor import Context
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.listings import Resource, resource_in
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, Kind
from voxtune_orchestrator.state.tables import listings

KINDS_BY_FIELD = {
    "job_id": JOB,
    **dict.fromkeys(("dataset_id", "dataset_ids"), DATASET),
    **dict.fromkeys(("model", "first_model", "second_model", "base", "transcriber"), MODEL),
}
# These also take a base, and its name keeps that meaning whatever a model is called.
BASE_FIELDS = ("model", "base", "transcriber")
# A filter is matched as it was sent, and the others are long and name nothing.
PASSED_OVER = ("filter", "labels", "files", "edits")
CHOICES_SHOWN = 8


class WithNames:
    """A servicer that sees only ids. `own` are the kinds that the field `id` of its requests may name."""

    def __init__(self, servicer: object, backend: Backend, *own: Kind) -> None:
        self._servicer, self._backend, self._own = servicer, backend, own

    def __getattr__(self, method: str) -> Any:
        serve = getattr(self._servicer, method)

        async def answer(request: Any, context: Context) -> Any:
            # A stream of requests carries files.
            if not isinstance(request, AsyncIterator):
                await self._resolve(request)
            return await serve(request, context)

        async def stream(request: Any, context: Context) -> AsyncIterator[Any]:
            await self._resolve(request)
            async with contextlib.aclosing(serve(request, context)) as responses:
                async for response in responses:
                    yield response

        return stream if inspect.isasyncgenfunction(serve) else answer

    async def _resolve(self, message: Any) -> None:
        for field, value in message.ListFields():
            kinds = [KINDS_BY_FIELD[field.name]] if field.name in KINDS_BY_FIELD else self._own * (field.name == "id")
            if field.message_type and field.name not in PASSED_OVER and not field.message_type.GetOptions().map_entry:
                for each in value if field.is_repeated else [value]:
                    await self._resolve(each)
            elif kinds and field.is_repeated:
                value[:] = [await id_of(self._backend, each, *kinds) for each in value]
            elif kinds:
                setattr(message, field.name, await id_of(self._backend, value, *kinds, bases=field.name in BASE_FIELDS))


async def id_of(backend: Backend, name: str, *kinds: Kind, bases: bool = False) -> str:
    """What names nothing stays as it is, for the call itself to refuse."""
    for kind in kinds:
        if not name.strip() or re.fullmatch(f"{kind.id_prefix}[0-9a-f]{{12}}", name):
            break
        if (found := await backend.read(_named, kind, name.strip())) and not (bases and await _is_base(backend, name)):
            return _only(kind, name, found).id
    return name


def _named(connection: Connection, project: str, kind: Kind, name: str) -> list[Resource]:
    """Newest first. Letter case decides only between names that differ in nothing else."""
    wanted = (listings.c.project == project, listings.c.kind == kind.noun, listings.c.name == name.casefold())
    query = select(kind.table).join_from(listings, kind.table, listings.c.id == kind.table.c.id).where(*wanted)
    rows = connection.execute(query.order_by(listings.c.number.desc()).limit(100))
    found = [resource_in(kind, row) for row in rows]
    return [each for each in found if each.name == name] or found


async def _is_base(backend: Backend, name: str) -> bool:
    bases = (await backend.fleet.hardware("ListBases", ListBasesRequest())).bases
    return bool(bases_named(bases, name))


def _only(kind: Kind, name: str, found: list[Resource]) -> Resource:
    if len(found) == 1:
        return found[0]
    choices = [f"{each.id} (made {each.create_time.ToDatetime():%Y-%m-%d %H:%M} UTC)" for each in found[:CHOICES_SHOWN]]
    raise InvalidInput(
        f"Several {kind.noun}s are named {printable(name)!r}. Give an id, or rename the others. Newest first: "
        f"{', '.join(choices)}{', and more' * (len(found) > CHOICES_SHOWN)}."
    )
