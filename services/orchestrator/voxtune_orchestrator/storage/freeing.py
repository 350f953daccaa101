"""Frees uploads and old checkpoints in the object store."""

import asyncio
import time
from collections.abc import Sequence

from sqlalchemy import Connection

from voxtune.errors import WrongState
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.v1 import storage_pb2 as pb
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, CHECKPOINT_KIND_SPACED, Job
from voxtune_common.serving.access import current_project
from voxtune_common.storage.checkpoint_manifest import folder_of
from voxtune_common.storage.store import Store
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import uploads
from voxtune_orchestrator.state.jobs import get_job
from voxtune_orchestrator.state.tasks import UNFINISHED, drop_checkpoints, find_task, kept_checkpoints
from voxtune_orchestrator.storage import holdings
from voxtune_orchestrator.storage.reading_back import Reader


async def free_uploads(backend: Backend, dry_run: bool) -> pb.FreeStorageResponse:
    result, whole = pb.FreeStorageResponse(), await backend.read(holdings.uploads_of)
    sizes = await asyncio.to_thread(lambda: [e.file.size_bytes for e in whole if not backend.store.is_linked(e.key)])
    if await backend.read(uploads.is_preparing):
        result.kept.add(item=_uploads_item(sizes), detail="A dataset is being prepared, and may read them.")
        return result
    folder, cut_before = uploads.partial_folder(current_project.get()), time.time() - uploads.NAMING_SECONDS
    parts = await asyncio.to_thread(lambda: list(backend.store.entries(folder)))
    parts = [part for part in parts if part.modified.timestamp() < cut_before]
    if not dry_run:
        await backend.delete(uploads.release_all_uploads)
        for part in parts:
            await asyncio.to_thread(backend.store.delete, part.key)
    item = _uploads_item([*sizes, *(part.size_bytes for part in parts)])
    result.freed.add(item=item, detail="Files that are added again are sent again. Datasets and models stay whole.")
    return result


async def free_checkpoints(backend: Backend, job_id: str, dry_run: bool) -> pb.FreeStorageResponse:
    result = pb.FreeStorageResponse()
    for job in [await backend.read(get_job, job_id)] if job_id else await backend.read(holdings.jobs_of):
        kept = await backend.database.read(kept_checkpoints, job.id)
        if job.state in UNFINISHED:
            result.kept.add(item=_checkpoints_item(job, kept, []), detail="The job has not ended.")
            continue
        old = await asyncio.to_thread(_old_checkpoints, backend.store, kept)
        if old and (dry_run or await backend.database.write_to_free(_drop_unless_resumed, job, old)):
            item = _checkpoints_item(job, old, [each for each in kept if each not in old])
            result.freed.add(item=item, detail="The best weights stay, and so does the checkpoint to resume from.")
    return result


def _old_checkpoints(store: Store, kept: Sequence[StoredCheckpoint]) -> list[StoredCheckpoint]:
    """One to resume from is old only once a later one has been read back whole."""
    old = [each for each in kept if each.checkpoint.kind == CHECKPOINT_KIND_SPACED]
    resumable = [each for each in kept if each.checkpoint.kind == CHECKPOINT_KIND_RESUME]
    for stage in {each.checkpoint.stage for each in resumable}:
        earlier = [each for each in resumable if each.checkpoint.stage == stage]
        while len(earlier) > 1:
            if _is_whole(store, earlier.pop()):
                old += earlier
                break
    return old


def _is_whole(store: Store, stored: StoredCheckpoint) -> bool:
    try:
        return Reader(store).checkpoint(stored) is None
    except WrongState:
        return False


def _drop_unless_resumed(connection: Connection, seen: Job, old: Sequence[StoredCheckpoint]) -> bool:
    task = find_task(connection, seen.id, lock=True)
    if not (task and task.job.last_sequence == seen.last_sequence):
        return False
    drop_checkpoints(connection, seen.id, {each.checkpoint.id for each in old})
    return True


def _checkpoints_item(
    job: Job, these: Sequence[StoredCheckpoint], staying: Sequence[StoredCheckpoint]
) -> pb.StorageItem:
    sizes = {folder_of(each): each.checkpoint.size_bytes for each in these}
    size = sum(sizes[folder] for folder in sizes.keys() - set(map(folder_of, staying)))
    return pb.StorageItem(kind=pb.STORAGE_KIND_CHECKPOINTS, id=job.id, name=job.name, size_bytes=size)


def _uploads_item(sizes: Sequence[int]) -> pb.StorageItem:
    return pb.StorageItem(kind=pb.STORAGE_KIND_UPLOADS, size_bytes=sum(sizes), file_count=len(sizes))
