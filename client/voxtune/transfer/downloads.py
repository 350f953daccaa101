"""Downloads that are checked."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from voxtune.errors import Damaged
from voxtune.files import CHUNK_BYTES, inside
from voxtune.transfer.progress import OnProgress
from voxtune.v1.common_pb2 import FileChunk, Progress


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
