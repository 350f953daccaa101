"""Uploads that skip what the server has and go on where they were cut."""

import itertools
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from voxtune.connection import Connection
from voxtune.errors import InvalidInput, Unavailable
from voxtune.files import CHUNK_BYTES, describe_file
from voxtune.transfer.progress import OnProgress, Tally
from voxtune.v1.common_pb2 import File
from voxtune.v1.datasets_pb2 import FindMissingFilesRequest, UploadFileRequest

MAX_FILE_BYTES = 64 * 2**30
HASHES_PER_CALL = 10_000
PARALLEL_FILES = 6
UPLOAD_TRIES = 4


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
