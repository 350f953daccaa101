"""Sends files to a caller."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping

from voxtune.files import bytes_chunks, file_chunks
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.common_pb2 import FileChunk
from voxtune_common.serving.streams import in_thread
from voxtune_common.storage.store import Store


def send_files(store: Store, files: Iterable[StoredFile]) -> AsyncIterator[FileChunk]:
    return in_thread(chunk for stored in files for chunk in file_chunks(stored.file, store.chunks(stored.key)))


def chunks_of(contents: Mapping[str, bytes]) -> Iterator[FileChunk]:
    """For files that were made just now, by path."""
    for path, content in contents.items():
        yield from bytes_chunks(path, content)
