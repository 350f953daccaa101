"""Brings files into a new model's folder: uploads, the members of zip files, and blends."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from sqlalchemy import Connection, delete

from voxtune.collecting import MAX_NAME_CHARACTERS
from voxtune.errors import InvalidInput
from voxtune.internal.v1.corpus_pb2 import UnpackArchiveRequest
from voxtune.internal.v1.inference_pb2 import Blend, InferRequest
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.models_pb2 import BlendModelsRequest, Model
from voxtune_common.serving.access import current_project
from voxtune_common.storage.store import Store
from voxtune_common.storage.uploads import discarding_damaged_uploads
from voxtune_orchestrator.api import inference
from voxtune_orchestrator.api.datasets_worker import on_datasets_worker
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import catalogue, tables
from voxtune_orchestrator.state.resources import MODEL, throw_away, throw_away_later
from voxtune_orchestrator.state.styles import KeptStyle, put_style

IMPORT_SECONDS = 24 * 3600


@contextlib.asynccontextmanager
async def new_folder(backend: Backend) -> AsyncIterator[tuple[str, str]]:
    """A new model's id and folder. The folder goes unless `add` has been called for it."""
    model_id = MODEL.new_id()
    folder = MODEL.folder(current_project.get(), model_id)
    await backend.database.write(throw_away_later, folder, IMPORT_SECONDS)
    try:
        yield model_id, folder
    finally:
        await asyncio.shield(backend.write(_give_up, model_id))


async def unpacked(backend: Backend, uploads: Sequence[StoredFile], folder: str) -> list[StoredFile]:
    """The members of zip files, which are put in `folder`. A zip among other files is no more than one of them."""
    if not all(upload.file.path.lower().endswith(".zip") for upload in uploads):
        return list(uploads)
    files: dict[str, StoredFile] = {}
    for number, upload in enumerate(uploads):
        request = UnpackArchiveRequest(archive=upload, prefix=f"{folder}/zip-{number}")
        for member in (await on_datasets_worker(backend, "UnpackArchive", request, IMPORT_SECONDS)).files:
            if files.setdefault(member.file.path, member) is not member:
                raise InvalidInput(f"Two of the files are named {member.file.path}. Give one model at a time.")
    return list(files.values())


def copied(store: Store, files: Sequence[StoredFile], folder: str) -> list[StoredFile]:
    with discarding_damaged_uploads(store, files):
        # Numbered, since a user's name for a file may not be a valid key.
        return [
            each if each.key.startswith(f"{folder}/") else store.copy(each, f"{folder}/{number}")
            for number, each in enumerate(files)
        ]


async def blend(backend: Backend, request: BlendModelsRequest, notices: list[str]) -> str:
    names = (request.first_model, request.second_model)
    first, second = [await backend.read(catalogue.stored_model, name) for name in names]
    if first.trainer != second.trainer:
        raise InvalidInput(f"One model is of {first.trainer} and the other of {second.trainer}. Blend two of one kind.")
    async with new_folder(backend) as (model_id, folder):
        asked = Blend(second=second, ratio=request.ratio if request.HasField("ratio") else 0.5, prefix=folder)
        answers = await inference.on_cpu(backend, InferRequest(source=first, blend=asked))
        notices += [each.notice for each in answers if each.notice]
        made = next(each.blended for each in answers if each.HasField("blended"))
        name = request.name or " + ".join(each.model.name or each.model.id for each in (first, second))
        licence = "; ".join(dict.fromkeys(filter(None, (first.model.license, second.model.license))))
        made.model.MergeFrom(Model(id=model_id, name=name[:MAX_NAME_CHARACTERS], labels=request.labels))
        made.model.trainer, made.model.license = first.trainer, licence
        await backend.write(add, made.model, made.files, [], request.request_id)
    return model_id


def add(
    connection: Connection,
    project: str,
    model: Model,
    files: Sequence[StoredFile],
    styles: Sequence[KeptStyle],
    request_id: str,
) -> None:
    connection.execute(delete(tables.trash).where(tables.trash.c.prefix == MODEL.folder(project, model.id)))
    catalogue.add_model(connection, project, model, files, request_id)
    for style in styles:
        put_style(connection, project, model.id, style)


def _give_up(connection: Connection, project: str, model_id: str) -> None:
    trash, folder = tables.trash, MODEL.folder(project, model_id)
    if connection.execute(delete(trash).where(trash.c.prefix == folder)).rowcount:
        throw_away(connection, folder, twice=True)
