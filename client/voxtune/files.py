"""Files as the API names them: by a relative path, and by the hash of their content."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from voxtune.errors import InvalidInput
from voxtune.v1.common_pb2 import File, FileChunk

MAX_PATH_BYTES = 1024
CHUNK_BYTES = 2**20


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_bytes(path: str, content: bytes) -> File:
    return File(path=path, sha256=hashlib.sha256(content).hexdigest(), size_bytes=len(content))


def describe_file(path: str, source: Path) -> File:
    return File(path=path, sha256=sha256_of(source), size_bytes=source.stat().st_size)


def file_chunks(file: File, pieces: Iterator[bytes]) -> Iterator[FileChunk]:
    """A file as a download sends it: the first chunk describes it, even if it is empty."""
    yield FileChunk(file=file, data=next(pieces, b""))
    yield from (FileChunk(data=piece) for piece in pieces)


def bytes_chunks(path: str, content: bytes) -> Iterator[FileChunk]:
    pieces = (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))
    return file_chunks(describe_bytes(path, content), pieces)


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
