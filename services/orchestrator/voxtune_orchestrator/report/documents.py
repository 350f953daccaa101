"""A model's card and report. They are made from its job on demand, and stored before that job changes or goes."""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog
from sqlalchemy import Connection, select, update

from voxtune.cards import CARD, PAGE
from voxtune.errors import Damaged, NotFound, Unavailable, VoxtuneError
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.v1.models_pb2 import Base, ListBasesRequest
from voxtune_common.serving.access import current_project
from voxtune_common.storage.store import Store
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.report import rendering
from voxtune_orchestrator.report.report_data import ReportData, read_report_data
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.resources import JOB, MODEL, throw_away

BASES_SECONDS = 3

log = structlog.get_logger()


def documents_of(data: ReportData, store: Store, bases: Sequence[Base] = ()) -> dict[str, bytes]:
    return {CARD: rendering.card(data, bases), PAGE: rendering.page(data, store)}


def stored_documents(store: Store, source: ModelSource) -> tuple[dict[str, bytes], list[str]]:
    """By path, with a notice for each that is damaged. That must not keep a model from its owner."""
    documents, notices = {}, []
    for stored in source.documents:
        try:
            documents[stored.file.path] = store.read(stored)
        except Damaged as error:
            notices.append(f"{stored.file.path} was left out. {error} The model itself does not need it.")
    return documents, notices


async def fresh_documents(backend: Backend, source: ModelSource) -> dict[str, bytes]:
    """Empty for a model that was imported, or whose documents are stored."""
    if source.documents or not source.model.job_id:
        return {}
    try:
        data = await backend.read(read_report_data, source.model.job_id, source)
        return await asyncio.to_thread(documents_of, data, backend.store, await _bases_of(backend, source.trainer))
    except NotFound:
        return {}
    except Unavailable:
        raise
    # A fault in a page must not keep a model from its owner. DownloadReport still shows it as an error.
    except Exception:
        log.exception("the card and the report could not be made", model_id=source.model.id)
        return {}


async def store_documents(backend: Backend, job_id: str) -> None:
    for source in await backend.read(_models_of, job_id):
        folder = f"{MODEL.folder(current_project.get(), source.model.id)}/documents"
        if documents := await fresh_documents(backend, source):
            put = backend.store.put
            files = [await asyncio.to_thread(put, f"{folder}/{path}", data) for path, data in documents.items()]
            await backend.write(_attach, source.model.id, files)


async def _bases_of(backend: Backend, trainer: str) -> Sequence[Base]:
    """They only add to the card's metadata, which must not keep a model from its owner."""
    with contextlib.suppress(VoxtuneError):
        return list((await backend.fleet.hardware("ListBases", ListBasesRequest(trainer=trainer), BASES_SECONDS)).bases)
    return ()


def _models_of(connection: Connection, project: str, job_id: str) -> list[ModelSource]:
    made, models = TaskRecord.FromString(JOB.find(connection, project, job_id).record).made_model_ids, tables.models
    return list(map(ModelSource.FromString, connection.scalars(select(models.c.source).where(models.c.id.in_(made)))))


def _attach(connection: Connection, project: str, model_id: str, files: list[StoredFile]) -> None:
    try:
        source = ModelSource.FromString(MODEL.find(connection, project, model_id, lock=True).source)
    except NotFound:
        throw_away(connection, MODEL.folder(project, model_id))
        return
    source.ClearField("documents")
    source.documents.extend(files)
    this = tables.models.c.id == model_id
    connection.execute(update(tables.models).where(this).values(source=source.SerializeToString()))
