"""The object store: a folder or a bucket, named by a URL."""

import contextlib
import hashlib
import os
import posixpath
import shutil
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from voxtune import durable
from voxtune.errors import Damaged
from voxtune.files import describe_bytes, describe_file, inside, sealed, sha256_of, unsealed
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.reserve import FULL_ERRORS
from voxtune_common.storage.bucket import IDLE_SECONDS, Bucket
from voxtune_common.storage.reading import gathered, pieces, stretch_of_file
from voxtune_common.transient import DiskFull, TransientError

PART_BYTES = 5 * 2**20
MAX_PARTS = 10_000
KEYS_ASKED_ONE_BY_ONE = 20


@dataclass(frozen=True)
class Entry:
    key: str
    size_bytes: int
    modified: datetime


class Store:
    """Every call blocks, and every write appears whole or not at all. Keys are paths with forward slashes."""

    def __init__(self, url: str, *, create: bool = True, idle_seconds: float = IDLE_SECONDS, **options: Any) -> None:
        """`options` are obstore's, for a bucket. It also reads them from variables such as AWS_ENDPOINT."""
        self.url = url
        self._folder = local_folder(url)
        # obstore reads a file five times as slowly. But on Windows, only what it has opened can be deleted meanwhile.
        self._reads_files = self._folder is not None and os.name != "nt"
        self._bucket = Bucket(url, idle_seconds, options)
        with self._errors(""):
            if self._folder and create:
                durable.make_folder(self._folder)
            self._objects: ObjectStore = LocalStore(self._folder) if self._folder else self._bucket.client()

    def put(self, key: str, data: bytes, path: str = "") -> StoredFile:
        with self._errors(key):
            if self._folder:
                with self._new_file(key) as file:
                    file.write_bytes(data)
            else:
                self._send(key, data, len(data))
        return StoredFile(key=key, file=describe_bytes(path or posixpath.basename(key), data))

    def put_file(self, key: str, source: Path, path: str = "") -> StoredFile:
        stored = StoredFile(key=key, file=describe_file(path or posixpath.basename(key), source))
        with self._errors(key):
            if self._folder:
                with self._new_file(key) as file:
                    shutil.copyfile(source, file)
            else:
                self._send(key, source, stored.file.size_bytes)
        return stored

    def put_open_file(self, key: str, source: IO[bytes]) -> None:
        """From its start, and with little of it in memory at a time."""
        with self._errors(key):
            source.seek(0)
            if self._folder:
                with self._new_file(key) as file, file.open("wb") as output:
                    shutil.copyfileobj(source, output)
            else:
                obstore.put(self._bucket.client(PART_BYTES), key, source, chunk_size=PART_BYTES, max_concurrency=1)

    def put_chunks(self, key: str, chunks: Iterator[bytes]) -> None:
        """If `chunks` raises, the key stays as it was."""
        with self._errors(key):
            if self._folder:
                with self._new_file(key) as file, file.open("wb") as output:
                    output.writelines(chunks)
                return
            # `obstore.put` would run the iterator inside its own runtime, where it may not read from a store.
            writer = obstore.open_writer(self._bucket.client(None), key, max_concurrency=2)
            for chunk in chunks:
                writer.write(chunk)
            writer.close()

    def get(self, key: str) -> bytes:
        return b"".join(self._pieces(key))

    def get_range(self, key: str, start: int, length: int) -> bytes:
        """Shorter than `length` if the object ends sooner."""
        return b"".join(self._pieces(key, start, start + length))

    def chunks(self, key: str, start: int = 0) -> Iterator[bytes]:
        """The object in pieces small enough for a gRPC message."""
        return self._pieces(key, start) if self._reads_files else gathered(self._pieces(key, start))

    def checked_chunks(self, stored: StoredFile) -> Iterator[bytes]:
        """As `chunks`, but raises after the last one unless they match the hash."""
        digest = hashlib.sha256()
        for chunk in self.chunks(stored.key):
            digest.update(chunk)
            yield chunk
        _check(stored, digest.hexdigest())

    def verify(self, stored: StoredFile) -> None:
        deque(self.checked_chunks(stored), maxlen=0)

    def read(self, stored: StoredFile) -> bytes:
        """The object's content, checked against its hash."""
        data = self.get(stored.key)
        _check(stored, hashlib.sha256(data).hexdigest())
        return data

    def download(self, stored: StoredFile, target: Path) -> None:
        """Write the object to a file, which appears only if the content matches its hash."""
        with durable.writing(target) as file:
            file.writelines(self.checked_chunks(stored))

    def download_all(self, files: Iterable[StoredFile], folder: Path) -> None:
        for stored in files:
            self.download(stored, inside(folder, stored.file.path))

    def local_path(self, key: str) -> Path | None:
        """Where a folder store keeps the object, so that it can be read without a copy."""
        return self._folder / key if self._folder else None

    def is_linked(self, key: str) -> bool:
        """Whether another key shares its bytes, as `copy` arranges in a folder."""
        with contextlib.suppress(OSError):
            return self._folder is not None and (self._folder / key).stat().st_nlink > 1
        return False

    def copy(self, stored: StoredFile, key: str) -> StoredFile:
        """The copy appears only if it matches the hash. A bucket's own copy checks nothing, and stops at 5 GiB."""
        if self._folder:
            with self._errors(stored.key), self._new_file(key) as file:
                _link_or_copy(self._folder / stored.key, file)
                _check(stored, sha256_of(file))
        else:
            self.put_chunks(key, self.checked_chunks(stored))
        return StoredFile(file=stored.file, key=key)

    def put_sealed(self, key: str, data: bytes) -> None:
        self.put(key, sealed(data))

    def get_sealed(self, key: str) -> bytes:
        if (data := unsealed(self.get(key))) is None:
            raise changed(key)
        return data

    def sizes(self, keys: Collection[str]) -> dict[str, int]:
        """Of those that exist. The keys must lie in one folder."""
        if self._folder or len(keys) <= KEYS_ASKED_ONE_BY_ONE:
            return {key: size for key in keys if (size := self._size(key)) is not None}
        wanted, first, last = set(keys), min(keys), max(keys)
        # A bucket lists in order, so only the stretch with these keys is read.
        stretch = takewhile(lambda entry: entry.key <= last, self.entries(posixpath.dirname(first), after=first[:-1]))
        return {entry.key: entry.size_bytes for entry in stretch if entry.key in wanted}

    def entries(self, prefix: str = "", after: str | None = None) -> Iterator[Entry]:
        """Every object in the folder `prefix` and below it."""
        with self._errors(prefix):
            for batch in obstore.list(self._objects, prefix or None, offset=after):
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

    def _size(self, key: str) -> int | None:
        with contextlib.suppress(Damaged), self._errors(key):
            return (self._folder / key).stat().st_size if self._folder else obstore.head(self._objects, key)["size"]
        return None

    def _pieces(self, key: str, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        with self._errors(key):
            if self._reads_files:
                yield from stretch_of_file(self._path(key), start, end)
            else:
                yield from pieces(self._objects, key, start, end)

    def _send(self, key: str, content: bytes | Path, size: int) -> None:
        obstore.put(self._bucket.client(size), key, content, chunk_size=max(PART_BYTES, size // MAX_PARTS + 1))

    def _new_file(self, key: str) -> contextlib.AbstractContextManager[Path]:
        """obstore would sync neither the file nor its folder."""
        durable.make_folder((path := self._path(key)).parent)
        return durable.replacing(path)

    def _path(self, key: str) -> Path:
        assert self._folder
        if key.startswith("/") or ".." in key.split("/"):
            raise ValueError(f"The key {key!r} leads out of the store.")
        return self._folder / key

    @contextlib.contextmanager
    def _errors(self, key: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise Damaged(f"{key} is missing from the object store.") from None
        except (BaseError, OSError) as error:
            if self._folder and isinstance(error, OSError) and error.errno in FULL_ERRORS:
                raise DiskFull(self._folder) from error
            cause = str(error).split("\n")[0]
            raise TransientError(f"The object store failed ({cause}). Check that it is up and has room.") from error


def local_folder(url: str) -> Path | None:
    """None for a bucket."""
    parsed = urlparse(url)
    return Path(url2pathname(parsed.path)) if parsed.scheme == "file" else None


def changed(key: str) -> Damaged:
    return Damaged(f"{key} in the object store is not what was written there.")


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _check(stored: StoredFile, sha256: str) -> None:
    if sha256 != stored.file.sha256:
        raise changed(stored.key)
