"""CacheService: what a project has on a worker's disk."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from voxtune.files import size_under
from voxtune.internal.v1 import caches_pb2 as pb
from voxtune.internal.v1.caches_pb2_grpc import CacheServiceServicer
from voxtune.v1.storage_pb2 import (
    STORAGE_KIND_CACHES,
    STORAGE_KIND_SCRATCH,
    CheckStorageResponse,
    Damage,
    FreeStorageResponse,
    StorageItem,
    StorageKind,
)
from voxtune_common.serving.interceptor import Context
from voxtune_common.storage.cache import SCRATCH, CacheEntry, entries_in


class Caches(CacheServiceServicer):
    def __init__(self, root: Path, host: str) -> None:
        self._root, self._host = root, host

    async def MeasureCaches(self, request: pb.MeasureCachesRequest, context: Context) -> pb.MeasureCachesResponse:
        return await asyncio.to_thread(self._measure, request.scope)

    async def CheckCaches(self, request: pb.CheckCachesRequest, context: Context) -> CheckStorageResponse:
        return await asyncio.to_thread(self._check, request.scope)

    async def FreeCaches(self, request: pb.FreeCachesRequest, context: Context) -> FreeStorageResponse:
        return await asyncio.to_thread(self._free, request.scope, request.dry_run)

    def _measure(self, scope: pb.CacheScope) -> pb.MeasureCachesResponse:
        items = [self._item(entry.folder) for entry in self._entries(scope)]
        if scope.machine:
            items.append(self._item(self._root / SCRATCH, STORAGE_KIND_SCRATCH))
        return pb.MeasureCachesResponse(cache_id=f"{self._host} {self._root}", items=items)

    def _check(self, scope: pb.CacheScope) -> CheckStorageResponse:
        found = CheckStorageResponse()
        for entry in self._entries(scope):
            # One that is locked is being made or checked now.
            with contextlib.suppress(OSError), entry.lock().acquire(blocking=False):
                if not (entry.folder.exists() and entry.is_sealed):
                    continue
                item = self._item(entry.folder)
                found.summary.file_count += item.file_count
                found.summary.size_bytes += item.size_bytes
                if not entry.is_whole():
                    found.damage.append(
                        Damage(
                            kind=STORAGE_KIND_CACHES,
                            id=self._host,
                            finding=f"A folder of cached {item.name} does not match its hashes.",
                            cost="Only time: it is made again when it is next used.",
                            remedy="Nothing is needed.",
                        )
                    )
        return found

    def _free(self, scope: pb.CacheScope, dry_run: bool) -> FreeStorageResponse:
        result = FreeStorageResponse()
        for entry in self._entries(scope):
            item = self._item(entry.folder)
            if entry.remove_if_unused(dry_run=dry_run):
                result.freed.add(item=item, detail="It is made again when it is next needed.")
            else:
                result.kept.add(item=item, detail="A running job or a loaded model is using it.")
        return result

    def _entries(self, scope: pb.CacheScope) -> Iterator[CacheEntry]:
        for folder in sorted(each for each in self._root.glob("*") if each.name != SCRATCH):
            yield from (
                entry
                for entry in entries_in(folder)
                if entry.project == scope.project or (scope.machine and not entry.project)
            )

    def _item(self, folder: Path, kind: StorageKind = STORAGE_KIND_CACHES) -> StorageItem:
        count, size = size_under(folder)
        name = folder.parent.name if kind == STORAGE_KIND_CACHES else ""
        return StorageItem(kind=kind, id=self._host, name=name, size_bytes=size, file_count=count)
