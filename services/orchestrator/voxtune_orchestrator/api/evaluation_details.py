"""Sends what an evaluation stored of each clip, in messages that any client can take."""

import asyncio
from collections.abc import AsyncIterator

from sqlalchemy import Connection, select

from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.models_pb2 import EvaluateModelResponse
from voxtune_common.reporting import DETAILS_PATH
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import tables

MESSAGE_BYTES = 2**20


async def details_of(backend: Backend, task_id: str) -> AsyncIterator[EvaluateModelResponse]:
    """Nothing for a model that is no recogniser."""
    if (stored := await backend.database.read(_stored, task_id)) is None:
        return
    details = EvaluateModelResponse.FromString(await asyncio.to_thread(backend.store.read, stored))
    first = size = 0
    for place, clip in enumerate(details.clips, 1):
        size += clip.ByteSize()
        if size >= MESSAGE_BYTES or place == len(details.clips):
            yield EvaluateModelResponse(clips=details.clips[first:place])
            first, size = place, 0
    yield EvaluateModelResponse(confusions=details.confusions, terms=details.terms)


def _stored(connection: Connection, task_id: str) -> StoredFile | None:
    columns = tables.artifacts.c
    found = connection.scalar(select(columns.stored).where(columns.task_id == task_id, columns.path == DETAILS_PATH))
    return StoredFile.FromString(found) if found else None
