"""Sends files to a caller, from where an earlier download was cut."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence

from voxtune.files import describe_bytes, file_chunks, resume_point
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.common_pb2 import DownloadPosition, FileChunk
from voxtune_common.serving.access import current_project
from voxtune_common.serving.streams import in_thread
from voxtune_orchestrator.backend import Backend


async def send_files(
    backend: Backend, stored: Sequence[StoredFile], made: Mapping[str, bytes], resume: DownloadPosition
) -> AsyncIterator[FileChunk]:
    """`made` has the files that were made just now, by path. They come last."""
    store = backend.store

    def chunks() -> Iterator[FileChunk]:
        files = [*(each.file for each in stored), *(describe_bytes(*each) for each in made.items())]
        first, offset = resume_point(files, resume)
        for index, file in enumerate(files[first:], first):
            if index >= len(stored):
                yield from file_chunks(file, [made[file.path][offset:]], offset)
            elif offset:
                # Only the caller has the beginning, so only it can check the hash.
                rest = store.chunks(stored[index].key, offset) if offset < file.size_bytes else ()
                yield from file_chunks(file, rest, offset)
            else:
                yield from file_chunks(file, store.checked_chunks(stored[index]))
            offset = 0

    async with backend.download_turns[current_project.get()]:
        async for chunk in in_thread(chunks()):
            yield chunk
