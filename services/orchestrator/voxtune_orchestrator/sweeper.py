"""Frees space in the object store. It removes only what the database has given up, never what it does not know."""

import asyncio
import time
from typing import Any

import structlog
from sqlalchemy import Connection, Row, Select, delete, select

from voxtune.errors import VoxtuneError
from voxtune_common.storage.checkpoint_manifest import folder_of
from voxtune_common.storage.store import Store
from voxtune_orchestrator.state import tables, uploads
from voxtune_orchestrator.state.database import Database, now
from voxtune_orchestrator.state.listings import list_unlisted
from voxtune_orchestrator.state.resources import EVALUATION, EXPORT
from voxtune_orchestrator.state.tasks import LEASED, UNFINISHED, find_task, kept_checkpoints
from voxtune_orchestrator.state.usage import close_abandoned

SWEEP_SECONDS = 1.0
# Once there has been nothing to remove for a while.
IDLE_AFTER_SECONDS, IDLE_SWEEP_SECONDS = 10, 4
DEEP_SWEEP_SECONDS = 3600

log = structlog.get_logger()


class Sweeper:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store
        self._busy_at = time.monotonic()

    async def run(self) -> None:
        started = deep_at = catch_up_at = time.monotonic()
        while True:
            try:
                await self.empty_trash()
                if time.monotonic() >= deep_at:
                    deep_at = time.monotonic() + DEEP_SWEEP_SECONDS
                    await self.forget_old()
                    await self._database.back_up()
                if time.monotonic() >= catch_up_at:
                    # Often at first, while replicas of an earlier release may still be running.
                    catch_up_at = time.monotonic() + min(DEEP_SWEEP_SECONDS, 10 + (time.monotonic() - started) / 4)
                    await self.list_earlier_resources()
                    await self._database.write(close_abandoned)
                await self._database.refill_reserve()
            except VoxtuneError as error:
                log.warning("sweeping failed", cause=str(error))
            is_idle = time.monotonic() - self._busy_at > IDLE_AFTER_SECONDS
            await asyncio.sleep(IDLE_SWEEP_SECONDS if is_idle else SWEEP_SECONDS)

    async def empty_trash(self) -> None:
        for row in await self._database.read(_due):
            self._busy_at, folders = time.monotonic(), [row.prefix]
            if row.task_id:
                listed = await asyncio.to_thread(self._store.folders, row.prefix)
                folders = await self._database.read(_orphans, row.task_id, listed)
            for folder in folders:
                await asyncio.to_thread(self._store.delete_folder, folder)
            await self._database.write_to_free(_done, row)
        while await self._database.read(_old_uploads):
            if not await self._database.write_to_free(self._drop_old_uploads):
                break

    async def list_earlier_resources(self) -> None:
        """Also those that a replica of an earlier release makes during an upgrade."""
        while await self._database.write(list_unlisted):
            pass

    async def forget_old(self) -> None:
        """Evaluations and exports whose caller is long gone, and uploads that were cut a week ago."""
        await self._database.write(_drop_old_call_tasks)
        await asyncio.to_thread(self._drop_old_parts)

    def _drop_old_uploads(self, connection: Connection) -> bool:
        # The objects go while their rows are locked, so that a new upload of one cannot be removed with it.
        table, rows = tables.uploads, _old_uploads(connection, lock=True)
        for row in rows:
            connection.execute(delete(table).where(table.c.project == row.project, table.c.sha256 == row.sha256))
            self._store.delete(uploads.upload_key(row.project, row.sha256))
        return bool(rows)

    def _drop_old_parts(self) -> None:
        for project in self._store.folders("projects"):
            for entry in self._store.entries(uploads.partial_folder(project.rpartition("/")[2])):
                if time.time() - entry.modified.timestamp() > uploads.KEEP_SECONDS:
                    self._store.delete(entry.key)


def _old_uploads(connection: Connection, lock: bool = False) -> list[Row[Any]]:
    old = select(tables.uploads).where(tables.uploads.c.used_at < now(connection) - uploads.KEEP_SECONDS).limit(100)
    return list(connection.execute(old.with_for_update(skip_locked=True) if lock else old))


def _due(connection: Connection) -> list[Row[Any]]:
    trash = tables.trash.c
    due = select(tables.trash).where(trash.due_at <= now(connection), trash.prefix.not_in(_being_exported()))
    return list(connection.execute(due.limit(500)))


def _being_exported() -> Select[tuple[str]]:
    """Among them the folders of checkpoints, which their job may prune meanwhile."""
    tasks = tables.tasks
    exporting = (tasks.c.kind == EXPORT.noun) & tasks.c.state.in_(UNFINISHED)
    return select(tables.uses.c.resource_id).join(tasks).where(exporting)


def _done(connection: Connection, row: Row[Any]) -> None:
    """The row may have gone with its job meanwhile, and SQLite then gives its number to the next."""
    trash = tables.trash.c
    same = trash.number == row.number, trash.prefix == row.prefix, trash.due_at == row.due_at
    connection.execute(delete(tables.trash).where(*same))


def _orphans(connection: Connection, task_id: str, folders: list[str]) -> list[str]:
    """A checkpoint's id ends with its attempt. The running attempt may be writing one that has no row yet."""
    if (task := find_task(connection, task_id)) is None:
        return []
    kept = {*map(folder_of, kept_checkpoints(connection, task_id)), *connection.scalars(_being_exported())}
    running = f"-{task.job.attempt}" if task.job.state in LEASED else "/"
    return [folder for folder in folders if folder not in kept and not folder.endswith(running)]


def _drop_old_call_tasks(connection: Connection) -> None:
    tasks = tables.tasks
    ended = tasks.c.state.not_in(UNFINISHED) & (tasks.c.due_at < now(connection) - DEEP_SWEEP_SECONDS)
    connection.execute(delete(tasks).where(tasks.c.kind.in_((EVALUATION.noun, EXPORT.noun)), ended))
