"""The object store: a folder or a bucket, named by a URL."""

import contextlib
import hashlib
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from voxtune.errors import Damaged
from voxtune.files import CHUNK_BYTES, describe_bytes, describe_file, inside
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune_common.transient import TransientError

# About a minute of tries, so that a short outage costs a run nothing.
RETRIES: Any = {
    "max_retries": 30,
    "retry_timeout": timedelta(minutes=1),
    "backoff": {"init_backoff": timedelta(milliseconds=100), "max_backoff": timedelta(seconds=5), "base": 2},
}


@dataclass(frozen=True)
class Entry:
    key: str
    size_bytes: int
    modified: datetime


class Store:
    """Every call blocks, and every write appears whole or not at all. Keys are paths with forward slashes."""

    def __init__(self, url: str, *, create: bool = True, **options: Any) -> None:
        """`options` are obstore's, for a bucket. It also reads them from variables such as AWS_ENDPOINT."""
        self.url = url
        parsed = urlparse(url)
        self._folder = Path(url2pathname(parsed.path)) if parsed.scheme == "file" else None
        with self._errors(""):
            if self._folder:
                self._objects: obstore.store.ObjectStore = LocalStore(self._folder, mkdir=create)
            else:
                self._objects = from_url(url, retry_config=RETRIES, **options)

    def put(self, key: str, data: bytes, path: str = "") -> StoredFile:
        with self._errors(key):
            obstore.put(self._objects, key, data)
        return StoredFile(key=key, file=describe_bytes(path or posixpath.basename(key), data))

    def put_file(self, key: str, source: Path, path: str = "") -> StoredFile:
        stored = StoredFile(key=key, file=describe_file(path or posixpath.basename(key), source))
        with self._errors(key):
            obstore.put(self._objects, key, source)
        return stored

    def put_chunks(self, key: str, chunks: Iterator[bytes]) -> None:
        # `obstore.put` would run the iterator inside its own runtime, where it may not read from a store.
        with self._errors(key):
            writer = obstore.open_writer(self._objects, key, max_concurrency=2)
            for chunk in chunks:
                writer.write(chunk)
            writer.close()

    def get(self, key: str) -> bytes:
        with self._errors(key):
            return bytes(obstore.get(self._objects, key).bytes())

    def get_range(self, key: str, start: int, length: int) -> bytes:
        with self._errors(key):
            return bytes(obstore.get_range(self._objects, key, start=start, length=length))

    def chunks(self, key: str) -> Iterator[bytes]:
        """The object in pieces small enough for a gRPC message."""
        with self._errors(key):
            for piece in obstore.get(self._objects, key).stream(min_chunk_size=CHUNK_BYTES):
                view = memoryview(piece)
                for start in range(0, len(view), CHUNK_BYTES):
                    yield bytes(view[start : start + CHUNK_BYTES])

    def read(self, stored: StoredFile) -> bytes:
        """The object's content, checked against its hash."""
        data = self.get(stored.key)
        _check(stored, hashlib.sha256(data).hexdigest())
        return data

    def download(self, stored: StoredFile, target: Path) -> None:
        """Write the object to a file, which appears only if the content matches its hash."""
        partial = target.with_name(f"{target.name}.partial")
        digest = hashlib.sha256()
        try:
            with partial.open("wb") as file:
                for chunk in self.chunks(stored.key):
                    digest.update(chunk)
                    file.write(chunk)
            _check(stored, digest.hexdigest())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def download_all(self, files: Iterable[StoredFile], folder: Path) -> None:
        for stored in files:
            self.download(stored, inside(folder, stored.file.path))

    def local_path(self, key: str) -> Path | None:
        """Where a folder store keeps the object, so that it can be read without a copy."""
        return self._folder / key if self._folder else None

    def copy(self, stored: StoredFile, key: str) -> StoredFile:
        with self._errors(stored.key):
            obstore.copy(self._objects, stored.key, key)
        return StoredFile(file=stored.file, key=key)

    def entries(self, prefix: str = "") -> Iterator[Entry]:
        """Every object in the folder `prefix` and below it."""
        with self._errors(prefix):
            for batch in obstore.list(self._objects, prefix or None):
                for item in batch:
                    yield Entry(item["path"], item["size"], item["last_modified"])

    def folders(self, prefix: str) -> list[str]:
        """The folders directly within `prefix`."""
        with self._errors(prefix):
            return list(obstore.list_with_delimiter(self._objects, prefix)["common_prefixes"])

    def delete(self, key: str) -> None:
        with contextlib.suppress(Damaged), self._errors(key):
            obstore.delete(self._objects, key)

    def delete_folder(self, prefix: str) -> None:
        if self._folder:
            shutil.rmtree(self._folder / prefix, ignore_errors=True)
        elif keys := [entry.key for entry in self.entries(prefix)]:
            with self._errors(prefix):
                obstore.delete(self._objects, keys)

    @contextlib.contextmanager
    def _errors(self, key: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise Damaged(f"{key} is missing from the object store.") from None
        except (BaseError, OSError) as error:
            cause = str(error).split("\n")[0]
            raise TransientError(f"The object store failed ({cause}). Check that it is up and has room.") from error


def _check(stored: StoredFile, sha256: str) -> None:
    if sha256 != stored.file.sha256:
        raise Damaged(f"{stored.key} in the object store is not what was written there.")
