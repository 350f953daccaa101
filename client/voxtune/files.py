"""Files as the API names them: by a relative path, and by the hash of their content."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from voxtune.errors import InvalidInput
from voxtune.v1.common_pb2 import DownloadPosition, File, FileChunk

MAX_PATH_BYTES = 1024
CHUNK_BYTES = 2**20
# Of a transfer. A message that has not arrived whole counts as silence, so on a slow line it must be small.
MESSAGE_BYTES = 2**18


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_bytes(path: str, content: bytes) -> File:
    return File(path=path, sha256=hashlib.sha256(content).hexdigest(), size_bytes=len(content))


def describe_file(path: str, source: Path) -> File:
    return File(path=path, sha256=sha256_of(source), size_bytes=source.stat().st_size)


def sealed(data: bytes) -> bytes:
    """For work in progress, whose hash has no other place than before it."""
    return hashlib.sha256(data).digest() + data


def unsealed(content: bytes) -> bytes | None:
    """None unless the data matches the hash before it."""
    return data if hashlib.sha256(data := content[32:]).digest() == content[:32] else None


def file_chunks(file: File, pieces: Iterable[bytes], offset: int = 0) -> Iterator[FileChunk]:
    """A file from `offset` on, as a download sends it: the first chunk describes it, even if it is empty."""
    parts = (piece[at : at + MESSAGE_BYTES] for piece in pieces for at in range(0, len(piece), MESSAGE_BYTES))
    yield FileChunk(file=file, offset=offset, data=next(parts, b""))
    yield from (FileChunk(data=part) for part in parts)


def bytes_chunks(path: str, content: bytes) -> Iterator[FileChunk]:
    return file_chunks(describe_bytes(path, content), [content])


def resume_point(files: Sequence[File], position: DownloadPosition) -> tuple[int, int]:
    """The index of the file that a download goes on with, and the offset within it."""
    if position.file not in files:
        return 0, 0
    return files.index(position.file), min(position.offset, position.file.size_bytes)


def check_relative(path: str) -> None:
    """Refuse a path that could lead outside the folder that it is joined to, on any system."""
    parts = path.replace("\\", "/").split("/")
    if len(path.encode()) > MAX_PATH_BYTES:
        raise InvalidInput(f"The path {path[:60]!r}… is longer than {MAX_PATH_BYTES} bytes. Shorten it.")
    if "\0" in path or parts[0][1:] == ":" or any(part in ("", ".", "..") for part in parts):
        raise InvalidInput(f"{path!r} is not a plain relative path, such as 'wavs/0001.wav'.")


def inside(folder: Path, path: str) -> Path:
    """Where a named file goes within a folder, whose subfolders are made as needed."""
    check_relative(path)
    target = folder / path
    if not target.is_relative_to(folder):
        raise InvalidInput(f"{path!r} is not a plain relative path on this system.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def files_under(folder: Path) -> dict[str, Path]:
    """Every file below a folder, by its relative path."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def size_under(*paths: Path) -> tuple[int, int]:
    """How many files there are at or below these paths, and their bytes. They may come and go meanwhile."""
    below = (Path(folder, name) for path in paths for folder, _, names in os.walk(path) for name in names)
    count = size = 0
    for file in chain(filter(Path.is_file, paths), below):
        with contextlib.suppress(OSError):
            count, size = count + 1, size + file.lstat().st_size
    return count, size
