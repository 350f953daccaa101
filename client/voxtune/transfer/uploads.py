"""Uploads that skip what the server has, go on where they were cut, and mend what the server has lost."""

import contextlib
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from voxtune.connection import Connection
from voxtune.errors import Damaged, InvalidInput, NotFound, WrongState
from voxtune.files import MESSAGE_BYTES, describe_file
from voxtune.outputs import Notify
from voxtune.transfer.progress import OUTAGE_SECONDS, OnProgress, Tally
from voxtune.v1.common_pb2 import File
from voxtune.v1.datasets_pb2 import FindMissingFilesRequest, UploadFileRequest

MAX_FILE_BYTES = 64 * 2**30
HASHES_PER_CALL = 10_000
PARALLEL_FILES = 6
MENDINGS = 2

T = TypeVar("T")
R = TypeVar("R")


class Upload:
    """Files, by the path that they get on the server. Making one sends them."""

    def __init__(
        self, connection: Connection, paths: Mapping[str, Path], on_progress: OnProgress, on_notice: Notify
    ) -> None:
        self._connection, self._paths, self._on_progress, self._on_notice = connection, paths, on_progress, on_notice
        with _reading():
            sizes = {name: path.stat().st_size for name, path in paths.items()}
            if too_large := next((name for name, size in sizes.items() if size > MAX_FILE_BYTES), None):
                raise InvalidInput(f"{too_large} is larger than the limit of 64 GiB for one file. Split it.")
            hashed = Tally("reading files", sum(sizes.values()), on_progress)

            def describe(name: str) -> File:
                file = describe_file(name, paths[name])
                hashed.add(file.size_bytes)
                return file

            self.files = _in_parallel(describe, paths)
        self._by_hash = {file.sha256: file for file in self.files}
        self._lost: set[str] = set()
        self._send_missing()

    def used_by(self, call: Callable[[], Iterable[T]]) -> Iterator[T]:
        """A server that finds an upload damaged or gone drops it, and the call is then made again."""
        for mendings_left in reversed(range(MENDINGS + 1)):
            try:
                yield from call()
                return
            except (Damaged, NotFound):
                if not mendings_left or not self._missing():
                    raise
            self._send_missing()

    def used_once_by(self, call: Callable[[], T]) -> T:
        (result,) = self.used_by(lambda: [call()])
        return result

    def _send_missing(self) -> None:
        least_left = math.inf

        def attempt() -> Generator[None, None, None]:
            nonlocal least_left
            offsets = self._missing()
            left = sum(self._by_hash[sha256].size_bytes - offset for sha256, offset in offsets.items())
            if left < least_left:
                least_left = left
                yield
            sent = Tally("uploading", left, self._on_progress)
            _in_parallel(lambda sha256: self._send(self._by_hash[sha256], offsets[sha256], sent), offsets)

        for _ in self._connection.reconnecting(attempt, outage_seconds=OUTAGE_SECONDS):
            pass

    def _send(self, file: File, offset: int, sent: Tally, mendings_left: int = MENDINGS) -> None:
        path, unread = self._paths[file.path], list[OSError]()
        try:
            self._connection.call(self._connection.datasets.UploadFile, _messages(file, path, offset, sent, unread))
        except (InvalidInput, Damaged, WrongState):
            with _reading():
                if unread:
                    raise unread[0] from None
                if describe_file(file.path, path) != file:
                    raise InvalidInput(f"{path} changed while it was being sent. Try again once it is whole.") from None
            if not mendings_left:
                raise
            self._note_loss(file)
            self._send(file, 0, Tally("uploading", file.size_bytes, self._on_progress), mendings_left - 1)

    def _missing(self) -> dict[str, int]:
        # In order, so that a bucket lists each stretch of its keys once.
        hashes, offsets, lost = sorted(self._by_hash), dict[str, int](), set[str]()
        for start in range(0, len(hashes), HASHES_PER_CALL):
            request = FindMissingFilesRequest(sha256=hashes[start : start + HASHES_PER_CALL])
            missing = self._connection.call(self._connection.datasets.FindMissingFiles, request)
            offsets |= missing.offsets
            lost.update(missing.lost)
        if news := lost - self._lost:
            self._lost |= news
            self._note_loss(self._by_hash[min(news)], len(news) - 1)
        return {sha256: min(offset, self._by_hash[sha256].size_bytes) for sha256, offset in offsets.items()}

    def _note_loss(self, file: File, others: int = 0) -> None:
        more = f", with {others:,} more" * bool(others)
        self._on_notice(
            f"The server's copy of {self._paths[file.path].name} was damaged or gone, so it is sent again{more}."
        )


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        what = error.filename or "A file"
        raise InvalidInput(f"{what} could not be read: {error.strerror}. Was it moved or removed meanwhile?") from None


def _in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """After a failure, those that have begun are waited for, but not after Ctrl-C."""
    pool = ThreadPoolExecutor(PARALLEL_FILES)
    try:
        futures = [pool.submit(work, item) for item in items]
        wait(futures, return_when=FIRST_EXCEPTION)
        pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _messages(file: File, path: Path, offset: int, sent: Tally, unread: list[OSError]) -> Iterator[UploadFileRequest]:
    request = UploadFileRequest(sha256=file.sha256, size_bytes=file.size_bytes, offset=offset)
    try:
        with path.open("rb") as source:
            source.seek(offset)
            for data in itertools.chain([source.read(MESSAGE_BYTES)], iter(lambda: source.read(MESSAGE_BYTES), b"")):
                request.data = data
                yield request
                sent.add(len(data))
                request = UploadFileRequest()
    except OSError as error:
        # gRPC would swallow it.
        unread.append(error)
