"""Receives files. One is stored in parts as it comes, so that a cut upload goes on where it ended.

What has arrived of the current part waits in a temporary file, so a caller that falls silent pins no memory.
"""

import asyncio
import contextlib
import hashlib
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from voxtune.errors import Damaged, InvalidInput, WrongState
from voxtune.files import MESSAGE_BYTES
from voxtune.v1.datasets_pb2 import FindMissingFilesResponse, UploadFileRequest
from voxtune_common.serving.access import current_project
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.storage.store import Entry, Store
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import uploads

PART_BYTES = 16 * 2**20
# Ends the key of a part that is not full: the last of a file, or what had arrived when its upload was cut.
SHORT = ".short"
UPLOADS_AT_ONCE = 128
STORE_CALLS_AT_ONCE = 4
WRONG_HASH = "The uploaded bytes do not have the stated SHA-256. Did the file change? Send it again."

T = TypeVar("T")


@dataclass
class Upload:
    store: Store
    project: str
    sha256: str
    size_bytes: int
    pending: IO[bytes]
    # Where in the file `pending` begins.
    stored: int = 0

    @property
    def key(self) -> str:
        return uploads.upload_key(self.project, self.sha256)

    @property
    def folder(self) -> str:
        return f"{uploads.partial_folder(self.project)}/{self.sha256}"

    @property
    def arrived(self) -> int:
        return self.stored + self.pending.tell()

    def is_in_store(self) -> bool:
        return self.store.sizes([self.key]).get(self.key) == self.size_bytes

    def go_on_from(self, offset: int) -> None:
        self.stored = offset - offset % PART_BYTES
        parts = _unbroken(list(self.store.entries(self.folder)))
        if offset > sum(part.size_bytes for part in parts):
            raise WrongState(f"Nothing has arrived up to offset {offset}. Ask FindMissingFiles where to go on from.")
        if offset > self.stored:
            self.pending.write(self.store.get_range(parts[offset // PART_BYTES].key, 0, offset - self.stored))

    def store_pending(self) -> None:
        size = self.pending.tell()
        self.store.put_open_file(f"{self.folder}/{self.stored:020}{SHORT * (size < PART_BYTES)}", self.pending)
        if size == PART_BYTES:
            self.stored += PART_BYTES
            self.pending.seek(0)
            self.pending.truncate()

    def store_whole(self) -> None:
        """For a file of less than one part."""
        self.pending.seek(0)
        # Checked before it is written, since the key may already hold the real file.
        if hashlib.sha256(data := self.pending.read()).hexdigest() != self.sha256:
            raise InvalidInput(WRONG_HASH)
        self.store.put(self.key, data)

    def assemble(self) -> None:
        def chunks() -> Iterator[bytes]:
            parts, digest = _unbroken(list(self.store.entries(self.folder))), hashlib.sha256()
            if (size := sum(part.size_bytes for part in parts)) < self.size_bytes:
                raise Damaged("A part of the upload is gone from the object store. Send it again.")
            if size > self.size_bytes:
                raise InvalidInput(f"More than the stated {self.size_bytes:,} bytes have arrived. Send it again.")
            for chunk in (chunk for part in parts for chunk in self.store.chunks(part.key)):
                digest.update(chunk)
                yield chunk
            if digest.hexdigest() != self.sha256:
                raise InvalidInput(WRONG_HASH)

        try:
            self.store.put_chunks(self.key, chunks())
        except Damaged:
            # Another upload of the same file has finished first, and cleared the parts.
            if not self.is_in_store():
                raise


class Receiver:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._turns, self._store_turns = turns_by_project(UPLOADS_AT_ONCE), turns_by_project(STORE_CALLS_AT_ONCE)

    async def missing(self, hashes: Sequence[str]) -> FindMissingFilesResponse:
        known = await self._backend.write(uploads.touch_uploads, hashes)
        store, project = self._backend.store, current_project.get()
        keys = {sha256: uploads.upload_key(project, sha256) for sha256 in known}
        found = await self._in_store(store.sizes, list(keys.values()))
        missing = [each for each in hashes if each not in known or found.get(keys[each]) != known[each]]
        begun = await self._in_store(_resumable_offsets, store, project) if missing else {}
        offsets = {sha256: begun.get(sha256, 0) for sha256 in missing}
        return FindMissingFilesResponse(offsets=offsets, lost=[each for each in missing if each in known])

    async def receive(self, requests: AsyncIterator[UploadFileRequest]) -> None:
        project = current_project.get()
        async with self._turns[project], contextlib.AsyncExitStack() as held:
            if (first := await anext(requests, None)) is None:
                raise InvalidInput("The upload had no messages. Send the file's hash, size and data.")
            uploads.check_sha256(first.sha256)
            await held.enter_async_context(self._backend.quotas.storing(max(0, first.size_bytes - first.offset)))
            with tempfile.SpooledTemporaryFile(MESSAGE_BYTES) as pending:
                upload = Upload(self._backend.store, project, first.sha256, first.size_bytes, pending)
                if first.offset:
                    try:
                        await self._in_store(upload.go_on_from, first.offset)
                    except (WrongState, Damaged):
                        if not await self._in_store(upload.is_in_store):
                            raise
                        await self._backend.write(uploads.record_upload, upload.sha256, upload.size_bytes)
                        return
                await self._take_data(upload, first, requests)
                if upload.stored:
                    if pending.tell():
                        await self._in_store(upload.store_pending)
                    # A large file takes longer to assemble than a proxy waits, and its caller then asks again.
                    await self._backend.shared.join(upload.key, lambda: self._finish(upload, upload.assemble, True))
                else:
                    await self._finish(upload, upload.store_whole, bool(first.offset))

    async def _take_data(
        self, upload: Upload, request: UploadFileRequest | None, requests: AsyncIterator[UploadFileRequest]
    ) -> None:
        while request is not None:
            if upload.arrived + len(data := request.data) > upload.size_bytes:
                raise InvalidInput(f"The upload is longer than the {upload.size_bytes:,} bytes that it stated.")
            rest = data[upload.pending.write(data[: PART_BYTES - upload.pending.tell()]) :]
            if upload.pending.tell() == PART_BYTES:
                await self._in_store(upload.store_pending)
                upload.pending.write(rest)
            del request, data, rest
            try:
                request = await anext(requests, None)
            except BaseException:
                await self._keep_rest(upload)
                raise
        if upload.arrived < upload.size_bytes:
            await self._keep_rest(upload)
            raise InvalidInput(
                f"The upload ended short of the {upload.size_bytes:,} bytes that it stated. Send the rest."
            )

    async def _keep_rest(self, upload: Upload) -> None:
        """A line that is cut every few megabytes would otherwise never fill a part."""
        if upload.pending.tell() >= MESSAGE_BYTES:
            keeping = asyncio.ensure_future(self._in_store(upload.store_pending))
            # The end of the call cancels this once, and the temporary file must stay open until it has been read.
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.shield(keeping)
            await keeping

    async def _finish(self, upload: Upload, store_file: Callable[[], None], has_parts: bool) -> None:
        try:
            while True:
                await self._in_store(store_file)
                await self._backend.write(uploads.record_upload, upload.sha256, upload.size_bytes)
                # Until it was recorded, the sweeper may have removed it with an earlier upload of the same file.
                if await self._in_store(upload.is_in_store):
                    break
        except InvalidInput:
            await self._in_store(upload.store.delete_folder, upload.folder)
            raise
        if has_parts:
            await self._in_store(upload.store.delete_folder, upload.folder)

    async def _in_store(self, work: Callable[..., T], *args: Any) -> T:
        async with self._store_turns[current_project.get()]:
            return await asyncio.to_thread(work, *args)


def _resumable_offsets(store: Store, project: str) -> dict[str, int]:
    entries = defaultdict(list)
    for entry in store.entries(uploads.partial_folder(project)):
        entries[entry.key.split("/")[-2]].append(entry)
    return {sha256: sum(part.size_bytes for part in _unbroken(parts)) for sha256, parts in entries.items()}


def _unbroken(entries: Sequence[Entry]) -> list[Entry]:
    """The parts from the file's start to the first gap."""
    by_name, parts = {entry.key.rpartition("/")[2]: entry for entry in entries}, list[Entry]()
    while (part := by_name.get(name := f"{len(parts) * PART_BYTES:020}")) and part.size_bytes == PART_BYTES:
        parts.append(part)
    return [*parts, by_name[name + SHORT]] if name + SHORT in by_name else parts
