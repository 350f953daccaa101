"""Receives a file. A large one is stored in parts as it comes, so that a cut upload goes on where it ended."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from voxtune.errors import InvalidInput, WrongState
from voxtune.v1.datasets_pb2 import UploadFileRequest
from voxtune_common.storage.store import Entry, Store
from voxtune_orchestrator.state.uploads import check_sha256, partial_folder, upload_key

PART_BYTES = 16 * 2**20


def resumable_offsets(store: Store, project: str) -> dict[str, int]:
    """For each file that has partly arrived, how much has."""
    entries = defaultdict(list)
    for entry in store.entries(partial_folder(project)):
        entries[entry.key.split("/")[-2]].append(entry)
    return {sha256: sum(part.size_bytes for part in _unbroken(parts)) for sha256, parts in entries.items()}


async def receive(store: Store, project: str, requests: AsyncIterator[UploadFileRequest]) -> tuple[str, int]:
    """Returns the file's hash and size once all of it is in the store."""
    if (first := await anext(requests, None)) is None:
        raise InvalidInput("The upload had no messages. Send the file's hash, size and data.")
    check_sha256(first.sha256)
    folder, stored = f"{partial_folder(project)}/{first.sha256}", first.offset
    if stored and stored > (await asyncio.to_thread(resumable_offsets, store, project)).get(first.sha256, 0):
        raise WrongState(f"Nothing has arrived up to offset {stored}. Ask FindMissingFiles where to go on from.")
    if stored % PART_BYTES:
        raise InvalidInput("An upload goes on from 0, or from the offset that FindMissingFiles gave.")

    pending = bytearray()
    request: UploadFileRequest | None = first
    while request is not None:
        pending += request.data
        if stored + len(pending) > first.size_bytes:
            raise InvalidInput(f"The upload is longer than the {first.size_bytes:,} bytes that it stated.")
        if len(pending) > PART_BYTES:
            await asyncio.to_thread(store.put, f"{folder}/{stored:020}", bytes(pending[:PART_BYTES]))
            del pending[:PART_BYTES]
            stored += PART_BYTES
        request = await anext(requests, None)
    if stored + len(pending) < first.size_bytes:
        raise InvalidInput(f"The upload ended short of the {first.size_bytes:,} bytes that it stated. Send the rest.")
    await asyncio.to_thread(_assemble, store, folder, stored, bytes(pending), upload_key(project, first.sha256))
    return first.sha256, first.size_bytes


def _assemble(store: Store, folder: str, stored: int, tail: bytes, key: str) -> None:
    def chunks() -> Iterator[bytes]:
        for offset in range(0, stored, PART_BYTES):
            yield store.get(f"{folder}/{offset:020}")
        yield tail

    # Checked before it is written, since the key may already hold the real file.
    digest = hashlib.sha256()
    for chunk in chunks():
        digest.update(chunk)
    matches = key.endswith(digest.hexdigest())
    if matches:
        store.put_chunks(key, chunks()) if stored else store.put(key, tail)
    if stored:
        store.delete_folder(folder)
    if not matches:
        raise InvalidInput("The uploaded bytes do not have the stated SHA-256. Did the file change? Send it again.")


def _unbroken(parts: list[Entry]) -> Iterator[Entry]:
    for number, part in enumerate(sorted(parts, key=lambda each: each.key)):
        if not part.key.endswith(f"/{number * PART_BYTES:020}"):
            return
        yield part
