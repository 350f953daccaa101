"""Uploads that skip what the server has and go on where they were cut, and downloads that are checked."""

import hashlib
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from voxtune.connection import Connection
from voxtune.errors import Damaged, InvalidInput, Unavailable
from voxtune.files import CHUNK_BYTES, describe_file, inside
from voxtune.v1.common_pb2 import File, FileChunk, Progress
from voxtune.v1.datasets_pb2 import FindMissingFilesRequest, UploadFileRequest

OnProgress = Callable[[Progress], None]

MAX_FILE_BYTES = 64 * 2**30
HASHES_PER_CALL = 10_000
PARALLEL_FILES = 6
UPLOAD_TRIES = 4


class Tally:
    """Counts bytes from several threads."""

    def __init__(self, activity: str, total: int, on_progress: OnProgress) -> None:
        self._activity, self._done, self._total, self._on_progress = activity, 0, total, on_progress
        self._lock = threading.Lock()

    def add(self, size: int) -> None:
        with self._lock:
            self._done += size
            self._on_progress(Progress(activity=self._activity, done=self._done, total=self._total))


def upload(connection: Connection, paths: Mapping[str, Path], on_progress: OnProgress) -> list[File]:
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    if too_large := next((name for name, size in sizes.items() if size > MAX_FILE_BYTES), None):
        raise InvalidInput(f"{too_large} is larger than the limit of 64 GiB for one file. Split it.")
    hashed = Tally("reading files", sum(sizes.values()), on_progress)

    def describe(name: str) -> File:
        file = describe_file(name, paths[name])
        hashed.add(file.size_bytes)
        return file

    pool = ThreadPoolExecutor(PARALLEL_FILES)
    try:
        files = list(pool.map(describe, paths))
        by_hash = {file.sha256: file for file in files}
        for tries_left in reversed(range(UPLOAD_TRIES)):
            offsets = _missing(connection, list(by_hash))
            sent = Tally("uploading", sum(by_hash[h].size_bytes - offset for h, offset in offsets.items()), on_progress)
            streams = [_messages(by_hash[h], paths[by_hash[h].path], offset, sent) for h, offset in offsets.items()]
            try:
                list(pool.map(lambda stream: connection.call(connection.datasets.UploadFile, stream), streams))
                break
            except Unavailable:
                if not tries_left:
                    raise
                time.sleep(2 ** (UPLOAD_TRIES - tries_left))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return files


def _missing(connection: Connection, hashes: list[str]) -> dict[str, int]:
    offsets: dict[str, int] = {}
    for start in range(0, len(hashes), HASHES_PER_CALL):
        request = FindMissingFilesRequest(sha256=hashes[start : start + HASHES_PER_CALL])
        offsets |= connection.call(connection.datasets.FindMissingFiles, request).offsets
    return offsets


def _messages(file: File, path: Path, offset: int, sent: Tally) -> Iterator[UploadFileRequest]:
    request = UploadFileRequest(sha256=file.sha256, size_bytes=file.size_bytes, offset=offset)
    with path.open("rb") as source:
        source.seek(offset)
        for data in itertools.chain([source.read(CHUNK_BYTES)], iter(lambda: source.read(CHUNK_BYTES), b"")):
            request.data = data
            yield request
            sent.add(len(data))
            request = UploadFileRequest()


def download(chunks: Iterable[FileChunk], folder: Path, on_progress: OnProgress) -> list[Path]:
    """Each file appears only once it is whole and matches its hash."""
    written, stream = [], iter(chunks)
    chunk = next(stream, None)
    while chunk is not None:
        file, digest = chunk.file, hashlib.sha256()
        target = inside(folder, file.path)
        partial = target.with_name(f".{file.sha256[:16]}.partial")
        try:
            with partial.open("wb") as output:
                while True:
                    digest.update(chunk.data)
                    output.write(chunk.data)
                    if file.size_bytes > CHUNK_BYTES:
                        on_progress(Progress(activity="downloading", done=output.tell(), total=file.size_bytes))
                    if (chunk := next(stream, None)) is None or chunk.HasField("file"):
                        break
            if digest.hexdigest() != file.sha256:
                raise Damaged(f"{file.path} did not arrive as it was stored. Try again; the store may be damaged.")
            written.append(partial.replace(target))
        finally:
            partial.unlink(missing_ok=True)
    return written
